#pragma once

#include <map>
#include <memory>
#include <set>

#include "driver/queue.h"
#include "ops/indexing.h"
#include "tuner.h"

namespace circlet::opencl {

// Values that a kernel needs on the device, as their bytes.
template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Turns one sequence into launches.
class Builder {
 public:
  Builder(const Settings& settings, Queue& queue, plugin::Nodes nodes, plugin::Planner& planner)
      : settings_(settings), queue_(queue), nodes_(nodes), planner_(planner) {}

  void PlanAll();

  const Settings& settings() const { return settings_; }

  void Input(Kernel& kernel, const std::string& name, const Tensor& tensor);
  void Output(Kernel& kernel, const std::string& name, const Tensor& tensor);
  // Binds, as `name`, the output's buffer with the input's values in it, to be changed in place.
  void Update(Kernel& kernel, const std::string& name, const Tensor& input, const Tensor& output);
  // Binds the bytes that `make` derives from the node's constants, once in a compilation. A table
  // that goes with them, which the kernel finds as `name`_TABLE, shares their buffer, since each
  // buffer makes a kernel slower to start.
  template <typename Make>
  void Packed(Kernel& kernel, const std::string& name, int32_t type, const Node& node,
              uint64_t variant, const Make& make, const std::string& table = {}) {
    const Node* const nodes[] = {&node};
    const auto upload = [&] { return Upload(make(), table); };
    const Buffer buffer = &planner_.Packed(nodes, variant ^ Hash(table), upload)->view;
    kernel.Bind(name, type, buffer, false);
    if (table.empty()) return;
    kernel.DefineArgument(name + "_TABLE_START",
                          static_cast<int64_t>(buffer->bytes - table.size()));
    kernel.Define(name + "_TABLE(type)", "((global const type*)((global const uchar*)", name, " + ",
                  name, "_TABLE_START))");
  }
  // The same for a few values that are cheap to work out for each plan.
  void Table(Kernel& kernel, const std::string& name, int32_t type, const Node& node,
             const std::string& bytes);
  // Defines FAULT(), by which the kernel fails the run with this message.
  void AllowFault(Kernel& kernel, const std::string& message);

  // Defines FINISH(value, index), which takes `lanes` values of the present node's output from
  // that index on. It applies the element-wise nodes that come next, and stores what is needed.
  void Finish(Kernel& kernel, int lanes);
  // The same for a node that is itself element-wise. FINISH ignores its value.
  void FinishElementwise(Kernel& kernel, int lanes);

  // The nodes after the present one whose work no kernel has done yet.
  std::vector<const Node*> Ahead() const;
  // Says that the present kernel computes the output of one of those too, as `value`. If that node
  // comes next and has the same shape, FINISH takes the value in, and the result is true. Otherwise
  // the kernel must store it.
  bool ComputeAhead(const Node& node, const std::string& value);

  // Leaves the present node's work to the kernels that read its output.
  void Defer() { deferred_.insert(nodes_[begin_]); }
  // The node that left it to its readers to compute the tensor, or null.
  const Node* Deferred(const Tensor& tensor) const {
    return deferred_.contains(tensor.producer) ? tensor.producer : nullptr;
  }

  // Where `tensor`'s values are those of `source` in order, lets its readers fetch them from there,
  // in place of a kernel that copies them. False if that would not pay.
  bool ReadThrough(const Tensor& tensor, const Walk& source);
  bool IsReadThrough(const Tensor& tensor) const { return detours_.contains(&tensor); }

  void Add(std::vector<Candidate> candidates);
  void Add(const Kernel& kernel, const Range& items, const Range& group);
  void Add(Kernel& kernel, int64_t items);  // Defines ITEMS, for a kernel of one dimension.
  void AddView() { planner_.AddView(*nodes_[begin_]); }

 private:
  // How to reach a tensor that was not copied out.
  struct Detour {
    std::vector<Walk> walks;  // Each gives an index for the next, and the last is in real memory.
    int64_t run;              // See Walk::Run.
  };
  class Tail;

  std::unique_ptr<OwnBuffer> Upload(std::string bytes, std::string_view table) const;
  bool StoresAsHalf(const Tensor& tensor) const;

  const Settings& settings_;
  Queue& queue_;
  plugin::Nodes nodes_;
  plugin::Planner& planner_;
  size_t begin_ = 0;  // The nodes of the present step.
  size_t end_ = 0;
  std::map<const Tensor*, Buffer> halves_;
  std::map<const Tensor*, Detour> detours_;
  std::set<const Node*> deferred_;
  std::map<const Node*, std::string> computed_ahead_;
  std::vector<PendingLaunch> pending_;
};

}  // namespace circlet::opencl
