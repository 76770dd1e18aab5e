#include "errors.h"

#include <unistd.h>

#include <utility>

#include "circlet/error.h"

namespace circlet::python {
namespace {

// Owned. It is no nb::object because a thread ends without the interpreter's lock.
thread_local PyObject* set_aside = nullptr;

PyObject* ExceptionFor(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
    case ErrorCode::kInvalidModel:
      return PyExc_ValueError;
    case ErrorCode::kUnsupported:
      return PyExc_NotImplementedError;
    case ErrorCode::kIo:
      return PyExc_OSError;
    case ErrorCode::kOutOfMemory:
      return PyExc_MemoryError;
    case ErrorCode::kTimedOut:
      return PyExc_TimeoutError;
    default:
      return PyExc_RuntimeError;
  }
}

void Raise(const Error& error) {
  const nb::object original = nb::steal(std::exchange(set_aside, nullptr));
  const nb::str message = Text(error.what());
  const bool cancelled = error.code() == ErrorCode::kCancelled;
  if (!original.is_valid() || !(cancelled || error.code() == ErrorCode::kRunFailed)) {
    PyErr_SetObject(ExceptionFor(error.code()), message.ptr());
    return;
  }
  if (!cancelled && nb::hasattr(original, "add_note")) original.attr("add_note")(message);
  PyErr_SetObject(original.type().ptr(), original.ptr());
}

}  // namespace

nb::str Text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void TranslateErrors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      Raise(error);
    }
  });
}

void SetAside(const nb::python_error& error) {
  nb::handle(std::exchange(set_aside, error.value().inc_ref().ptr())).dec_ref();
}

bool SignalRaised() {
  // Handlers run only on the main thread, so the others need not wait for the lock.
  if (gettid() != getpid()) return false;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  SetAside(nb::python_error());
  return true;
}

}  // namespace circlet::python
