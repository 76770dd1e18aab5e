#include "model.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>

#include "base/memory.h"
#include "graph/verify.h"
#include "operation_rule.h"
#include "shared_memory.h"
#include "status.h"

circlet::nnapi::ModelDefinition& ANeuralNetworksModel::Editable() {
  circlet::nnapi::RequireState(!finished, "the model is finished");
  return *definition;
}

std::shared_ptr<const circlet::nnapi::ModelDefinition> ANeuralNetworksModel::Finished() const {
  circlet::nnapi::RequireState(finished, "the model is not finished");
  return definition;
}

namespace circlet::nnapi {
namespace {

using Source = ModelOperand::Source;

ModelOperand& OperandAt(ModelDefinition& model, int64_t index) {
  RequireArgument(index >= 0 && index < std::ssize(model.operands),
                  "there is no operand {}: the model has {}", index, model.operands.size());
  return model.operands[index];
}

ModelOperand& UnusedOperand(ModelDefinition& model, int64_t index) {
  ModelOperand& operand = OperandAt(model, index);
  RequireArgument(operand.source == Source::kNone, "operand {} already has a value or a role",
                  index);
  return operand;
}

void RequireDistinct(std::vector<uint32_t> operands) {
  std::sort(operands.begin(), operands.end());
  const auto twice = std::adjacent_find(operands.begin(), operands.end());
  if (twice != operands.end()) {
    Fail(ErrorCode::kInvalidArgument, "operand {} is listed twice", *twice);
  }
}

void SetValue(ModelOperand& operand, std::span<const std::byte> value,
              std::shared_ptr<const void> storage) {
  const OperandType& type = operand.type;
  RequireArgument(type.code != ANEURALNETWORKS_MODEL, "the operand takes a model");
  RequireArgument(type.fully_known(), "a constant cannot have dimensions {}", type.dims);
  RequireArgument(value.size() == type.bytes(), "the operand takes {} bytes, but {} were given",
                  type.bytes(), value.size());
  const bool small =
      !storage && value.size() <= ANEURALNETWORKS_MAX_SIZE_OF_IMMEDIATELY_COPIED_VALUES;
  if (small || reinterpret_cast<uintptr_t>(value.data()) % ElementAlignment(type.dtype()) != 0) {
    const auto copy = std::make_shared<AlignedBytes>(AlignedBytes::CopyOf(value));
    value = copy->span();
    storage = copy;
  }
  operand.source = Source::kConstant;
  operand.value = value;
  operand.storage = std::move(storage);
}

void SetChannelScales(ModelOperand& operand,
                      const ANeuralNetworksSymmPerChannelQuantParams& params) {
  const std::vector<int64_t>& dims = operand.type.dims;
  RequireArgument(operand.type.code == ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL,
                  "operand type {} has no scales for channels", operand.type.code);
  RequireArgument(params.channelDim < dims.size() && params.scaleCount != 0 &&
                      params.scaleCount == dims[params.channelDim],
                  "{} scales do not match axis {} of {}", params.scaleCount, params.channelDim,
                  dims);
  Quantization quantization = {{params.scales, params.scales + params.scaleCount},
                               std::vector<int32_t>(params.scaleCount),
                               static_cast<int>(params.channelDim)};
  for (const float scale : quantization.scales) {
    RequireArgument(std::isfinite(scale) && scale > 0, "a channel cannot have scale {}", scale);
  }
  operand.channel_scales = std::make_shared<Quantization>(std::move(quantization));
}

void AddOperation(ModelDefinition& model, Operation operation) {
  for (const uint32_t input : operation.inputs) OperandAt(model, input);
  for (const uint32_t output : operation.outputs) UnusedOperand(model, output);
  RequireDistinct(operation.outputs);
  operation.optional = MatchForm(model, operation);
  model.operations.push_back(operation);
  for (const uint32_t output : operation.outputs)
    model.operands[output].source = Source::kOperation;
}

void Identify(ModelDefinition& model, std::vector<uint32_t> inputs, std::vector<uint32_t> outputs) {
  for (const uint32_t input : inputs) {
    RequireArgument(UnusedOperand(model, input).type.code != ANEURALNETWORKS_MODEL,
                    "operand {} takes a model, and cannot be an input", input);
  }
  for (const uint32_t output : outputs) {
    RequireArgument(OperandAt(model, output).source == Source::kOperation,
                    "no operation gives operand {}", output);
  }
  RequireDistinct(inputs);
  RequireDistinct(outputs);
  for (const uint32_t input : model.inputs) model.operands[input].source = Source::kNone;
  for (const uint32_t input : inputs) model.operands[input].source = Source::kInput;
  model.inputs = std::move(inputs);
  model.outputs = std::move(outputs);
}

void CheckSources(const ModelDefinition& model, const Operation& operation) {
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    const ModelOperand& operand = model.operands[operation.inputs[i]];
    const bool omitted = operand.source == Source::kOmitted;
    Require(omitted ? operation.optional[i] : operand.source != Source::kNone,
            "{}: input {} (operand {}) has no value", ToString(operation), i, operation.inputs[i]);
    Require(omitted || operand.channel_scales ||
                operand.type.code != ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL,
            "operand {} has no scales for its channels", operation.inputs[i]);
  }
}

// Keeps the order of adding wherever that is runnable.
std::vector<Operation> InRunnableOrder(const ModelDefinition& model) {
  std::vector<std::vector<int>> readers(model.operands.size());
  std::vector<int> waiting(model.operations.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (const Operation& operation : model.operations) {
    for (const uint32_t input : operation.inputs) {
      if (model.operands[input].source != Source::kOperation) continue;
      readers[input].push_back(operation.index);
      ++waiting[operation.index];
    }
    if (waiting[operation.index] == 0) ready.push(operation.index);
  }
  std::vector<Operation> order;
  while (!ready.empty()) {
    order.push_back(model.operations[ready.top()]);
    ready.pop();
    for (const uint32_t output : order.back().outputs) {
      for (const int reader : readers[output]) {
        if (--waiting[reader] == 0) ready.push(reader);
      }
    }
  }
  Require(order.size() == model.operations.size(), "the operations form a cycle");
  return order;
}

void Finish(ModelDefinition& model) {
  try {
    Require(!model.outputs.empty(), "the model has no output");
    for (const Operation& operation : model.operations) CheckSources(model, operation);
    model.operations = InRunnableOrder(model);
  } catch (const Error& error) {
    throw FailureOf(error);
  }
}

}  // namespace

const OperandType& ModelDefinition::PortType(bool is_output, int64_t index) const {
  const std::vector<uint32_t>& ports = is_output ? outputs : inputs;
  RequireArgument(index >= 0 && index < std::ssize(ports), "there is no {} {}: the model has {}",
                  std::string_view(is_output ? "output" : "input"), index, ports.size());
  return operands[ports[index]].type;
}

extern "C" {

int ANeuralNetworksModel_create(ANeuralNetworksModel** model) {
  return Guard(__func__, [&] {
    ClearResult(model);
    *model = new ANeuralNetworksModel{std::make_shared<ModelDefinition>()};
  });
}

int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type) {
  return Guard(__func__, [&] {
    RequirePointers(model, type);
    ModelDefinition& definition = model->Editable();
    definition.operands.push_back({OperandType::From(*type)});
  });
}

int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    ANeuralNetworksModel* model, int32_t index,
    const ANeuralNetworksSymmPerChannelQuantParams* channelQuant) {
  return Guard(__func__, [&] {
    RequirePointers(model, channelQuant);
    RequirePointers(channelQuant->scales);
    SetChannelScales(OperandAt(model->Editable(), index), *channelQuant);
  });
}

