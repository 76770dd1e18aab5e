// FULLY_CONNECTED, and the recurrent cells that are made of it.

#include "lowering.h"

namespace circlet::acl {
namespace {

void AddMatrixProduct(Lowering& acl, Value* input, const Tensor* weights, const Tensor* bias,
                      Value* output, const arm::ActivationLayerInfo& activation = {}) {
  Require(weights->rank == 2, "the weights are not a matrix");
  Require(!bias || bias->rank == 1, "the bias is not a vector");
  arm::FullyConnectedLayerInfo info;
  info.weights_trained_layout = arm::DataLayout::NHWC;
  info.activation_info = activation;
  acl.Add<ACL(FullyConnectedLayer)>(input, acl.Weights(weights, kRowMajor),
                                    acl.Weights(bias, kRowMajor), output, info);
}

void LowerFullyConnected(const Node& node, Lowering& acl) {
  const Tensor &input = *node.inputs[0], &weights = *node.inputs[1], &output = *node.outputs[0];
  Require(Int(node, "weights_format") == 0, "the weights are shuffled");
  RequireOneType(input, weights, output);
  Require(weights.data, "the weights are not constant");
  const int64_t units = weights.shape[0], depth = weights.shape[1], rows = input.elements / depth;
  Value* result = acl.New(output, {rows, units}, kRowMajor);
  if (weights.scale_count <= 1) {
    AddMatrixProduct(acl, acl.In(input, {rows, depth}), &weights, OptionalInput(node, 2), result,
                     FusedActivation(node));
  } else {
    // Only ACL's convolution takes a scale for each channel. The rows are the pixels of an image.
    acl.Add<ACL(ConvolutionLayer)>(
        acl.In(input, {rows, depth}), acl.In(weights, {units, 1, 1, depth}),
        acl.Weights(OptionalInput(node, 2), kRowMajor), result, arm::PadStrideInfo(1, 1, 0, 0),
        arm::WeightsInfo(), arm::Size2D(1, 1), FusedActivation(node));
  }
  acl.Define(output, result, kRowMajor);
}

// One float32 step of an RNN or LSTM, from the functions that ACL's own layers for them also use.
class Cell {
 public:
  Cell(const Node& node, Lowering& acl)
      : node_(node), acl_(acl), batches_(node.inputs[0]->shape[0]) {
    Require(node.inputs[0]->rank == 2, "the input is not a matrix");
    Require(node.output_count == 1, "it has more than one output");
  }

  const Tensor* Input(size_t index) const { return OptionalInput(node_, index); }
  Value* Vector(size_t index) const { return acl_.Weights(Input(index), kRowMajor); }
  Value* State(size_t index) const {
    return acl_.In(*Input(index), {batches_, Input(index)->elements / batches_});
  }
  // Any other tensor only gives the state to start from.
  void KeepState(size_t index, Value* state) const {
    if (Input(index)->is_variable) acl_.Define(*Input(index), state, kRowMajor);
  }

  Value* Times(Value* input, const Tensor* weights, const Tensor* bias) const {
    RequireOneType(*Input(0), *weights, *node_.outputs[0]);
    Value* product = acl_.NewReal({batches_, weights->shape[0]}, kRowMajor);
    AddMatrixProduct(acl_, input, weights, bias, product);
    return product;
  }

  Value* Activated(Value* value) const {
    constexpr int64_t kTanh = 4;
    const bool tanh = Int(node_, "fused_activation_function") == kTanh;
    return acl_.Activated(value, tanh
                                     ? arm::ActivationLayerInfo(arm::ActivationFunction::TANH, 1, 1)
                                     : FusedActivation(node_));
  }

 private:
  const Node& node_;
  Lowering& acl_;
  int64_t batches_;
};

// Inputs: x, weights, recurrent weights, bias, state.
void LowerRnn(const Node& node, Lowering& acl) {
  const Cell cell(node, acl);
  Value* state =
      cell.Activated(acl.Sum(cell.Times(acl.In(*cell.Input(0)), cell.Input(1), cell.Input(3)),
                             cell.Times(cell.State(4), cell.Input(2), nullptr)));
  cell.KeepState(4, state);
  acl.Define(*node.outputs[0], state, kRowMajor);
}

// Positions among an LSTM's inputs.
struct Gate {
  size_t weights, recurrent_weights, peephole, bias, norm;
};
constexpr Gate kInputGate = {1, 5, 9, 12, 20}, kForgetGate = {2, 6, 10, 13, 21};
constexpr Gate kCellGate = {3, 7, SIZE_MAX, 14, 22}, kOutputGate = {4, 8, 11, 15, 23};
constexpr size_t kProjection = 16, kProjectionBias = 17, kOutputState = 18, kCellState = 19;

// A gate before its activation.
Value* GateSum(Lowering& acl, const Cell& cell, const Gate& gate, Value* memory) {
  const bool normalized = cell.Input(gate.norm) != nullptr;
  const Tensor* bias = normalized ? nullptr : cell.Input(gate.bias);
  Value* sum =
      acl.Sum(cell.Times(acl.In(*cell.Input(0)), cell.Input(gate.weights), bias),
              cell.Times(cell.State(kOutputState), cell.Input(gate.recurrent_weights), nullptr));
  if (Value* peephole = cell.Vector(gate.peephole))
    sum = acl.Sum(sum, acl.Product(memory, peephole));
  if (!normalized) return sum;
  constexpr float kEpsilon = 1e-8f;
  Value* normal = acl.NewLike(sum);
  acl.Add<ACL(MeanStdDevNormalizationLayer)>(sum, normal, kEpsilon);
  return acl.Sum(acl.Product(normal, cell.Vector(gate.norm)), cell.Vector(gate.bias));
}

void LowerLstm(const Node& node, Lowering& acl) {
  Require(Int(node, "kernel_type") == 0, "it is a basic LSTM");
  const Cell cell(node, acl);
  const auto gate = [&](const Gate& which, Value* memory) {
    return acl.Activated(GateSum(acl, cell, which, memory), arm::ActivationFunction::LOGISTIC);
  };
  const auto clipped = [&](Value* value, const char* name) {
    const float limit = Float(node, name);
    return limit > 0 ? acl.Activated(value, ClampTo(-limit, limit)) : value;
  };
  Value* memory = cell.State(kCellState);
  Value* forget = gate(kForgetGate, memory);
  Value* admit = cell.Input(kInputGate.weights)
                     ? gate(kInputGate, memory)
                     : acl.Activated(forget, {arm::ActivationFunction::LINEAR, -1, 1});
  Value* update = cell.Activated(GateSum(acl, cell, kCellGate, memory));
  memory = clipped(acl.Sum(acl.Product(forget, memory), acl.Product(admit, update)), "cell_clip");
  Value* output = acl.Product(gate(kOutputGate, memory), cell.Activated(memory));
  if (const Tensor* projection = cell.Input(kProjection)) {
    output = clipped(cell.Times(output, projection, cell.Input(kProjectionBias)), "proj_clip");
  }
  cell.KeepState(kCellState, memory);
  cell.KeepState(kOutputState, output);
  acl.Define(*node.outputs[0], output, kRowMajor);
}

}  // namespace

std::vector<Rule> MatrixRules() {
  return {
      {"FULLY_CONNECTED", kReals, LowerFullyConnected},
      {"RNN", kFloat, LowerRnn},
      {"LSTM", kFloat, LowerLstm},
  };
}

}  // namespace circlet::acl
