#include "vectors.h"

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace circlet::test {
namespace {

using nlohmann::json;

Values ValuesOf(const json& list) {
  return list.is_null() ? Values() : list.get<std::vector<double>>();
}

VectorOperand OperandOf(const json& entry) {
  VectorOperand operand;
  entry.at("type").get_to(operand.type);
  entry.at("dims").get_to(operand.dims);
  entry.at("scale").get_to(operand.scale);
  entry.at("zero_point").get_to(operand.zero_point);
  entry.at("kind").get_to(operand.kind);
  if (entry.contains("channel_quant")) {
    entry["channel_quant"].at("dim").get_to(operand.channel_dim);
    entry["channel_quant"].at("scales").get_to(operand.channel_scales);
  }
  if (entry.contains("value")) operand.value = ValuesOf(entry["value"]);
  if (entry.contains("subgraph")) entry["subgraph"].get_to(operand.subgraph);
  operand.from_memory = entry.contains("from_memory");
  return operand;
}

VectorModel ModelOf(const json& entry) {
  using Indices = std::vector<uint32_t>;
  VectorModel model;
  for (const json& operand : entry.at("operands")) model.operands.push_back(OperandOf(operand));
  for (const json& operation : entry.at("operations")) {
    model.operations.push_back({operation.at("type").get<int32_t>(),
                                operation.at("inputs").get<Indices>(),
                                operation.at("outputs").get<Indices>()});
  }
  entry.at("inputs").get_to(model.inputs);
  entry.at("outputs").get_to(model.outputs);
  return model;
}

VectorCase CaseOf(const json& entry) {
  VectorCase result;
  entry.at("name").get_to(result.name);
  result.main = ModelOf(entry);
  for (const json& model : entry.at("subgraphs")) result.subgraphs.push_back(ModelOf(model));
  for (const json& list : entry.at("input_values")) result.inputs.push_back(ValuesOf(list));
  for (const json& list : entry.at("expected_outputs")) result.outputs.push_back(ValuesOf(list));
  entry.at("expect_failure").get_to(result.expect_failure);
  entry.at("dynamic_output_shape").get_to(result.dynamic_output_shape);
  result.multinomial_tolerance = entry.value("multinomial_tolerance", 0.0);
  return result;
}

}  // namespace

void ForEachCase(const std::string& path, const std::function<void(const VectorCase&)>& visit) {
  setenv("CASES_FILE", path.c_str(), 1);  // So that the shell takes the path as it is.
  FILE* stream = popen(R"(xz -dc -- "$CASES_FILE")", "r");
  if (stream == nullptr) throw std::runtime_error("cannot run xz");
  char* line = nullptr;
  size_t room = 0;
  while (getline(&line, &room, stream) > 0) visit(CaseOf(json::parse(line)));
  std::free(line);
  if (pclose(stream) != 0) throw std::runtime_error("cannot unpack " + path);
}

}  // namespace circlet::test
