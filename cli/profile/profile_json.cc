// The forms of a profile that are JSON or hold it.

#include <set>

#include "base/format.h"
#include "common/json.h"
#include "inspect/inspection_json.h"
#include "profile/report.h"

namespace circlet::cli {
namespace {

constexpr std::string_view kPage =
#include "page.inc"
    ;
constexpr std::string_view kPlaceOfData = "PROFILE_JSON";

Json StepJson(const StepProfile& step, const ProfileReport& report) {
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
          {"multiply_adds", step.total_multiply_adds()},
          {"share_of_peak", step.share_of_peak ? Json(*step.share_of_peak) : Json()}};
}

Json ReportJson(const ProfileReport& report) {
  Json peaks = Json::array();
  for (const auto& [key, peak] : report.peaks) {
    if (!peak) continue;
    peaks.push_back({{"backend", key.first},
                     {"operands", ToString(key.second)},
                     {"multiply_adds_per_second", peak->multiply_adds_per_ms * 1000},
                     {"measured_on", peak->product}});
  }
  Json steps = Json::array();
  for (const StepProfile& step : report.steps) steps.push_back(StepJson(step, report));
  return {{"model", report.model},
          {"runs", report.whole.runs},
          {"threads", report.threads},
          {"devices", report.devices},
          {"median_ms", report.whole.median_ms},
          {"min_ms", report.whole.min_ms},
          {"arena_bytes", report.arena_bytes},
          {"peaks", peaks},
          {"steps", steps}};
}

std::string TrackName(std::string_view kind, int thread, const std::string& name) {
  return JsonText(
      {{"ph", "M"}, {"name", kind}, {"pid", 1}, {"tid", thread}, {"args", {{"name", name}}}});
}

}  // namespace

void PrintProfileJson(const ProfileReport& report) { PrintJson(ReportJson(report)); }

std::string TraceOf(const ProfileReport& report) {
  std::vector<std::string> events = {TrackName("process_name", 1, report.model)};
  std::set<int> threads;
  for (const TraceEvent& event : report.trace) {
    const StepProfile& step = report.steps[event.step];
    const int thread = event.thread + 1;  // Perfetto keeps 0 for the idle task.
    if (threads.insert(thread).second) {
      events.push_back(TrackName("thread_name", thread, Format("thread {}", event.thread)));
    }
    events.push_back(JsonText({{"ph", "X"},
                               {"name", step.name.empty() ? step.kernel : step.name},
                               {"cat", step.backend},
                               {"pid", 1},
                               {"tid", thread},
                               {"ts", event.start_us},
                               {"dur", event.duration_us},
                               {"args", {{"step", event.step}, {"kernel", step.kernel}}}}));
  }
  return Format("{{\"traceEvents\": [\n{}\n]}}\n", Join(events, ",\n"));
}

std::string PageOf(const ProfileReport& report) {
  Json json = ReportJson(report);
  json["plans"] = PlansJson(report.plans);
  for (size_t i = 0; i < report.steps.size(); ++i) {
    json["steps"][i].update({{"plan", report.steps[i].plan}, {"position", report.steps[i].step}});
  }
  // Only "<" can end a script element, and in JSON it occurs only within strings.
  std::string data;
  for (const char letter : JsonText(json)) {
    data += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  return std::string(kPage).replace(kPage.find(kPlaceOfData), kPlaceOfData.size(), data);
}

}  // namespace circlet::cli
