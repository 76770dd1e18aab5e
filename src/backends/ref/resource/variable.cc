#include <algorithm>
#include <deque>
#include <map>
#include <string>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/move.h"
#include "ops/resource/handle.h"
#include "ops/resource/variable.h"
#include "ops/tensor/moved.h"

namespace circlet::ref {
namespace {

struct Variable {
  std::string name;
  bool assigned = false;
  DataType type = DataType::kFloat32;
  DynamicTensor value;
};

class Variables final : public SessionState {
 public:
  static constexpr std::string_view kName = "variables";

  // Plans keep their handles, so the variables stay and only lose their values.
  void Reset() override {
    for (Variable& variable : variables_) variable.assigned = false;
  }

  int32_t HandleOf(const VarHandle& op) {
    const auto next = static_cast<int32_t>(variables_.size());
    const auto [entry, added] = handles_.try_emplace({op.container, op.shared_name}, next);
    if (added) variables_.emplace_back().name = op.shared_name;
    return entry->second;
  }

  Variable& At(Buffer handle) {
    const int32_t index = *handle.data<int32_t>();
    RequireValue(index >= 0 && index < std::ssize(variables_), "handle {} names no variable",
                 index);
    return variables_[index];
  }

  const Variable& Assigned(Buffer handle, DataType type) {
    const Variable& variable = At(handle);
    RequireValue(variable.assigned, "variable '{}' is read before it is assigned", variable.name);
    RequireValue(variable.type == type, "variable '{}' holds {}; expected {}", variable.name,
                 variable.type, type);
    return variable;
  }

 private:
  std::map<std::pair<std::string, std::string>, int32_t> handles_;
  std::deque<Variable> variables_;
};

void BuildVarHandle(const VarHandle& op, const BoundNode& node, PlanBuilder& builder) {
  const int32_t handle = builder.State<Variables>(nullptr).HandleOf(op);
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) { *output.data<int32_t>() = handle; });
}

void BuildReadVariable(const BoundNode& node, PlanBuilder& builder) {
  Variables* variables = &builder.State<Variables>(nullptr);
  const TensorType& type = node.Output();
  const Buffer handle = builder.Read(node.Input(0));
  if (!ReadVariable::HasFixedShape(node)) {
    DynamicTensor* output = &builder.WriteDynamic(node.Output());
    return builder.AddStep(node, [=](StepContext&) {
      const DynamicTensor& value = variables->Assigned(handle, type.dtype).value;
      output->Assign(value.shape(), value.bytes());
    });
  }
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    const Variable& variable = variables->Assigned(handle, type.dtype);
    RequireValue(variable.value.shape() == type.shape,
                 "variable '{}' has shape {}, but the model declares {}", variable.name,
                 variable.value.shape(), type.shape);
    std::copy_n(variable.value.data(), type.bytes(), output.data());
  });
}

void BuildAssignVariable(const BoundNode& node, PlanBuilder& builder) {
  Variables* variables = &builder.State<Variables>(nullptr);
  const TensorType& type = node.Input(1);
  const Buffer handle = builder.Read(node.Input(0));
  const Buffer value = builder.Read(node.Input(1));
  builder.AddStep(node, [=](StepContext&) {
    Variable& variable = variables->At(handle);
    variable.assigned = false;  // In case there is no room for the new value.
    variable.value.Assign(type.shape, ContentsOf(value, type));
    variable.type = type.dtype;
    variable.assigned = true;
  });
}

}  // namespace

void RegisterVariableKernels(KernelRegistry& registry) {
  registry.Add<VarHandle, BuildVarHandle>(kHandleTypes);
  registry.Add<ReadVariable, BuildReadVariable>(kPlainOrString);
  registry.Add<AssignVariable, BuildAssignVariable>(kPlainOrString);
}

}  // namespace circlet::ref
