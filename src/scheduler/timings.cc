#include "scheduler/timings.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace circlet {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFormat = "circlet timings";
constexpr int kVersion = 1;
constexpr int kDeepestJson = 8;

double TimeIn(const Json& value) {
  const auto time = value.get<double>();
  RequireArgument(time >= 0 && time < 1e15, "it is damaged: {} is not a time", time);
  return time;
}

int ThreadCount(const Json& value) {
  RequireArgument(value.is_number_unsigned() && value <= INT32_MAX,
                  "it is damaged: {:.200} is not a number of threads", value.dump());
  return value.get<int>();
}

ModelTimings FromJson(const Json& json) {
  RequireArgument(json.contains("format") && json["format"] == kFormat,
                  "it is not a file of timings");
  RequireArgument(json.at("version") == kVersion, "it is of version {}; expected {}",
                  json["version"].dump(), kVersion);
  ModelTimings timings{
      json.at("model"), ThreadCount(json.at("threads")), {}, TimeIn(json.at("mixed_us"))};
  for (const auto& [id, entry] : json.at("backends").get_ref<const Json::object_t&>()) {
    BackendTimings& backend = timings.backends[id];
    backend = {entry.at("device"), TimeIn(entry.at("whole_us")), TimeIn(entry.at("transfer_us")),
               TimeIn(entry.at("transfer_us_per_mib"))};
    for (const auto& [node, time] : entry.at("node_us").get_ref<const Json::object_t&>()) {
      backend.node_us[node] = TimeIn(time);
    }
  }
  RequireArgument(!timings.backends.empty(), "it is damaged: it has no back end");
  return timings;
}

}  // namespace

std::string NodeKey(int subgraph, const Node& node) {
  return subgraph == 0 ? Format("{}", node.index) : Format("{}:{}", subgraph, node.index);
}

std::string FingerprintOf(const Graph& graph) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a: unlike std::hash, it is the same in every build.
  const auto add = [&](std::string_view text) {
    for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  };
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) add(ToString(tensor.type));
    for (const Node& node : subgraph.nodes) {
      add(Format("{}({})({})", node.op_name(), Join(node.inputs), Join(node.outputs)));
      for (const Attribute& attribute : node.op.attributes()) add(ToString(attribute.ints));
    }
  }
  return Format("{:016x}", hash);
}

std::string WriteTimings(const ModelTimings& timings) {
  Json json = {{"format", kFormat},
               {"version", kVersion},
               {"model", timings.fingerprint},
               {"threads", timings.threads},
               {"mixed_us", timings.mixed_us}};
  for (const auto& [id, backend] : timings.backends) {
    json["backends"][id] = {{"device", backend.device},
                            {"whole_us", backend.whole_us},
                            {"transfer_us", backend.transfer_us},
                            {"transfer_us_per_mib", backend.transfer_us_per_mib},
                            {"node_us", backend.node_us}};
  }
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

ModelTimings ReadTimings(std::string_view text) {
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    RequireArgument(depth <= kDeepestJson, "it is damaged: it nests deeper than {}", kDeepestJson);
    return true;
  };
  try {
    return FromJson(Json::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    Fail(ErrorCode::kInvalidArgument, "it is damaged: {:.200}", error.what());
  }
}

}  // namespace circlet
