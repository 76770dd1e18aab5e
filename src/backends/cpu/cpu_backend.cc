#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/planning/registry.h"
#include "ops/nn/conv.h"
#include "ops/nn/pool.h"
#include "ops/unknown.h"

namespace circlet::cpu {
namespace {

// The window kernels count their work by the row, so a row must not outlast a deadline by much.
bool HasEndlessRows(const BoundNode& node) {
  if (!node.Is<DepthwiseConv2D>() && !node.Is<MaxPool2D>() && !node.Is<AveragePool2D>())
    return false;
  constexpr int64_t kLanes = 16;        // A tap takes as long for one channel as for these.
  constexpr double kMostTaps = 0x1p28;  // About a third of a second.
  const WindowGeometry g = GeometryOf(node);
  const int64_t vectors = (g.output_channels + kLanes - 1) / kLanes;
  return 1.0 * g.width.output * vectors * g.height.size * g.width.size > kMostTaps;
}

class CpuInstance final : public BackendInstance {
 public:
  CpuInstance(const KernelRegistry& kernels, Isa isa) : kernels_(kernels), isa_(isa) {}

  void Plan(const Sequence& sequence, PlanBuilder& builder) override {
    Planner(kernels_, isa_, sequence, builder).PlanAll();
  }

 private:
  const KernelRegistry& kernels_;
  Isa isa_;
};

class CpuContext final : public BackendContext {
 public:
  explicit CpuContext(const KernelRegistry& kernels) : kernels_(kernels), isa_(SelectIsa()) {}

  Support Supports(const BoundNode& node) const override {
    if (isa_ == Isa::kNone) return Support::No("CIRCLET_MAX_ISA allows no vector instructions");
    if (HasEndlessRows(node)) return Support::No("its window is too large to stop in time");
    return kernels_.Supports(node, isa_);
  }
  std::unique_ptr<BackendInstance> CreateInstance() override {
    return std::make_unique<CpuInstance>(kernels_, isa_);
  }
  std::string device() const override { return std::string(IsaName(isa_)); }

 private:
  const KernelRegistry& kernels_;
  Isa isa_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend() {
    RegisterGeneralPatterns(kernels_);
    RegisterFloatKernels(kernels_);
    RegisterQuantizedKernels(kernels_);
    RegisterGeneralKernels(kernels_);
    kernels_.Insert(
        {ApplicationOp::kName,
         {kPlainTypes, DataType::kString, DataType::kOpaque},
         nullptr,
         [](const BoundNode& node, Planner& planner) { planner.builder().AddCustomKernel(node); }});
  }

  // A bad CIRCLET_MAX_ISA is left for CreateContext to report: thrown here, it would quietly send
  // every model to `ref`.
  std::string Initialize() override {
    RequireSupported(!MachineIsas().empty(), "it needs SSE4.2, or NEON with VFPv4");
    return std::string(IsaName(MachineIsas().back()));
  }
  std::span<const OperatorTypes> Operators() const override { return kernels_.table(); }
  std::unique_ptr<BackendContext> CreateContext(const CompileOptions& /*options*/) override {
    return std::make_unique<CpuContext>(kernels_);
  }

 private:
  KernelRegistry kernels_;
};

}  // namespace

std::unique_ptr<Backend> MakeBackend() { return std::make_unique<CpuBackend>(); }

}  // namespace circlet::cpu
