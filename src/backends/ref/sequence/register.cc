#include "backends/ref/registry.h"
#include "backends/ref/sequence/kernels.h"

namespace circlet::ref {
namespace {

template <typename T>
void BuildRnn(const T& op, const BoundNode& node, PlanBuilder& builder) {
  PassRunner runner;
  for (const RnnPass& pass : op.Passes(node)) runner.Add(pass, RnnCell(op, pass, builder), builder);
  builder.AddStep(node, std::move(runner));
}

template <typename T>
void BuildLstm(const T& op, const BoundNode& node, PlanBuilder& builder) {
  if constexpr (std::is_same_v<T, Lstm>) {
    if (op.kernel_type == Lstm::Kernel::kBasic) return BuildBasicLstm(node, builder);
  }
  PassRunner runner;
  for (const LstmPass& pass : op.Passes(node)) {
    const bool integer = pass.input->dtype == DataType::kInt8;
    runner.Add(
        pass, integer ? IntegerLstmCell(op, node, pass, builder) : FloatLstmCell(op, pass, builder),
        builder);
  }
  builder.AddStep(node, std::move(runner));
}

}  // namespace

void RegisterSequenceKernels(KernelRegistry& registry) {
  constexpr TypeSet kFloat = DataType::kFloat32;
  constexpr TypeSet kFloatOrInt8 = {kFloat, DataType::kInt8};

  registry.Add<Lstm, BuildLstm<Lstm>>({kFloat, k8BitTypes});
  registry.Add<SequenceLstm, BuildLstm<SequenceLstm>>(kFloatOrInt8);
  registry.Add<BidirectionalLstm, BuildLstm<BidirectionalLstm>>(kFloat);

  registry.Add<Rnn, BuildRnn<Rnn>>(kFloat);
  registry.Add<SequenceRnn, BuildRnn<SequenceRnn>>(kFloat);
  registry.Add<BidirectionalRnn, BuildRnn<BidirectionalRnn>>(kFloat);
  registry.Add<Svdf, BuildSvdf>(kFloatOrInt8);
  registry.Add<Gru, BuildGru>(kFloat);

  registry.Add<Rope, BuildRope>(kFloat);
  registry.Add<Attention, BuildAttention>(kFloat);
}

}  // namespace circlet::ref
