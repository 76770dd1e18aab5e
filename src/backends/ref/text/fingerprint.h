#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace circlet::ref {

// The value of FarmHash's Fingerprint64, which models with LSH_PROJECTION were trained with.
// For keys of 4 bytes or more.
uint64_t Fingerprint64(std::span<const std::byte> key);

}  // namespace circlet::ref
