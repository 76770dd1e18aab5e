#include "compiler/weights/packed_weights.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "compiler/built_parts.h"
#include "compiler/compilation.h"
#include "compiler/weights/key.h"

namespace circlet {
namespace {

// Starting a thread takes about as long as packing this much.
constexpr size_t kBytesPerThread = size_t{256} << 10;

}  // namespace

PackedWeights::PackedWeights(const Compilation& compilation)
    : compilation_(compilation), slabs_(compilation.budget()) {
  const CompileOptions& options = compilation.options();
  if (!kHasFastBackends || options.cache_dir.empty()) return;
  ThreadPool pool(options.threads);
  file_.emplace(options.cache_dir, Identify(pool), pool);
  saved_ = file_->contents().size();
}

// A packing's key holds its sources' contents, so this need only keep models out of each other's
// files.
Digest PackedWeights::Identify(ThreadPool& pool) {
  std::vector<std::pair<const Place, Digest>*> constants;
  Key key;
  for (const Subgraph& subgraph : compilation_.graph().subgraphs) {
    for (const Node& node : subgraph.nodes) key.AddList(node.op_name()).AddList(node.inputs);
    for (const Tensor& tensor : subgraph.tensors) {
      if (!tensor.constant()) continue;
      const auto [entry, added] = contents_.try_emplace({tensor.data.data(), tensor.data.size()});
      if (added) constants.push_back(&*entry);
    }
  }
  pool.ParallelFor(constants.size(), [&](size_t i, int /*thread*/) {
    const std::span bytes(constants[i]->first.first, constants[i]->first.second);
    constants[i]->second = DigestOf(bytes);
    compilation_.ReleasePages(bytes);
  });
  for (const auto* constant : constants) key.Add(constant->second);
  for (const CompiledBackend& backend : compilation_.backends()) {
    if (backend.built_in) key.AddList(backend.context->device());
  }
  // A 32-bit and a 64-bit program may share a folder, and pack for different tiles.
  return key.Add(compilation_.options().precision).Add(sizeof(void*)).digest();
}

// Remembered, because blockwise scales run to megabytes and each new shape asks again.
Digest PackedWeights::KeyOf(const std::shared_ptr<const Quantization>& quantization) {
  if (!quantization) return {};
  if (const auto known = quantizations_.find(quantization); known != quantizations_.end())
    return known->second;
  const auto& [scales, zero_points, axis, block_size] = *quantization;
  Key key;
  key.Add(DigestOf(std::as_bytes(std::span(scales)))).Add(axis).Add(block_size);
  key.Add(DigestOf(std::as_bytes(std::span(zero_points))));
  const ForkBarrier barrier;
  return quantizations_[quantization] = key.digest();
}

Digest PackedWeights::KeyOf(const PackingRequest& request) {
  Key key;
  key.AddList(request.name).Add(request.version).AddList(request.members);
  for (const Operand* source : request.sources) {
    key.Add(source != nullptr);
    if (source == nullptr) continue;
    key.Add(source->dtype).Add(KeyOf(source->quantization)).Add(source->constant());
    if (!source->constant()) continue;
    key.AddList(source->shape.dims());
    if (file_) {
      key.Add(contents_.at({source->data.data(), source->data.size()}));
    } else {
      key.Add(source->data.data());
    }
  }
  return key.digest();
}

Packing& PackedWeights::FindOrAdd(const PackingRequest& request) {
  const std::lock_guard lock(mutex_);
  const std::pair key(KeyOf(request), request.bytes);
  const ForkBarrier barrier;
  if (file_) {
    const auto stored = file_->contents().find(key.first);
    if (stored != file_->contents().end() && stored->second.size() == request.bytes)
      return packings_.try_emplace(key, stored->second).first->second;
  }
  if (const auto known = packings_.find(key); known != packings_.end()) return known->second;
  return packings_.try_emplace(key, request, slabs_.Take(request.bytes)).first->second;
}

void PackedWeights::Fill(std::span<Packing* const> packings) {
  size_t bytes = 0;
  for (const Packing* packing : packings) bytes += packing->bytes().size();
  const size_t most = std::min<size_t>(compilation_.options().threads, packings.size());
  const size_t threads = std::max<size_t>(std::min(bytes / kBytesPerThread, most), 1);
  // Largest first, to whichever thread is free, so that all end together.
  std::vector<Packing*> order(packings.begin(), packings.end());
  std::stable_sort(order.begin(), order.end(), [](const Packing* a, const Packing* b) {
    return a->bytes().size() > b->bytes().size();
  });
  std::atomic<size_t> next = 0;
  ThreadPool(static_cast<int>(threads)).ParallelFor(threads, [&](size_t /*task*/, int /*thread*/) {
    const BudgetScope scope(compilation_.budget());
    for (size_t i = next++; i < order.size(); i = next++)
      order[i]->Fill([&](std::span<const std::byte> used) { compilation_.ReleasePages(used); });
  });
  unsaved_ = true;
}

void PackedWeights::Save() {
  if constexpr (!kHasFastBackends) return;
  if (!unsaved_.load(std::memory_order_relaxed) || !unsaved_.exchange(false) || !file_) return;
  const std::lock_guard lock(mutex_);
  CacheFile::Contents contents = file_->contents();
  for (const auto& [key, packing] : packings_) {
    if (packing.filled()) contents[key.first] = packing.bytes();
  }
  if (contents.size() > saved_) file_->Replace(contents);
  saved_ = contents.size();
}

}  // namespace circlet
