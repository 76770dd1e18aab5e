#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace circlet::python {

// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // While Python exits, it ends a daemon thread that asks for the lock by unwinding its stack. That
  // would abort the process here, so the thread waits for the end instead.
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace circlet::python
