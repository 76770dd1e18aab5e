#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "circlet/tensor.h"

namespace circlet {

// Samples for quantizing or training, read as they are needed.
struct Dataset {
  size_t size = 0;
  // The tensors of one sample: one for each input of the model, and for training then one for each
  // target. They must stay valid until the next call.
  std::function<std::vector<TensorView>(size_t index)> sample;
};

// The samples in arrays that the caller keeps. Each group has an array for each of `tensors`, with
// any number of samples along its first axis. Groups may differ in their other sizes.
Dataset SamplesIn(const std::vector<std::vector<TensorView>>& groups,
                  const std::vector<TensorInfo>& tensors);

}  // namespace circlet
