#include "settings.h"

#include <algorithm>
#include <charconv>

#include "circlet/error.h"
#include "text.h"

namespace circlet::opencl {
namespace {

int OneOf(std::string_view key, std::string_view value,
          std::initializer_list<std::string_view> choices) {
  std::string listing;
  for (const std::string_view& choice : choices) {
    if (choice == value) return static_cast<int>(&choice - choices.begin());
    listing += Cat(listing.empty() ? "" : ", ", choice);
  }
  throw Error(ErrorCode::kInvalidArgument,
              Cat(key, " is '", value, "'; expected one of ", listing));
}

size_t Bytes(std::string_view key, std::string_view value) {
  constexpr size_t kLeast = 4096;
  size_t bytes = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), bytes);
  if (error == std::errc() && end == value.data() + value.size() && bytes >= kLeast) return bytes;
  throw Error(ErrorCode::kInvalidArgument,
              Cat(key, " is '", value, "'; expected a number of at least ", kLeast));
}

}  // namespace

Settings::Settings(const CircletOptions& options) {
  std::string choice;
  for (size_t i = 0; i < options.count; ++i) {
    const std::string_view key = options.keys[i];
    const char* value = options.values[i];
    OneOf("an option", key, {"device", "cache", "tuning", "precision", "largest_allocation"});
    if (key == "device") choice = value;
    if (key == "cache") cache = DiskCache(value);
    if (key == "tuning")
      tuning = static_cast<Tuning>(OneOf(key, value, {"off", "recalled", "quick", "full"}));
    if (key == "precision") fp16 = OneOf(key, value, {"fp32", "fp16"}) == 1;
    if (key == "largest_allocation") largest_allocation = Bytes(key, value);
  }
  device = &Device::Open(choice);
  fast = fp16 || options.fast;
  // Kernels take 32-bit offsets. A power of two keeps the windows of a Memory aligned.
  largest_allocation =
      std::bit_floor(std::min({largest_allocation, device->largest_allocation(), size_t{1} << 31}));
}

}  // namespace circlet::opencl
