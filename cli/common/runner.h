#pragma once

#include <optional>
#include <vector>

#include "arguments.h"
#include "circlet/circlet.h"
#include "common/entry.h"
#include "formats/npy.h"

namespace circlet::cli {

// The options of `arguments`, with the kernels of their custom-operator libraries.
CompileOptions CompileOptionsOf(const Arguments& arguments);

// A session for the chosen entry of a model. The compiler's warnings go to standard error.
class Runner {
 public:
  Runner(const Model& model, const Arguments& arguments);

  const Entry& entry() const { return entry_; }
  const CompiledModel& compiled() const { return compiled_; }
  Session& session() { return session_; }

  // An input without a shape here keeps the one that it has.
  void Resize(const std::vector<std::optional<Shape>>& shapes);
  // Resizes the inputs to fit, where the model or `--shape` allows their shapes.
  void SetInputs(const std::vector<Array>& inputs);
  void Run() { session_.Run(run_options_); }

  // Those that it has not printed yet. Planning and running can add some.
  void PrintWarnings();

 private:
  Runner(const Model& model, const Arguments& arguments, const InterruptScope& while_compiling);

  Entry entry_;
  CompiledModel compiled_;
  Session session_;
  RunOptions run_options_;
  std::vector<TensorInfo> expected_;  // The inputs, with the shapes that `--shape` gives them.
  size_t printed_warnings_ = 0;
};

}  // namespace circlet::cli
