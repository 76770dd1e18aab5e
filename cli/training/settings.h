#pragma once

#include <optional>
#include <string>
#include <vector>

#include "circlet/quantize.h"
#include "circlet/train.h"

namespace circlet::cli {

// What only `quantize` and `train` read.
struct TrainingArguments {
  std::string output;
  std::string recipe;
  QuantizeOptions quantize;

  std::vector<std::string> targets;
  std::string loss;  // Empty leaves it to the targets.
  std::string optimizer = "adam";
  TrainOptions train;
  FitOptions fit = {.epochs = 5, .validation_split = 0.1};
};

}  // namespace circlet::cli
