// ACL pads its tensors and plans their memory itself. So to circlet this is a back end on host
// memory, in which a whole sequence is one step: upload, run every function, download.

#include "device.h"
#include "lowering.h"

namespace circlet::acl {
namespace {

struct Settings {
  int threads;
  Layout layout = CIRCLET_NHWC;
};

Settings ReadSettings(const CircletOptions& options) {
  Settings settings = {options.threads};
  for (size_t i = 0; i < options.count; ++i) {
    const std::string key = options.keys[i], value = options.values[i];
    if (key != "layout" || (value != "nhwc" && value != "nchw")) {
      throw Error(ErrorCode::kInvalidArgument,
                  "unknown option " + key + "=" + value + "; there is layout=nhwc or nchw");
    }
    settings.layout = value == "nchw" ? CIRCLET_NCHW : CIRCLET_NHWC;
  }
  return settings;
}

struct SequenceStep {
  void operator()(CircletRun* run) const {
    WithDevice(threads, run, [this] {
      for (const auto& [buffer, value] : transfers.uploads) Upload(buffer->data, value->tensor);
      program->Run();
      for (const auto& [buffer, value] : transfers.downloads) Download(value->tensor, buffer->data);
    });
  }

  int threads;
  std::unique_ptr<Program> program = std::make_unique<Program>();
  Transfers transfers = {};
};

class AclInstance : public plugin::Instance {
 public:
  explicit AclInstance(const Settings& settings) : settings_(settings) {}

  void Plan(plugin::Nodes nodes, plugin::Planner& planner) override {
    SequenceStep step = {settings_.threads};
    WithDevice(settings_.threads, nullptr, [&] {
      Lowering lowering(*step.program, settings_.layout);
      for (const Node* node : nodes) lowering.Lower(*node);
      step.transfers = lowering.Finish(planner);
    });
    planner.AddStep("sequence", nodes, std::move(step));
  }

 private:
  Settings settings_;
};

class AclContext : public plugin::Context {
 public:
  static std::string Initialize() { return device_ = OpenDevice(); }

  static std::span<const CircletOperator> Operators() {
    static const std::vector<CircletOperator> table = [] {
      std::vector<CircletOperator> rows;
      for (const Rule& rule : AllRules()) rows.push_back({rule.op, rule.types});
      return rows;
    }();
    return table;
  }

  explicit AclContext(const CircletOptions& options) : settings_(ReadSettings(options)) {}

  const char* device() const override { return device_.c_str(); }

  void Check(const Node& node) const override {
    WithDevice(settings_.threads, nullptr, [&] {
      Program program;
      Lowering(program, settings_.layout).Lower(node);
    });
  }

  std::unique_ptr<plugin::Instance> CreateInstance() override {
    return std::make_unique<AclInstance>(settings_);
  }

 private:
  static inline std::string device_;
  Settings settings_;
};

}  // namespace
}  // namespace circlet::acl

const CircletBackend* circlet_backend(const CircletHost* host) {
  return circlet::plugin::Export<circlet::acl::AclContext>(host);
}
