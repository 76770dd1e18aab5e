// The generators are those of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011):
// each block of random words is a function of a key and a counter.

#include "ops/math/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include "backends/ref/dispatch.h"
#include "backends/ref/registry.h"

namespace circlet::ref {
namespace {

using Block = std::array<uint32_t, 4>;

uint32_t Low(uint64_t x) { return static_cast<uint32_t>(x); }
uint32_t High(uint64_t x) { return static_cast<uint32_t>(x >> 32); }
uint64_t Joined(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

// Philox-4x32-10. The counter's low half is `position`, and its high half `stream`.
struct Philox {
  uint64_t key;
  uint64_t position;
  uint64_t stream;

  Block Next() {
    Block x = {Low(position), High(position), Low(stream), High(stream)};
    ++position;
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xd2511f53} * x[0];
      const uint64_t second = uint64_t{0xcd9e8d57} * x[2];
      x = {High(second) ^ x[1] ^ (Low(key) + round * 0x9e3779b9), Low(second),
           High(first) ^ x[3] ^ (High(key) + round * 0xbb67ae85), Low(first)};
    }
    return x;
  }
};

// Threefry-2x32-20.
struct Threefry {
  uint64_t key;
  uint64_t position;

  std::array<uint32_t, 2> Next() {
    constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
    const uint32_t keys[] = {Low(key), High(key), Low(key) ^ High(key) ^ 0x1bd11bda};
    std::array<uint32_t, 2> x = {Low(position) + keys[0], High(position) + keys[1]};
    ++position;
    for (uint32_t round = 1; round <= 20; ++round) {
      x[0] += x[1];
      x[1] = std::rotl(x[1], kRotations[(round - 1) % 8]) ^ x[0];
      if (round % 4 != 0) continue;
      x[0] += keys[round / 4 % 3];
      x[1] += keys[(round / 4 + 1) % 3] + round / 4;
    }
    return x;
  }
};

// In [0, 1), from the low bits.
float UnitFloat(uint32_t bits) { return static_cast<float>(bits & 0x7fffff) * 0x1p-23f; }
double UnitDouble(uint32_t high, uint32_t low) {
  return static_cast<double>(Joined(low, high & 0xfffff)) * 0x1p-52;
}

std::array<float, 4> Uniform(Block bits) {
  return {UnitFloat(bits[0]), UnitFloat(bits[1]), UnitFloat(bits[2]), UnitFloat(bits[3])};
}

// By the Box-Muller transform.
std::array<float, 4> Normal(Block bits) {
  constexpr float kLeast = 1e-7f;  // Keeps the logarithm finite.
  std::array<float, 4> values = Uniform(bits);
  for (const int i : {0, 2}) {
    const auto radius =
        static_cast<float>(std::sqrt(-2 * std::log(double{std::max(values[i], kLeast)})));
    const auto angle = static_cast<float>(2 * std::numbers::pi * values[i + 1]);
    values[i] = radius * std::sin(angle);
    values[i + 1] = radius * std::cos(angle);
  }
  return values;
}

// Fills `bytes` of `output` with blocks from `next`, dropping what is left of the last.
template <typename Next>
void FillWithBlocks(Buffer output, size_t bytes, const Next& next) {
  for (size_t done = 0; done < bytes; done += sizeof(next())) {
    const auto block = next();
    std::memcpy(output.data() + done, &block, std::min(sizeof block, bytes - done));
  }
}

// A node's generator, which goes on from run to run.
class Stream final : public SessionState {
 public:
  static constexpr std::string_view kName = "random stream";

  static Philox& Of(const SeededRandom& op, const BoundNode& node, PlanBuilder& builder) {
    Stream& state = builder.State<Stream>(&node);
    if (!state.seeded_) state.Seed(op);
    return state.generator_;
  }
  void Reset() override { generator_.position = 0; }

 private:
  void Seed(const SeededRandom& op) {
    // TFLite keeps 32 bits of each seed.
    const auto narrowed = [](int64_t seed) {
      return static_cast<uint64_t>(static_cast<int32_t>(seed));
    };
    generator_ = {narrowed(op.seed), 0, narrowed(op.seed2)};
    if (op.seed == 0 && op.seed2 == 0) {
      std::random_device entropy;
      generator_.key = Joined(entropy(), entropy());
    }
    seeded_ = true;
  }

