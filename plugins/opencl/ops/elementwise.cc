#include <map>

#include "ops/indexing.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

using plugin::Is;

std::string FloatFormula(const Node& node) {
  static const auto& formulas = *new std::map<std::string_view, const char*>{
      {"ADD", "$0 + $1"},
      {"SUB", "$0 - $1"},
      {"MUL", "$0 * $1"},
      {"DIV", "$0 / $1"},
      {"POW", "pow($0, $1)"},
      {"MAXIMUM", "LARGER($0, $1)"},
      {"MINIMUM", "SMALLER($0, $1)"},
      {"SQUARED_DIFFERENCE", "($0 - $1) * ($0 - $1)"},
      {"PRELU", "($0 >= 0 ? $0 : $0 * $1)"},
      {"EQUAL", "$0 == $1"},
      {"NOT_EQUAL", "$0 != $1"},
      {"LESS", "$0 < $1"},
      {"LESS_EQUAL", "$0 <= $1"},
      {"GREATER", "$0 > $1"},
      {"GREATER_EQUAL", "$0 >= $1"},
      {"SELECT_V2", "($0 != 0 ? $1 : $2)"},
      {"ABS", "fabs($0)"},
      {"NEG", "-$0"},
      {"SQUARE", "$0 * $0"},
      {"SQRT", "sqrt($0)"},
      {"RSQRT", "1 / sqrt($0)"},
      {"EXP", "exp($0)"},
      {"LOG", "log($0)"},
      {"SIN", "sin($0)"},
      {"COS", "cos($0)"},
      {"FLOOR", "floor($0)"},
      {"CEIL", "ceil($0)"},
      {"ROUND", "rint($0)"},
      {"RELU", "bound($0, 0.0f, INFINITY)"},
      {"RELU6", "bound($0, 0.0f, 6.0f)"},
      {"RELU_N1_TO_1", "bound($0, -1.0f, 1.0f)"},
      {"RELU_0_TO_1", "bound($0, 0.0f, 1.0f)"},
      {"ELU", "($0 < 0 ? expm1($0) : $0)"},
      {"LOGISTIC", "1 / (1 + exp(-$0))"},
      {"TANH", "tanh($0)"},
      {"HARD_SWISH", "$0 * bound($0 + 3, 0.0f, 6.0f) / 6"},
  };
  if (Is(node, "LEAKY_RELU")) return Cat("($0 > 0 ? $0 : $0 * ", plugin::Float(node, "alpha"), ")");
  if (Is(node, "GELU")) return plugin::Int(node, "approximate") != 0 ? "gelu_tanh($0)" : "gelu($0)";
  if (Is(node, "circlet.gated_product")) {
    constexpr const char* kGates[] = {"$0 / (1 + exp(-$0))", "gelu($0)", "gelu_tanh($0)"};
    return Cat(kGates[plugin::Int(node, "activation")], " * $1");
  }
  const char* formula = formulas.at(node.op);
  return plugin::Has(node, ".clamp") ? Cat("bound(", formula, ", ", BoundsOf(node), ")") : formula;
}

Formula QuantizedFormula(const Node& node) {
  if (Is(node, "MAXIMUM")) return {"max($0, $1)"};
  if (Is(node, "MINIMUM")) return {"min($0, $1)"};
  if (node.input_count == 1) {
    const CircletAttribute& table = plugin::Attribute(node, ".table");
    return {"(int)$table[$0 & 255]", {table.bytes, table.byte_count}};
  }
  const std::span<const int64_t> multipliers = plugin::Ints(node, ".multipliers");
  Formula formula;
  const auto number = [&](int64_t value) {
    formula.numbers.push_back(value);
    return Cat("{", formula.numbers.size() - 1, "}");
  };
  const auto centred = [&](int i) {
    return Cat("($", i, " - ", number(ZeroPoint(*node.inputs[i])), ")");
  };
  const auto rescaled = [&](const std::string& value, size_t i) {
    return Cat("rescale(", value, ", ", number(multipliers[2 * i]), ", ",
               number(multipliers[2 * i + 1]), ")");
  };
  // ADD and SUB give their inputs 20 bits of fraction.
  const auto widened = [&](int i) { return rescaled(centred(i) + " * 1048576", i); };
  const std::string steps =
      Is(node, "MUL") ? rescaled(Cat(centred(0), " * ", centred(1)), 0)
                      : rescaled(Cat(widened(0), Is(node, "SUB") ? " - " : " + ", widened(1)), 2);
  formula.expression = Cat("clamp(add_sat(", steps, ", ", number(ZeroPoint(*node.outputs[0])),
                           "), ", BoundsOf(node), ")");
  return formula;
}

}  // namespace

Formula FormulaOf(const Node& node, const Device& device) {
  const Tensor& input = *node.inputs[Is(node, "SELECT_V2") ? 1 : 0];
  const Tensor& output = *node.outputs[0];
  if (Is(node, "CAST")) {
    Require(IsFloat(output), "only casts to float32 are implemented");
    return {input.type == CIRCLET_BOOL ? "(float)($0 != 0)" : "(float)$0"};
  }
  if (!IsFloat(input)) Require(input.scale_count == 1, "the input does not have one scale");
  if (Is(node, "DEQUANTIZE"))
    return {Cat(input.scales[0], " * (float)($0 - (", ZeroPoint(input), "))")};
  if (!IsFloat(input)) {
    Require(Is8Bit(output), "the output is not of 8 bits");
    return QuantizedFormula(node);
  }
  // What these give may decide how a value is quantized.
  if (Is(node, "QUANTIZE") || Is(node, "DIV") || Is(node, "SQRT")) {
    Require(device.divides_exactly(), "the device does not round quotients and roots correctly");
  }
  if (!Is(node, "QUANTIZE")) return {FloatFormula(node)};
  Require(Is8Bit(output) && output.scale_count == 1, "the output is not of 8 bits with one scale");
  return {Cat("clamp(add_sat(convert_int_sat(round($0 / ", output.scales[0], ")), ",
              ZeroPoint(output), "), ", BoundsOf(node), ")")};
}

void CheckElementwise(const Node& node, const Device& device) { FormulaOf(node, device); }

void PlanElementwise(const Node& node, Builder& builder) {
  const int lanes = LanesFor(LastAxis(*node.outputs[0]));
  Kernel kernel(node.op, source::elementwise, FewValues(node.outputs[0]->elements));
  kernel.Define("LANES", lanes);
  builder.FinishElementwise(kernel, lanes);
  builder.Add(kernel, node.outputs[0]->elements / lanes);
}

}  // namespace circlet::opencl
