// The loops of clipping.h.
#pragma once

#include <bit>

#include "backends/cpu/kernels/clipping.h"
#include "backends/cpu/kernels/intrinsics.h"

#if defined(CIRCLET_MULTIPLIES_WORDS)

CIRCLET_SIMD_BEGIN

int Clip(uint8_t* staged, int bytes, Excess* excesses) {
  Excess* next = excesses;
  for (int i = 0; i < bytes; i += kVectorBytes) {
    const VU8 inputs = LoadUpTo(kU8, staged + i, bytes - i);
    const VI16 pairs = MultiplyBytePairs(hn::BitCast(kI32, inputs), hn::Set(kI32, 0x01010101));
    const VI16 beyond = hn::VecFromMask(kI16, pairs > hn::Set(kI16, 256));
    const auto groups = hn::BitCast(kI32, beyond) != hn::Zero(kI32);
    if (HWY_LIKELY(hn::AllFalse(kI32, groups))) continue;
    const VU8 cut = hn::SaturatedSub(inputs, hn::Set(kU8, 128)) & hn::BitCast(kU8, beyond);
    StoreUpTo(inputs - cut, kU8, staged + i, bytes - i);
    HWY_ALIGN uint8_t cut_bytes[kVectorBytes];
    hn::Store(cut, kU8, cut_bytes);
    uint64_t bits = 0;
    hn::StoreMaskBits(kI32, groups, reinterpret_cast<uint8_t*>(&bits));
    for (; bits != 0; bits &= bits - 1, ++next) {
      const int at = 4 * std::countr_zero(bits);
      next->offset = i + at;
      std::memcpy(next->bytes, cut_bytes + at, 4);
    }
  }
  return static_cast<int>(next - excesses);
}

template <int kVectors>
const ExcessRun* AddRuns(const ExcessRun* run, const Excess* excesses, const int8_t* weights,
                         int first_row, int end_row, int32_t* all_sums) {
  for (; run->row < end_row; ++run) {
    int32_t* row_sums = all_sums + (run->row - first_row) * kVectors * kLanes;
    VI32 sums[kVectors];
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        hn::Load(kI32, row_sums + v * kLanes);
    for (const Excess* excess = excesses + run->begin; excess != excesses + run->end; ++excess) {
      const auto* group = reinterpret_cast<const int32_t*>(
          weights + ptrdiff_t{excess->offset - run->origin} * kVectors * kLanes);
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v] =
            Dot<4>(sums[v], BroadcastLane(excess->bytes), hn::LoadU(kI32, group + v * kLanes));
      }
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::Store(sums[v], kI32, row_sums + v * kLanes);
  }
  return run;
}

const ExcessRun* AddExcess(const ExcessRun* runs, const Excess* excesses, const WeightPanel& panel,
                           int first_row, int end_row, int32_t* sums) {
  constexpr decltype(&AddRuns<1>) kByWidth[] = {AddRuns<1>, AddRuns<2>, AddRuns<3>, AddRuns<4>};
  return kByWidth[panel.vectors - 1](runs, excesses, panel.data, first_row, end_row, sums);
}

constexpr ClippingKernels kClippingKernels = {.clip = Clip, .add_excess = AddExcess};

CIRCLET_SIMD_END

#endif
