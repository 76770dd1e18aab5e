#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "base/fork.h"
#include "compiler/weights/cache_file.h"
#include "compiler/weights/packing.h"
#include "compiler/weights/slabs.h"

namespace circlet {

class Compilation;

// A compilation's packings, one for each key, and the file that keeps them. Safe across threads.
class PackedWeights {
 public:
  // Opens the file, if the options name a folder.
  explicit PackedWeights(const Compilation& compilation);

  // The request's constants must be the graph's.
  Packing& FindOrAdd(const PackingRequest& request);
  // In parallel, where there is enough to do. Gives back the pages of their constants.
  void Fill(std::span<Packing* const> packings);
  // Replaces the file if packings have been filled that it lacks. Throws kIo.
  void Save();

 private:
  using Place = std::pair<const std::byte*, size_t>;

  Digest Identify(ThreadPool& pool);
  Digest KeyOf(const PackingRequest& request);
  Digest KeyOf(const std::shared_ptr<const Quantization>& quantization);

  const Compilation& compilation_;
  std::map<Place, Digest> contents_;  // Of the graph's constants, if there is a file.
  std::optional<CacheFile> file_;
  std::atomic<bool> unsaved_ = false;

  ForkSafeMutex mutex_;
  Slabs slabs_;
  size_t saved_ = 0;  // How many packings the file holds.
  std::map<std::shared_ptr<const Quantization>, Digest> quantizations_;
  std::map<std::pair<Digest, size_t>, Packing> packings_;  // By key and size.
};

}  // namespace circlet
