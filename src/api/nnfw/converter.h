#pragma once

#include <optional>

#include "circlet/session.h"
#include "graph/shape.h"
#include "port.h"

namespace circlet::nnfw {

// Turns a caller's buffer into a model's input, or an output into a caller's buffer. It is a small
// model of its own, so it has the fast kernels and can change without the main one being
// recompiled.
class Converter {
 public:
  void ToModel(const Port& port, MutableTensorView input);
  // The result goes to `target`, or if that is null to memory of the converter's.
  const std::byte* FromModel(const Port& port, TensorView output, std::span<std::byte> target);

 private:
  Session& SessionFor(const Port& port, std::span<const int64_t> shape, bool to_model);

  std::optional<Session> session_;
  BufferForm form_;
  Shape shape_;  // Of the model's tensor.
};

}  // namespace circlet::nnfw
