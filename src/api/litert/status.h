#pragma once

// The C boundary: checks of arguments, and exceptions as statuses.

#include <iterator>

#include "base/function.h"
#include "litert/c/litert_common.h"

namespace circlet::litert_c {

// Prints the cause of a failure.
LiteRtStatus Try(FunctionRef<void()> body) noexcept;

// Stores what `read` makes of the object, unless either pointer is null.
template <typename Object, typename Result, typename Read>
LiteRtStatus Get(Object* object, Result* result, const Read& read) {
  if (object == nullptr || result == nullptr) return kLiteRtStatusErrorInvalidArgument;
  return Try([&] { *result = read(*object); });
}

// The same for an item of the list that `list` gives.
template <typename Object, typename Result, typename List, typename Read>
LiteRtStatus GetItem(Object* object, const List& list, size_t index, Result* result,
                     const Read& read) {
  if (object != nullptr && index >= std::size(object->*list)) return kLiteRtStatusErrorIndexOOB;
  return Get(object, result, [&](Object& owner) { return read((owner.*list)[index]); });
}

}  // namespace circlet::litert_c
