#include "backends/ref/sequence/pass_runner.h"

#include <algorithm>

namespace circlet::ref {

void PassRunner::Add(const Pass& pass, Cell cell, PlanBuilder& builder) {
  const auto row_bytes = [](const Operand* rows) {
    return rows != nullptr ? ByteSize(rows->dtype, rows->shape.back()) : 0;
  };
  const DataType type = pass.output->dtype;
  Planned planned = {
      .cell = std::move(cell),
      .steps = pass.steps(),
      .batches = pass.batches(),
      .time_major = pass.time_major,
      .backward = pass.backward,
      .last_step_only = pass.last_step_only,
      .input = {builder.Read(pass.input), row_bytes(pass.input)},
      .aux = {builder.Read(pass.aux), row_bytes(pass.aux)},
      .output = {builder.Write(*pass.output),
                 pass.last_step_only ? ByteSize(type, pass.units) : row_bytes(pass.output)},
      .output_offset = ByteSize(type, pass.output_offset)};
  for (const RecurrentState& state : pass.states) {
    const Operand& tensor = *state.tensor;
    planned.states.push_back(
        {tensor.is_variable ? Buffer() : builder.Read(tensor),
         {tensor.is_variable ? builder.Update(tensor) : builder.Scratch(tensor.bytes()),
          ByteSize(tensor.dtype, state.size)},
         state.final_value != nullptr ? builder.Write(*state.final_value) : Buffer()});
  }
  passes_.push_back(std::move(planned));
}

void PassRunner::operator()(StepContext& context) const {
  for (const Planned& pass : passes_) {
    for (const State& state : pass.states) {
      std::copy_n(state.initial.data(), state.initial.bytes(), state.current[0]);
    }
    Run(pass, context);
    for (const State& state : pass.states) {
      std::copy_n(state.current[0], state.final_value.bytes(), state.final_value.data());
    }
  }
}

void PassRunner::Run(const Planned& pass, StepContext& context) {
  for (int64_t batch = 0; batch < pass.batches; ++batch) {
    CellRows rows{};
    for (size_t i = 0; i < pass.states.size(); ++i) rows.states[i] = pass.states[i].current[batch];
    for (int64_t step = 0; step < pass.steps; ++step) {
      context.CheckInterrupt();
      const int64_t time = pass.backward ? pass.steps - 1 - step : step;
      const int64_t row = pass.time_major ? time * pass.batches + batch : batch * pass.steps + time;
      rows.input = pass.input[row];
      rows.aux = pass.aux[row];
      rows.output = pass.output[pass.last_step_only ? batch : row] + pass.output_offset;
      pass.cell(rows);
    }
  }
}

}  // namespace circlet::ref
