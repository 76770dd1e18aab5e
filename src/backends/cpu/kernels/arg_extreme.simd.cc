#include "backends/cpu/kernels/arg_extreme.h"

#include <cmath>
#include <type_traits>

#include "backends/cpu/simd/exact.h"
#include "backends/cpu/simd/loops.h"

CIRCLET_SIMD_BEGIN

// Loads values into 32-bit lanes, in the reverse order if the least is wanted.
template <typename T>
class Keys {
 public:
  static constexpr bool kFloats = std::is_same_v<T, float>;
  static constexpr hn::FixedTag<std::conditional_t<kFloats, float, int32_t>, kLanes> kTag{};
  using Vector = hn::VFromD<std::remove_const_t<decltype(kTag)>>;

  HWY_INLINE explicit Keys(bool least)
      : flip_(hn::BitCast(kTag, hn::Set(kI32, !least    ? 0
                                              : kFloats ? INT32_MIN
                                                        : -1))) {}

  HWY_INLINE Vector At(const T* from) const {
    const auto values = hn::LoadU(hn::FixedTag<T, kLanes>(), from);
    if constexpr (sizeof(T) == 4) {
      return values ^ flip_;
    } else {
      return hn::PromoteTo(kI32, values) ^ flip_;
    }
  }

 private:
  Vector flip_;
};

HWY_INLINE auto IsNan(VI32) { return hn::FirstN(kI32, 0); }
HWY_INLINE auto IsNan(VF32 values) { return hn::IsNaN(values); }

// The first NaN is better than any number.
HWY_INLINE auto IsBetter(VI32 values, VI32 best) { return values > best; }
HWY_INLINE auto IsBetter(VF32 values, VF32 best) {
  return hn::Not(hn::Or(exact::LessEqual(values, best), IsNan(best)));
}

// Finds the value and then its place, neither with a branch that depends on the data.
template <typename T>
int32_t FindInRow(const void* data, Index length, bool least) {
  const T* x = static_cast<const T*>(data);
  const Keys<T> keys(least);
  auto best = hn::Set(keys.kTag, hn::GetLane(keys.At(x)));
  CoverChannels<kLanes>(length, [&](Index i, Index) CIRCLET_INLINE_LAMBDA {
    best = exact::Larger(keys.At(x + i), best);
  });
  const bool has_nan = !hn::AllFalse(keys.kTag, IsNan(best));
  best = hn::Set(keys.kTag, exact::LargestLane(best));
  const VI32 lanes = hn::Iota(kI32, 0), nowhere = hn::Set(kI32, INT32_MAX);
  VI32 places = nowhere;
  CoverChannels<kLanes>(length, [&](Index i, Index) CIRCLET_INLINE_LAMBDA {
    const auto values = keys.At(x + i);
    const auto found = hn::RebindMask(kI32, has_nan ? IsNan(values) : exact::Equal(values, best));
    const VI32 here = lanes + hn::Set(kI32, static_cast<int32_t>(i));
    places = hn::Min(places, hn::IfThenElse(found, here, nowhere));
  });
  return hn::GetLane(hn::MinOfLanes(kI32, places));
}

template <typename T>
HWY_INLINE int32_t FindInColumn(const T* x, Index rows, Index stride, bool least) {
  T best = x[0];
  int32_t place = 0;
  for (Index row = 1; row < rows && !std::isnan(best); ++row) {
    if (const T value = x[row * stride]; !(least ? value >= best : value <= best)) [[unlikely]] {
      best = value;
      place = static_cast<int32_t>(row);
    }
  }
  return place;
}

template <typename T, int kVectors>
HWY_INLINE void FindInStrips(const T* x, Index rows, Index stride, Index cols, bool least,
                             int32_t* places) {
  const Keys<T> keys(least);
  CoverChannels<kVectors * kLanes>(cols, [&](Index c, Index) CIRCLET_INLINE_LAMBDA {
    typename Keys<T>::Vector best[kVectors];
    VI32 found[kVectors], here = hn::Zero(kI32);
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      best[v] = keys.At(x + c + v * kLanes);
      found[v] = here;
    }
    for (Index row = 1; row < rows; ++row) {
      here += hn::Set(kI32, 1);
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        const auto values = keys.At(x + row * stride + c + v * kLanes);
        const auto better = IsBetter(values, best[v]);
        best[v] = hn::IfThenElse(better, values, best[v]);
        found[v] = hn::IfThenElse(hn::RebindMask(kI32, better), here, found[v]);
      }
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::StoreU(found[v], kI32, places + c + v * kLanes);
  });
}

template <typename T>
void FindInColumns(const void* data, Index rows, Index stride, Index cols, bool least,
                   int32_t* places) {
  const T* x = static_cast<const T*>(data);
  if (cols >= 4 * kLanes) return FindInStrips<T, 4>(x, rows, stride, cols, least, places);
  if (cols >= kLanes) return FindInStrips<T, 1>(x, rows, stride, cols, least, places);
  for (Index c = 0; c < cols; ++c) places[c] = FindInColumn(x + c, rows, stride, least);
}

template <typename T>
Index NextAbove(const void* data, Index from, Index to, const void* limit) {
  const T* x = static_cast<const T*>(data);
  const T value = *static_cast<const T*>(limit);
  if (std::isnan(value)) return to;
  const Keys<T> keys(false);
  const auto limits = hn::Set(keys.kTag, value);
  for (; from + kLanes <= to; from += kLanes) {
    const auto above = IsBetter(keys.At(x + from), limits);
    if (!hn::AllFalse(keys.kTag, above)) return from + hn::FindFirstTrue(keys.kTag, above);
  }
  while (from < to && x[from] <= value) ++from;
  return from;
}

template <typename T>
void FindRowMaxima(const void* data, Index rows, Index stride, Index cols, float* maxima) {
  const Keys<T> keys(false);
  for (Index row = 0; row < rows; ++row) {
    const T* x = static_cast<const T*>(data) + row * stride;
    if (cols < kLanes) {
      maxima[row] = static_cast<float>(x[FindInColumn(x, cols, 1, false)]);
      continue;
    }
    auto best = keys.At(x);
    CoverChannels<kLanes>(cols, [&](Index i, Index) CIRCLET_INLINE_LAMBDA {
      best = exact::Larger(keys.At(x + i), best);
    });
    maxima[row] =
        hn::AllFalse(keys.kTag, IsNan(best)) ? static_cast<float>(exact::LargestLane(best)) : NAN;
  }
}

template <typename T>
constexpr general::ArgKernels::Typed kTyped = {FindInRow<T>, FindInColumns<T>, NextAbove<T>,
                                               FindRowMaxima<T>};

constexpr general::ArgKernels kKernels = {
    kTyped<float>, kTyped<int32_t>, {kTyped<int8_t>, kTyped<uint8_t>, kTyped<int16_t>}};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(general::ArgKernels, kKernels)
