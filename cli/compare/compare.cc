#include "base/error.h"
#include "commands.h"
#include "common/json.h"
#include "common/names.h"
#include "common/print.h"
#include "compare/comparison.h"

namespace circlet::cli {
namespace {

std::vector<int64_t> WorstPosition(const ComparedTensor& tensor) {
  std::vector<int64_t> position(tensor.shape.rank());
  int64_t rest = tensor.difference.worst;
  for (int axis = tensor.shape.rank() - 1; axis >= 0; --axis) {
    position[axis] = rest % tensor.shape[axis];
    rest /= tensor.shape[axis];
  }
  return position;
}

Json ToJson(const ComparedTensor& tensor) {
  const Difference& difference = tensor.difference;
  Json worst;
  if (difference.differing > 0) {
    worst = {{"position", WorstPosition(tensor)},
             {"baseline", difference.baseline},
             {"candidate", difference.candidate}};
  }
  return {{"kind", tensor.kind},
          {"index", tensor.number},
          {"name", tensor.name},
          {"node", tensor.node < 0 ? Json() : Json(tensor.node)},
          {"operator", tensor.node < 0 ? Json() : Json(tensor.op)},
          {"shape", tensor.shape.ToVector()},
          {"candidate_index", tensor.candidate_number},
          {"candidate_name", tensor.candidate_name},
          {"matched_by", tensor.matched_by_name ? "name" : "position"},
          {"relative_error", difference.relative_error},
          {"max_error", difference.max_error},
          {"differing", difference.differing},
          {"worst", worst},
          {"departs", tensor.departs()}};
}

void PrintAsJson(const Comparison& comparison, const ComparedTensor* first) {
  const auto side = [](const Comparison::Side& which) {
    return Json{{"model", which.model}, {"backends", which.backends}};
  };
  Json tensors = Json::array();
  for (const ComparedTensor& tensor : comparison.tensors) tensors.push_back(ToJson(tensor));
  PrintJson({{"baseline", side(comparison.baseline)},
             {"candidate", side(comparison.candidate)},
             {"first_departure", first == nullptr ? Json() : ToJson(*first)},
             {"tensors", tensors},
             {"unmatched", comparison.unmatched}});
}

void PrintTensors(const Comparison& comparison, const ComparedTensor* first) {
  const ShortNames short_name = ShortNames::Of(comparison.tensors);
  Table table = {{"", "", "NODE", "SHAPE", "ERROR", "MAX", "STEPS", "NAME"}};
  for (const ComparedTensor& tensor : comparison.tensors) {
    const Difference& difference = tensor.difference;
    const char* mark = tensor.departs() ? "!" : "";
    table.push_back({&tensor == first ? ">" : mark, Format("{} {}", tensor.kind, tensor.number),
                     tensor.node < 0 ? "" : Format("{} {}", tensor.node, tensor.op),
                     ToString(tensor.shape), Format("{:.3g}", difference.relative_error),
                     Format("{:.3g}", difference.max_error),
                     tensor.scale > 0 ? Format("{:.1f}", difference.max_error / tensor.scale) : "-",
                     tensor.name == tensor.candidate_name
                         ? short_name(tensor.name)
                         : Format("{} ~ {}", short_name(tensor.name),
                                  ShortNames({tensor.candidate_name})(tensor.candidate_name))});
  }
  PrintTable(table);
}

void PrintDeparture(const ComparedTensor& tensor, bool after_layers) {
  const Difference& difference = tensor.difference;
  Print("First to depart: {} {} '{}'{}", tensor.kind, tensor.number, tensor.name,
        tensor.node < 0 ? "" : Format(", from node {} ({})", tensor.node, tensor.op));
  if (tensor.shape != tensor.candidate_shape) {
    return Print("  its shape is {}, against {}", tensor.candidate_shape, tensor.shape);
  }
  Print("  relative error {:.3g}, over the tolerance of {}; {} of {} values differ",
        difference.relative_error, tensor.tolerance, difference.differing, tensor.shape.elements());
  Print("  the worst, at {}, is {:.7g} against {:.7g}", WorstPosition(tensor), difference.candidate,
        difference.baseline);
  if (tensor.node < 0 && after_layers) {
    PrintLine("  The layers agree one at a time, so the cause is in how they are fused.");
  }
}

void PrintAsText(const Comparison& comparison, const ComparedTensor* first) {
  const auto side = [](const Comparison::Side& which) {
    return which.backends.empty() ? which.model
                                  : Format("{} on {}", which.model, Join(which.backends));
  };
  PrintTensors(comparison, first);
  PrintLine("");
  Print("Compared {} against {}", side(comparison.candidate), side(comparison.baseline));
  if (!comparison.unmatched.empty()) {
    Print("Left out {} without a match", Counted(comparison.unmatched.size(), "tensor"));
  }
  if (first == nullptr) return PrintLine("No tensor departs");
  PrintDeparture(*first, comparison.tensors[0].node >= 0 && comparison.unmatched.empty());
}

}  // namespace

void Compare(const Arguments& arguments) {
  const Comparison comparison = RunComparison(arguments);
  std::vector<const ComparedTensor*> departing;
  for (const ComparedTensor& tensor : comparison.tensors) {
    if (tensor.departs()) departing.push_back(&tensor);
  }
  const ComparedTensor* first = departing.empty() ? nullptr : departing[0];
  arguments.json ? PrintAsJson(comparison, first) : PrintAsText(comparison, first);
  RequireValue(departing.empty(), "{} of {} departed", departing.size(),
               Counted(comparison.tensors.size(), "tensor"));
}

}  // namespace circlet::cli
