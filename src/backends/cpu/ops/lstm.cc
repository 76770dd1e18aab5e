#include "backends/cpu/ops/lstm.h"

#include <algorithm>

#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/hybrid_lstm.h"
#include "backends/cpu/ops/lstm_cell.h"
#include "base/memory.h"

namespace circlet::cpu::general {
namespace {

struct FloatWeights {
  AlignedArray<float> input, recurrent, bias;
};

AlignedArray<float> PackGates(const f32::Gemm& gemm, const LstmPass& pass,
                              const Operand* LstmGate::*matrix) {
  const AlignedArray<float> joined(gemm.cols() * gemm.depth());
  float* next = joined.data();
  for (const int gate : GatesOf(pass)) {
    const auto values = (pass.gates[gate].*matrix)->Values<float>();
    next = std::copy(values.begin(), values.end(), next);
  }
  AlignedArray<float> packed(gemm.packed_floats());
  gemm.Pack(joined.data(), 1, gemm.depth(), packed.data(), gemm.panels());
  return packed;
}

// The inputs of all times are multiplied at once, which leaves only the state to each time.
FloatGates PlanFloatGates(const BoundNode& node, const LstmPass& pass, const LstmRows& rows,
                          Isa isa, PlanBuilder& builder) {
  const Index width = std::ssize(GatesOf(pass)) * rows.cells, count = rows.steps * rows.batches;
  const f32::Gemm by_input(isa, rows.width, width), by_state(isa, rows.units, width);
  const FloatWeights* weights = &builder.Packed(node, 0, [&] {
    AlignedArray<float> bias(by_input.padded_cols());
    std::copy_n(GateBiases(pass).data(), width, bias.data());
    return FloatWeights{PackGates(by_input, pass, &LstmGate::weights),
                        PackGates(by_state, pass, &LstmGate::recurrent_weights), std::move(bias)};
  });
  const auto tasks_for = [&](const f32::Gemm& gemm, Index height) {
    const Index panels = gemm.panels().size();
    return Tasks(builder, panels,
                 (height + 2.0) * gemm.packed_floats() / gemm.lanes() / 2 / panels);
  };
  const Tasks input_tasks = tasks_for(by_input, count),
              state_tasks = tasks_for(by_state, rows.batches);
  const Buffer all = builder.Scratch(count * width * sizeof(float));
  return [=](StepContext& context, Index time) {
    if (time == 0) {
      input_tasks.Run(context, [&](Interval panels, Index) {
        by_input.Run({.rows = count,
                      .a = {.data = rows.input.data<float>(), .stride = rows.width},
                      .b = weights->input.data(),
                      .c = all.data<float>(),
                      .c_stride = width,
                      .bias = weights->bias.data()},
                     panels);
      });
    }
    const GateSums sums = {all.data<float>() + rows.Row(time, 0) * width,
                           rows.batch_stride * width};
    state_tasks.Run(context, [&](Interval panels, Index) {
      by_state.Run({.rows = rows.batches,
                    .a = {.data = rows.state.data<float>(), .stride = rows.units},
                    .b = weights->recurrent.data(),
                    .c = sums.data,
                    .c_stride = sums.stride,
                    .addend = sums.data,
                    .addend_stride = sums.stride,
                    .addend_cols = width},
                   panels);
    });
    return sums;
  };
}

Projection PlanProjection(const LstmOptions& options, const LstmPass& pass, Planner& planner) {
  if (pass.projection == nullptr) return {};
  std::vector<float> bias = RealValuesOf(pass.projection_bias);
  bias.resize(pass.units);
  if (pass.projection->dtype != DataType::kFloat32) {
    return hybrid::PlanLstmProjection(options, pass, std::move(bias), planner);
  }
  return [bias, isa = planner.isa(), cells = pass.cells,
          weights = planner.builder().Read(*pass.projection)](const float* hidden, float* state) {
    const Index units = std::ssize(bias);
    SimdKernels<RowKernels>(isa).dot_rows({weights.data<float>(), state, units, cells}, cells,
                                          hidden);
    SimdKernels<MapKernels>(isa).add({{state, bias.data()}, state, units});
  };
}

bool HasKernel(const LstmOptions& options, const LstmPass& pass) {
  const bool integer = pass.input->dtype != DataType::kFloat32;
  const DataType type = pass.gates[kForgetGate].weights->dtype;
  const auto suits = [&](const Operand* matrix) {
    return matrix != nullptr && matrix->constant() && matrix->rank() == 2 &&
           matrix->dtype == type &&
           (type == DataType::kFloat32 ||
            (k8BitTypes.Contains(type) && FloatArithmetic(*matrix) == Arithmetic::kHybrid));
  };
  const auto may_have = [&](const Operand* extra) {
    return !extra || (!integer && extra->constant());
  };
  for (int i = integer ? kInputGate : pass.first_gate(); i < kLstmGates; ++i) {
    const LstmGate& gate = pass.gates[i];
    if (!suits(gate.weights) || !suits(gate.recurrent_weights) || gate.aux_weights ||
        !may_have(gate.peephole) || !may_have(gate.norm) || !gate.bias || !gate.bias->constant()) {
      return false;
    }
  }
  if (pass.projection && (integer || !suits(pass.projection) || !may_have(pass.projection_bias))) {
    return false;
  }
  for (const RecurrentState& state : pass.states) {
    if (!state.tensor->is_variable || state.final_value != nullptr) return false;
  }
  return options.activation == Activation::kTanh && !pass.last_step_only &&
         pass.states[0].tensor != pass.states[1].tensor && !pass.input->is_variable;
}

template <typename T>
Support SupportsLstm(const BoundNode& node, Isa) {
  const T& op = *node.As<T>();
  if constexpr (std::is_same_v<T, Lstm>) {
    if (op.kernel_type != Lstm::Kernel::kFull) return Support::No("it is the basic kernel");
  }
  return HasKernel(op, op.Passes(node)[0]) ? Support::Yes()
                                           : Support::No("it has no kernel for this cell");
}

template <typename T>
void BuildLstm(const T& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Isa isa = planner.isa();
  const LstmPass pass = op.Passes(node)[0];
  const LstmRows rows(pass, builder);
  if (pass.input->dtype == DataType::kInt8)
    return hybrid::PlanIntegerLstm(op, node, pass, rows, planner);
  FloatGates gates = pass.gates[kForgetGate].weights->dtype == DataType::kFloat32
                         ? PlanFloatGates(node, pass, rows, isa, builder)
                         : hybrid::PlanLstmGates(op, pass, rows, planner);
  Projection project = PlanProjection(op, pass, planner);
  const Buffer hidden = project ? builder.Scratch(rows.cells * sizeof(float)) : Buffer();
  AddStep(builder, "lstm", node,
          [rows, hidden, gates = std::move(gates), project = std::move(project),
           cell = LstmCell(op, pass, isa), clamp = SimdKernels<MapKernels>(isa).clamp,
           clip = op.proj_clip](StepContext& context) {
            for (Index time = 0; time < rows.steps; ++time) {
              context.CheckInterrupt();
              const GateSums sums = gates(context, time);
              for (Index batch = 0; batch < rows.batches; ++batch) {
                float* state = rows.state.data<float>() + batch * rows.units;
                cell.Update(sums.data + batch * sums.stride,
                            rows.cell.data<float>() + batch * rows.cells,
                            project ? hidden.data<float>() : state);
                if (project) project(hidden.data<float>(), state);
                if (project && clip > 0) clamp({{state}, state, rows.units, {-clip, clip}});
                std::copy_n(state, rows.units,
                            rows.output.data<float>() + rows.Row(time, batch) * rows.units);
              }
            }
          });
}

}  // namespace

std::vector<float> GateBiases(const LstmPass& pass) {
  std::vector<float> joined;
  for (const int index : GatesOf(pass)) {
    const LstmGate& gate = pass.gates[index];
    for (const float bias : gate.bias->Values<float>()) joined.push_back(gate.norm ? 0 : bias);
  }
  return joined;
}

LstmRows::LstmRows(const LstmPass& pass, PlanBuilder& builder)
    : steps(pass.steps()),
      batches(pass.batches()),
      width(pass.input->shape.back()),
      cells(pass.cells),
      units(pass.units),
      time_stride(pass.time_major ? batches : 1),
      batch_stride(pass.time_major ? 1 : steps),
      input(builder.Read(*pass.input)),
      state(builder.Update(*pass.states[0].tensor)),
      cell(builder.Update(*pass.states[1].tensor)),
      output(builder.Write(*pass.output)) {}

void RegisterLstms(KernelRegistry& registry) {
  constexpr TypeSet kTypes = {DataType::kFloat32, DataType::kInt8};
  registry.Add<Lstm, BuildLstm<Lstm>>(kTypes, SupportsLstm<Lstm>);
  registry.Add<SequenceLstm, BuildLstm<SequenceLstm>>(kTypes, SupportsLstm<SequenceLstm>);
}

}  // namespace circlet::cpu::general
