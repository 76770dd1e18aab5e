#include "ops/tensor/einsum.h"

#include <algorithm>

#include "backends/ref/registry.h"
#include "base/work_meter.h"

namespace circlet::ref {
namespace {

using LoopList = std::span<const Einsum::Loop>;

class Contraction {
 public:
  Contraction(LoopList summed, float* output) : summed_(summed), output_(output) {}

  void Write(LoopList kept, const float* a, const float* b) {
    if (kept.empty()) {
      *output_++ = static_cast<float>(Sum(summed_, a, b));
      return;
    }
    for (int64_t i = 0; i < kept[0].count; ++i) {
      Write(kept.subspan(1), a + i * kept[0].strides[0], b + i * kept[0].strides[1]);
    }
  }

 private:
  double Sum(LoopList loops, const float* a, const float* b) {
    if (loops.empty()) return double{*a} * *b;
    CountWork(loops[0].count);
    double sum = 0;
    for (int64_t i = 0; i < loops[0].count; ++i) {
      sum += Sum(loops.subspan(1), a + i * loops[0].strides[0], b + i * loops[0].strides[1]);
    }
    return sum;
  }

  LoopList summed_;
  float* output_;
};

void BuildEinsum(const Einsum& op, const BoundNode& node, PlanBuilder& builder) {
  static constexpr float kOne = 1;  // Stands in for a missing second input.
  const Einsum::Loops loops = op.Resolve(node);
  const bool no_terms = std::any_of(loops.summed.begin(), loops.summed.end(),
                                    [](const Einsum::Loop& loop) { return loop.count == 0; });
  const Buffer a = builder.Read(node.Input(0));
  const Buffer b = builder.Read(node.OptionalInput(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, count = node.Output().elements()](StepContext&) {
    if (no_terms) {
      std::fill_n(output.data<float>(), count, 0.0f);
      return;
    }
    Contraction(loops.summed, output.data<float>())
        .Write(loops.kept, a.data<float>(), b ? b.data<float>() : &kOne);
  });
}

}  // namespace

void RegisterEinsumKernels(KernelRegistry& registry) {
  registry.Add<Einsum, BuildEinsum>(DataType::kFloat32);
}

}  // namespace circlet::ref
