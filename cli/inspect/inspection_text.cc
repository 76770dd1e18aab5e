#include "common/print.h"
#include "inspect/inspection.h"
#include "inspect/plan_text.h"
#include "inspect/survey.h"

namespace circlet::cli {
namespace {

void PrintHeading(std::string_view heading) {
  PrintLine("");
  PrintLine(heading);
}

std::string NotesOn(const TensorInfo& tensor) {
  std::vector<std::string> notes;
  if (tensor.shape_signature != tensor.shape) {
    notes.push_back(Format("varies as {}", tensor.shape_signature));
  }
  if (tensor.scales.size() == 1) {
    notes.push_back(Format("scale {}, zero point {}", tensor.scales[0], tensor.zero_points[0]));
  } else if (!tensor.scales.empty()) {
    notes.push_back(
        Format("{} scales along axis {}", tensor.scales.size(), tensor.quantized_dimension));
  }
  return Join(notes, "; ");
}

void PrintTensors(const std::vector<TensorInfo>& inputs, const std::vector<TensorInfo>& outputs) {
  Table table;
  const auto add = [&table](std::string_view kind, const std::vector<TensorInfo>& tensors) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const TensorInfo& tensor = tensors[i];
      table.push_back({Format("{} {}", kind, i), tensor.name, TypeOf(tensor), NotesOn(tensor)});
    }
  };
  add("input", inputs);
  add("output", outputs);
  PrintTable(table, "  ");
}

void PrintOperators(const Model& model) {
  Table table;
  for (const auto& [name, count] : CountOperators(model))
    table.push_back({name, Format("{}", count)});
  PrintHeading("Operators");
  PrintTable(table, "  ");
}

void PrintVerdict(const Inspection& inspection) {
  if (!inspection.error.empty()) {
    PrintHeading("Cannot be compiled");
    Print("  {}", inspection.error);
  } else if (inspection.unsupported.empty()) {
    PrintHeading("Every operator is supported.");
  } else {
    PrintHeading(Format("Cannot run {}", Counted(inspection.unsupported.size(), "node")));
    for (const UnsupportedReport& node : inspection.unsupported) Print("  {}", node.message);
  }
}

}  // namespace

void PrintInspection(const Inspection& inspection) {
  const Model& model = inspection.model;
  Print("{}: {}, {}", inspection.path, model.format(), Counted(model.subgraph_count(), "subgraph"));
  if (!model.description().empty()) PrintLine(model.description());
  PrintHeading("Inputs and outputs");
  PrintTensors(inspection.entry.inputs(), inspection.entry.outputs());
  for (const Signature& signature : inspection.model.signatures()) {
    PrintHeading(Format("Signature '{}'", signature.key));
    PrintTensors(signature.inputs, signature.outputs);
  }
  PrintOperators(model);
  PrintHeading("Memory");
  PrintTable({{"weights", ByteCount(WeightBytes(model))},
              {"arena", inspection.arena_bytes ? ByteCount(*inspection.arena_bytes) : "unknown"}},
             "  ");
  PrintVerdict(inspection);
  if (inspection.plans) PrintPlans(*inspection.plans);
}

}  // namespace circlet::cli
