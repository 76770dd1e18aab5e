// The forms of a profile that are JSON or hold it.

#include "base/format.h"
#include "common/json.h"
#include "common/names.h"
#include "inspect/inspection_json.h"
#include "profile/report.h"

namespace circlet::cli {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr std::string_view kPlaceOfData = "PROFILE_JSON";

Json StepJson(const TimedStep& step, const ProfileReport& report) {
  double multiply_adds = 0;
  for (const auto& [types, count] : step.multiply_adds) multiply_adds += count;
  Json nodes = Json::array();
  for (const NodeReport& node : step.nodes) {
    nodes.push_back({{"node", node.index}, {"operator", node.op}, {"name", node.name}});
  }
  return {{"name", step.name},
          {"backend", step.backend},
          {"kernel", step.kernel},
          {"subgraph", report.plans[step.plan].subgraph},
          {"nodes", nodes},
          {"calls", step.calls},
          {"median_ms", step.median_ms},
          {"min_ms", step.min_ms},
          {"share_of_time", step.share_of_time},
          {"multiply_adds", multiply_adds},
          {"weight_bytes", step.weight_bytes},
          {"share_of_peak", step.share_of_peak ? Json(*step.share_of_peak) : Json()}};
}

Json ReportJson(const ProfileReport& report) {
  Json peaks = Json::array();
  for (const auto& [key, peak] : report.peaks) {
    if (!peak) continue;
    peaks.push_back({{"backend", key.first},
                     {"operands", NameOf(key.second)},
                     {"multiply_adds_per_second", peak->multiply_adds_per_ms * 1000},
                     {"measured_on", peak->product}});
  }
  Json steps = Json::array();
  for (const TimedStep& step : report.steps) steps.push_back(StepJson(step, report));
  Json operators = Json::array();
  for (const OperatorTotal& total : report.operators) {
    operators.push_back({{"operator", total.operators},
                         {"backend", total.backend},
                         {"steps", total.steps},
                         {"ms", total.ms},
                         {"share_of_run", report.ShareOfRun(total.ms)}});
  }
  return {{"model", report.model},
          {"runs", report.whole.runs},
          {"threads", report.threads},
          {"devices", report.devices},
          {"median_ms", report.whole.median_ms},
          {"min_ms", report.whole.min_ms},
          {"arena_bytes", report.arena_bytes},
          {"operators", operators},
          {"backend_ms", report.backend_ms},
          {"outside_steps_ms", report.outside_steps_ms},
          {"peaks", peaks},
          {"steps", steps}};
}

}  // namespace

void PrintProfileJson(const ProfileReport& report) { PrintJson(ReportJson(report)); }

std::string PageOf(const ProfileReport& report) {
  Json json = ReportJson(report);
  json["plans"] = PlansJson(report.plans);
  for (size_t i = 0; i < report.steps.size(); ++i) {
    json["steps"][i].update({{"plan", report.steps[i].plan}, {"position", report.steps[i].step}});
  }
  std::vector<std::string> names;
  for (const TimedStep& step : report.steps) names.push_back(step.name);
  for (const PlanReport& plan : report.plans) {
    for (const NodeReport& node : plan.nodes) names.push_back(node.name);
  }
  const ShortNames short_names(names);
  json["short_names"] = Json::array();
  for (const auto& [name, short_name] : short_names.shortened()) {
    json["short_names"].push_back(Json::array({name, short_name}));
  }
  // Only "<" can end a script element, and in JSON it occurs only within strings.
  std::string data;
  for (const char letter : JsonText(json)) {
    data += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  return std::string(kPage).replace(kPage.find(kPlaceOfData), kPlaceOfData.size(), data);
}

}  // namespace circlet::cli
