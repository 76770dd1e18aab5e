#include "run/progress.h"

#include <unistd.h>

#include <cstdio>

#include "base/format.h"

namespace circlet::cli {
namespace {

constexpr size_t kWidth = 30;
constexpr double kRedrawMs = 100;
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(size_t total) : total_(total) { Draw(); }

void ProgressBar::Advance() {
  ++done_;
  if (!drawn_ || done_ == total_ || elapsed_.ms() > drawn_at_ms_ + kRedrawMs) Draw();
}

void ProgressBar::Erase() {
  if (drawn_) std::fputs(kEraseLine, stderr);
  drawn_ = false;
}

void ProgressBar::MakeRoomForOutput() {
  if (isatty(STDOUT_FILENO) != 0) Erase();
}

void ProgressBar::Draw() {
  if (isatty(STDERR_FILENO) == 0) return;
  drawn_ = true;
  drawn_at_ms_ = elapsed_.ms();
  std::string line = Format("{}[{:{}}] {}/{}", kEraseLine,
                            std::string(kWidth * done_ / total_, '#'), kWidth, done_, total_);
  if (done_ > 0) {
    const double ms_each = drawn_at_ms_ / static_cast<double>(done_);
    line += Format(", {:.0f} s left", ms_each * static_cast<double>(total_ - done_) / 1000);
  }
  std::fputs(line.c_str(), stderr);
}

}  // namespace circlet::cli
