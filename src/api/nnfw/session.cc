#include "session.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/output_files.h"
#include "scheduler/measure.h"
#include "scheduler/schedule.h"

namespace circlet::nnfw {
namespace {

void NoteFailure(nnfw_session& session, const char* function, const char* cause) noexcept {
  try {
    session.last_error = Format("{}: {}", function, cause);
    Log(session.last_error);
  } catch (const std::bad_alloc&) {
    session.last_error.clear();
  }
}

void LogPlacement(Session& session) {
  for (const PlanReport& plan : ReportPlans(session)) {
    for (const NodeReport& node : plan.nodes) {
      Log(Format("node {} '{}' ({}) on {}", node.index, node.name, node.op, node.backend));
    }
  }
}

}  // namespace

NNFW_STATUS Call(nnfw_session* session, const char* function, unsigned states,
                 FunctionRef<void()> body) noexcept {
  if (session == nullptr) return NNFW_STATUS_UNEXPECTED_NULL;
  try {
    session->RequireState(states);
    body();
    return NNFW_STATUS_NO_ERROR;
  } catch (const Refusal& refusal) {
    NoteFailure(*session, function, refusal.what());
    return refusal.status;
  } catch (const std::exception& error) {
    NoteFailure(*session, function, error.what());
  } catch (...) {
    NoteFailure(*session, function, "a custom operator threw an exception");
  }
  return NNFW_STATUS_ERROR;
}

}  // namespace circlet::nnfw

using namespace circlet;        // NOLINT(google-build-using-namespace): the API names this class.
using namespace circlet::nnfw;  // NOLINT(google-build-using-namespace)

nnfw_session::~nnfw_session() {
  if (pending_.valid()) pending_.wait();
  if (!profiler_ || profiler_->events().empty()) return;
  Call(this, "nnfw_close_session", kAnyState,
       [&] { Write(TracePath(), TraceOf("onert", profiler_->steps(), profiler_->events())); });
}

void nnfw_session::RequireState(unsigned states) const {
  if ((states & state_) != 0) return;
  constexpr const char* kDescriptions[] = {
      "has no model", "is not prepared",         "is prepared and has not run",
      "is running",   "is prepared and has run", "is prepared for training and has made no step",
      "is training"};
  throw Refusal(NNFW_STATUS_INVALID_STATE,
                Format("the session {}", kDescriptions[std::countr_zero<unsigned>(state_)]));
}

bool nnfw_session::joins_models() const {
  const std::vector<NamedBytes> files = model_->files();
  return std::ranges::count_if(
             files, [](const NamedBytes& file) { return !file.name.starts_with("metadata/"); }) > 1;
}

void nnfw_session::Write(const std::string& path, std::string_view contents) const {
  RequireNotAmong(path, model_files_);
  WriteWholeFile(path, contents);
}

void nnfw_session::Load(const Model& model, const std::string& path) {
  std::map<int, Ports> entries;
  entries.try_emplace(0, model.subgraph(0), "");
  for (const Signature& signature : model.signatures()) {
    if (signature.key.empty()) continue;
    entries.try_emplace(signature.subgraph, model.subgraph(signature.subgraph), signature.key);
  }
  config.AddPackage(model);
  model_files_ = {path};
  for (const NamedBytes& file : model.files())
    model_files_.push_back(Format("{}/{}", path, file.name));
  // Quantizing loads its result in place of the model before.
  profiler_.reset();
  execution_.reset();
  training.reset();
  model_ = model;
  entries_ = std::move(entries);
  state_ = kLoaded;
}

// With the shapes set so far, and inputs of zeros.
void nnfw_session::RecordTimings(const CompileOptions& options, const std::string& path) const {
  const auto with_session = [&](const CompileOptions& trial, SessionUse use) {
    const CompiledModel compiled(*model_, trial);
    Execution execution(compiled, entries_, true);
    use(compiled, execution.session());
  };
  Write(path, WriteTimings(MeasureModel(*model_, options, {}, with_session)));
}

CompileOptions nnfw_session::WithSchedule(const CompileOptions& options) const {
  const std::string path = InWorkspace("exec_time.json");
  if (config.Flag("PROFILING_MODE")) RecordTimings(options, path);
  try {
    return Scheduled(*model_, options, path);
  } catch (const Error& error) {
    Log(Format("USE_SCHEDULER has no timings to use: {}", error.what()));
    return options;
  }
}

