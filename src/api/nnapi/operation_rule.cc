#include "operation_rule.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.h"

namespace circlet::nnapi {
namespace {

constexpr CodeSet kFloatScalars = 1 << ANEURALNETWORKS_FLOAT32 | 1 << ANEURALNETWORKS_FLOAT16;
constexpr CodeSet kIntScalar = 1 << ANEURALNETWORKS_INT32;
constexpr CodeSet kBoolScalar = 1 << ANEURALNETWORKS_BOOL;
constexpr CodeSet kModel = 1 << ANEURALNETWORKS_MODEL;

constexpr std::pair<char, CodeSet> kLetters[] = {
    {'T', kTensors},   {'F', kFloats},     {'I', kInts},         {'B', kBools},
    {'i', kIntScalar}, {'b', kBoolScalar}, {'f', kFloatScalars}, {'s', kIntScalar | kFloatScalars},
    {'M', kModel},     {'A', ~kModel}};

struct Slot {
  char letter;
  bool optional;
};

// One slot for each operand. A `*` takes what it needs to make `wanted` of them.
std::vector<Slot> Expand(std::string_view list, size_t wanted) {
  std::vector<Slot> slots;
  std::optional<size_t> repeated;
  for (const char *at = list.begin(), *end = list.end(); at != end;) {
    Slot slot = {*at++, false};
    slot.optional = at != end && *at == '?';
    at += slot.optional;
    size_t count = 1;
    at = std::from_chars(at, end, count).ptr;
    if (at != end && *at == '*') {
      repeated = slots.size();
      ++at;
    }
    slots.insert(slots.end(), count, slot);
  }
  if (repeated) {
    const auto place = slots.begin() + static_cast<ptrdiff_t>(*repeated);
    const Slot slot = *place;
    const auto rest = slots.erase(place);
    if (wanted > slots.size()) slots.insert(rest, wanted - slots.size(), slot);
  }
  return slots;
}

// `shared` is what X may still be.
bool Fits(const ModelDefinition& model, const OperationRule& rule, const std::vector<Slot>& slots,
          const std::vector<uint32_t>& operands, CodeSet& shared) {
  if (slots.size() != operands.size()) return false;
  for (size_t i = 0; i < slots.size(); ++i) {
    const OperandType& type = model.operands[operands[i]].type;
    CodeSet allowed = 0;
    if (slots[i].letter == 'X') {
      if (std::ssize(type.dims) > rule.max_rank) return false;
      allowed = shared;
      shared = 1 << type.code;
    }
    for (const auto& [letter, codes] : kLetters) {
      if (letter == slots[i].letter) allowed = codes;
    }
    if ((allowed >> type.code & 1) == 0) return false;
  }
  return true;
}

std::string Describe(const ModelDefinition& model, const std::vector<uint32_t>& operands) {
  std::string text;
  for (const uint32_t index : operands) {
    const OperandType& type = model.operands[index].type;
    text += Format(" {}", type.dtype());
    if (type.is_tensor()) text += Format("{}", type.dims);
  }
  return text;
}

}  // namespace

const OperationRule& RuleOf(int32_t code) {
  for (const auto rules : {ControlRules(), ImageRules(), MathRules(), RecurrentRules(),
                           RegionRules(), TensorRules()}) {
    for (const OperationRule& rule : rules) {
      if (rule.code == code) return rule;
    }
  }
  Fail(ErrorCode::kInvalidArgument, "there is no operation with code {}", code);
}

std::vector<bool> MatchForm(const ModelDefinition& model, const Operation& operation) {
  const OperationRule& rule = *operation.rule;
  for (std::string_view rest = rule.forms; !rest.empty();) {
    const std::string_view form = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(form.size() + 1, rest.size()));
    const size_t arrow = form.find('>');
    const std::vector<Slot> inputs = Expand(form.substr(0, arrow), operation.inputs.size());
    const std::vector<Slot> outputs = Expand(form.substr(arrow + 1), operation.outputs.size());
    CodeSet shared = rule.types;
    if (Fits(model, rule, inputs, operation.inputs, shared) &&
        Fits(model, rule, outputs, operation.outputs, shared)) {
      std::vector<bool> optional;
      for (const Slot& slot : inputs) optional.push_back(slot.optional);
      return optional;
    }
  }
  Fail(ErrorCode::kInvalidArgument, "{} does not take inputs{} with outputs{}", rule.name,
       Describe(model, operation.inputs), Describe(model, operation.outputs));
}

std::string ToString(const Operation& operation) {
  return Format("operation {} ({})", operation.index, operation.rule->name);
}

}  // namespace circlet::nnapi
