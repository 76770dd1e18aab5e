#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels/float_gemm_tile.h"
#include "backends/cpu/kernels/float_gemm_words.h"
#include "backends/cpu/kernels/micro_kernels.h"
#include "backends/cpu/kernels/x86/bf16_gemm.h"
#include "backends/cpu/simd/transpose.h"

CIRCLET_SIMD_BEGIN

// The padding repeats the last column; its results are never stored.
void PackColumns(const float* source, Index stride, Index depth, Index cols, float* panel,
                 Index width) {
  for (Index first = 0; first < cols; first += kLanes) {
    const float* columns[kLanes];
    for (int i = 0; i < kLanes; ++i) columns[i] = source + std::min(first + i, cols - 1) * stride;
    Index k = 0;
    for (float* to = panel + first; k + 4 <= depth; k += 4) {
      VF32 rows[4];
      TransposeQuads(columns, k, rows);
      CIRCLET_UNROLL
      for (int i = 0; i < 4; ++i, Advance(to, width)) hn::Store(rows[i], kF32, to);
    }
    for (; k < depth; ++k) {
      for (int i = 0; i < kLanes; ++i)
        std::memcpy(panel + k * width + first + i, columns[i] + k, sizeof(float));
    }
  }
}

void PackRows(const float* source, Index stride, Index depth, Index cols, float* panel,
              Index width) {
  for (Index k = 0; k < depth; ++k) {
    for (Index c = 0; c < cols; c += kLanes) {
      hn::Store(LoadUpTo(kF32, source + k * stride + c, cols - c), kF32, panel + k * width + c);
    }
  }
}

using enum DataType;

constexpr MicroKernel Row(std::string_view name, Features features, DataType input,
                          DataType weights, f32::FloatLoops loops) {
  loops.lanes = kLanes;
  loops.panel_vectors = kPanelVectors;
  loops.max_panel_vectors = kMaxPanelVectors;
  return {name, features, input, weights, loops};
}

template <DataType kWeights>
constexpr MicroKernel Decoding(std::string_view name) {
  return Row(name, 0, kFloat32, kWeights,
             {.weights_per_word = Word<kWeights>::kWeights,
              .multiply = Multiply<kFloat32>,
              .multiply_vector = MultiplyVector<kFloat32, kWeights>,
              .decode = Decode<kWeights>});
}

constexpr MicroKernel kMicroKernels[] = {
    Row("f32", 0, kFloat32, kFloat32,
        {.multiply = Multiply<kFloat32>, .multiply_vector = MultiplyVector<kFloat32, kFloat32>}),
    Decoding<kFloat16>("f32_f16"),
    Decoding<kBFloat16>("f32_bf16"),
    Decoding<kInt8>("f32_int8"),
    Decoding<kInt4>("f32_int4"),
    Decoding<kInt2>("f32_int2"),
#if HWY_TARGET == HWY_AVX3
    Row("bf16_amx", Feature::kAvx512Bf16 | Feature::kAmxBf16, kBFloat16, kBFloat16,
        {.speedup = 6,
         .multiply = MultiplyOnTiles,
         .multiply_vector = MultiplyVector<kBFloat16, kFloat32>,
         .narrow = NarrowToBFloat16}),
    Row("bf16", Feature::kAvx512Bf16, kBFloat16, kBFloat16,
        {.speedup = 2,
         .multiply = Multiply<kBFloat16>,
         .multiply_vector = MultiplyVector<kBFloat16, kFloat32>,
         .narrow = NarrowToBFloat16}),
#elif HWY_ARCH_ARM_A64
    // Its sums have 11 bits, so they start again from zero every so often.
    Row("f16", Feature::kFp16, kFloat16, kFloat16,
        {.halves = true, .max_block_depth = 128, .multiply = Multiply<kFloat16>}),
#endif
};

constexpr f32::GemmKernels kKernels = {.pack_columns = PackColumns, .pack_rows = PackRows};
constexpr FloatMicroKernels kList = {kMicroKernels};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(f32::GemmKernels, kKernels)
CIRCLET_EXPORT_KERNELS(FloatMicroKernels, kList)
