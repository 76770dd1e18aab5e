#include "settings.h"

#include <optional>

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

}  // namespace

Settings::Settings(const CircletOptions& options) {
  std::string choice;
  std::optional<Tuning> asked;
  for (size_t i = 0; i < options.count; ++i) {
    const std::string_view key = options.keys[i];
    const char* value = options.values[i];
    OneOf("an option", key, {"device", "cache", "tuning", "precision"});
    if (key == "device") choice = value;
    if (key == "cache") cache = DiskCache(value);
    if (key == "tuning") asked = static_cast<Tuning>(OneOf(key, value, {"off", "quick", "full"}));
    if (key == "precision") fp16 = OneOf(key, value, {"fp32", "fp16"}) == 1;
  }
  device = &Device::Open(choice);
  // A driver for CPUs compiles the kernel again for each size of work group.
  tuning = asked.value_or(device->is_gpu() ? Tuning::kQuick : Tuning::kOff);
}

}  // namespace circlet::opencl
