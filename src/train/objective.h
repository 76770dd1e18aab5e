#pragma once

// Losses and optimizers, as nodes.

#include "circlet/train.h"
#include "train/var.h"

namespace circlet::train {

struct LossTerm {
  Var loss;    // A scalar.
  Var source;  // The output, or the logits behind it.
  Var gradient;
};

// Adds two inputs: the target of `output`, and a weight for each row of it.
LossTerm AddLoss(Var output, Loss kind, const std::vector<int>& producers);

int MomentCount(const TrainOptions& options);

// Fills an empty subgraph with the "update" of program.h.
void BuildUpdate(SubgraphBuilder& builder, const TrainOptions& options, int64_t parameters);

}  // namespace circlet::train
