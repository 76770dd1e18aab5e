#pragma once

// The functions that circlet offers a plug-in.

#include "backend_api/buffer.h"
#include "circlet/backend.h"

namespace circlet {

class PlanBuilder;

const CircletHost& PluginHost();

// Throws what a plug-in returned, if it is an error.
void CheckPlugin(const CircletError* error);

inline CircletPlanner* ToPlugin(PlanBuilder& builder) {
  return reinterpret_cast<CircletPlanner*>(&builder);
}

inline const CircletBuffer* ToPlugin(const BufferSlot& slot) {
  static_assert(sizeof(BufferSlot) == sizeof(CircletBuffer) &&
                offsetof(BufferSlot, offset) == offsetof(CircletBuffer, offset) &&
                offsetof(BufferSlot, bytes) == offsetof(CircletBuffer, bytes));
  return reinterpret_cast<const CircletBuffer*>(&slot);
}

}  // namespace circlet
