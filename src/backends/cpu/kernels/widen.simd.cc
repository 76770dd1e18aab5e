#include "backends/cpu/kernels/widen.h"

#include "backends/cpu/simd/half.h"

CIRCLET_SIMD_BEGIN

template <typename T>
void WidenAffine(const void* stored, Index count, float scale, int32_t zero_point, float* real) {
  const T* x = static_cast<const T*>(stored);
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const VI32 values = hn::PromoteTo(kI32, hn::LoadU(hn::FixedTag<T, kLanes>(), x + i));
    hn::StoreU(hn::ConvertTo(kF32, values - hn::Set(kI32, zero_point)) * Splat(scale), kF32,
               real + i);
  }
  for (; i < count; ++i) real[i] = static_cast<float>(x[i] - zero_point) * scale;
}

void FromFloat16(const uint16_t* halves, Index count, float* real) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(LoadHalves(halves + i), kF32, real + i);
  for (; i < count; ++i) real[i] = HalfToFloat(halves[i]);
}

void ToFloat16(const float* real, Index count, uint16_t* halves) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) StoreHalves(hn::LoadU(kF32, real + i), halves + i);
  for (; i < count; ++i) halves[i] = FloatToHalf(real[i]);
}

constexpr general::WidenKernels kKernels = {
    {WidenAffine<int8_t>, WidenAffine<uint8_t>, WidenAffine<int16_t>}, FromFloat16, ToFloat16};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(general::WidenKernels, kKernels)
