#include "backends/cpu/kernels/integer_map.h"

#include "backends/cpu/kernels/integer_lanes.h"
#include "backends/cpu/simd/loops.h"
#include "ops/math/quantized_unary.h"

CIRCLET_SIMD_BEGIN

using general::MapCall;

template <typename T>
HWY_INLINE const T& ConstantsOf(const MapCall& call) {
  return *static_cast<const T*>(call.constants);
}

// Stores function(input 0, input 1). A MapProgram repeats the input of a unary function.
template <typename In, typename Out = In, typename Function>
HWY_INLINE void MapLanes(const MapCall& call, const Function& function) {
  const auto* a = static_cast<const In*>(call.inputs[0]);
  const auto* b = static_cast<const In*>(call.inputs[1]);
  auto* out = static_cast<Out*>(call.output);
  ForEachVector<kLanes>(call.count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    StoreLanes(function(LoadLanes(a + i, n), LoadLanes(b + i, n)), out + i, n);
  });
}

HWY_INLINE OutputScaler ScalerOf(const ScaledOutput& output) {
  return {output.multiplier, output.zero_point, output.range};
}

class InputScaler {
 public:
  HWY_INLINE explicit InputScaler(const ScaledInput& input)
      : zero_point_(SplatInt(input.zero_point)),
        left_shift_(input.left_shift),
        rescale_(input.multiplier) {}

  HWY_INLINE VI32 operator()(VI32 x) const {
    return rescale_(hn::ShiftLeftSame(x - zero_point_, left_shift_));
  }

 private:
  VI32 zero_point_;
  int left_shift_;
  Rescaler rescale_;
};

void AddWords(const MapCall& call) {
  const auto& op = ConstantsOf<QuantizedAdd>(call);
  const InputScaler a(op.a), b(op.b);
  const OutputScaler output = ScalerOf(op.output);
  const VI32 flip = SplatInt(op.subtract ? -1 : 0);
  MapLanes<int16_t>(call, [&](VI32 x, VI32 y) CIRCLET_INLINE_LAMBDA {
    return output(a(x) + ((b(y) ^ flip) - flip));
  });
}

// The zero points of int16 operands are 0.
void MultiplyWords(const MapCall& call) {
  const OutputScaler output = ScalerOf(ConstantsOf<QuantizedMul>(call).output);
  MapLanes<int16_t>(call, [&](VI32 x, VI32 y) CIRCLET_INLINE_LAMBDA { return output(x * y); });
}

template <typename T>
void SquareDifferences(const MapCall& call) {
  const auto& op = ConstantsOf<QuantizedSquaredDifference>(call);
  const InputScaler a(op.a), b(op.b);
  const OutputScaler output = ScalerOf(op.output);
  MapLanes<T>(call, [&](VI32 x, VI32 y) CIRCLET_INLINE_LAMBDA {
    const VI32 difference = a(x) - b(y);
    return output(difference * difference);
  });
}

template <typename T>
void ApplyPrelu(const MapCall& call) {
  const auto& op = ConstantsOf<QuantizedPrelu>(call);
  const VI32 zero_point = SplatInt(op.zero_point), alpha_zero_point = SplatInt(op.alpha_zero_point);
  const OutputScaler negative = ScalerOf(op.negative), positive = ScalerOf(op.positive);
  MapLanes<T>(call, [&](VI32 x, VI32 alpha) CIRCLET_INLINE_LAMBDA {
    const VI32 value = x - zero_point;
    return hn::IfThenElse(x < zero_point, negative(value * (alpha - alpha_zero_point)),
                          positive(value));
  });
}

template <typename In, typename Out>
void ApplySlopes(const MapCall& call) {
  const auto& op = ConstantsOf<TwoSlopes>(call);
  const VI32 zero_point = SplatInt(op.zero_point);
  const OutputScaler negative = ScalerOf(op.negative), positive = ScalerOf(op.positive);
  const bool straight = op.negative.multiplier.mantissa == op.positive.multiplier.mantissa &&
                        op.negative.multiplier.shift == op.positive.multiplier.shift;
  MapLanes<In, Out>(call, [&](VI32 x, VI32) CIRCLET_INLINE_LAMBDA {
    const VI32 value = x - zero_point;
    const VI32 result = positive(value);
    return straight ? result : hn::IfThenElse(x < zero_point, negative(value), result);
  });
}

void QuantizeWords(const MapCall& call) {
  const auto grid = ConstantsOf<integer::Grid>(call);
  const auto* in = static_cast<const float*>(call.inputs[0]);
  auto* out = static_cast<int16_t*>(call.output);
  ForEachVector<kLanes>(call.count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const VI32 steps = QuantizeLanes(LoadUpTo(kF32, in + i, n), Splat(grid.scale));
    StoreLanes(steps + SplatInt(grid.zero_point), out + i, n);
  });
}

void DequantizeWords(const MapCall& call) {
  const auto grid = ConstantsOf<integer::Grid>(call);
  const auto* in = static_cast<const int16_t*>(call.inputs[0]);
  auto* out = static_cast<float*>(call.output);
  ForEachVector<kLanes>(call.count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const VI32 steps = LoadLanes(in + i, n) - SplatInt(grid.zero_point);
    StoreUpTo(hn::ConvertTo(kF32, steps) * Splat(grid.scale), kF32, out + i, n);
  });
}

constexpr integer::MapKernels kKernels = {
    .squared_difference = {SquareDifferences<int8_t>, SquareDifferences<uint8_t>,
                           SquareDifferences<int16_t>},
    .prelu = {ApplyPrelu<int8_t>, ApplyPrelu<uint8_t>, ApplyPrelu<int16_t>},
    .add = AddWords,
    .multiply = MultiplyWords,
    .slopes_from = {ApplySlopes<int8_t, int16_t>, ApplySlopes<uint8_t, int16_t>,
                    ApplySlopes<int16_t, int16_t>},
    .slopes_to = {ApplySlopes<int16_t, int8_t>, ApplySlopes<int16_t, uint8_t>,
                  ApplySlopes<int16_t, int16_t>},
    .quantize = QuantizeWords,
    .dequantize = DequantizeWords};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(integer::MapKernels, kKernels)
