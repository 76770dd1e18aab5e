#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "base/function.h"
#include "circlet/profile.h"
#include "config.h"
#include "execution.h"
#include "status.h"

namespace circlet::nnfw {

// Bits, so that a call can name the states that it allows.
enum State : unsigned {
  kCreated = 1,
  kLoaded = 2,
  kPrepared = 4,
  kRunning = 8,
  kFinished = 16,
  kTrainable = 32,
  kTrained = 64,
};
inline constexpr unsigned kReady = kPrepared | kFinished;
inline constexpr unsigned kTraining = kTrainable | kTrained;
inline constexpr unsigned kHasModel = kLoaded | kReady | kRunning | kTraining;
inline constexpr unsigned kAnyState = kCreated | kHasModel;

// Picks the inputs or the outputs.
struct Side {
  std::vector<Port> Ports::*member;
  const char* name;
};
inline constexpr Side kInputs = {&Ports::inputs, "input"};
inline constexpr Side kOutputs = {&Ports::outputs, "output"};

class Training;
struct OnDeviceCompiler;

// Appends the ranges of the run just made to the workspace's file.
void RecordRanges(nnfw_session& session);

// The C boundary: checks the session and its state, and turns an exception into a status.
NNFW_STATUS Call(nnfw_session* session, const char* function, unsigned states,
                 FunctionRef<void()> body) noexcept;

}  // namespace circlet::nnfw

// Its methods assume the state that their API call requires.
struct nnfw_session {
 public:
  nnfw_session() = default;
  nnfw_session(const nnfw_session&) = delete;
  nnfw_session& operator=(const nnfw_session&) = delete;
  ~nnfw_session();

  circlet::nnfw::State state() const { return state_; }
  void RequireState(unsigned states) const;
  const circlet::Model& model() const { return *model_; }
  bool joins_models() const;
  circlet::nnfw::Execution& execution() { return *execution_; }

  // `path` is empty for a model from memory.
  void Load(const circlet::Model& model, const std::string& path);
  void Prepare();
  void Run(bool may_record = true);
  void Start();
  void Await();

  // `shapes` are those of the inputs and then of the outputs, for a whole batch.
  void BeginTraining(const std::vector<std::vector<int64_t>>& shapes);
  void NoteTrained() { state_ = circlet::nnfw::kTrained; }

  void ConfigureSignature(std::string_view key);
  bool signature_configured() const { return configured_.has_value(); }
  void SelectSignature(std::string_view key);

  const std::vector<circlet::nnfw::Port>& ports(circlet::nnfw::Side side) const;
  const circlet::nnfw::Port& port(circlet::nnfw::Side side, uint32_t index) const;
  circlet::nnfw::Port& ChangePort(circlet::nnfw::Side side, uint32_t index);
  const void* OwnOutput(uint32_t index) const { return execution_->OwnOutput(index); }

  // Throws if there is no workspace.
  std::string InWorkspace(std::string_view name) const;
  void Write(const std::string& path, std::string_view contents) const;
  void SetTracing(bool on);

  circlet::nnfw::Config config;
  circlet::CustomOps custom_ops;
  std::string last_error;
  bool records_ranges = false;
  // Each is made when it is first used.
  std::shared_ptr<circlet::nnfw::Training> training;
  std::shared_ptr<circlet::nnfw::OnDeviceCompiler> compiler;

 private:
  void RecordTimings(const circlet::CompileOptions& options, const std::string& path) const;
  circlet::CompileOptions WithSchedule(const circlet::CompileOptions& options) const;
  std::string TracePath() const;
  bool TracesByDefault() const;

  circlet::nnfw::State state_ = circlet::nnfw::kCreated;
  std::optional<circlet::Model> model_;
  std::vector<std::string> model_files_;
  std::map<int, circlet::nnfw::Ports> entries_;  // By subgraph, until prepare.
  std::optional<int> configured_;
  std::unique_ptr<circlet::nnfw::Execution> execution_;
  std::optional<circlet::Profiler> profiler_;  // From when tracing is first turned on.
  std::future<void> pending_;
};
