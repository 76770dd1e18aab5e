#include "llm/generate/text_stream.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "llm/text/unicode.h"

namespace circlet::llm {
namespace {

constexpr size_t kMaxStops = 256;
constexpr size_t kMaxStopBytes = 1024;

}  // namespace

TextStream::TextStream(std::vector<std::string> stops) : stops_(std::move(stops)) {
  RequireArgument(stops_.size() <= kMaxStops, "there are {} stop strings; the limit is {}",
                  stops_.size(), kMaxStops);
  for (const std::string& stop : stops_) {
    RequireArgument(
        !stop.empty() && stop.size() <= kMaxStopBytes && ValidLength(stop) == stop.size(),
        "a stop string must be 1 to {} bytes of UTF-8", kMaxStopBytes);
  }
}

bool TextStream::Add(std::string_view bytes) {
  held_ += TakeCharacters(bytes_.append(bytes), /*at_end=*/false);
  size_t first_stop = std::string::npos;
  for (const std::string& stop : stops_) first_stop = std::min(first_stop, held_.find(stop));
  if (first_stop != std::string::npos) {
    ready_.append(held_, 0, first_stop);
    held_.clear();
    bytes_.clear();
    return false;
  }
  std::string_view rest = held_;
  const auto begins = [&](const std::string& stop) { return stop.starts_with(rest); };
  while (!rest.empty() && std::ranges::none_of(stops_, begins)) rest.remove_prefix(1);
  const size_t released = held_.size() - rest.size();
  ready_.append(held_, 0, released);
  held_.erase(0, released);
  return true;
}

void TextStream::End() {
  ready_ += std::exchange(held_, {});
  ready_ += TakeCharacters(bytes_, /*at_end=*/true);
}

std::string TextStream::Take() { return std::exchange(ready_, {}); }

}  // namespace circlet::llm
