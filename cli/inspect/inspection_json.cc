#include "inspect/inspection_json.h"

#include "common/json.h"
#include "inspect/inspection.h"
#include "inspect/survey.h"

namespace circlet::cli {
namespace {

Json ToJson(const TensorInfo& tensor);
Json ToJson(const Signature& signature);
Json ToJson(const UnsupportedReport& found);
Json ToJson(const NodeReport::Refusal& refusal);
Json ToJson(const NodeReport& node);
Json ToJson(const StepReport& step);
Json ToJson(const BufferReport& buffer);
Json ToJson(const ArenaReport& arena);
Json ToJson(const PlanReport& plan);

template <typename T>
Json List(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(ToJson(item));
  return list;
}

Json ToJson(const TensorInfo& tensor) {
  Json quantization;
  if (!tensor.scales.empty()) {
    quantization = {{"scales", tensor.scales},
                    {"zero_points", tensor.zero_points},
                    {"quantized_dimension", tensor.quantized_dimension}};
  }
  return {{"name", tensor.name},
          {"tensor", tensor.index},
          {"type", ToString(tensor.type)},
          {"shape", tensor.shape},
          {"shape_signature", tensor.shape_signature},
          {"quantization", quantization}};
}

Json ToJson(const Signature& signature) {
  return {{"key", signature.key},
          {"inputs", List(signature.inputs)},
          {"outputs", List(signature.outputs)}};
}

Json ToJson(const UnsupportedReport& found) {
  return {{"operator", found.op},
          {"subgraph", found.subgraph},
          {"node", found.node},
          {"message", found.message}};
}

Json ToJson(const NodeReport::Refusal& refusal) {
  return {{"backend", refusal.backend}, {"reason", refusal.reason}};
}

Json ToJson(const NodeReport& node) {
  return {{"node", node.index},
          {"operator", node.op},
          {"name", node.name},
          {"backend", node.backend},
          {"declined_by", List(node.declined_by)}};
}

Json ToJson(const StepReport& step) {
  return {{"kind", step.kind},   {"backend", step.backend}, {"kernel", step.kernel},
          {"nodes", step.nodes}, {"reads", step.reads},     {"writes", step.writes}};
}

Json ToJson(const BufferReport& buffer) {
  Json json = {{"tensor", buffer.tensor}, {"name", buffer.name},     {"storage", buffer.storage},
               {"space", buffer.space},   {"layout", buffer.layout}, {"bytes", buffer.bytes}};
  if (buffer.storage == "planned") {
    json.update({{"offset", buffer.offset},
                 {"first_step", buffer.first_step},
                 {"last_step", buffer.last_step}});
  }
  return json;
}

Json ToJson(const ArenaReport& arena) {
  return {
      {"space", arena.space}, {"bytes", arena.bytes}, {"most_alive_bytes", arena.most_alive_bytes}};
}

Json ToJson(const PlanReport& plan) {
  return {{"subgraph", plan.subgraph},
          {"nodes", List(plan.nodes)},
          {"steps", List(plan.steps)},
          {"buffers", List(plan.buffers)},
          {"arenas", List(plan.arenas)}};
}

}  // namespace

Json PlansJson(const std::vector<PlanReport>& plans) { return List(plans); }

void PrintInspectionJson(const Inspection& inspection) {
  const Model& model = inspection.model;
  Json json = {{"model", inspection.path},
               {"format", model.format()},
               {"description", model.description()},
               {"subgraphs", model.subgraph_count()},
               {"inputs", List(inspection.entry.inputs())},
               {"outputs", List(inspection.entry.outputs())},
               {"signatures", List(inspection.model.signatures())},
               {"operators", CountOperators(model)},
               {"weight_bytes", WeightBytes(model)},
               {"arena_bytes", inspection.arena_bytes ? Json(*inspection.arena_bytes) : Json()},
               {"unsupported", List(inspection.unsupported)},
               {"error", inspection.error.empty() ? Json() : Json(inspection.error)}};
  if (inspection.plans) json["plans"] = PlansJson(*inspection.plans);
  PrintJson(json);
}

}  // namespace circlet::cli
