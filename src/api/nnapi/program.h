#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "circlet/options.h"
#include "model.h"
#include "shared_memory.h"

namespace circlet::nnapi {

// An input or output of an execution.
struct Port {
  bool given = false;
  OperandType type;            // As far as it is known.
  std::span<std::byte> bytes;  // Null if it is omitted.
  std::shared_ptr<Memory> memory;

  // Of an output, after a run.
  Shape shape;
  bool too_small = false;

  bool omitted() const { return bytes.data() == nullptr; }
};

// Of two timeouts, where zero means none.
inline std::chrono::nanoseconds Sooner(std::chrono::nanoseconds a, std::chrono::nanoseconds b) {
  return a.count() == 0 || (b.count() != 0 && b < a) ? b : a;
}

// A finished compilation. Any number of threads may run it at once.
//
// Our operators hold their parameters as attributes, while NNAPI's may take them from the model's
// inputs, and an execution may omit inputs. So a program keeps a compiled variant of the model for
// each such choice that it has lately met, and each variant keeps its idle sessions.
class Program {
 public:
  // Compiles now, unless that must wait for an execution's inputs.
  Program(std::shared_ptr<const ModelDefinition> model, CompileOptions options);

  const ModelDefinition& model() const { return *model_; }

  // Returns false if an output's buffer is too small. `timeout` may be zero for none;
  // `loop_timeout` applies if the model has a loop.
  bool Run(std::span<const Port> inputs, std::span<Port> outputs, std::chrono::nanoseconds timeout,
           std::chrono::nanoseconds loop_timeout) const;

 private:
  class Variant;

  std::shared_ptr<Variant> VariantFor(std::span<const Port> inputs) const;

  std::shared_ptr<const ModelDefinition> model_;
  CompileOptions options_;
  mutable std::mutex mutex_;
  mutable std::list<std::shared_ptr<Variant>> variants_;  // The latest used comes first.
};

}  // namespace circlet::nnapi
