#include "execution.h"

#include <algorithm>

#include "status.h"

namespace circlet::nnapi {
namespace {

bool IsGiven(const Port& port) { return port.given; }

}  // namespace

Execution::Execution(std::shared_ptr<const Program> program)
    : program_(std::move(program)),
      inputs_(program_->model().inputs.size()),
      outputs_(program_->model().outputs.size()) {}

Execution::Settings& Execution::settings() {
  RequireState(state_ == State::kPreparing, "the execution has started");
  return settings_;
}

bool Execution::has_buffers() const {
  return std::any_of(inputs_.begin(), inputs_.end(), IsGiven) ||
         std::any_of(outputs_.begin(), outputs_.end(), IsGiven);
}

Port& Execution::PortAt(bool is_output, int32_t index) {
  return (is_output ? outputs_ : inputs_)[index];
}

void Execution::SetBuffer(bool is_output, int32_t index, const ANeuralNetworksOperandType* type,
                          std::span<std::byte> bytes) {
  const bool padded = settings().padded;
  Port port;
  port.given = true;
  port.type = program_->model().PortType(is_output, index);
  if (bytes.data() != nullptr) {
    RequireArgument(!bytes.empty(), "a buffer cannot have length 0");
    if (type != nullptr) port.type.Merge(OperandType::From(*type));
    if (port.type.fully_known()) {
      const size_t needed = port.type.bytes();
      RequireArgument(padded ? bytes.size() >= needed : bytes.size() == needed,
                      "the operand takes {} bytes, but {} were given", needed, bytes.size());
      bytes = bytes.first(needed);
    } else {
      RequireArgument(is_output, "an input cannot have dimensions {}", port.type.dims);
    }
    port.bytes = bytes;
  }
  PortAt(is_output, index) = std::move(port);
}

void Execution::SetMemory(bool is_output, int32_t index, const ANeuralNetworksOperandType* type,
                          const std::shared_ptr<Memory>& memory, size_t offset, size_t length) {
  settings();
  if (memory->type) {
    const Role role = {program_, is_output, static_cast<uint32_t>(index)};
    RequireArgument(std::count(memory->roles.begin(), memory->roles.end(), role) != 0,
                    "the memory's description lacks that role");
    RequireArgument(offset == 0 && length == 0, "such memory takes offset and length 0");
    OperandType described = *memory->type;
    if (type != nullptr) described.Merge(OperandType::From(*type));
    const std::vector<uint32_t> dims(described.dims.begin(), described.dims.end());
    const ANeuralNetworksOperandType whole = {described.code, static_cast<uint32_t>(dims.size()),
                                              dims.data(), described.scale, described.zero_point};
    SetBuffer(is_output, index, &whole, memory->bytes);
  } else {
    SetBuffer(is_output, index, type, memory->Range(offset, length, is_output));
  }
  PortAt(is_output, index).memory = memory;
}

void Execution::Begin() {
  RequireState(std::all_of(inputs_.begin(), inputs_.end(), IsGiven) &&
                   std::all_of(outputs_.begin(), outputs_.end(), IsGiven),
               "an input or an output has not been set");
  State state = state_;
  RequireState(state == State::kPreparing || settings_.reusable,
               "the execution has started, and is not reusable");
  RequireState(state != State::kRunning && state_.compare_exchange_strong(state, State::kRunning),
               "the execution is running");
}

bool Execution::Run(std::span<const ANeuralNetworksEvent> dependencies,
                    std::chrono::nanoseconds timeout) {
  for (const ANeuralNetworksEvent& event : dependencies) {
    if (event.Wait() != ANEURALNETWORKS_NO_ERROR) {
      throw Refusal(ANEURALNETWORKS_OP_FAILED, "an event that the execution depends on failed");
    }
  }
  for (const Port& input : inputs_) {
    RequireState(!input.memory || input.memory->initialized,
                 "nothing has been written to an input's memory");
  }
  const auto start = std::chrono::steady_clock::now();
  try {
    const bool fit = program_->Run(inputs_, outputs_, Sooner(timeout, settings_.timeout),
                                   settings_.loop_timeout);
    duration_ = std::chrono::steady_clock::now() - start;
    return fit;
  } catch (const Error& error) {
    throw FailureOf(error);
  }
}

void Execution::Compute(std::span<const ANeuralNetworksEvent> dependencies,
                        std::chrono::nanoseconds timeout) {
  const auto end = [&](State state) {
    for (const Port& output : outputs_) {
      if (output.memory && output.memory->type) {
        output.memory->initialized = state == State::kSucceeded;
      }
    }
    state_ = state;
  };
  bool fit = false;
  try {
    fit = Run(dependencies, timeout);
  } catch (...) {
    end(State::kFailed);
    throw;
  }
  end(fit ? State::kSucceeded : State::kTooSmall);
  if (!fit) throw Refusal(ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE, "an output does not fit");
}

const Port& Execution::Result(int32_t index) const {
  const State state = state_;
  RequireState(state == State::kSucceeded || state == State::kTooSmall,
               "the execution has not run, or has failed");
  program_->model().PortType(true, index);
  return outputs_[index];
}

uint64_t Execution::Duration() const {
  const State state = state_;
  RequireState(state != State::kPreparing && state != State::kRunning, "the execution has not run");
  return settings_.measured && state == State::kSucceeded ? duration_.count() : UINT64_MAX;
}

}  // namespace circlet::nnapi
