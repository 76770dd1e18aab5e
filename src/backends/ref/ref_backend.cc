#include "backends/ref/ref_backend.h"

#include "backends/ref/registry.h"
#include "ops/unknown.h"

namespace circlet::ref {
namespace {

constexpr char kDevice[] = "portable C++";

class RefInstance final : public BackendInstance {
 public:
  explicit RefInstance(const KernelRegistry& kernels) : kernels_(kernels) {}

  void Plan(const Sequence& sequence, PlanBuilder& builder) override {
    for (const BoundNode& node : sequence.nodes()) kernels_.Find(node.op().name())(node, builder);
  }

 private:
  const KernelRegistry& kernels_;
};

class RefContext final : public BackendContext {
 public:
  explicit RefContext(const KernelRegistry& kernels) : kernels_(kernels) {}

  Support Supports(const BoundNode& /*node*/) const override { return Support::Yes(); }
  std::unique_ptr<BackendInstance> CreateInstance() override {
    return std::make_unique<RefInstance>(kernels_);
  }
  std::string device() const override { return kDevice; }

 private:
  const KernelRegistry& kernels_;
};

class RefBackend final : public Backend {
 public:
  RefBackend() {
    AddKernels(kernels_);
    kernels_.Insert(
        {ApplicationOp::kName, {kPlainTypes, DataType::kString, DataType::kOpaque}},
        [](const BoundNode& node, PlanBuilder& builder) { builder.AddCustomKernel(node); });
  }

  std::string Initialize() override { return kDevice; }
  std::span<const OperatorTypes> Operators() const override { return kernels_.table(); }
  std::unique_ptr<BackendContext> CreateContext(const CompileOptions& /*options*/) override {
    return std::make_unique<RefContext>(kernels_);
  }

 private:
  KernelRegistry kernels_;
};

}  // namespace

std::unique_ptr<Backend> MakeBackend() { return std::make_unique<RefBackend>(); }

}  // namespace circlet::ref
