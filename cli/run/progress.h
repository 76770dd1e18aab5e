#pragma once

#include <cstddef>

#include "base/stopwatch.h"

namespace circlet::cli {

// A line on standard error, if that is a terminal. It is gone at the end.
class ProgressBar {
 public:
  explicit ProgressBar(size_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Erase(); }

  void Advance();
  // Until the next Advance.
  void Erase();
  // Erases it if standard output goes to a terminal too.
  void MakeRoomForOutput();

 private:
  void Draw();

  size_t total_;
  size_t done_ = 0;
  bool drawn_ = false;
  double drawn_at_ms_ = 0;
  Stopwatch elapsed_;
};

}  // namespace circlet::cli
