#pragma once

#include <map>

#include "driver/queue.h"
#include "kernel.h"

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
  // Binds the bytes that `make` derives from the node's constants, once in a compilation.
  template <typename Make>
  void Packed(Kernel& kernel, const std::string& name, int32_t type, const Node& node,
              uint64_t variant, const Make& make) {
    const Node* const nodes[] = {&node};
    kernel.Bind(name, type, &planner_.Packed(nodes, variant, [&] { return Upload(make()); }).view,
                false);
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

  void Add(const Kernel& kernel, Launch launch);
  void Add(const Kernel& kernel, const Range& items, const Range& group);
  void Add(Kernel& kernel, int64_t items);  // Defines ITEMS, for a kernel of one dimension.
  void AddView() { planner_.AddView(*nodes_[begin_]); }

 private:
  struct DeviceConstant {
    Owned<cl_mem> memory;
    CircletBuffer view;
  };
  class Tail;

  DeviceConstant Upload(const std::string& bytes) const;
  bool StoresAsHalf(const Tensor& tensor) const;

  const Settings& settings_;
  Queue& queue_;
  plugin::Nodes nodes_;
  plugin::Planner& planner_;
  size_t begin_ = 0;  // The nodes of the present step.
  size_t end_ = 0;
  std::map<const Tensor*, Buffer> halves_;
};

}  // namespace circlet::opencl
