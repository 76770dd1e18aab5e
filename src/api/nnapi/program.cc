#include "program.h"

#include <algorithm>
#include <map>
#include <optional>

#include "api/cpp/internals.h"
#include "base/error.h"
#include "ops/control/control_flow.h"
#include "ops/math/random.h"
#include "translate/translator.h"

namespace circlet::nnapi {
namespace {

// Each holds its own packed weights, so a parameter that never repeats must not pile them up.
constexpr size_t kMaxVariants = 8;

// Thrown when a translation needs the value of an input before there is an execution.
struct ValueUnknown {};

// Whether every execution has the same shapes and omits nothing.
bool InputsAreFixed(const ModelDefinition& model) {
  for (const Operation& operation : model.operations) {
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const auto source = model.operands[operation.inputs[i]].source;
      if (operation.optional[i] && source == ModelOperand::Source::kInput) return false;
    }
  }
  return std::all_of(model.inputs.begin(), model.inputs.end(),
                     [&](uint32_t input) { return model.operands[input].type.fully_known(); });
}

template <typename T>
bool Contains(const Graph& graph) {
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : subgraph.nodes) {
      if (node.op.Is<T>()) return true;
    }
  }
  return false;
}

// Returns whether all of them fit their buffers.
bool ReadShapes(const Session& session, std::span<Port> outputs) {
  bool fit = true;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Port& port = outputs[i];
    const TensorView result = session.output(i);
    if (!port.type.Admits(result.shape)) {
      Fail(ErrorCode::kInvalidModel, "output {} has shape {}, but is declared as {}", i,
           Shape(result.shape), port.type.dims);
    }
    port.shape = result.shape;
    port.too_small = !port.omitted() && result.bytes.size() > port.bytes.size();
    fit &= !port.too_small;
  }
  return fit;
}

}  // namespace

class Program::Variant {
 public:
  // Without `inputs`, for the shapes that the model declares.
  Variant(const ModelDefinition& model, const CompileOptions& options,
          std::optional<std::span<const Port>> inputs) {
    Arguments arguments;
    for (size_t i = 0; i < model.inputs.size(); ++i) {
      const OperandType& type = inputs ? (*inputs)[i].type : model.operands[model.inputs[i]].type;
      omitted_.push_back(inputs && (*inputs)[i].omitted());
      arguments.types.push_back(omitted_.back() ? nullptr : &type);
      if (!omitted_.back()) shapes_.push_back(type.dims);
    }
    arguments.value = [&](size_t input) {
      if (!inputs) throw ValueUnknown();
      const std::span<const std::byte> value = (*inputs)[input].bytes;
      parameters_[input].assign(value.begin(), value.end());
      return value;
    };
    Graph graph = Translate(model, arguments);
    has_loop_ = Contains<While>(graph);
    is_random_ = Contains<Multinomial>(graph);
    compiled_.emplace(Internals::ModelOf(std::move(graph)), options);
  }

  bool Serves(std::span<const Port> inputs) const {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].omitted() != omitted_[i]) return false;
    }
    for (const auto& [input, value] : parameters_) {
      const std::span<const std::byte> given = inputs[input].bytes;
      if (!std::equal(value.begin(), value.end(), given.begin(), given.end())) return false;
    }
    return true;
  }

  bool has_loop() const { return has_loop_; }

  // A session that fails is dropped, and so forgets the caller's buffers.
  bool Run(std::span<const Port> inputs, std::span<Port> outputs, const RunOptions& options) {
    Worker worker = Take();
    Bind(worker, inputs, outputs);
    if (is_random_) worker.session.ResetState();  // The same seeds give the same samples.
    try {
      worker.session.Run(options);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument || ReadShapes(worker.session, outputs)) throw;
    }
    const bool fit = ReadShapes(worker.session, outputs);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(worker));
    return fit;
  }

 private:
  struct Worker {
    Session session;
    std::vector<std::vector<int64_t>> shapes;  // That the session's inputs have.
  };

  Worker Take() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return {Session(*compiled_), shapes_};
    }
    Worker worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }

  static void Bind(Worker& worker, std::span<const Port> inputs, std::span<const Port> outputs) {
    for (size_t i = 0; i < outputs.size(); ++i) worker.session.BindOutput(i, outputs[i].bytes);
    bool resized = false;
    auto shape = worker.shapes.begin();
    for (const Port& input : inputs) {
      if (input.omitted()) continue;
      resized |= *shape != input.type.dims;
      *shape++ = input.type.dims;
    }
    if (resized) worker.session.ResizeInputs(worker.shapes);
    size_t index = 0;
    for (const Port& input : inputs) {
      if (!input.omitted()) worker.session.BindInput(index++, input.bytes);
    }
  }

  std::vector<bool> omitted_;
  std::map<size_t, std::vector<std::byte>> parameters_;  // The inputs that the translation read.
  std::vector<std::vector<int64_t>> shapes_;             // That a new session's inputs have.
  bool has_loop_ = false;
  bool is_random_ = false;
  std::optional<CompiledModel> compiled_;
  std::mutex mutex_;
  std::vector<Worker> idle_;
};

Program::Program(std::shared_ptr<const ModelDefinition> model, CompileOptions options)
    : model_(std::move(model)), options_(std::move(options)) {
  if (!InputsAreFixed(*model_)) return;
  try {
    variants_.push_back(std::make_shared<Variant>(*model_, options_, std::nullopt));
  } catch (const ValueUnknown&) {
    return;
  }
}

std::shared_ptr<Program::Variant> Program::VariantFor(std::span<const Port> inputs) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(variants_.begin(), variants_.end(),
                                  [&](const auto& variant) { return variant->Serves(inputs); });
  if (found != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, found);
  } else {
    variants_.push_front(std::make_shared<Variant>(*model_, options_, inputs));
    if (variants_.size() > kMaxVariants) variants_.pop_back();
  }
  return variants_.front();
}

bool Program::Run(std::span<const Port> inputs, std::span<Port> outputs,
                  std::chrono::nanoseconds timeout, std::chrono::nanoseconds loop_timeout) const {
  const std::shared_ptr<Variant> variant = VariantFor(inputs);
  RunOptions options;
  options.timeout = variant->has_loop() ? Sooner(timeout, loop_timeout) : timeout;
  return variant->Run(inputs, outputs, options);
}

}  // namespace circlet::nnapi
