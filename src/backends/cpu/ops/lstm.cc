#include "backends/cpu/ops/lstm.h"

#include <algorithm>
#include <array>

#include "backend_api/weight_store.h"
#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/hybrid_lstm.h"
#include "backends/cpu/ops/lstm_cell.h"
#include "base/memory.h"

namespace circlet::cpu::general {
namespace {

// The matrices of a pass's gates, side by side as the columns of one product.
struct JoinedGates {
  static constexpr std::string_view kName = "lstm_gates";
  static constexpr int kVersion = 1;
  Index isa, depth, cols;

  f32::Gemm MakeGemm() const { return {static_cast<Isa>(isa), depth, cols}; }
  uint64_t bytes() const { return MakeGemm().packed_floats() * sizeof(float); }
  void Fill(PackingSources gates, std::byte* packed) const {
    const AlignedArray<float> joined(cols * depth);
    float* next = joined.data();
    for (const Operand* gate : gates) {
      if (gate != nullptr) next = std::ranges::copy(gate->Values<float>(), next).out;
    }
    const f32::Gemm gemm = MakeGemm();
    gemm.Pack(joined.data(), 1, depth, reinterpret_cast<float*>(packed), gemm.panels());
  }
};

const float* PackGates(Isa isa, const f32::Gemm& gemm, const LstmPass& pass,
                       const Operand* LstmGate::*matrix, PlanBuilder& builder) {
  std::array<const Operand*, 4> gates{};
  size_t count = 0;
  for (const int gate : GatesOf(pass)) gates[count++] = pass.gates[gate].*matrix;
  const JoinedGates packing = {static_cast<Index>(isa), gemm.depth(), gemm.cols()};
  return reinterpret_cast<const float*>(
      builder.weights().Pack(packing, {gates[0], gates[1], gates[2], gates[3]}).data());
}

// The inputs of all times are multiplied at once, which leaves only the state to each time.
FloatGates PlanFloatGates(const BoundNode& node, const LstmPass& pass, const LstmRows& rows,
                          Isa isa, PlanBuilder& builder) {
  const Index width = std::ssize(GatesOf(pass)) * rows.cells, count = rows.steps * rows.batches;
  const f32::Gemm by_input(isa, rows.width, width), by_state(isa, rows.units, width);
  const float* input_weights = PackGates(isa, by_input, pass, &LstmGate::weights, builder);
  const float* state_weights =
      PackGates(isa, by_state, pass, &LstmGate::recurrent_weights, builder);
  const auto pad_bias = [&] {
    AlignedArray<float> padded(by_input.padded_cols());
    std::copy_n(GateBiases(pass).data(), width, padded.data());
    return padded;
  };
  const float* bias = builder.Packed(node, 0, pad_bias).data();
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
                      .b = input_weights,
                      .c = all.data<float>(),
                      .c_stride = width,
                      .bias = bias},
                     panels);
      });
    }
    const GateSums sums = {all.data<float>() + rows.Row(time, 0) * width,
                           rows.batch_stride * width};
    state_tasks.Run(context, [&](Interval panels, Index) {
      by_state.Run({.rows = rows.batches,
                    .a = {.data = rows.state.data<float>(), .stride = rows.units},
                    .b = state_weights,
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
