#include "runtime/arenas.h"

#include <algorithm>

namespace circlet {

Arenas::Arenas(Workspace& workspace)
    : workspace_(workspace), devices_(workspace.compilation().backends().size()) {}

Arenas::~Arenas() {
  for (int space = 0; space < std::ssize(devices_); ++space) Free(space);
}

void Arenas::Free(int space) {
  if (devices_[space].bytes == 0) return;
  workspace_.Drain();
  workspace_.compilation().MemoryOf(space)->Free(std::exchange(devices_[space], {}).handle);
}

// The old arena goes first: nothing in it outlives a plan, and the two need not fit together.
void Arenas::Reserve(const Arena& arena) {
  if (arena.space == kHostSpace) {
    if (arena.bytes <= host_.size()) return;
    ++generation_;
    host_ = AlignedBytes();
    try {
      host_ = AlignedBytes(arena.bytes);
    } catch (...) {
      RethrowAt("the arena");
    }
    return;
  }
  const size_t bytes = std::max<size_t>(arena.bytes, 1);
  if (bytes <= devices_[arena.space].bytes) return;
  ++generation_;
  Free(arena.space);
  try {
    devices_[arena.space] = {workspace_.compilation().MemoryOf(arena.space)->Allocate(bytes),
                             bytes};
  } catch (const Error& error) {
    throw DeviceFull(
        arena.space,
        Format("back end '{}' could not allocate an arena of {} bytes: {}",
               workspace_.compilation().backends()[arena.space].id, bytes, error.what()));
  }
}

void Arenas::Bind(Plan& plan) {
  for (const Arena& arena : plan.arenas) Reserve(arena);
  for (PlanBuffer& buffer : plan.buffers) {
    if (buffer.storage != Storage::kPlanned || buffer.in_result) continue;
    buffer.slot = buffer.space == kHostSpace
                      ? BufferSlot{host_.data() + buffer.offset, 0, buffer.bytes}
                      : BufferSlot{devices_[buffer.space].handle, buffer.offset, buffer.bytes};
  }
}

size_t Arenas::bytes() const {
  size_t total = host_.size();
  for (const DeviceArena& arena : devices_) total += arena.bytes;
  return total;
}

}  // namespace circlet
