// The back end `opencl`: our own OpenCL C 1.2 kernels.

#include "builder.h"
#include "ops/operators.h"

namespace circlet::opencl {
namespace {

// Kernels index with an int, and round their ranges up.
constexpr int64_t kMostElements = 1 << 29;
// A multiple of every vector that a kernel loads, and of a GPU's cache line.
constexpr size_t kAlignment = 256;

class Instance final : public plugin::Instance {
 public:
  explicit Instance(const Settings& settings) : settings_(settings), queue_(*settings.device) {}

  void Plan(plugin::Nodes nodes, plugin::Planner& planner) override {
    Builder(settings_, queue_, nodes, planner).PlanAll();
  }
  void Upload(const void* source, const CircletBuffer& target) override {
    queue_.Upload(source, target);
  }
  void Download(const CircletBuffer& source, void* target) override {
    queue_.Download(source, target);
  }
  void Wait() override { queue_.Wait(); }

 private:
  const Settings& settings_;
  Queue queue_;
};

class Context final : public plugin::Context {
 public:
  explicit Context(const CircletOptions& options) : settings_(options) {}

  static std::string Initialize() { return Device::DefaultName(); }

  static std::span<const CircletOperator> Operators() {
    static const auto& rows = *new std::vector([] {
      std::vector<CircletOperator> all;
      for (const Operator& op : AllOperators()) all.push_back({op.name, op.types});
      return all;
    }());
    return rows;
  }

  const char* device() const override { return settings_.device->name().c_str(); }

  void Check(const Node& node) const override {
    for (const auto tensors : {plugin::Inputs(node), plugin::Outputs(node)}) {
      for (const Tensor* tensor : tensors) {
        if (tensor == nullptr) continue;
        Require(tensor->elements <= kMostElements, "a tensor has over 2^29 elements");
        Require(tensor->bytes <= settings_.largest_allocation / (tensor->data ? 1 : 2),
                "a tensor is too large for the device's allocations");
      }
    }
    if (const auto check = OperatorOf(node).check) check(node, *settings_.device);
  }

  std::unique_ptr<plugin::Instance> CreateInstance() override {
    return std::make_unique<Instance>(settings_);
  }

  size_t memory_alignment() const override { return kAlignment; }

  void* Allocate(size_t bytes) override {
    return new Memory(*settings_.device, bytes, settings_.largest_allocation);
  }
  void Release(void* handle) noexcept override { delete static_cast<Memory*>(handle); }

 private:
  Settings settings_;
};

}  // namespace
}  // namespace circlet::opencl

const CircletBackend* circlet_backend(const CircletHost* host) {
  return circlet::plugin::Export<circlet::opencl::Context>(host);
}
