#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "circlet/tensor.h"
#include "runtime/interpreter.h"

namespace circlet {

// A subgraph as a session's user sees it: inputs and outputs, in the session's memory or the
// caller's. Session documents each call.
class EntryPoint {
 public:
  EntryPoint(Interpreter& interpreter, const Compilation& compilation, int subgraph);

  PlanCache& plans() { return plans_; }
  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  const Shape& output_shape(size_t index) const { return outputs_[index].value->shape(); }
  bool output_shapes_known() const { return output_shapes_known_; }

  std::vector<Shape> InputShapes() const;
  void Resize(const std::vector<Shape>& shapes);

  MutableTensorView Input(size_t index);
  void SetInput(size_t index, std::span<const std::byte> bytes);
  void BindInput(size_t index, std::span<const std::byte> bytes);
  void BindOutput(size_t index, std::span<std::byte> bytes);
  void Tie(size_t output, size_t input, std::span<std::byte> memory);  // Null: the input's own.
  bool InPlace(size_t output);
  void ResetState();

  void Run(const RunOptions* options);

  TensorView Output(size_t index);
  TensorView Tensor(int id);
  MutableTensorView Variable(int id);

 private:
  struct Port {
    TensorId id;
    DynamicTensor* value;
    DataType dtype;
    std::span<std::byte> bound = {};  // The caller's memory, or null.
    size_t own_bytes = 0;             // Of an input's value in the session's memory.
    bool has_own_value = false;
    Port* tie = nullptr;  // The output that goes to an input's buffer, and the other way round.
    // The rest is for outputs.
    bool in_place = false;
    // Of one that is also an input, whose memory another output is about to replace.
    std::unique_ptr<DynamicTensor> copy = nullptr;
  };
  // The memory of an input or a bound output.
  struct Extent {
    std::span<const std::byte> bytes;
    Port* port;
    bool is_input;
  };

  Port& At(std::vector<Port>& ports, size_t index, std::string_view role);
  std::string Describe(std::string_view role, size_t index, const Port& port) const;
  void CheckInput(size_t index, std::span<const std::byte> bytes);
  static void ShowOwnValue(Port& input);
  static std::span<std::byte> BufferOf(const Port& input);
  void CheckTie(size_t index, const Port& output, const Port& input) const;
  void PlaceOutputs();
  void PlaceOverlapping(std::span<const Extent> extents);
  void DeliverOutputs();
  MutableTensorView View(TensorId id);

  Interpreter& interpreter_;
  const Compilation& compilation_;
  int subgraph_;
  PlanCache& plans_;
  Frame& frame_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Extent> extents_;  // These two are working space for PlaceOutputs.
  std::vector<TensorTie> ties_;
  bool bindings_changed_ = false;
  bool output_shapes_known_ = false;
};

}  // namespace circlet
