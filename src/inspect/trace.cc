#include <nlohmann/json.hpp>
#include <set>

#include "base/format.h"
#include "circlet/profile.h"

namespace circlet {
namespace {

using Json = nlohmann::ordered_json;

// Bytes of a name that are not UTF-8 become U+FFFD.
std::string Line(const Json& event) {
  return event.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string TrackName(std::string_view kind, int thread, const std::string& name) {
  return Line(
      {{"ph", "M"}, {"name", kind}, {"pid", 1}, {"tid", thread}, {"args", {{"name", name}}}});
}

}  // namespace

std::string TraceOf(const std::string& title, std::span<const StepProfile> steps,
                    std::span<const StepEvent> events) {
  std::vector<std::string> lines = {TrackName("process_name", 1, title)};
  std::set<int> threads;
  for (const StepEvent& event : events) {
    const StepProfile& step = steps[event.step];
    const int thread = event.thread + 1;  // Perfetto keeps 0 for the idle task.
    if (threads.insert(thread).second) {
      lines.push_back(TrackName("thread_name", thread, Format("thread {}", event.thread)));
    }
    lines.push_back(Line({{"ph", "X"},
                          {"name", step.name.empty() ? step.kernel : step.name},
                          {"cat", step.backend},
                          {"pid", 1},
                          {"tid", thread},
                          {"ts", event.start_us},
                          {"dur", event.duration_us},
                          {"args", {{"step", event.step}, {"kernel", step.kernel}}}}));
  }
  return Format("{{\"traceEvents\": [\n{}\n]}}\n", Join(lines, ",\n"));
}

}  // namespace circlet
