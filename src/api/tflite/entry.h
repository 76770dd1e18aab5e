#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "base/memory.h"
#include "circlet/session.h"
#include "tensor.h"

namespace circlet::tflite_c {

// A subgraph's tensors as the C API shows them. `session` must have the subgraph selected.
class Entry {
 public:
  Entry(const SubgraphInfo& subgraph, std::string_view signature);

  const SubgraphInfo& subgraph() const { return subgraph_; }
  std::string_view signature() const { return signature_; }
  const std::vector<int>& variables() const { return variables_; }
  bool allocated() const { return allocated_; }
  bool has_run() const { return has_run_; }
  TfLiteTensor& Tensor(int index) { return SlotAt(index).tensor; }

  void Resize(int input, std::span<const int> dims);
  void UseMemory(int index, std::span<std::byte> memory);
  void Allocate(Session& session);
  void Invoke(Session& session);
  void ResetVariables();
  void RequireAllocated() const;
  // For when the session is about to be replaced. Allocate must follow.
  void LeaveSession();

 private:
  struct Slot {
    explicit Slot(const TensorInfo& info) : tensor(MakeTensor(info)) {}
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { TfLiteTensorFree(&tensor); }

    // Gives the tensor `bytes` of memory of the kind that its allocation type names.
    void Reserve(size_t bytes);

    TfLiteTensor tensor;
    AlignedBytes storage;         // Moves only to grow.
    std::span<std::byte> custom;  // The caller's, for kTfLiteCustom.
  };
  // An input or output, with the memory that the session last saw it in.
  struct Port {
    size_t index;
    Slot* slot;
    void* data = nullptr;
  };

  Slot& SlotAt(int index);
  bool PlannedFor(const Port& input) const;
  void Plan(Session& session);
  void PlanOutputs(Session& session);
  void FollowInputs(Session& session);

  const SubgraphInfo& subgraph_;
  std::string_view signature_;
  std::vector<int> variables_;
  std::map<int, Slot> slots_;
  std::vector<std::vector<int64_t>> planned_shapes_;
  std::vector<Port> inputs_;
  std::vector<Port> bound_outputs_;   // Computed in place.
  std::vector<Port> copied_outputs_;  // Those whose size only a run tells.
  bool allocated_ = false;
  bool has_run_ = false;
};

}  // namespace circlet::tflite_c
