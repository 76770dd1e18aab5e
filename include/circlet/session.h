#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "circlet/compiled_model.h"
#include "circlet/options.h"
#include "circlet/tensor.h"

namespace circlet {

// Runs a compiled model. It owns the working memory, the threads and the model's variables.
// One thread at a time may use it; only Cancel may come from another. It stays usable after any
// error. A run with shapes that it has seen allocates nothing.
class Session {
 public:
  explicit Session(const CompiledModel& model);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Points all the calls below at a signature, or with an empty key at the main subgraph.
  // Each keeps its own shapes and buffers; weights and resource variables are shared.
  void SelectSignature(std::string_view key);

  const CompiledModel& compiled_model() const;
  size_t input_count() const;
  size_t output_count() const;

  // Gives every input a shape. On failure the error names the node, and the old shapes stay.
  // An input whose shape changes loses its values and its binding.
  void ResizeInputs(std::span<const std::vector<int64_t>> shapes);
  void ResizeInput(size_t index, std::span<const int64_t> shape);

  // The session's own buffer for an input, zero at first. It moves only when the input is resized.
  MutableTensorView input(size_t index);
  // Copies into that buffer, and ends a binding. The size must match, except for strings.
  void SetInput(size_t index, std::span<const std::byte> bytes);

  // Makes runs use the caller's memory, at any alignment, until the next call for that index.
  // A null span returns to the session's buffer. An output's span may be larger than needed; if it
  // is too small the run fails, and `output` tells the size.
  void BindInput(size_t index, std::span<const std::byte> bytes);
  void BindOutput(size_t index, std::span<std::byte> bytes);

  // Makes each run leave an output in the buffer of an input of the same type and size, which is
  // then state: a KV cache, say. The buffer is the session's own for that input, or else `memory`,
  // which other signatures and sessions may tie too. Binding either side ends the tie. A run that
  // fails may leave the state partly updated.
  void Tie(size_t output, size_t input, std::span<std::byte> memory = {});
  // Whether the last run made a tied or bound output in its buffer, and did not copy it there.
  bool in_place(size_t output) const;

  // Plans now what a run would plan as it reaches it: loops, and what follows a shape that depends
  // on data. It takes the shapes that the model declares there.
  void PlanAhead();

  void Run();
  void Run(const RunOptions& options);

  // Valid until the next run or resize. Before a run the shape is right unless it depends on data.
  TensorView output(size_t index) const;
  // The same shape, without giving the output memory before a run.
  std::span<const int64_t> output_shape(size_t index) const;
  // Whether the outputs' shapes follow from the inputs' shapes, and so are right before a run.
  bool output_shapes_known() const;
  // A variable tensor, by the file's index, to be read or written.
  MutableTensorView variable(int index);
  // An input, output, constant, variable or kept tensor, by the file's index. Others are an error.
  TensorView tensor(int index) const;

  // Stops the run in progress, if there is one. It fails with kCancelled.
  void Cancel();

  // Returns recurrent state, resource variables, random generators and custom kernels to how they
  // were before the first run, and zeroes tied state that is in the session's own buffers.
  void ResetState();

  // The back ends that the selected signature's operators are placed on.
  std::vector<std::string> backends();
  // Bytes of planned working memory, on the host and on devices.
  size_t arena_bytes() const;

 private:
  friend struct Internals;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace circlet
