#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "circlet/session.h"
#include "tensor.h"

namespace circlet::tflite_c {

// A subgraph's tensors as the C API shows them. `session` must have the subgraph selected.
class Entry {
 public:
  Entry(const Subgraph& subgraph, std::string_view signature);

  const Subgraph& subgraph() const { return subgraph_; }
  std::string_view signature() const { return signature_; }
  const std::vector<TensorId>& variables() const { return variables_; }
  TensorHandle& Handle(TensorId id);

  void Resize(TensorId input, std::span<const int> dims);
  void Allocate(Session& session);
  void Invoke(Session& session);
  void ResetVariables();
  void RequireAllocated() const;

 private:
  void AllocateOutputs(Session& session);

  const Subgraph& subgraph_;
  std::string_view signature_;
  std::vector<TensorId> variables_;
  std::map<TensorId, TensorHandle> handles_;
  // Outputs whose size only a run tells, by index. The others are computed in place.
  std::vector<std::pair<size_t, TensorHandle*>> copied_outputs_;
  bool allocated_ = false;
  bool has_run_ = false;
};

}  // namespace circlet::tflite_c
