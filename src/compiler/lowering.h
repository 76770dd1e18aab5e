#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/memory/memory_planner.h"
#include "compiler/residence.h"
#include "compiler/weights/plan_weights.h"

namespace circlet {

// The PlanBuilder that back ends are given: it turns their sequences into the steps of one plan.
class Lowering final : public PlanBuilder {
 public:
  Lowering(PlanContext& context, PlanScope& scope, Plan& plan)
      : context_(context),
        scope_(scope),
        plan_(plan),
        residence_(context, scope, plan),
        weights_(context.compilation(), plan) {}

  // If this throws, the plan is as it was.
  void AddSequence(int backend, std::span<const BoundNode> nodes);
  // Hands `results` to the session, plans the order of steps and the memory, and packs the weights.
  void Finish(const std::vector<const Operand*>& results);

 private:
  int threads() const override;
  const CompileOptions& options() const override;
  WeightStore& weights() override { return weights_; }
  Buffer Read(const Operand& tensor, Layout layout) override;
  Buffer Write(const Operand& tensor, Layout layout) override;
  void AllowInPlace(Buffer output, Buffer input) override;
  DynamicTensor& WriteDynamic(const Operand& tensor) override;
  Buffer Update(const Operand& tensor) override;
  ThreadScratch ScratchForThreads(size_t parts, uint64_t bytes) override;
  Buffer NewPrivate(uint64_t bytes) override;
  Buffer ReadPrivate(Buffer buffer) override;
  Buffer WritePrivate(Buffer buffer) override;
  void AddStep(std::string_view kernel, NodeList nodes, StepFunction run) override;
  void AddView(const BoundNode& node) override;
  void AddConcatenation(const BoundNode& node) override;
  void AddCustomKernel(const BoundNode& node) override;
  const void* FindOrPack(NodeList nodes, const void* kind, uint64_t variant,
                         FunctionRef<Erased()> make) override;
  SessionState& FindOrMakeState(const BoundNode* node, std::string_view name,
                                SessionState* (*make)()) override;

  Buffer Declare(std::vector<int>& uses, int buffer);
  int IndexOf(Buffer buffer) const;
  void RequireHost(std::string_view what) const;
  bool AcceptsRaised(const BoundNode& node) const;
  void RequireWritten(const Sequence& sequence) const;

  PlanContext& context_;
  PlanScope& scope_;
  Plan& plan_;
  Residence residence_;
  PlanWeights weights_;
  int backend_ = kNoBackend;
  int space_ = kHostSpace;
  Step step_;  // The one being declared.
  std::vector<Overlap> step_overlaps_;
  std::optional<int> thread_scratch_;  // The buffer that all steps share for ScratchForThreads.
  size_t step_thread_bytes_ = 0;       // How much of each thread's part this step has taken.
  std::vector<Overlap> overlaps_;
  std::unordered_map<const BufferSlot*, int> declared_;
};

}  // namespace circlet
