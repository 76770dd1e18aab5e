#pragma once

#include <memory>
#include <span>
#include <vector>

#include "operand_type.h"

namespace circlet::nnapi {

struct ModelDefinition;
struct OperationRule;

struct ModelOperand {
  enum class Source { kNone, kConstant, kOmitted, kModel, kInput, kOperation };

  OperandType type;
  Source source = Source::kNone;
  std::shared_ptr<const Quantization> channel_scales = {};
  std::span<const std::byte> value = {};     // Of a constant, aligned for its elements.
  std::shared_ptr<const void> storage = {};  // Holds the value, unless the caller does.
  std::shared_ptr<const ModelDefinition> model = {};
};

struct Operation {
  const OperationRule* rule;
  int index;  // In the order of adding.
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  std::vector<bool> optional = {};  // For each input, whether it may be omitted.
};

// What the calls on a model said. Once that is finished it is valid and never changes.
struct ModelDefinition {
  std::vector<ModelOperand> operands;
  std::vector<Operation> operations;  // In a runnable order, once finished.
  std::vector<uint32_t> inputs;
  std::vector<uint32_t> outputs;
  int nesting = 0;  // Of the models that it refers to.

  // Of an input or an output. Throws if there is none with that index.
  const OperandType& PortType(bool is_output, int64_t index) const;
};

}  // namespace circlet::nnapi

struct ANeuralNetworksModel {
  std::shared_ptr<circlet::nnapi::ModelDefinition> definition;
  bool finished = false;

  // These throw in the wrong state.
  circlet::nnapi::ModelDefinition& Editable();
  std::shared_ptr<const circlet::nnapi::ModelDefinition> Finished() const;
};
