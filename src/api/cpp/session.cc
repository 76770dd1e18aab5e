#include "circlet/session.h"

#include <set>

#include "api/cpp/boundary.h"
#include "api/cpp/compiled_model_impl.h"
#include "api/cpp/internals.h"

namespace circlet {
namespace {

Shape InputShape(size_t index, std::span<const int64_t> dims) {
  try {
    return dims;
  } catch (const Error& error) {
    Fail(ErrorCode::kInvalidArgument, "input {}: {}", index, error.what());
  }
}

}  // namespace

struct Session::Impl {
  CompiledModel model;
  std::unique_ptr<Engine> engine;

  // Makes a call on the selected entry point, within the session's memory limit.
  template <typename Call>
  decltype(auto) With(const Call& call) const {
    const BudgetScope scope(engine->budget());
    return AtBoundary([&] { return call(engine->entry()); });
  }
};

Session::Session(const CompiledModel& model)
    : impl_(AtBoundary([&] {
        return std::make_unique<Impl>(Impl{model, model.impl_->NewEngine()});
      })) {}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::SelectSignature(std::string_view key) {
  AtBoundary([&] { impl_->engine->Select(key); });
}

const CompiledModel& Session::compiled_model() const { return impl_->model; }
size_t Session::input_count() const { return impl_->engine->entry().input_count(); }
size_t Session::output_count() const { return impl_->engine->entry().output_count(); }

void Session::ResizeInputs(std::span<const std::vector<int64_t>> shapes) {
  impl_->With([&](EntryPoint& entry) {
    std::vector<Shape> checked;
    for (const std::vector<int64_t>& dims : shapes)
      checked.push_back(InputShape(checked.size(), dims));
    entry.Resize(checked);
  });
}

void Session::ResizeInput(size_t index, std::span<const int64_t> shape) {
  impl_->With([&](EntryPoint& entry) {
    std::vector<Shape> shapes = entry.InputShapes();
    RequireArgument(index < shapes.size(), "there is no input {}: the model has {}", index,
                    shapes.size());
    shapes[index] = InputShape(index, shape);
    entry.Resize(shapes);
  });
}

MutableTensorView Session::input(size_t index) {
  return impl_->With([&](EntryPoint& entry) { return entry.Input(index); });
}

void Session::SetInput(size_t index, std::span<const std::byte> bytes) {
  impl_->With([&](EntryPoint& entry) { entry.SetInput(index, bytes); });
}

void Session::BindInput(size_t index, std::span<const std::byte> bytes) {
  impl_->With([&](EntryPoint& entry) { entry.BindInput(index, bytes); });
}

void Session::BindOutput(size_t index, std::span<std::byte> bytes) {
  impl_->With([&](EntryPoint& entry) { entry.BindOutput(index, bytes); });
}

void Session::Tie(size_t output, size_t input, std::span<std::byte> memory) {
  impl_->With([&](EntryPoint& entry) { entry.Tie(output, input, memory); });
}

bool Session::in_place(size_t output) const {
  return impl_->With([&](EntryPoint& entry) { return entry.InPlace(output); });
}

void Session::PlanAhead() { Internals::PlansOf(*this); }

void Session::Run() {
  impl_->With([](EntryPoint& entry) { entry.Run(nullptr); });
}

void Session::Run(const RunOptions& options) {
  impl_->With([&](EntryPoint& entry) { entry.Run(&options); });
}

TensorView Session::output(size_t index) const {
  return impl_->With([&](EntryPoint& entry) { return entry.Output(index); });
}

std::span<const int64_t> Session::output_shape(size_t index) const {
  RequireArgument(index < output_count(), "there is no output {}: the model has {}", index,
                  output_count());
  return impl_->engine->entry().output_shape(index).dims();
}

bool Session::output_shapes_known() const { return impl_->engine->entry().output_shapes_known(); }

MutableTensorView Session::variable(int index) {
  return impl_->With([&](EntryPoint& entry) { return entry.Variable(index); });
}

TensorView Session::tensor(int index) const {
  return impl_->With([&](EntryPoint& entry) { return entry.Tensor(index); });
}

void Session::Cancel() { impl_->engine->interpreter().Cancel(); }

void Session::ResetState() {
  impl_->With([&](EntryPoint&) { impl_->engine->ResetState(); });
}

std::vector<std::string> Session::backends() {
  std::set<std::string> used;
  for (const Plan* plan : Internals::PlansOf(*this)) {
    for (const Placement& placement : plan->placements) {
      if (placement.backend == kNoBackend) continue;
      used.insert(impl_->engine->compilation().backends()[placement.backend].id);
    }
  }
  return {used.begin(), used.end()};
}

size_t Session::arena_bytes() const { return impl_->engine->interpreter().arena_bytes(); }

std::vector<const Plan*> Internals::PlansOf(Session& session) {
  Interpreter& interpreter = session.impl_->engine->interpreter();
  return session.impl_->With(
      [&](EntryPoint& entry) { return interpreter.PlanAhead(entry.plans()); });
}

void Internals::Observe(Session& session, StepObserver* observer) {
  session.impl_->engine->interpreter().Observe(observer);
}

}  // namespace circlet
