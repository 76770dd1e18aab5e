#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "api/cpp/internals.h"
#include "llm/network/cache_memory.h"
#include "llm/network/network.h"
#include "llm/network/transformer_graph.h"

namespace circlet::llm {
namespace {

// Enough tokens to make reading the weights a small part of a pass, in a few MB of activations.
constexpr size_t kLongestChunk = 256;

class BuiltDecoder final : public Decoder {
 public:
  BuiltDecoder(const Network& network, const Architecture& architecture)
      : a_(architecture), vocabulary_(network.vocabulary_size()), session_(network.compiled()) {
    for (const TensorInfo& input : network.compiled().model().inputs()) {
      shapes_.push_back(input.shape);
    }
    const size_t cache_bytes = TensorType{DataType::kFloat16, shapes_[kFirstCache]}.bytes();
    for (int64_t layer = 0; layer < a_.layers; ++layer) {
      session_.Tie(1 + layer, kFirstCache + layer, caches_.emplace_back(cache_bytes).bytes());
    }
  }

  bool CanCheckGuesses(size_t length, size_t longer) const override {
    return SharesCache(length, longer);
  }

 private:
  bool IsLong(size_t length) const {
    return a_.long_rope && static_cast<int64_t>(length) > a_.short_context;
  }

  bool SharesCache(size_t length, size_t other_length) const override {
    return IsLong(length) == IsLong(other_length);
  }

  void Resize(int64_t count, int64_t rows) {
    if (shapes_[kTokens][0] == count && shapes_[kWanted][0] == rows) return;
    std::vector<std::vector<int64_t>> shapes = shapes_;
    for (const int input : {kTokens, kCosines, kSines, kWindowCosines, kWindowSines}) {
      shapes[input][0] = count;
    }
    shapes[kWanted][0] = rows;
    session_.ResizeInputs(shapes);
    shapes_ = std::move(shapes);
  }

  template <typename T>
  std::span<T> Input(TransformerInput input) {
    return session_.input(input).As<T>();
  }

  size_t Feed(const Job& job, size_t position) override {
    const size_t count = std::min(job.tokens.size() - position, kLongestChunk);
    const size_t end = position + count;
    const size_t first_wanted = std::clamp(job.first_wanted, position, end);
    const size_t wanted = end - first_wanted;
    const size_t rows = std::max<size_t>(wanted, 1);  // The graph always gives one.
    Resize(static_cast<int64_t>(count), static_cast<int64_t>(rows));

    const auto first = static_cast<int32_t>(position);
    std::ranges::copy(job.tokens.subspan(position, count), Input<Token>(kTokens).begin());
    Input<int32_t>(kPosition)[0] = first;
    const std::span indices = Input<int32_t>(kWanted);
    std::iota(indices.begin(), indices.end(), count - rows);
    const Rope& rope = IsLong(job.tokens.size()) ? *a_.long_rope : a_.rope;
    rope.Tabulate(first, Input<float>(kCosines), Input<float>(kSines));
    if (a_.window_rope) {
      a_.window_rope->Tabulate(first, Input<float>(kWindowCosines), Input<float>(kWindowSines));
    }

    std::span<float> logits;
    if (wanted > 0) {
      logits =
          job.logits.subspan((first_wanted - job.first_wanted) * vocabulary_, wanted * vocabulary_);
    }
    session_.BindOutput(0, std::as_writable_bytes(logits));
    session_.Run(job.run);
    return count;
  }

  const Architecture& a_;
  size_t vocabulary_;
  std::deque<CacheMemory> caches_;
  Session session_;
  std::vector<std::vector<int64_t>> shapes_;
};

class BuiltNetwork final : public Network {
 public:
  BuiltNetwork(const CompiledModel& compiled, Architecture architecture)
      : Network(compiled, architecture.context, compiled.model().outputs()[0].shape[1]),
        architecture_(std::move(architecture)) {}

  std::unique_ptr<Decoder> NewDecoder() const override {
    return std::make_unique<BuiltDecoder>(*this, architecture_);
  }

 private:
  Architecture architecture_;
};

std::optional<DataType> QuantizedType(const std::string& name) {
  if (name.empty()) return std::nullopt;
  RequireArgument(name == "q8_0" || name == "q4_0", "cannot quantize to '{}', only to q8_0 or q4_0",
                  name);
  return name == "q8_0" ? DataType::kGgmlQ8 : DataType::kGgmlQ4;
}

}  // namespace

std::unique_ptr<Network> BuildNetwork(Architecture architecture, const Weights& weights,
                                      Graph owner, const LoadOptions& options) {
  architecture.Check();
  architecture.context = ChosenContext(options, architecture.context);
  BuildTransformer(architecture, weights, QuantizedType(options.quantize), owner);
  const CompiledModel compiled(Internals::ModelOf(std::move(owner)), options.compile);
  return std::make_unique<BuiltNetwork>(compiled, std::move(architecture));
}

}  // namespace circlet::llm
