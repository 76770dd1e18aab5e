#pragma once

// Weights in the order that a kernel reads them are bytes under a plain key: a packing's name,
// version and members, and the tensors that it is made from. The function that fills the bytes sees
// nothing else, so equal keys mean equal bytes. The store can therefore share them between shapes,
// signatures and sessions, fill them on any thread, and keep them on disk.
//
// A packing is a struct of integers, with no padding and no pointers:
//   static constexpr std::string_view kName;
//   static constexpr int kVersion;    raise it when the bytes change their meaning
//   uint64_t bytes() const;
//   void Fill(PackingSources sources, std::byte* packed) const;

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/memory.h"
#include "graph/bound_node.h"

namespace circlet {

// The tensors that were given to Pack, in order, with null for an absent one. One that is not a
// constant shows only its type and quantization.
using PackingSources = std::span<const Operand* const>;

// A packing with its type erased.
struct PackingRequest {
  std::string_view name;
  int version;
  std::span<const std::byte> members;
  PackingSources sources;
  size_t bytes;
  void (*fill)(const std::byte* members, PackingSources sources, std::byte* packed);
};

class WeightStore {
 public:
  // The bytes start at kAlignment, are zero where Fill leaves them alone, and outlive the step.
  // They are filled before the plan first runs, so planning must not read them.
  template <typename Packing>
  std::span<const std::byte> Pack(const Packing& packing,
                                  std::initializer_list<const Operand*> sources) {
    return Find(RequestFor(packing, sources), Urgency::kBeforeRunning);
  }
  // Returns them filled, at the price of packing on this thread alone.
  template <typename Packing>
  std::span<const std::byte> PackNow(const Packing& packing,
                                     std::initializer_list<const Operand*> sources) {
    return Find(RequestFor(packing, sources), Urgency::kNow);
  }

  enum class Urgency { kBeforeRunning, kNow };
  virtual std::span<const std::byte> Find(const PackingRequest& request, Urgency urgency) = 0;

  // The request points into both arguments.
  template <typename Packing>
  static PackingRequest RequestFor(const Packing& packing, PackingSources sources) {
    static_assert(std::has_unique_object_representations_v<Packing> || std::is_empty_v<Packing>,
                  "a packing's bytes are its key, so it may have no padding and no floats");
    static_assert(alignof(Packing) <= alignof(std::max_align_t));
    const size_t size = std::is_empty_v<Packing> ? 0 : sizeof(Packing);
    return {Packing::kName,
            Packing::kVersion,
            std::as_bytes(std::span(&packing, 1)).first(size),
            sources,
            Addressable(packing.bytes()),
            [](const std::byte* members, PackingSources given, std::byte* packed) {
              reinterpret_cast<const Packing*>(members)->Fill(given, packed);
            }};
  }

 protected:
  ~WeightStore() = default;
};

}  // namespace circlet
