// Loads and stores of a vector's first lanes that touch no byte beyond them.
#pragma once

#include <cstring>

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

// Copies `bytes` < 2 * kChunk bytes in pieces of constant size, without calling memcpy.
template <size_t kChunk>
HWY_INLINE void CopyShort(const void* from, void* to, size_t bytes) {
  const size_t done = bytes & kChunk;
  if (done != 0) std::memcpy(to, from, kChunk);
  if constexpr (kChunk > 1) {
    CopyShort<kChunk / 2>(static_cast<const char*>(from) + done, static_cast<char*>(to) + done,
                          bytes);
  }
}

// The first `count` <= Lanes(d) lanes from memory; the others are zero.
template <typename D>
HWY_INLINE hn::Vec<D> LoadFirst(D d, const hn::TFromD<D>* from, size_t count) {
  using T = hn::TFromD<D>;
  if constexpr (kVectorBytes == 64 || (kVectorBytes == 32 && sizeof(T) >= 4)) {
    return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  } else {
    HWY_ALIGN T lanes[hn::MaxLanes(D())] = {};
    CopyShort<sizeof(lanes)>(from, lanes, count * sizeof(T));
    return hn::Load(d, lanes);
  }
}

// Stores the first `count` <= Lanes(d) lanes. AVX2's masked store is very slow on AMD.
template <typename D>
HWY_INLINE void StoreFirst(hn::Vec<D> v, D d, hn::TFromD<D>* to, size_t count) {
  using T = hn::TFromD<D>;
  if constexpr (kVectorBytes == 64) {
    hn::BlendedStore(v, hn::FirstN(d, count), d, to);
  } else {
    HWY_ALIGN T lanes[hn::MaxLanes(D())];
    hn::Store(v, d, lanes);
    CopyShort<sizeof(lanes)>(lanes, to, count * sizeof(T));
  }
}

// The same for any `count`, taking the fast way when it covers the vector.
template <typename D>
HWY_INLINE hn::Vec<D> LoadUpTo(D d, const hn::TFromD<D>* from, size_t count) {
  return HWY_LIKELY(count >= hn::MaxLanes(D())) ? hn::LoadU(d, from) : LoadFirst(d, from, count);
}

template <typename D>
HWY_INLINE void StoreUpTo(hn::Vec<D> v, D d, hn::TFromD<D>* to, size_t count) {
  if (HWY_LIKELY(count >= hn::MaxLanes(D()))) {
    hn::StoreU(v, d, to);
  } else {
    StoreFirst(v, d, to, count);
  }
}

CIRCLET_SIMD_END
