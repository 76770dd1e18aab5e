#include "compiler/lowering.h"

#include <algorithm>
#include <cstring>

#include "base/checked.h"
#include "base/work_meter.h"
#include "compiler/constants.h"
#include "compiler/custom_kernel.h"
#include "compiler/dependencies.h"
#include "compiler/raise/raise.h"
#include "compiler/unsupported.h"
#include "ops/transformer/transformer.h"

namespace circlet {

void Lowering::AddSequence(int backend, std::span<const BoundNode> nodes) {
  backend_ = backend;
  space_ = context_.compilation().MemoryOf(backend) != nullptr ? backend : kHostSpace;
  const size_t steps = plan_.steps.size();
  const size_t buffers = plan_.buffers.size();
  const size_t results = plan_.results.size();
  const size_t overlaps = overlaps_.size();
  const size_t copies = residence_.Mark();
  try {
    for (const BoundNode& node : nodes) {
      if (!node.Is<CachedAttention>()) continue;
      residence_.PlaceState(node.node(), node.Input(CachedAttention::kCache), node.Output(1),
                            space_);
    }
    RaisedNodes raised(nodes, scope_.operands().data(),
                       [&](const BoundNode& node) { return AcceptsRaised(node); });
    const Sequence sequence(raised.nodes());
    context_.Instance(backend).Plan(sequence, *this);
    RequireWritten(sequence);
    for (Step& step : std::span(plan_.steps).subspan(steps))
      step.nodes = raised.Originals(step.nodes);
    plan_.constants.push_back(std::make_shared<RaisedNodes>(std::move(raised)));
  } catch (...) {
    step_ = {};
    step_overlaps_.clear();
    step_thread_bytes_ = 0;
    if (thread_scratch_ >= static_cast<int>(buffers)) thread_scratch_.reset();
    plan_.steps.resize(steps);
    plan_.buffers.resize(buffers);
    plan_.results.resize(results);
    overlaps_.resize(overlaps);
    residence_.Rewind(copies);
    throw;
  }
}

// `ref` is the specification, so it runs the nodes that the model has.
bool Lowering::AcceptsRaised(const BoundNode& node) const {
  const Compilation& compilation = context_.compilation();
  const CompiledBackend& entry = compilation.backends()[backend_];
  return backend_ != compilation.reference_backend() &&
         InTable(*entry.backend, scope_.subgraph(), node.node()) && entry.context->Supports(node);
}

// Checked here, so that the fault is laid on this back end and not on the tensor's reader.
void Lowering::RequireWritten(const Sequence& sequence) const {
  for (const BoundNode& node : sequence.nodes()) {
    for (int i = 0; i < node.output_count(); ++i) {
      const Operand& output = node.Output(i);
      RequireSupported(!sequence.Escapes(output) || residence_.Has(output),
                       "no step writes output {}", i);
    }
  }
}

void Lowering::Finish(const std::vector<const Operand*>& results) {
  for (const int step : residence_.Export(results)) {
    const Step& copy = plan_.steps[step];
    overlaps_.push_back({step, copy.writes[0], copy.reads[0], 0, Overlap::Kind::kCopy});
  }
  const Compilation& compilation = context_.compilation();
  if (compilation.options().executor == Executor::kParallel) FindDependencies(plan_, compilation);
  PlanMemory(plan_, overlaps_, [&](int space) {
    const DeviceMemory* memory = context_.compilation().MemoryOf(space);
    return memory != nullptr ? memory->alignment() : kAlignment;
  });
  weights_.Fill();
}

int Lowering::threads() const { return context_.compilation().threads(); }

const CompileOptions& Lowering::options() const { return context_.compilation().options(); }

Buffer Lowering::Declare(std::vector<int>& uses, int buffer) {
  uses.push_back(buffer);
  const Buffer handle = plan_.buffers[buffer].handle;
  declared_[&handle.slot()] = buffer;
  return handle;
}

int Lowering::IndexOf(Buffer buffer) const {
  const auto found = declared_.find(&buffer.slot());
  RequireArgument(found != declared_.end() && found->second < std::ssize(plan_.buffers),
                  "a buffer is not of this plan");
  return found->second;
}

void Lowering::RequireHost(std::string_view what) const {
  RequireSupported(space_ == kHostSpace, "{} needs a back end that uses the host's memory", what);
}

Buffer Lowering::Read(const Operand& tensor, Layout layout) {
  return Declare(step_.reads, residence_.Obtain(tensor, space_, layout));
}

Buffer Lowering::Write(const Operand& tensor, Layout layout) {
  return Declare(step_.writes, residence_.Produce(tensor, space_, layout));
}

void Lowering::AllowInPlace(Buffer output, Buffer input) {
  if (input) step_overlaps_.push_back({.whole = IndexOf(output), .part = IndexOf(input)});
}

DynamicTensor& Lowering::WriteDynamic(const Operand& tensor) {
  RequireHost("an output that is sized at run time");
  Declare(step_.writes, residence_.ProduceDynamic(tensor));
  return scope_.Value(tensor.id);
}

Buffer Lowering::Update(const Operand& tensor) {
  RequireHost("updating a tensor in place");
  const int buffer = residence_.ObtainToUpdate(tensor);
  Declare(step_.reads, buffer);
  return Declare(step_.writes, buffer);
}

ThreadScratch Lowering::ScratchForThreads(size_t parts, uint64_t bytes) {
  constexpr size_t kMostThatStays = size_t{4} << 20;  // No core's own cache is larger.
  RequireHost("scratch memory for threads");
  const size_t count = threads();
  // Steps that run at once cannot share it, and a lone thread finds any memory in its own cache.
  if (count == 1 || parts > count || bytes > kMostThatStays ||
      options().executor == Executor::kParallel) {
    const auto stride = static_cast<int64_t>(RoundUp(bytes, kAlignment));
    return {Scratch(CheckedProduct({static_cast<int64_t>(parts), stride})), parts, 0};
  }
  if (!thread_scratch_) thread_scratch_ = residence_.NewPrivate(0, kHostSpace);
  const size_t offset = step_thread_bytes_;
  step_thread_bytes_ += RoundUp(bytes, kAlignment);
  // A page between the parts keeps one core's prefetcher out of the next one's memory.
  constexpr size_t kGap = 4096;
  size_t& total = plan_.buffers[*thread_scratch_].bytes;
  total = std::max(total, Addressable(uint64_t{count} * (step_thread_bytes_ + kGap)));
  return {Declare(step_.writes, *thread_scratch_), count, offset};
}

Buffer Lowering::NewPrivate(uint64_t bytes) {
  std::vector<int> no_step;
  return Declare(no_step, residence_.NewPrivate(Addressable(bytes), space_));
}

Buffer Lowering::ReadPrivate(Buffer buffer) { return Declare(step_.reads, IndexOf(buffer)); }

Buffer Lowering::WritePrivate(Buffer buffer) { return Declare(step_.writes, IndexOf(buffer)); }

void Lowering::AddStep(std::string_view kernel, NodeList nodes, StepFunction run) {
  CountNode();
  step_.run = std::move(run);
  step_.kernel = kernel;
  step_thread_bytes_ = 0;
  step_.backend = backend_;
  for (const BoundNode* node : nodes) step_.nodes.push_back(&node->node());
  for (Overlap overlap : std::exchange(step_overlaps_, {})) {
    overlap.step = static_cast<int>(plan_.steps.size());
    overlaps_.push_back(overlap);
  }
  plan_.steps.push_back(std::exchange(step_, {}));
}

void Lowering::AddView(const BoundNode& node) {
  residence_.Alias(node.Output(), node.Input(0), space_);
}

void Lowering::AddConcatenation(const BoundNode& node) {
  RequireHost("AddConcatenation");
  const Buffer output = Write(node.Output(), Layout::kNhwc);
  std::vector<Buffer> pieces;
  size_t offset = 0;
  for (int i = 0; i < node.input_count(); ++i) {
    const Buffer piece = pieces.emplace_back(Read(node.Input(i), Layout::kNhwc));
    step_overlaps_.push_back({.whole = IndexOf(output),
                              .part = IndexOf(piece),
                              .offset = offset,
                              .kind = Overlap::Kind::kPiece});
    offset += node.Input(i).bytes();
  }
  Require(offset == node.Output().bytes(), "the inputs do not fill the output, {}", node.Output());
  PlanBuilder::AddStep(node, [output, pieces](StepContext&) {
    std::byte* target = output.data();
    for (const Buffer piece : pieces) {
      if (piece.data() != target) std::memcpy(target, piece.data(), piece.bytes());
      target += piece.bytes();
    }
  });
}

void Lowering::AddCustomKernel(const BoundNode& node) {
  RequireHost("a custom kernel");
  step_.on_caller = true;
  PlanBuilder::AddStep(node, MakeCustomStep(context_, node, *this));
}

const void* Lowering::FindOrPack(NodeList nodes, const void* kind, uint64_t variant,
                                 FunctionRef<Erased()> make) {
  return PackConstants(context_, plan_, nodes, kind, variant, make);
}

SessionState& Lowering::FindOrMakeState(const BoundNode* node, std::string_view name,
                                        SessionState* (*make)()) {
  return context_.State(node != nullptr ? &node->node() : nullptr, name, make);
}

}  // namespace circlet
