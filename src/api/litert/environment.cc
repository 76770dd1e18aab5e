#include <list>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/error.h"
#include "litert/c/litert_environment.h"
#include "status.h"

struct LiteRtEnvironmentOptionsT {
  std::map<int, LiteRtAny> values;  // By tag.
  std::list<std::string> texts;     // Which the values point to.
};

struct LiteRtEnvironmentT {
  LiteRtEnvironmentOptionsT options;
};

using circlet::litert_c::Get;

LiteRtStatus LiteRtCreateEnvironment(int num_options, const LiteRtEnvOption* options,
                                     LiteRtEnvironment* environment) {
  if (!environment || num_options < 0 || (num_options > 0 && !options))
    return kLiteRtStatusErrorInvalidArgument;
  return circlet::litert_c::Try([&] {
    auto made = std::make_unique<LiteRtEnvironmentT>();
    for (auto [tag, value] : std::span(options, num_options)) {
      circlet::RequireSupported(tag != kLiteRtEnvOptionTagMagicNumberConfigs,
                                "replacing a model's magic numbers is not supported");
      if (value.type == kLiteRtAnyTypeString && value.str_value != nullptr) {
        value.str_value = made->options.texts.emplace_back(value.str_value).c_str();
      }
      made->options.values[tag] = value;
    }
    *environment = made.release();
  });
}

void LiteRtDestroyEnvironment(LiteRtEnvironment environment) { delete environment; }

LiteRtStatus LiteRtGetEnvironmentOptions(LiteRtEnvironment environment,
                                         LiteRtEnvironmentOptions* options) {
  return Get(environment, options, [](auto& owner) { return &owner.options; });
}

LiteRtStatus LiteRtGetEnvironmentOptionsValue(LiteRtEnvironmentOptions options,
                                              LiteRtEnvOptionTag tag, LiteRtAny* value) {
  if (options && !options->values.contains(tag)) return kLiteRtStatusErrorNotFound;
  return Get(options, value, [&](auto& owner) { return owner.values.at(tag); });
}
