#include "formats/load.h"

#include "base/error.h"

namespace circlet {

Graph LoadGraph(const std::string& path) { Fail(ErrorCode::kUnsupported, "{}: no reader", path); }

Graph ReadGraph(std::span<const std::byte> /*bytes*/) {
  Fail(ErrorCode::kUnsupported, "no reader");
}

}  // namespace circlet
