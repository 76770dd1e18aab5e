#include "runtime/variables.h"

#include <cstring>

namespace circlet {

void Variables::ShowTo(Frame& frame) {
  for (const VariableUse& use : lifted_.uses[frame.index()]) {
    const TensorType& type = lifted_.types[use.variable];
    AlignedBytes& bytes = values_[use.variable].bytes;
    if (bytes.size() == 0) bytes = AlignedBytes::Zeroed(type.bytes());
    frame.Value(use.before).Borrow(type.shape, bytes.span());
  }
}

void Variables::Commit(Frame& frame) {
  for (const VariableUse& use : lifted_.uses[frame.index()]) {
    Value& value = values_[use.variable];
    RequireValue(value.assigned || use.unassigned_error.empty(), "{}", use.unassigned_error);
    if (use.after == kAbsent) continue;
    const std::byte* after = frame.Value(use.after).data();
    if (after != value.bytes.data()) std::memcpy(value.bytes.data(), after, value.bytes.size());
    value.assigned = true;
  }
}

void Variables::Reset() {
  for (Value& value : values_) value.assigned = false;
}

}  // namespace circlet
