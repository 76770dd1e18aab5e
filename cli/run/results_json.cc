#include "run/results_json.h"

#include "common/arrays.h"
#include "common/json.h"
#include "graph/strings.h"

namespace circlet::cli {
namespace {

// Null for a complex or packed type.
Json Values(const Result& result) {
  const Array& array = result.array;
  Json values = Json::array();
  if (array.dtype == DataType::kString) {
    for (int64_t i = 0; i < array.shape.elements(); ++i) {
      values.push_back(StringAt(array.bytes.data(), i));
    }
    return values;
  }
  if (!kRealTypes.Contains(array.dtype)) return Json();
  if (IsWhole(array, result.info)) {
    for (int64_t i = 0; i < array.shape.elements(); ++i) {
      std::visit([&](auto value) { values.push_back(value); }, WholeValue(array, i));
    }
    return values;
  }
  for (const Real value : RealValues(array, result.info))
    values.push_back(static_cast<double>(value));
  return values;
}

Json Classes(const std::vector<Ranking>& rankings) {
  Json rows = Json::array();
  for (const Ranking& ranking : rankings) {
    Json& row = rows.emplace_back(Json::array());
    for (const RankedClass& entry : ranking) {
      row.push_back({{"label", entry.name}, {"index", entry.index}, {"score", entry.score}});
    }
  }
  return rows;
}

Json ToJson(const Result& result, bool with_values) {
  Json json = {{"index", result.number},
               {"name", result.info.name},
               {"type", ToString(result.array.dtype)},
               {"shape", result.array.shape.ToVector()}};
  if (!result.labels.empty()) json["labels"] = result.labels;
  if (!result.rankings.empty()) {
    json["classes"] = Classes(result.rankings);
  } else if (with_values) {
    json["values"] = Values(result);
  }
  return json;
}

}  // namespace

void PrintResultsLine(const std::string& input, const std::vector<Result>& results,
                      bool with_values) {
  Json line = {{"input", input.empty() ? Json() : Json(input)}, {"outputs", Json::array()}};
  for (const Result& result : results) {
    line[result.kind + "s"].push_back(ToJson(result, with_values));
  }
  PrintJson(line, -1);
}

void PrintErrorLine(const std::string& input, const std::string& error) {
  PrintJson({{"input", input}, {"error", error}}, -1);
}

}  // namespace circlet::cli
