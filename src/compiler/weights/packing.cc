#include "compiler/weights/packing.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <mutex>

namespace circlet {
namespace {

// Only what the packing's key holds.
Operand Visible(const Operand& source) {
  Operand visible;
  static_cast<TensorType&>(visible) = source;
  visible.data = source.data;
  if (!source.constant()) visible.shape = {};
  return visible;
}

// Asking for new pages together is quicker than a fault for each. Older kernels refuse, at no harm.
void Clear(std::span<std::byte> bytes) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  constexpr size_t kLeastPages = 4;
  const auto page = static_cast<size_t>(getpagesize());
  const size_t skipped = -reinterpret_cast<uintptr_t>(bytes.data()) % page;
  if (bytes.size() >= kLeastPages * page)
    madvise(bytes.data() + skipped, bytes.size() - skipped, kPopulateWrite);
  std::memset(bytes.data(), 0, bytes.size());
}

}  // namespace

Packing::Packing(const PackingRequest& request, std::span<std::byte> storage)
    : storage_(storage),
      bytes_(storage),
      members_(request.members.begin(), request.members.end()),
      fill_(request.fill) {
  if (members_.empty()) members_.resize(1);  // An empty struct still needs an address.
  for (const Operand* source : request.sources)
    sources_.push_back(source != nullptr ? std::optional(Visible(*source)) : std::nullopt);
}

void Packing::Fill(FunctionRef<void(std::span<const std::byte>)> used) {
  const std::lock_guard lock(mutex_);
  if (filled_) return;
  std::vector<const Operand*> sources;
  sources.reserve(sources_.size());
  for (const auto& source : sources_) sources.push_back(source ? &*source : nullptr);
  Clear(storage_);
  fill_(members_.data(), sources, storage_.data());
  filled_ = true;
  for (const Operand* source : sources) {
    if (source != nullptr && source->constant()) used(source->data);
  }
  sources_.clear();
}

}  // namespace circlet
