#include "builder.h"

#include <algorithm>

#include "ops/operators.h"

namespace circlet::opencl {
namespace {

// Whole warps or wavefronts on every GPU that we know of.
constexpr size_t kGroupSize = 128;

}  // namespace

void Builder::PlanAll() {
  for (begin_ = 0; begin_ < nodes_.size(); begin_ = end_) {
    end_ = begin_ + 1;
    OperatorOf(*nodes_[begin_]).plan(*nodes_[begin_], *this);
  }
}

// Only tensors that nothing but our kernels will see.
bool Builder::StoresAsHalf(const Tensor& tensor) const {
  const auto is_view = [](const Node* node) { return OperatorOf(*node).plan == PlanView; };
  const plugin::Nodes consumers = plugin::Consumers(tensor);
  return settings_.fp16 && tensor.type == CIRCLET_FLOAT32 && !tensor.escapes &&
         std::none_of(consumers.begin(), consumers.end(), is_view);
}

void Builder::Input(Kernel& kernel, const std::string& name, const Tensor& tensor) {
  const auto half = halves_.find(&tensor);
  if (half == halves_.end()) return kernel.Bind(name, tensor.type, planner_.Read(tensor), false);
  kernel.Bind(name, CIRCLET_FLOAT16, planner_.ReadPrivate(half->second), false);
}

void Builder::Output(Kernel& kernel, const std::string& name, const Tensor& tensor) {
  if (!StoresAsHalf(tensor)) return kernel.Bind(name, tensor.type, planner_.Write(tensor), true);
  Buffer& half = halves_[&tensor];
  if (half == nullptr) half = planner_.NewPrivate(tensor.bytes / 2);
  kernel.Bind(name, CIRCLET_FLOAT16, planner_.WritePrivate(half), true);
}

Builder::DeviceConstant Builder::Upload(const std::string& bytes) const {
  Owned<cl_mem> memory = settings_.device->Allocate(bytes.size(), CL_MEM_READ_ONLY, bytes.data());
  const CircletBuffer view = {memory.get(), 0, bytes.size()};
  return {std::move(memory), view};
}

void Builder::Table(Kernel& kernel, const std::string& name, int32_t type, const Node& node,
                    const std::string& bytes) {
  Packed(kernel, name, type, node, Hash(bytes), [&] { return bytes; });
}

void Builder::AllowFault(Kernel& kernel, const std::string& message) {
  kernel.Bind("fault", CIRCLET_INT32, queue_.FaultFlag(), true);
  kernel.Define("FAULT()", "fault[0] = ", queue_.FaultNumber(message));
}

void Builder::Add(const Kernel& kernel, Launch launch) {
  planner_.AddStep(kernel.name().c_str(), nodes_.subspan(begin_, end_ - begin_),
                   [launch = std::move(launch), queue = queue_.get()](CircletRun*) mutable {
                     launch.Enqueue(queue);
                   });
}

void Builder::Add(const Kernel& kernel, const Range& items, const Range& group) {
  Launch launch(kernel, settings_);
  launch.Cover(items, group);
  Add(kernel, std::move(launch));
}

void Builder::Add(Kernel& kernel, int64_t items) {
  kernel.Define("ITEMS", items);
  Add(kernel, {static_cast<size_t>(items), 1, 1}, {kGroupSize, 1, 1});
}

}  // namespace circlet::opencl
