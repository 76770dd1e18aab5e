#pragma once

#include <csetjmp>
#include <exception>

namespace circlet::cli {

// Carries an exception from a C library's callback to its caller. It cannot be thrown through the
// library, which on 32-bit Arm has no tables to unwind by.
class ErrorJump {
 public:
  // `calls` are into the library, and must hold nothing that has a destructor.
  template <typename Calls>
  void Run(const Calls& calls) {
    if (setjmp(return_) != 0) std::rethrow_exception(failure_);
    calls();
  }

  // For a callback during Run. If `check` throws, so does Run.
  template <typename Check>
  void InCallback(const Check& check) {
    try {
      return check();
    } catch (...) {
      failure_ = std::current_exception();
    }
    std::longjmp(return_, 1);
  }

 private:
  std::jmp_buf return_{};
  std::exception_ptr failure_;
};

}  // namespace circlet::cli
