#pragma once

#include <nanobind/nanobind.h>

#include <map>
#include <string>
#include <vector>

#include "arrays.h"
#include "circlet/session.h"

namespace circlet::python {

// A Session that takes and gives NumPy arrays, and holds only pinned ones between calls. `subgraph`
// is the main one or a signature's. A call made while another is in progress is refused.
class ArraySession {
 public:
  using Shapes = std::vector<std::vector<int64_t>>;

  ArraySession(const CompiledModel& model, double timeout_seconds);
  ArraySession(const ArraySession&) = delete;
  ArraySession& operator=(const ArraySession&) = delete;

  // Runs in the arrays' own memory and returns a list of new ones, or None without running if an
  // input is not as HeldArray needs it.
  nb::object Run(int subgraph, const nb::tuple& inputs);
  // The same, but an output whose entry in `outputs` is not None goes into that array.
  nb::object RunInto(int subgraph, const nb::tuple& inputs, const nb::tuple& outputs);

  // Returns the outputs' shapes, with None where only a run tells. Ends the subgraph's pins.
  nb::list Resize(int subgraph, const Shapes& shapes);
  // Holds the arrays, so that RunPinned uses them with no further work. An output may be None.
  // Strings and variables are copied now.
  void Pin(int subgraph, const nb::tuple& inputs, const nb::tuple& outputs);
  void RunPinned(int subgraph);
  std::vector<std::string> Backends(int subgraph);

  // Makes these the shapes that Run takes, less the sizes that the model leaves open.
  void Expect(int subgraph, const Shapes& shapes);
  nb::object Read(int subgraph, int tensor);
  nb::tuple ShapeOf(int subgraph, int tensor);
  void WriteVariable(int subgraph, int tensor, nb::handle array);
  void Reset();

 private:
  struct Port {
    DataType type = DataType::kFloat32;
    bool is_variable = false;
    nb::object shape;  // Of an output, where it is known before the run.
    HeldArray held;
    HeldArray pinned;
  };
  struct Entry {
    Entry(const Model& model, int index);

    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::vector<TensorInfo> expected;
    Shapes shapes;         // Of the inputs, as the session has them.
    bool planned = false;  // Whether the outputs' `shape` is up to date.
  };
  class Turn;

  Entry& Select(int subgraph);
  void Plan(Entry& entry, const Shapes& shapes, bool on_purpose);
  void FitToArrays(Entry& entry);
  void BindInput(const Entry& entry, size_t index, const HeldArray& array);
  nb::list Bind(Entry& entry, const nb::tuple& given);
  void Unbind(Entry& entry, HeldArray Port::*array);

  Model model_;
  Session session_;
  double timeout_seconds_;
  RunOptions options_;
  std::map<int, Entry> entries_;
  int selected_ = 0;
  bool busy_ = false;  // Guarded by the interpreter's lock.
};

}  // namespace circlet::python
