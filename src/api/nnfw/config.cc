#include "config.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "circlet/inspect.h"
#include "operator_classes.h"

namespace circlet::nnfw {
namespace {

constexpr const char* kOneBackends = "cpu;acl_cl;acl_neon;ruy;xnnpack;gpu_cl;trix;ggml;bcq";
constexpr bool kSettable = true;

struct Key {
  const char* name;
  const char* fallback;
  bool settable = false;
  const char* earlier_names = "";
};

// CPU_MEMORY_PLANNER is absent because every value means the same here.
constexpr Key kKeys[] = {
    {"BACKENDS", kOneBackends},
    {"OP_BACKEND_ALLOPS", ""},
    {"OP_BACKEND_MAP", ""},
    {"EXECUTOR", "Linear", kSettable},
    {"USE_SCHEDULER", "0", kSettable},
    {"PROFILING_MODE", "0", kSettable},
    {"NUM_THREADS", "-1", kSettable, "RUY_THREADS;XNNPACK_THREADS"},
    {"ENABLE_LOG", "0", kSettable, "ONERT_LOG_ENABLE"},
    {"GRAPH_DOT_DUMP", "0", kSettable},
    {"TRACING_MODE", "0"},
    {"TRACE_FILEPATH", ""},
    {"MINMAX_DUMP", "0"},
    {"WORKSPACE_DIR", "."},
    {"INTERNAL_OUTPUT_ALLOC", "0"},
    {"FP16_ENABLE", "0"},
    {"USE_MMAPED_DATA", "0"},
};

const Key* FindKey(std::string_view name) {
  const Key* key = std::find_if(std::begin(kKeys), std::end(kKeys),
                                [&](const Key& entry) { return entry.name == name; });
  return key == std::end(kKeys) ? nullptr : key;
}

// The parts that are not empty.
std::vector<std::string> Split(std::string_view text, char separator = ';') {
  std::vector<std::string> parts;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    const std::string_view part = Trimmed(text.substr(begin, end - begin));
    if (!part.empty()) parts.emplace_back(part);
    begin = end + 1;
  }
  return parts;
}

bool Lists(std::string_view list, std::string_view name) {
  const std::vector<std::string> names = Split(list);
  return std::count(names.begin(), names.end(), name) != 0;
}

int ParseNumber(std::string_view text, std::string_view role) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  RequireArgument(error == std::errc() && end == text.data() + text.size(),
                  "{} is '{}'; expected a number", role, text);
  return value;
}

std::string KeyOf(const OperatorClass& kind) { return Format("OP_BACKEND_{}", kind.name); }

bool IsReady(const std::string& backend) { return ReportBackend(backend).status == "ready"; }

std::vector<std::string> ReadyBackends(const std::string& list) {
  std::vector<std::string> backends;
  // These two are ONE's other kernels for the CPU.
  for (const std::string& name : Split(list))
    backends.push_back(Lists("ruy;xnnpack", name) && !IsReady(name) ? "cpu" : name);
  std::erase_if(backends, [](const std::string& name) { return !IsReady(name); });
  RequireArgument(!backends.empty(), "none of the back ends '{}' is available; there are {}", list,
                  Join(BackendIds()));
  return backends;
}

// Any other name is left for compiling to refuse.
bool IsSkipped(const std::string& backend) {
  return backend.empty() || (Lists(kOneBackends, backend) && !IsReady(backend));
}

std::map<std::string, std::string> PlacementOf(const Config& config, const Model& model) {
  std::map<std::string, std::string> placement;
  for (const OperatorClass& kind : OperatorClasses()) {
    const std::string backend = config.Text(KeyOf(kind));
    if (IsSkipped(backend)) continue;
    for (size_t subgraph = 0; subgraph < model.subgraph_count(); ++subgraph) {
      for (const NodeInfo& node : model.subgraph(subgraph).nodes) {
        if (Lists(kind.operators, node.op)) placement[node.op] = backend;
      }
    }
  }
  for (const auto& [node, backend] : ParseOperationMap(config.Text("OP_BACKEND_MAP"))) {
    if (node < std::ssize(model.subgraph(0).nodes) && !IsSkipped(backend)) {
      placement[std::to_string(node)] = backend;
    }
  }
  return placement;
}

