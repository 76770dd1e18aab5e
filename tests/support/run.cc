#include "support/run.h"

#include <cstdlib>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "api/cpp/internals.h"
#include "base/checked.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"
#include "support/seeds.h"

namespace circlet::test {

// So that splits for three and four threads are tested on any machine.
[[maybe_unused]] static const int kPlansForFourCores = setenv("CIRCLET_PLAN_CORES", "4", 1);
namespace {

// Bytes that touch an inaccessible page at their end, or at their start.
class GuardedBytes {
 public:
  GuardedBytes(size_t size, bool at_end) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t usable = RoundUp(size, page);
    void* address = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapping_ = {static_cast<std::byte*>(address), usable + 2 * page};
    mprotect(&mapping_[page], usable, PROT_READ | PROT_WRITE);
    bytes_ = mapping_.subspan(page + (at_end ? usable - size : 0), size);
    // Not zero, so that an output which is never written shows.
    std::fill(bytes_.begin(), bytes_.end(), std::byte{0xcd});
  }
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes() { munmap(mapping_.data(), mapping_.size()); }

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

void ResizeFor(Session& session, const std::vector<Value>& inputs) {
  std::vector<std::vector<int64_t>> shapes;
  shapes.reserve(inputs.size());
  for (const Value& input : inputs) shapes.push_back(input.type.shape.ToVector());
  session.ResizeInputs(shapes);
}

std::vector<Value> Outputs(const Session& session) {
  std::vector<Value> outputs;
  for (size_t i = 0; i < session.output_count(); ++i) outputs.push_back(Copy(session.output(i)));
  return outputs;
}

std::vector<Value> RunGuarded(Session& session, const std::vector<Value>& inputs, bool at_end) {
  std::deque<GuardedBytes> buffers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto bytes = buffers.emplace_back(inputs[i].bytes.size(), at_end).bytes();
    std::copy(inputs[i].bytes.begin(), inputs[i].bytes.end(), bytes.begin());
    session.BindInput(i, bytes);
  }
  for (size_t i = 0; i < session.output_count() && session.output_shapes_known(); ++i) {
    session.BindOutput(i, buffers.emplace_back(session.output(i).bytes.size(), at_end).bytes());
  }
  session.Run();
  return Outputs(session);
}

void ForEachPlan(const Model& model, const CompileOptions& options,
                 FunctionRef<void(const Plan&, const std::vector<CompiledBackend>&)> visit) {
  const CompiledModel compiled(model, options);
  Session session(compiled);
  for (const Plan* plan : Internals::PlansOf(session)) {
    visit(*plan, Internals::CompilationOf(compiled).backends());
  }
}

}  // namespace

CompileOptions On(const std::string& backend, int threads) {
  return {.backends = {backend}, .threads = threads};
}

Value Copy(const TensorView& view) {
  return {Type(view.type, view.shape), {view.bytes.begin(), view.bytes.end()}};
}

std::vector<Value> RunSession(Session& session, const std::vector<Value>& inputs) {
  ResizeFor(session, inputs);
  for (size_t i = 0; i < inputs.size(); ++i) session.SetInput(i, inputs[i].bytes);
  session.Run();
  return Outputs(session);
}

std::vector<Value> RunModel(const Model& model, const std::vector<Value>& inputs,
                            const CompileOptions& options) {
  Session session(CompiledModel(model, options));
  ResizeFor(session, inputs);
  std::vector<Value> outputs = RunGuarded(session, inputs, true);
  session.ResetState();
  RequireValue(RunGuarded(session, inputs, false) == outputs, "a second run gave other results");
  SaveSeed(Internals::GraphOf(model), &inputs);
  return outputs;
}

std::vector<Value> EvalMany(const Op& op, const std::vector<Value>& inputs,
                            const std::vector<TensorType>& outputs) {
  GraphBuilder graph;
  std::vector<TensorId> ids;
  ids.reserve(inputs.size());
  for (const Value& input : inputs) ids.push_back(graph.Input(input.type));
  for (const TensorId id : graph.AddMany(op, ids, outputs)) graph.Output(id);
  return RunModel(graph.Build(), inputs);
}

Value Eval(const Op& op, const std::vector<Value>& inputs, const TensorType& output) {
  return EvalMany(op, inputs, {output})[0];
}

Value Eval(const Op& op, const std::vector<Value>& inputs) {
  return Eval(op, inputs, inputs[0].type);
}

std::string ErrorOf(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::vector<Value> RandomInputs(const Model& model, Rng& rng) {
  std::vector<Value> inputs;
  for (const TensorInfo& info : model.inputs())
    inputs.push_back(Random(Type(info.type, info.shape), rng));
  return inputs;
}

std::string DifferenceFromRef(const Model& model, const std::vector<Value>& inputs,
                              const CompileOptions& options, double tolerance, int steps) {
  Session reference(CompiledModel(model, {.backends = {"ref"}, .custom_ops = options.custom_ops}));
  const std::vector<Value> expected = RunSession(reference, inputs);
  const std::vector<Value> actual = RunModel(model, inputs, options);
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string difference = Difference(actual[i], expected[i], tolerance, steps);
    if (!difference.empty()) return Format("output {}: {}", i, difference);
  }
  return "";
}

std::map<std::string, int> NodesByBackend(const Model& model, const CompileOptions& options) {
  std::map<std::string, int> counts;
  ForEachPlan(model, options, [&](const Plan& plan, const std::vector<CompiledBackend>& backends) {
    for (const Placement& placement : plan.placements) {
      if (placement.backend != kNoBackend) ++counts[backends[placement.backend].id];
    }
  });
  return counts;
}

std::vector<std::string> StepsOf(const Model& model, const CompileOptions& options) {
  std::vector<std::string> steps;
  ForEachPlan(model, options, [&](const Plan& plan, const std::vector<CompiledBackend>& backends) {
    for (const Step& step : plan.steps) {
      steps.push_back(step.backend == kNoBackend ? step.kernel
                                                 : backends[step.backend].id + ":" + step.kernel);
    }
  });
  return steps;
}

}  // namespace circlet::test
