#include <algorithm>
#include <cstring>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/move.h"
#include "backends/ref/text/fingerprint.h"
#include "backends/ref/text/workspace.h"
#include "ops/tensor/moved.h"
#include "ops/text/text.h"

namespace circlet::ref {
namespace {

class Projection {
 public:
  Projection(const LshProjection& op, const BoundNode& node, PlanBuilder& builder)
      : dense_(op.type == LshProjection::Type::kDense),
        functions_(node.Input(0).shape[0]),
        bits_(node.Input(0).shape[1]),
        type_(node.Input(1)),
        seeds_(builder.Read(node.Input(0))),
        data_(builder.Read(node.Input(1))),
        weights_(builder.Read(node.OptionalInput(2))),
        output_(builder.Write(node.Output())) {}

  void operator()(StepContext& context) {
    auto* output = output_.data<int32_t>();
    for (int64_t function = 0; function < functions_; ++function) {
      context.CheckInterrupt();
      auto signature = static_cast<uint32_t>(function);
      for (int64_t i = 0; i < bits_; ++i) {
        const bool bit = Bit(seeds_.data<float>()[function * bits_ + i]);
        signature = signature << 1 | bit;
        if (dense_) *output++ = bit;
      }
      if (!dense_) *output++ = static_cast<int32_t>(signature);
    }
  }

 private:
  // As in TFLite, the rows are equal shares of the tensor's bytes, even if it holds strings.
  bool Bit(float seed) {
    const std::span<const std::byte> data = ContentsOf(data_, type_);
    const size_t row_bytes = data.size() / type_.shape[0];
    const size_t key_bytes = sizeof(seed) + row_bytes;
    auto* key = key_room_.Room<std::byte>(key_bytes);
    std::memcpy(key, &seed, sizeof(seed));
    double sum = 0;
    for (int64_t row = 0; row < type_.shape[0]; ++row) {
      std::copy_n(data.data() + row * row_bytes, row_bytes, key + sizeof(seed));
      const auto hash = static_cast<double>(static_cast<int64_t>(Fingerprint64({key, key_bytes})));
      sum += weights_ ? weights_.data<float>()[row] * hash : hash;
    }
    return sum > 0;
  }

  bool dense_;
  int64_t functions_, bits_;
  TensorType type_;
  Buffer seeds_, data_, weights_, output_;
  Workspace key_room_;
};

void BuildLshProjection(const LshProjection& op, const BoundNode& node, PlanBuilder& builder) {
  builder.AddStep(node, Projection(op, node, builder));
}

}  // namespace

void RegisterLshProjectionKernels(KernelRegistry& registry) {
  registry.Add<LshProjection, BuildLshProjection>(kPlainOrString);
}

}  // namespace circlet::ref