  Philox generator_{};
  bool seeded_ = false;
};

template <typename Op, auto kDistribution>
void BuildSeeded(const Op& op, const BoundNode& node, PlanBuilder& builder) {
  Philox* generator = &Stream::Of(op, node, builder);
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, bytes = node.Output().bytes()](StepContext&) {
    FillWithBlocks(output, bytes, [&] { return kDistribution(generator->Next()); });
  });
}

// Not normalized. A logit that is not finite has no chance.
void CumulativeWeights(std::span<const float> logits, double* totals) {
  double largest = -INFINITY;
  for (const float x : logits) largest = std::isfinite(x) ? std::max<double>(largest, x) : largest;
  RequireValue(std::isfinite(largest), "a row of logits has no finite value");
  double total = 0;
  for (const float x : logits) *totals++ = total += std::isfinite(x) ? std::exp(x - largest) : 0;
}

void BuildMultinomial(const Multinomial& op, const BoundNode& node, PlanBuilder& builder) {
  const int64_t rows = node.Input(0).shape[0];
  const int64_t classes = node.Input(0).shape[1];
  const int64_t samples = node.Output().shape[1];
  // TensorFlow moves this far along the stream in each run, however many blocks it uses.
  const int64_t stride = rows * ((samples + 3) / 4 * 4) * 512;
  Philox* stream = &Stream::Of(op, node, builder);
  const Buffer logits = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Buffer scratch = builder.Scratch(classes * sizeof(double));
  Dispatch<int32_t, int64_t>(node.Output().dtype, [&]<typename T>(T) {
    builder.AddStep(node, [=](StepContext&) {
      Philox generator = *stream;
      stream->position += stride;
      double* totals = scratch.data<double>();
      Block bits{};
      for (int64_t i = 0; i < rows * samples; ++i) {
        if (i % samples == 0)
          CumulativeWeights(std::span(logits.data<float>() + i / samples * classes, classes),
                            totals);
        if (i % 2 == 0) bits = generator.Next();
        const double target =
            UnitDouble(bits[i % 2 * 2], bits[i % 2 * 2 + 1]) * totals[classes - 1];
        output.data<T>()[i] =
            static_cast<T>(std::upper_bound(totals, totals + classes, target) - totals);
      }
    });
  });
}

void BuildStatelessUniform(const BoundNode& node, PlanBuilder& builder) {
  constexpr uint64_t kScramblingKey = 0x02461e29'3ec8f720;  // TensorFlow's.
  const Buffer seeds = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node,
                  [=, type = node.Input(1).dtype, bytes = node.Output().bytes()](StepContext&) {
                    const auto seed = [&](int i) {
                      return static_cast<uint64_t>(IntegerAt(seeds.data(), type, i));
                    };
                    const Block mix = Philox{kScramblingKey, seed(0), seed(1)}.Next();
                    Philox generator = {Joined(mix[0], mix[1]), 0, Joined(mix[2], mix[3])};
                    FillWithBlocks(output, bytes, [&] { return Uniform(generator.Next()); });
                  });
}

void BuildRngBitGenerator(const RngBitGenerator& op, const BoundNode& node, PlanBuilder& builder) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer next_state = builder.Write(node.Output(0));
  const Buffer output = builder.Write(node.Output(1));
  const int64_t words = node.Input(0).elements();
  builder.AddStep(node, [=, bytes = node.Output(1).bytes()](StepContext&) {
    uint64_t* state = next_state.data<uint64_t>();
    std::copy_n(input.data<uint64_t>(), words, state);
    const auto draw = [&](auto generator) {
      FillWithBlocks(output, bytes, [&] { return generator.Next(); });
      state[1] = generator.position;
    };
    if (op.algorithm == RngBitGenerator::Algorithm::kThreefry)
      return draw(Threefry{state[0], state[1]});
    draw(Philox{state[0], state[1], state[words == 3 ? 2 : 0]});
  });
}

}  // namespace

void RegisterRandomKernels(KernelRegistry& registry) {
  registry.Add<RandomUniform, BuildSeeded<RandomUniform, Uniform>>(RandomUniform::kTypes);
  registry.Add<RandomStandardNormal, BuildSeeded<RandomStandardNormal, Normal>>(
      RandomStandardNormal::kTypes);
  registry.Add<Multinomial, BuildMultinomial>(Multinomial::kTypes);
  registry.Add<StatelessRandomUniform, BuildStatelessUniform>(StatelessRandomUniform::kTypes);
  registry.Add<RngBitGenerator, BuildRngBitGenerator>(RngBitGenerator::kTypes);
}

}  // namespace circlet::ref
