// Drives the three models of one of ONE's GGMA packages, whose tensors go by position:
//   prefill: ids [1,T] -> for each layer V and K [1,H,T,D], then the hidden states [1,T,E]
//   decode:  an id, each layer's K, each layer's V [1,S,H,D], a position -> a hidden state [1,1,E]
//   unemb:   hidden states [1,n,E] -> logits [1,n,V]
// `decode` writes into its cache inputs.

#include <algorithm>
#include <array>

#include "circlet/session.h"
#include "llm/network/network.h"

namespace circlet::llm {
namespace {

constexpr TypeSet kFloat = DataType::kFloat32;

struct Sizes {
  size_t layers;
  int64_t prefill_length, slots, heads, depth, hidden, vocabulary;
};

void Expect(std::string_view what, const TensorInfo& tensor, TypeSet types, int64_t elements) {
  const TensorType type{tensor.type, tensor.shape};
  Require(types.Contains(type.dtype) && type.elements() == elements && elements > 0,
          "{} is {}, where {} values of {} are wanted", what, type, elements, types);
}

Sizes SizesOf(const Model& prefill, const Model& decode, const Model& unemb) {
  const size_t layers = prefill.outputs().size() / 2;
  Require(layers > 0 && prefill.inputs().size() == 1 &&
              prefill.outputs().size() == 2 * layers + 1 &&
              decode.inputs().size() == 2 * layers + 2 && !decode.outputs().empty() &&
              unemb.inputs().size() == 1 && !unemb.outputs().empty(),
          "its prefill, decode and unemb do not have the inputs and outputs of one model");
  const std::vector<int64_t>& cache = decode.inputs()[1].shape;
  const std::vector<int64_t>& states = prefill.outputs().back().shape;
  const std::vector<int64_t>& logits = unemb.outputs()[0].shape;
  Require(cache.size() == 4 && states.size() == 3 && logits.size() == 3 && logits[2] > 0,
          "its cache {}, hidden states {} or logits {} have the wrong shape", cache, states,
          logits);
  const Sizes s{layers, states[1], cache[1], cache[2], cache[3], states[2], logits[2]};

  Expect("prefill's input", prefill.inputs()[0], kIndexTypes, s.prefill_length);
  Expect("prefill's last output", prefill.outputs().back(), kFloat, s.prefill_length * s.hidden);
  Expect("decode's token", decode.inputs()[0], kIndexTypes, 1);
  Expect("decode's position", decode.inputs().back(), kIndexTypes, 1);
  Expect("decode's output", decode.outputs()[0], kFloat, s.hidden);
  for (size_t i = 0; i < 2 * layers; ++i) {
    Expect("a cache of prefill", prefill.outputs()[i], kFloat,
           Shape({s.prefill_length, s.heads, s.depth}).elements());
    Expect("a cache of decode", decode.inputs()[1 + i], kFloat,
           Shape({s.slots, s.heads, s.depth}).elements());
  }
  Require(
      unemb.inputs()[0].type == DataType::kFloat32 && unemb.outputs()[0].type == DataType::kFloat32,
      "its unemb is not float32");
  return s;
}

// The rest of the tensor becomes 0.
void WriteIndices(std::span<const int32_t> values, const MutableTensorView& tensor) {
  std::ranges::fill(tensor.bytes, std::byte{0});
  if (tensor.type == DataType::kInt32) {
    std::ranges::copy(values, tensor.As<int32_t>().begin());
  } else {
    std::ranges::copy(values, tensor.As<int64_t>().begin());
  }
}

// An output, whose size was checked only as the model declares it.
std::span<const float> Floats(const Session& session, size_t output, int64_t count) {
  const std::span values = session.output(output).As<float>();
  Require(std::ssize(values) == count, "output {} has {} values, not {}", output, values.size(),
          count);
  return values;
}

class StagedDecoder final : public Decoder {
 public:
  StagedDecoder(const CompiledModel& prefill, const CompiledModel& decode,
                const CompiledModel& unemb, const Sizes& sizes)
      : s_(sizes), prefill_(prefill), decode_(decode), unemb_(unemb) {
    unemb_.ResizeInput(0, std::array<int64_t, 3>{1, 1, s_.hidden});
  }

  bool CanCheckGuesses(size_t, size_t) const override { return false; }

 private:
  void Prefill(std::span<const Token> tokens, const RunOptions& run) {
    WriteIndices(tokens, prefill_.input(0));
    prefill_.Run(run);
    for (size_t output = 0; output < 2 * s_.layers; ++output) {
      const bool is_values = output % 2 == 0;
      const auto from = Floats(prefill_, output, s_.heads * s_.prefill_length * s_.depth);
      auto to = decode_.input(1 + output / 2 + (is_values ? s_.layers : 0)).As<float>().begin();
      for (int64_t row = 0; row < std::ssize(tokens); ++row) {
        for (int64_t head = 0; head < s_.heads; ++head) {
          to = std::copy_n(&from[(head * s_.prefill_length + row) * s_.depth], s_.depth, to);
        }
      }
    }
  }

  size_t Feed(const Job& job, size_t position) override {
    size_t count = 1;
    std::span<const float> states;
    if (position == 0) {
      count = std::min<size_t>(job.tokens.size(), s_.prefill_length);
      Prefill(job.tokens.first(count), job.run);
      states = Floats(prefill_, 2 * s_.layers, s_.prefill_length * s_.hidden);
    } else {
      WriteIndices(job.tokens.subspan(position, 1), decode_.input(0));
      WriteIndices(std::array{static_cast<int32_t>(position)}, decode_.input(2 * s_.layers + 1));
      decode_.Run(job.run);
      states = Floats(decode_, 0, s_.hidden);
    }
    for (size_t at = std::max(position, job.first_wanted); at < position + count; ++at) {
      unemb_.SetInput(0, std::as_bytes(states.subspan((at - position) * s_.hidden, s_.hidden)));
      unemb_.Run(job.run);
      std::ranges::copy(Floats(unemb_, 0, s_.vocabulary),
                        &job.logits[(at - job.first_wanted) * s_.vocabulary]);
    }
    return count;
  }

  Sizes s_;
  Session prefill_;
  Session decode_;
  Session unemb_;
};

class StagedNetwork final : public Network {
 public:
  StagedNetwork(const Model& prefill, const Model& decode, const Model& unemb, const Sizes& sizes,
                const LoadOptions& options)
      : Network(CompiledModel(decode, options.compile), ChosenContext(options, sizes.slots),
                sizes.vocabulary),
        prefill_(prefill, options.compile),
        unemb_(unemb, options.compile),
        sizes_(sizes) {}

  std::unique_ptr<Decoder> NewDecoder() const override {
    return std::make_unique<StagedDecoder>(prefill_, compiled(), unemb_, sizes_);
  }

 private:
  CompiledModel prefill_;
  CompiledModel unemb_;
  Sizes sizes_;
};

}  // namespace

std::unique_ptr<Network> AdoptStagedNetwork(const Model& prefill, const Model& decode,
                                            const Model& unemb, const LoadOptions& options) {
  return std::make_unique<StagedNetwork>(prefill, decode, unemb, SizesOf(prefill, decode, unemb),
                                         options);
}

}  // namespace circlet::llm
