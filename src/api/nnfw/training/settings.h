#pragma once

// ONE's training settings, which are a part of TrainOptions: as its API and its files give them.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "circlet/train.h"
#include "nnfw/nnfw_experimental.h"

namespace circlet::nnfw {

inline constexpr std::string_view kSettingsEntry = "CIRCLE_TRAINING";

// `nodes` is how many the model has. The rate and the batch size are checked later, by prepare.
TrainOptions SettingsOf(const nnfw_train_info& info, int nodes);
nnfw_train_info InfoOf(const TrainOptions& settings, int nodes);

TrainOptions ParseSettings(std::span<const std::byte> entry);
std::string EncodeSettings(const TrainOptions& settings);

}  // namespace circlet::nnfw
