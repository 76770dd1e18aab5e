#include "translate/translator.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/half.h"
#include "ops/tensor/reshape.h"

namespace circlet::nnapi {
namespace {

using enum DataType;
using Source = ModelOperand::Source;

TensorType StoredType(const ModelOperand& operand) {
  const OperandType& type = operand.type;
  return {type.dtype(), type.dims,
          type.scale > 0 ? PerTensor(type.scale, type.zero_point) : operand.channel_scales};
}

TensorType WorkingType(const ModelOperand& operand) {
  TensorType type = StoredType(operand);
  if (type.dtype == kFloat16) type.dtype = kFloat32;
  return type;
}

// A caller's buffer may have any alignment.
template <typename T>
T ElementOf(std::span<const std::byte> bytes, size_t index = 0) {
  T value;
  std::memcpy(&value, &bytes[index * sizeof(T)], sizeof(T));
  return value;
}

}  // namespace

Graph Translate(const ModelDefinition& model, const Arguments& arguments) {
  Graph graph;
  Translator(graph, model, arguments).Run(true);
  return graph;
}

Translator::Translator(Graph& graph, const ModelDefinition& model, const Arguments& arguments)
    : Builder(graph),
      model_(model),
      arguments_(arguments),
      tensors_(model.operands.size(), kAbsent) {}

void Translator::AddInputs(bool is_main) {
  for (size_t i = 0; i < model_.inputs.size(); ++i) {
    if (is_main && arguments_.types[i] == nullptr) continue;
    const uint32_t index = model_.inputs[i];
    TensorType type = (is_main ? StoredType : WorkingType)(model_.operands[index]);
    if (is_main) type.shape = arguments_.types[i]->dims;
    const TensorId tensor = Input(Format("operand {}", index), type);
    tensors_[index] = type.dtype == kFloat16 ? CastTo(tensor, kFloat32) : tensor;
  }
}

void Translator::Run(bool is_main) {
  AddInputs(is_main);
  for (const Operation& operation : model_.operations) {
    operation_ = &operation;
    node_index_ = operation.index;
    try {
      for (int i = 0; i < input_count(); ++i) {
        Require(operation.optional[i] || Has(i), "input {} cannot be omitted", i);
      }
      const size_t first_node = subgraph().nodes.size();
      const Results results = operation.rule->translate(*this);
      for (int i = 0; i < output_count(); ++i) tensors_[operation.outputs[i]] = results.at(i);
      for (size_t i = first_node; i < subgraph().nodes.size(); ++i) {
        subgraph().nodes[i].name = operation.rule->name;
      }
    } catch (const Error&) {
      RethrowAt(ToString(operation));
    }
  }
  for (const uint32_t index : model_.outputs) {
    const bool narrow = is_main && model_.operands[index].type.dtype() == kFloat16;
    Output(narrow ? CastTo(tensors_[index], kFloat16) : tensors_[index]);
  }
}

const OperandType& Translator::DeclaredOutput(int output) const {
  return model_.operands[operation_->outputs[output]].type;
}

bool Translator::Has(int input) const {
  if (input >= input_count()) return false;
  const Source source = Operand(input).source;
  return source == Source::kInput ? tensors_[operation_->inputs[input]] != kAbsent
                                  : source != Source::kOmitted;
}

TensorId Translator::In(int input) {
  if (!Has(input)) return kAbsent;
  TensorId& tensor = tensors_[operation_->inputs[input]];
  if (tensor == kAbsent) {
    const ModelOperand& operand = Operand(input);
    tensor = ConstantView("", StoredType(operand), operand.value);
    if (operand.type.dtype() == kFloat16) tensor = CastTo(tensor, kFloat32);
  }
  return tensor;
}

std::vector<TensorId> Translator::Ins(int begin, int end) {
  std::vector<TensorId> tensors;
  for (int input = begin; input < end; ++input) tensors.push_back(In(input));
  return tensors;
}

TensorType Translator::Out(int output) const {
  return WorkingType(model_.operands[operation_->outputs[output]]);
}

std::vector<TensorType> Translator::Outs() const {
  std::vector<TensorType> types(output_count());
  for (int i = 0; i < output_count(); ++i) types[i] = Out(i);
  return types;
}

std::span<const std::byte> Translator::Value(int input) const {
  const ModelOperand& operand = Operand(input);
  if (operand.source == Source::kConstant) return operand.value;
  RequireSupported(operand.source == Source::kInput,
                   "input {} is computed; it must be a constant or an input of the model", input);
  const std::vector<uint32_t>& inputs = model_.inputs;
  return arguments_.value(std::find(inputs.begin(), inputs.end(), operation_->inputs[input]) -
                          inputs.begin());
}

int32_t Translator::Int(int input) const { return ElementOf<int32_t>(Value(input)); }

bool Translator::Bool(int input) const {
  return Has(input) && ElementOf<uint8_t>(Value(input)) != 0;
}

float Translator::Float(int input) const {
  return Declared(input).dtype() == kFloat16 ? HalfToFloat(ElementOf<uint16_t>(Value(input)))
                                             : ElementOf<float>(Value(input));
}

std::vector<int64_t> Translator::IntList(int input) const {
  if (!Has(input)) return {};
  const std::span<const std::byte> bytes = Value(input);
  std::vector<int64_t> values(bytes.size() / sizeof(int32_t));
  for (size_t i = 0; i < values.size(); ++i) values[i] = ElementOf<int32_t>(bytes, i);
  return values;
}

Activation Translator::Fused(int input) const {
  const int32_t code = Int(input);
  Require(code >= ANEURALNETWORKS_FUSED_NONE && code <= ANEURALNETWORKS_FUSED_RELU6,
          "there is no fused activation {}", code);
  return static_cast<Activation>(code);
}

int Translator::Call(int callee, int first, int changing) {
  const ModelDefinition& model = Callee(callee);
  Require(std::ssize(model.inputs) == input_count() - first,
          "the model of input {} has {} inputs; expected {}", callee, model.inputs.size(),
          input_count() - first);
  for (int i = first; i < input_count(); ++i) {
    OperandType(model.PortType(false, i - first)).Merge(Declared(i));
  }
  const Arguments arguments = {{}, [&](size_t input) {
                                 RequireSupported(static_cast<int>(input) >= changing,
                                                  "a parameter cannot change within a loop");
                                 return Value(first + static_cast<int>(input));
                               }};
  Translator called(graph(), model, arguments);
  called.Run(false);
  return called.index();
}

TensorId Translator::AtLeastVector(TensorId y) {
  if (!DeclaredOutput().Admits(Shape{1}.dims())) return y;
  return Apply(Reshape{}, {y, Apply(BroadcastArgs{}, {DimsOf(y), Ints({1})})});
}

}  // namespace circlet::nnapi
