#pragma once

// Which constants of a model are weights to train. A file does not say: its masks and its tables
// of positions are constants too.

#include <vector>

#include "circlet/train.h"
#include "train/adapt.h"
#include "train/flatten.h"

namespace circlet::train {

struct Weights {
  TensorId tensor;  // In the flat model.
  // Starting from scratch, each value is drawn from within `spread` of `center`.
  float center = 0;
  float spread = 0;
};

// In the order of the nodes that first read them.
std::vector<Weights> ChooseParameters(const AdaptedModel& model, const FlatModel& flat,
                                      const TrainOptions& options);

}  // namespace circlet::train