void nnfw_session::Prepare() {
  CompileOptions options = CompileOptionsOf(config, *model_);
  options.custom_ops = custom_ops;
  if (config.Flag("USE_SCHEDULER")) options = WithSchedule(options);
  const CompiledModel compiled(*model_, options);
  auto execution =
      std::make_unique<Execution>(compiled, entries_, config.Flag("INTERNAL_OUTPUT_ALLOC"));
  for (const std::string& warning : compiled.warnings()) Log(warning);
  if (config.Flag("ENABLE_LOG")) LogPlacement(execution->session());
  if (config.Number("GRAPH_DOT_DUMP") > 0) {
    Write(InWorkspace("graph.dot"), DotOf(ReportPlans(execution->session())));
  }
  execution_ = std::move(execution);
  SetTracing(TracesByDefault());
  records_ranges = config.Flag("MINMAX_DUMP") && !config.Text("WORKSPACE_DIR").empty();
  state_ = kPrepared;
}

void nnfw_session::Run(bool may_record) {
  execution_->Begin();
  execution_->Compute();
  execution_->End();
  state_ = kFinished;
  if (may_record && records_ranges) RecordRanges(*this);
}

// As in ONE, starting succeeds whatever the buffers are. Await tells how the run went.
void nnfw_session::Start() {
  try {
    execution_->Begin();
    pending_ = std::async(std::launch::async, [this] { execution_->Compute(); });
  } catch (...) {
    std::promise<void> failure;
    failure.set_exception(std::current_exception());
    pending_ = failure.get_future();
  }
  state_ = kRunning;
}

void nnfw_session::Await() {
  RequireArgument(state_ == kRunning, "no run was started");
  state_ = kPrepared;
  pending_.get();
  execution_->End();
  state_ = kFinished;
  if (records_ranges) RecordRanges(*this);
}

// As in ONE, the expected values then count as further inputs.
void nnfw_session::BeginTraining(const std::vector<std::vector<int64_t>>& shapes) {
  Ports& ports = entries_.at(0);
  auto shape = shapes.begin();
  for (Port& input : ports.inputs) input.dims = *shape++;
  for (Port& output : ports.outputs) output.dims = *shape++;
  ports.inputs.insert(ports.inputs.end(), ports.outputs.begin(), ports.outputs.end());
  configured_.reset();
  state_ = kTrainable;
}

void nnfw_session::ConfigureSignature(std::string_view key) {
  configured_ = model_->signature(key).subgraph;
}

void nnfw_session::SelectSignature(std::string_view key) {
  execution_->Select(model_->signature(key).subgraph);
  SetTracing(TracesByDefault());
}

const std::vector<Port>& nnfw_session::ports(Side side) const {
  return (execution_ ? execution_->ports() : entries_.at(configured_.value_or(0))).*side.member;
}

const Port& nnfw_session::port(Side side, uint32_t index) const {
  const std::vector<Port>& all = ports(side);
  RequireArgument(index < all.size(), "there is no {} {}: the model has {}", side.name, index,
                  all.size());
  return all[index];
}

Port& nnfw_session::ChangePort(Side side, uint32_t index) {
  port(side, index);
  Ports& all = execution_ ? execution_->ChangePorts() : entries_.at(configured_.value_or(0));
  return (all.*side.member)[index];
}

std::string nnfw_session::InWorkspace(std::string_view name) const {
  const std::string folder = config.Text("WORKSPACE_DIR");
  RequireArgument(!folder.empty(), "the session has no workspace to write {} to", name);
  return Format("{}/{}", folder, name);
}

std::string nnfw_session::TracePath() const {
  return config.Has("TRACE_FILEPATH") ? config.Text("TRACE_FILEPATH")
                                      : InWorkspace("trace.chrome.json");
}

bool nnfw_session::TracesByDefault() const {
  return config.Has("TRACE_FILEPATH") ||
         (config.Flag("TRACING_MODE") && !config.Text("WORKSPACE_DIR").empty());
}

void nnfw_session::SetTracing(bool on) {
  if (on) TracePath();
  if (on && !profiler_) profiler_.emplace(execution_->session());
  if (profiler_) profiler_->SetEnabled(on);
}
