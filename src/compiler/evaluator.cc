#include "compiler/evaluator.h"

#include <algorithm>
#include <deque>

#include "base/checked.h"
#include "base/work_meter.h"
#include "circlet/options.h"
#include "compiler/operands.h"
#include "compiler/unsupported.h"

namespace circlet {
namespace {

using Clock = std::chrono::steady_clock;

// A few constants can describe years of work, and compiling has no deadline of its own.
constexpr std::chrono::seconds kFoldingTime{2};
// Nor may many quick nodes add up to that. Weights can be decoded, permuted and scaled within this.
constexpr size_t kBaseAllowance = size_t{256} << 20;
constexpr uint64_t kAllowancePerConstantByte = 128;

// Runs each step as soon as it is added.
class ImmediateBuilder final : public PlanBuilder, StepContext {
 public:
  ImmediateBuilder(const BoundNode& node, std::vector<AlignedBytes>& outputs,
                   Clock::time_point deadline)
      : StepContext(nullptr), node_(node), outputs_(outputs), deadline_(deadline) {}

  int threads() const override { return 1; }
  const CompileOptions& options() const override { return options_; }
  WeightStore& weights() override { NeedsSession(); }
  Buffer Read(const Operand& tensor, Layout /*layout*/) override {
    RequireSupported(tensor.constant(), "tensor {} is not a constant", tensor.id);
    return Wrap(tensor.data);
  }
  Buffer Write(const Operand& tensor, Layout /*layout*/) override {
    const std::vector<TensorId>& ids = node_.node().outputs;
    return Wrap(outputs_.at(std::find(ids.begin(), ids.end(), tensor.id) - ids.begin()).span());
  }
  void AllowInPlace(Buffer /*output*/, Buffer /*input*/) override {}
  Buffer NewPrivate(uint64_t bytes) override { return Wrap(scratch_.emplace_back(bytes).span()); }
  ThreadScratch ScratchForThreads(size_t parts, uint64_t bytes) override {
    return {Scratch(parts * RoundUp(bytes, kAlignment)), parts, 0};
  }
  Buffer ReadPrivate(Buffer buffer) override { return buffer; }
  Buffer WritePrivate(Buffer buffer) override { return buffer; }
  void AddStep(std::string_view /*kernel*/, NodeList /*nodes*/, StepFunction run) override {
    const auto check = [this, outer = WatchScope::Current()] {
      if (outer != nullptr) (*outer)();
      CheckInterrupt();
    };
    const Watcher watcher = check;
    const WatchScope scope(&watcher);
    run(*this);
  }
  void AddView(const BoundNode& node) override { Join(node, 1); }
  void AddConcatenation(const BoundNode& node) override { Join(node, node.input_count()); }
  const void* FindOrPack(NodeList /*nodes*/, const void* /*kind*/, uint64_t /*variant*/,
                         FunctionRef<Erased()> make) override {
    return packed_.emplace_back(make()).get();
  }

  DynamicTensor& WriteDynamic(const Operand& /*tensor*/) override { NeedsSession(); }
  Buffer Update(const Operand& /*tensor*/) override { NeedsSession(); }
  void AddCustomKernel(const BoundNode& /*node*/) override { NeedsSession(); }
  SessionState& FindOrMakeState(const BoundNode* /*node*/, std::string_view /*name*/,
                                SessionState* (* /*make*/)()) override {
    NeedsSession();
  }

 private:
  [[noreturn]] static void NeedsSession() {
    Throw(ErrorCode::kUnsupported, "the kernel needs a session");
  }

  void CheckInterrupt() override {
    if (Clock::now() > deadline_) Throw(ErrorCode::kTimedOut, "folding takes too long");
  }

  Buffer Wrap(std::span<const std::byte> bytes) {
    return Buffer(
        &slots_.emplace_back(BufferSlot{const_cast<std::byte*>(bytes.data()), 0, bytes.size()}));
  }

  void Join(const BoundNode& node, int inputs) {
    std::span<std::byte> rest = outputs_[0].span();
    for (int i = 0; i < inputs; ++i) {
      const std::span<const std::byte> piece = node.Input(i).data;
      Require(piece.size() <= rest.size(), "the output is smaller than its inputs");
      std::copy(piece.begin(), piece.end(), rest.begin());
      rest = rest.subspan(piece.size());
    }
  }

  const CompileOptions options_;
  const BoundNode& node_;
  std::vector<AlignedBytes>& outputs_;
  Clock::time_point deadline_;
  std::deque<BufferSlot> slots_;
  std::vector<AlignedBytes> scratch_;
  std::vector<Erased> packed_;
};

}  // namespace

Evaluator::Evaluator(const Backend& backend, BackendContext& context)
    : backend_(backend),
      instance_(context.CreateInstance()),
      deadline_(Clock::now() + kFoldingTime),
      allowance_(kBaseAllowance) {}

bool Evaluator::Afford(const BoundNode& node) {
  uint64_t bytes = OutputBytes(node);
  if (bytes == 0 || node.op().traits().shape_only) return true;
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand* input = node.OptionalInput(i);
    if (input == nullptr) continue;
    bytes += input->data.size();
    if (seen_.insert(input->data.data()).second)
      allowance_ += kAllowancePerConstantByte * input->data.size();
  }
  if (bytes > allowance_) return false;
  allowance_ -= bytes;
  return true;
}

bool Evaluator::Evaluate(const BoundNode& node, std::vector<AlignedBytes>& values) {
  if (!InTable(backend_, node.graph().subgraphs[node.subgraph()], node.node())) return false;
  if (!Afford(node)) return false;
  bool all_empty = true;
  for (int i = 0; i < node.output_count(); ++i) {
    all_empty &= values.emplace_back(node.Output(i).bytes()).size() == 0;
    seen_.insert(values.back().data());
  }
  if (all_empty) return true;
  try {
    ImmediateBuilder builder(node, values, deadline_);
    instance_->Plan(Sequence({&node, 1}), builder);
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kOutOfMemory) throw;
    CheckWatcher();
    return false;
  }
}

}  // namespace circlet
