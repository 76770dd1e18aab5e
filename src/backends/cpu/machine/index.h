// The integer type of sizes, strides and loop counters in kernels, and arithmetic on it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace circlet::cpu {

// As wide on a 32-bit machine, so that products of sizes hold there too. A hot loop that is short
// of registers counts in ptrdiff_t.
using Index = int64_t;

inline constexpr Index kFloatBytes = sizeof(float);

constexpr Index DivideUp(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index RoundUp(Index a, Index b) { return DivideUp(a, b) * b; }

// For a `b` that is a power of two. A division takes as long as a small layer's arithmetic.
constexpr Index ShiftDown(Index a, Index b) {
  return a >> std::countr_zero(static_cast<size_t>(b));
}
constexpr Index ShiftUp(Index a, Index b) { return ShiftDown(a + b - 1, b); }

// The indices [begin, end).
struct Interval {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }

  // How many parts of at most `most` it takes.
  constexpr Index Parts(Index most) const {
    return size() <= most ? Index{!empty()} : DivideUp(size(), most);
  }

  // One of `parts` consecutive pieces whose sizes differ by at most one.
  constexpr Interval Part(Index part, Index parts) const {
    if (parts == 1) return *this;
    return {begin + size() * part / parts, begin + size() * (part + 1) / parts};
  }
};

}  // namespace circlet::cpu