int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t length) {
  return Guard(__func__, [&] {
    RequirePointers(model);
    RequireArray(buffer, length);
    ModelOperand& operand = UnusedOperand(model->Editable(), index);
    if (buffer == nullptr) {
      operand.source = Source::kOmitted;
    } else {
      SetValue(operand, {static_cast<const std::byte*>(buffer), length}, nullptr);
    }
  });
}

int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t length) {
  return Guard(__func__, [&] {
    RequirePointers(model, memory);
    ModelOperand& operand = UnusedOperand(model->Editable(), index);
    RequireArgument(!memory->memory->type, "memory made from a description cannot hold constants");
    SetValue(operand, memory->memory->Range(offset, length, false), memory->memory);
  });
}

int ANeuralNetworksModel_setOperandValueFromModel(ANeuralNetworksModel* model, int32_t index,
                                                  const ANeuralNetworksModel* value) {
  return Guard(__func__, [&] {
    RequirePointers(model, value);
    ModelDefinition& definition = model->Editable();
    const auto callee = value->Finished();
    ModelOperand& operand = UnusedOperand(definition, index);
    RequireArgument(operand.type.code == ANEURALNETWORKS_MODEL, "operand {} takes no model", index);
    RequireArgument(callee->nesting + 1 < kMaxSubgraphDepth,
                    "models nest deeper than the limit of {}", kMaxSubgraphDepth);
    operand.source = Source::kModel;
    operand.model = callee;
    definition.nesting = std::max(definition.nesting, callee->nesting + 1);
  });
}

int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType type, uint32_t inputCount,
                                      const uint32_t* inputs, uint32_t outputCount,
                                      const uint32_t* outputs) {
  return Guard(__func__, [&] {
    RequirePointers(model, inputs, outputs);
    ModelDefinition& definition = model->Editable();
    AddOperation(definition, {&RuleOf(type),
                              static_cast<int>(definition.operations.size()),
                              {inputs, inputs + inputCount},
                              {outputs, outputs + outputCount}});
  });
}

int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t inputCount,
                                                  const uint32_t* inputs, uint32_t outputCount,
                                                  const uint32_t* outputs) {
  return Guard(__func__, [&] {
    RequirePointers(model, outputs);
    RequireArray(inputs, inputCount);
    Identify(model->Editable(), {inputs, inputs + inputCount}, {outputs, outputs + outputCount});
  });
}

// It is only a permission, and float32 is no slower here.
int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model,
                                                          bool /*allow*/) {
  return Guard(__func__, [&] {
    RequirePointers(model);
    model->Editable();
  });
}

int ANeuralNetworksModel_finish(ANeuralNetworksModel* model) {
  return Guard(__func__, [&] {
    RequirePointers(model);
    Finish(model->Editable());
    model->finished = true;
  });
}

void ANeuralNetworksModel_free(ANeuralNetworksModel* model) { delete model; }

}  // extern "C"
}  // namespace circlet::nnapi
