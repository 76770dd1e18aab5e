#include "backends/cpu/gemm/float_filter.h"

#include <algorithm>

#include "ops/nn/weights.h"

namespace circlet::cpu::f32 {
namespace {

// Fewer weights stay in L2 as floats, and would only lose time by being decoded on each run.
constexpr Index kLeastEncodedWeights = 64 * 1024;

// With fewer channels in or out, rounding the input costs what the faster product saves.
constexpr Index kLeastNarrowedChannels = 16;

// Old dynamic-range files label int8 weights as uint8.
bool IsMislabelled(const TensorType& weights) {
  return weights.dtype == DataType::kUint8 && weights.quantization->block_size == 0 &&
         std::ranges::all_of(weights.quantization->zero_points, [](int32_t z) { return z == 0; });
}

}  // namespace

FilterValues::FilterValues(const Operand& filter)
    : data_(reinterpret_cast<const float*>(filter.data.data())) {
  if (filter.dtype == DataType::kFloat32) return;
  TensorType type = filter;
  if (IsMislabelled(type)) type.dtype = DataType::kInt8;
  decoded_ = AlignedBytes(filter.elements() * sizeof(float));
  auto* const values = reinterpret_cast<float*>(decoded_.data());
  DecodeWeights(type, filter.data.data(), 0, {values, static_cast<size_t>(filter.elements())});
  data_ = values;
}

void FloatFilter::ChooseKernel(const TensorType& weights, bool fast) {
  if (has_gaps()) return;
  const bool integers = weights.quantized();
  const bool may_narrow =
      fast && groups == 1 && inputs % 2 == 0 && std::min(inputs, outputs) >= kLeastNarrowedChannels;
  const bool may_encode = order == kOutputMajor && weights.elements() >= kLeastEncodedWeights &&
                          !(integers && weights.quantization->block_size != 0);
  const MicroKernel* narrowing =
      FindMicroKernel(static_cast<Isa>(isa), [&](const MicroKernel& row) {
        return may_narrow && row.input != DataType::kInt8 && row.floats().narrow != nullptr;
      });
  const MicroKernel* decoding = FindMicroKernel(static_cast<Isa>(isa), [&](const MicroKernel& row) {
    return may_encode && row.input == DataType::kFloat32 && row.weights == weights.dtype &&
           y_taps * x_taps * inputs % row.floats().weights_per_word == 0;
  });
  // Integers would take more room as 16-bit floats.
  const MicroKernel* chosen = decoding && (integers || !narrowing) ? decoding : narrowing;
  if (chosen == nullptr) return;
  kernel_input = static_cast<Index>(chosen->input);
  kernel_weights = static_cast<Index>(chosen->weights);
}

const MicroKernel& FloatFilter::kernel() const {
  return *FindMicroKernel(static_cast<Isa>(isa), static_cast<DataType>(kernel_input),
                          static_cast<DataType>(kernel_weights));
}

Gemm FloatFilter::MakeGemm() const {
  const Index tap_words = narrows() || halves() ? DivideUp(inputs, 2) : inputs;
  return {static_cast<Isa>(isa), kernel(), y_taps * folded_taps() * tap_words,
          fold * outputs / groups / (halves() ? 2 : 1)};
}

uint64_t FloatFilter::bytes() const {
  const Gemm gemm = MakeGemm();
  return groups * (gemm.padded_cols() + gemm.packed_floats()) * sizeof(float);
}

std::optional<Index> FloatFilter::FindTap(Index col, Index y, Index x) const {
  Index channel = col % outputs;
  x -= col / outputs * fold_step;
  if (x < 0 || x >= x_taps) return std::nullopt;
  if (order == kInputMajor) return (y * x_taps + x) * inputs * outputs + channel;
  if (order == kOutputMajor) return ((channel * y_taps + y) * x_taps + x) * inputs;
  const Index channels = outputs / (y_phases.stride * x_phases.stride);
  const Index phase = channel / channels;
  channel %= channels;
  y = phase / x_phases.stride + (y_taps - 1 - y) * y_phases.stride;
  x = phase % x_phases.stride + (x_taps - 1 - x) * x_phases.stride;
  if (y >= y_phases.size || x >= x_phases.size) return std::nullopt;
  return ((channel * y_phases.size + y) * x_phases.size + x) * inputs;
}

// Each tap takes `tap_depth` rows of the panel, which are `width` apart.
void FloatFilter::GatherPanel(const float* filter, Interval cols, Index width, Index tap_depth,
                              float* panel) const {
  const Index taps = y_taps * folded_taps(), step = input_step();
  std::fill_n(panel, taps * tap_depth * width, 0.0f);
  for (Index tap = 0; tap < taps; ++tap) {
    float* to = panel + tap * tap_depth * width;
    for (Index col = cols.begin; col < cols.end; ++col, ++to) {
      const std::optional<Index> from = FindTap(col, tap / folded_taps(), tap % folded_taps());
      for (Index i = 0; from && i < inputs; ++i) to[i * width] = filter[*from + i * step];
    }
  }
}

void FloatFilter::PackByTaps(const Gemm& gemm, const float* filter, float* panels) const {
  for (Index panel = 0; panel < gemm.panels().end; ++panel) {
    const Interval cols = gemm.PanelCols(panel);
    GatherPanel(filter, cols, RoundUp(cols.size(), gemm.lanes()), inputs,
                panels + cols.begin * gemm.words());
  }
}

// Each is a panel of floats that is twice as wide, rounded.
void FloatFilter::PackHalves(const Gemm& gemm, const float* filter, Index group,
                             float* panels) const {
  const AlignedArray<float> floats(2 * RoundUp(gemm.PanelCols(0).size(), gemm.lanes()) *
                                   gemm.words());
  for (Index panel = 0; panel < gemm.panels().end; ++panel) {
    const Interval pairs = gemm.PanelCols(panel);
    const Index first = 2 * (group * gemm.cols() + pairs.begin);
    const Index width = 2 * RoundUp(pairs.size(), gemm.lanes());
    GatherPanel(filter, {first, first + 2 * pairs.size()}, width, RoundUp(inputs, 2),
                floats.data());
    NarrowToHalves(static_cast<Isa>(isa), floats.data(), width * gemm.words(),
                   panels + pairs.begin * gemm.words());
  }
}

void FloatFilter::PackNarrowed(const Gemm& gemm, const float* filter, float* panels) const {
  const auto narrow = kernel().floats().narrow;
  const AlignedArray<float> words(gemm.words() * outputs), gathered(inputs);
  for (Index col = 0; col < outputs; ++col) {
    for (Index tap = 0; tap < y_taps * x_taps; ++tap) {
      const float* from = filter + *FindTap(col, tap / x_taps, tap % x_taps);
      if (order == kInputMajor) {
        for (Index i = 0; i < inputs; ++i) gathered[i] = from[i * outputs];
        from = gathered.data();
      }
      narrow(from, inputs, &words[col * gemm.words() + tap * inputs / 2]);
    }
  }
  gemm.Pack(words.data(), 1, gemm.words(), panels, gemm.panels());
}

// The stored bytes are already words.
void FloatFilter::PackEncoded(const Gemm& gemm, const Operand& filter, Index group,
                              float* panels) const {
  const Index first = group * gemm.cols();
  gemm.Pack(reinterpret_cast<const float*>(filter.data.data()) + first * gemm.words(), 1,
            gemm.words(), panels, gemm.panels());
  if (!gemm.scaled()) return;
  for (Index col = 0; col < gemm.cols(); ++col) {
    gemm.PackScale(col, filter.scale(first + col), filter.zero_point(first + col), panels);
  }
}

// Returns where the group's panels go.
float* FloatFilter::PackBias(const Gemm& gemm, const float* bias, Index group,
                             float* packed) const {
  const Index biases = outputs / (y_phases.stride * x_phases.stride);
  packed += group * (gemm.padded_cols() + gemm.packed_floats());
  std::fill_n(packed, gemm.padded_cols(), 0.0f);
  for (Index col = 0; bias != nullptr && col < gemm.cols(); ++col) {
    const Index word = group * gemm.cols() + col;
    if (halves()) {
      NarrowToHalves(static_cast<Isa>(isa), bias + 2 * word % biases, 2, packed + col);
    } else {
      packed[col] = bias[word % biases];
    }
  }
  return packed + gemm.padded_cols();
}

void FloatFilter::Pack(const float* filter, const float* bias, float* packed) const {
  const Gemm gemm = MakeGemm();
  for (Index group = 0; group < groups; ++group) {
    float* const panels = PackBias(gemm, bias, group, packed);
    if (halves()) {
      PackHalves(gemm, filter, group, panels);
    } else if (narrows()) {
      PackNarrowed(gemm, filter, panels);
    } else if (fold > 1 || order == kPhases) {
      PackByTaps(gemm, filter, panels);
    } else if (order == kInputMajor) {
      gemm.Pack(filter, gemm.cols(), 1, panels, gemm.panels());
    } else {
      gemm.Pack(filter + group * gemm.cols() * gemm.depth(), 1, gemm.depth(), panels,
                gemm.panels());
    }
  }
}

void FloatFilter::Fill(PackingSources sources, std::byte* packed) const {
  if (kernel().floats().decode == nullptr) return FillFromFloats(*this, sources, packed);
  const float* bias = sources[1] ? sources[1]->Values<float>().data() : nullptr;
  auto* const floats = reinterpret_cast<float*>(packed);
  const Gemm gemm = MakeGemm();
  for (Index group = 0; group < groups; ++group) {
    PackEncoded(gemm, *sources[0], group, PackBias(gemm, bias, group, floats));
  }
}

}  // namespace circlet::cpu::f32
