// IF and WHILE.

#include "base/error.h"
#include "ops/control/control_flow.h"
#include "translate/translator.h"

namespace circlet::nnapi {
namespace {

Results Branch(Translator& at) {
  constexpr int kArguments = 3;
  std::vector<TensorId> inputs = at.Ins(kArguments, at.input_count());
  inputs.insert(inputs.begin(), at.In(0));
  const If op = {at.Call(1, kArguments, 0), at.Call(2, kArguments, 0)};
  return at.ApplyMany(op, inputs, at.Outs());
}

// Our loop carries all its values, so the body passes on those that NNAPI's only reads.
Results Loop(Translator& at) {
  constexpr int kArguments = 2;
  const std::vector<TensorId> inputs = at.Ins(kArguments, at.input_count());
  const int changing = static_cast<int>(at.Callee(1).outputs.size());
  Require(at.output_count() <= changing && changing <= std::ssize(inputs),
          "the body has {} outputs; expected {} to {}", changing, at.output_count(), inputs.size());
  const While op = {at.Call(0, kArguments, changing), at.Call(1, kArguments, changing)};
  Subgraph& body = at.Called(op.body_subgraph);
  body.outputs.insert(body.outputs.end(), body.inputs.begin() + changing, body.inputs.end());
  std::vector<TensorType> types = at.Outs();
  while (types.size() < inputs.size()) types.push_back(at.TypeOf(inputs[types.size()]));
  return at.ApplyMany(op, inputs, types);
}

constexpr OperationRule kRules[] = {
    {CIRCLET_OPERATION(IF), 0, "BMMA*>AA*", Branch},
    {CIRCLET_OPERATION(WHILE), 0, "MMAA*>AA*", Loop},
};

}  // namespace

std::span<const OperationRule> ControlRules() { return kRules; }

}  // namespace circlet::nnapi