Executor ExecutorNamed(const std::string& name) {
  // Dataflow runs one operation at a time too, in whatever order they get ready.
  RequireArgument(Lists("Linear;Dataflow;Parallel", name),
                  "EXECUTOR is '{}'; expected Linear, Dataflow or Parallel", name);
  return name == "Parallel" ? Executor::kParallel : Executor::kLinear;
}

}  // namespace

// `source` gives a key's value, or "".
template <typename Source>
void Config::AddMissing(const Source& source) {
  const auto add = [&](const std::string& key, const std::string& name) {
    if (std::string value = source(name); !value.empty()) values_.emplace(key, std::move(value));
  };
  for (const Key& key : kKeys) {
    add(key.name, key.name);
    for (const std::string& name : Split(key.earlier_names)) add(key.name, name);
  }
  for (const OperatorClass& kind : OperatorClasses()) add(KeyOf(kind), KeyOf(kind));
}

Config::Config() {
  AddMissing([](const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? "" : value;
  });
}

void Config::AddPackage(const Model& model) {
  std::map<std::string, std::string> package = model.package_config();
  AddMissing([&](const std::string& name) {
    // A model does not choose which files are overwritten.
    if (Lists("TRACE_FILEPATH;WORKSPACE_DIR", name)) return std::string();
    const auto entry = package.extract(name);
    return entry ? entry.mapped() : std::string();
  });
  for (const auto& [key, value] : package) {
    Log(Format("the package's setting {}={} has no effect", key, value));
  }
}

std::string Config::Text(const std::string& key) const {
  if (const auto value = values_.find(key); value != values_.end()) return value->second;
  const Key* known = FindKey(key);
  return known == nullptr ? "" : known->fallback;
}

bool Config::Flag(const std::string& key) const {
  const std::string text = Text(key);
  return !text.empty() && !Lists("0;OFF;FALSE;N;NO", text);
}

int Config::Number(const std::string& key) const { return ParseNumber(Text(key), key); }

bool Config::IsSettable(std::string_view key) {
  const Key* known = FindKey(key);
  return known != nullptr && known->settable;
}

std::map<int, std::string> ParseOperationMap(std::string_view text) {
  std::map<int, std::string> backends;
  for (const std::string& entry : Split(text)) {
    const std::vector<std::string> sides = Split(entry, '=');
    RequireArgument(sides.size() == 2, "'{}' is not of the form <operation>=<back end>", entry);
    const int node = ParseNumber(sides[0], "an operation's index");
    if (node >= 0) backends.emplace(node, sides[1]);
  }
  return backends;
}

CompileOptions CompileOptionsOf(const Config& config, const Model& model) {
  CompileOptions options;
  if (config.Has("BACKENDS")) options.backends = ReadyBackends(config.Text("BACKENDS"));
  if (const std::string first = config.Text("OP_BACKEND_ALLOPS"); !IsSkipped(first)) {
    options.backends.insert(options.backends.begin(), first);
  }
  options.placement = PlacementOf(config, model);
  options.executor = ExecutorNamed(config.Text("EXECUTOR"));
  options.threads = std::max(config.Number("NUM_THREADS"), 1);
  if (config.Flag("FP16_ENABLE")) options.backend_options["opencl.precision"] = "fp16";
  RequireArgument(!config.Flag("PROFILING_MODE") ||
                      (config.Flag("USE_SCHEDULER") && config.Text("EXECUTOR") == "Dataflow"),
                  "profiling needs USE_SCHEDULER=1 and EXECUTOR=Dataflow");
  return options;
}

void Log(std::string_view message) {
  std::fprintf(stderr, "circlet: %s\n", Printable(message).c_str());
}

}  // namespace circlet::nnfw
