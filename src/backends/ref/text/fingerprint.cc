// Every constant here, rotations included, is part of the hash's definition.

#include "backends/ref/text/fingerprint.h"

#include <bit>
#include <cstring>
#include <utility>

namespace circlet::ref {
namespace {

constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;
constexpr size_t kBlockBytes = 64;

template <typename T = uint64_t>
uint64_t Load(const std::byte* at) {
  T word;
  std::memcpy(&word, at, sizeof(word));
  return word;
}

uint64_t Fold(uint64_t x) { return x ^ x >> 47; }

uint64_t Merge(uint64_t a, uint64_t b, uint64_t factor) {
  return Fold((b ^ Fold((a ^ b) * factor)) * factor) * factor;
}

// Four words stirred into two.
struct Stirred {
  Stirred(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t salt)
      : first(std::rotr(a + b, 43) + std::rotr(c, 30) + d),
        second(a + std::rotr(b + salt, 18) + c) {}

  uint64_t first, second;
};

uint64_t HashShort(const std::byte* key, size_t size) {
  const std::byte* end = key + size;
  const uint64_t factor = kPrime2 + 2 * size;
  if (size < 8) return Merge(size + (Load<uint32_t>(key) << 3), Load<uint32_t>(end - 4), factor);
  if (size <= 16) {
    const uint64_t head = Load(key) + kPrime2;
    const uint64_t tail = Load(end - 8);
    return Merge(std::rotr(tail, 37) * factor + head, (std::rotr(head, 25) + tail) * factor,
                 factor);
  }
  const uint64_t head = Load(key) * (size <= 32 ? kPrime1 : kPrime2);
  const Stirred outer(head, Load(key + 8), Load(end - 8) * factor, Load(end - 16) * kPrime2,
                      kPrime2);
  const uint64_t hash = Merge(outer.first, outer.second, factor);
  if (size <= 32) return hash;
  const Stirred inner(Load(key + 16) * factor, Load(key + 24),
                      (outer.first + Load(end - 32)) * factor, (hash + Load(end - 24)) * factor,
                      head);
  return Merge(inner.first, inner.second, factor);
}

// What is carried for one half of each block.
struct Lane {
  uint64_t low = 0, high = 0;

  void Absorb(const std::byte* half, uint64_t low_seed, uint64_t high_seed) {
    const uint64_t first = low_seed + Load(half);
    const uint64_t three = first + Load(half + 8) + Load(half + 16);
    const uint64_t last = Load(half + 24);
    low = three + last;
    high = std::rotr(high_seed + first + last, 21) + std::rotr(three, 44) + first;
  }
};

struct LongState {
  uint64_t x, y, z;
  Lane front = {}, back = {};

  void Absorb(const std::byte* block, uint64_t factor, uint64_t weight) {
    x = std::rotr(x + y + front.low + Load(block + 8), 37) * factor ^ back.high * weight;
    y = std::rotr(y + front.high + Load(block + 48), 42) * factor + front.low * weight +
        Load(block + 40);
    z = std::rotr(z + back.low, 33) * factor;
    front.Absorb(block, front.high * factor, x + back.low);
    back.Absorb(block + 32, z + back.high, y + Load(block + 16));
    std::swap(x, z);
  }
};

uint64_t HashLong(const std::byte* key, size_t size) {
  constexpr uint64_t kSeed = 81;
  constexpr uint64_t kY = kSeed * kPrime1 + 113;
  LongState state{kSeed * kPrime2 + Load(key), kY, Fold(kY * kPrime2 + 113) * kPrime2};
  for (size_t at = 0; at + kBlockBytes < size; at += kBlockBytes)
    state.Absorb(key + at, kPrime1, 1);
  // The last block overlaps the one before it.
  const uint64_t factor = kPrime1 + 2 * (state.z & 0xff);
  state.back.low += (size - 1) % kBlockBytes;
  state.front.low += state.back.low;
  state.back.low += state.front.low;
  state.Absorb(key + size - kBlockBytes, factor, 9);
  return Merge(Merge(state.front.low, state.back.low, factor) + Fold(state.y) * kPrime0 + state.z,
               Merge(state.front.high, state.back.high, factor) + state.x, factor);
}

}  // namespace

uint64_t Fingerprint64(std::span<const std::byte> key) {
  return (key.size() <= kBlockBytes ? HashShort : HashLong)(key.data(), key.size());
}

}  // namespace circlet::ref
