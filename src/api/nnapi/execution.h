#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "event.h"
#include "program.h"

namespace circlet::nnapi {

// NNAPI's own figures.
inline constexpr std::chrono::nanoseconds kDefaultLoopTimeout = std::chrono::seconds(2);
inline constexpr std::chrono::nanoseconds kMaxLoopTimeout = std::chrono::seconds(15);

// The buffers and the outcome of one run of a program. Every call throws in the wrong state.
class Execution {
 public:
  struct Settings {
    bool reusable = false;
    bool padded = false;  // Buffers may be longer than their tensors.
    bool measured = false;
    std::chrono::nanoseconds timeout{0};
    std::chrono::nanoseconds loop_timeout = kDefaultLoopTimeout;
  };

  explicit Execution(std::shared_ptr<const Program> program);

  const Program& program() const { return *program_; }
  Settings& settings();
  bool has_buffers() const;

  void SetBuffer(bool is_output, int32_t index, const ANeuralNetworksOperandType* type,
                 std::span<std::byte> bytes);
  void SetMemory(bool is_output, int32_t index, const ANeuralNetworksOperandType* type,
                 const std::shared_ptr<Memory>& memory, size_t offset, size_t length);

  // A run is Begin, then Compute on any thread, or Abandon if there is none.
  void Begin();
  // Waits for the dependencies first. `timeout`, unless zero, also limits the run.
  void Compute(std::span<const ANeuralNetworksEvent> dependencies = {},
               std::chrono::nanoseconds timeout = {});
  void Abandon() { state_ = State::kFailed; }

  const Port& Result(int32_t index) const;
  uint64_t Duration() const;

 private:
  enum class State { kPreparing, kRunning, kSucceeded, kTooSmall, kFailed };

  Port& PortAt(bool is_output, int32_t index);
  bool Run(std::span<const ANeuralNetworksEvent> dependencies, std::chrono::nanoseconds timeout);

  std::shared_ptr<const Program> program_;
  Settings settings_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::atomic<State> state_ = State::kPreparing;
  std::chrono::nanoseconds duration_{0};
};

}  // namespace circlet::nnapi
