#pragma once

#include <map>
#include <vector>

#include "circlet/session.h"
#include "converter.h"
#include "port.h"

namespace circlet::nnfw {

// A prepared model. The caller may set shapes and buffers in any order, so they are only noted in
// the ports, and checked and handed to the Session when a run begins.
class Execution {
 public:
  // `entries` are by subgraph. With `own_outputs`, the caller's output buffers are not used.
  Execution(const CompiledModel& model, std::map<int, Ports> entries, bool own_outputs);

  // Returns the subgraph's ports to how they were after prepare.
  void Select(int subgraph);

  const Ports& ports() const { return ports_; }
  Ports& ChangePorts();
  Session& session() { return session_; }

  // The steps of a run. Compute alone may be on another thread, and does not touch `dims`.
  void Begin();
  void Compute();
  void End();

  const void* OwnOutput(size_t index) const;

 private:
  void Resize();
  void BindInputs();
  void BindOutputs();
  void RequireOutputRoom() const;
  void Deliver(size_t index);

  Session session_;
  std::map<int, Ports> prepared_;
  const bool own_outputs_;

  Ports ports_;
  std::vector<std::vector<int64_t>> shapes_;  // Of the session's inputs.
  std::vector<std::vector<int64_t>> prepared_shapes_;
  std::vector<Converter> input_converters_;
  std::vector<Converter> output_converters_;
  std::vector<const void*> results_;
  bool ports_changed_ = true;
  bool sizes_known_ = false;  // Of the outputs, before a run.
  bool has_results_ = false;
};

}  // namespace circlet::nnfw
