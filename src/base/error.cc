#include "base/error.h"

#include <new>

namespace circlet {

void Throw(ErrorCode code, std::string_view message) { throw Error(code, Printable(message)); }

void RethrowAt(std::string_view place) {
  try {
    throw;
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", place, error.what());
  } catch (const std::bad_alloc&) {
    Fail(ErrorCode::kOutOfMemory, "{}: out of memory", place);
  } catch (const std::exception& error) {
    Fail(ErrorCode::kRunFailed, "{}: {}", place, error.what());
  } catch (...) {
    Fail(ErrorCode::kRunFailed, "{}: an exception of unknown type", place);
  }
}

}  // namespace circlet
