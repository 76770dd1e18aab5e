// A back end on host memory that uses what the example does not, and reports on itself through its
// device's name. It multiplies by a constant. The option "fail" names a stage at which it throws.

#include <circlet/plugin.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

namespace {

using namespace circlet::plugin;

std::atomic<int> initializations = 0;
std::atomic<int> packings = 0;
std::atomic<int> packings_alive = 0;

struct Factor {
  explicit Factor(float value) : value(value) { ++packings, ++packings_alive; }
  ~Factor() { --packings_alive; }
  float value;
};

float* Values(Buffer buffer) { return static_cast<float*>(buffer->data); }

class ProbeInstance : public Instance {
 public:
  explicit ProbeInstance(const std::string& fail) : fail_(fail) {}

  void Plan(Nodes nodes, Planner& planner) override {
    for (const Node* node : nodes) {
      node->custom_kernel ? planner.AddCustomKernel(*node) : PlanProduct(*node, planner);
    }
  }

 private:
  // In two steps, joined by a private buffer.
  void PlanProduct(const Node& node, Planner& planner) {
    const float value = *static_cast<const float*>(node.inputs[1]->data);
    const Node* const nodes[] = {&node};
    const Factor& factor = planner.Packed(nodes, 0, [&] { return Factor(value); });
    const size_t count = node.outputs[0]->elements;

    const Buffer input = planner.Read(*node.inputs[0]);
    const Buffer product = planner.Scratch(node.outputs[0]->bytes);
    planner.AddStep("multiply", nodes, [=, &factor](CircletRun* run) {
      ParallelFor(run, count,
                  [&](size_t i, int) { Values(product)[i] = Values(input)[i] * factor.value; });
    });
    Require(fail_ != "plan" || value >= 0, "the compiler rejects negative factors");

    planner.ReadPrivate(product);
    const Buffer output = planner.Write(*node.outputs[0]);
    planner.AddStep("store", nodes, [=, this](CircletRun*) {
      if (fail_ == "run" && Values(product)[0] < 0) throw 42;
      std::copy_n(Values(product), count, Values(output));
    });
  }

  const std::string& fail_;
};

class ProbeContext : public Context {
 public:
  static std::string Initialize() {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // So that other threads arrive.
    return "initialization " + std::to_string(++initializations);
  }

  static std::span<const CircletOperator> Operators() {
    static constexpr CircletOperator kTable[] = {{"MUL", 1 << CIRCLET_FLOAT32}, {"CUSTOM", ~0u}};
    return kTable;
  }

  explicit ProbeContext(const CircletOptions& options) : options_(options) {
    for (size_t i = 0; i < options.count; ++i) {
      Require(options.keys[i] == std::string("fail"), std::string("no option ") + options.keys[i]);
      fail_ = options.values[i];
    }
  }

  const char* device() const override {
    thread_local std::string report;
    report = "packed " + std::to_string(packings) + ", alive " + std::to_string(packings_alive);
    for (size_t i = 0; i < options_.custom_op_count; ++i)
      report += std::string(", ") + options_.custom_ops[i];
    return report.c_str();
  }

  void Check(const Node& node) const override {
    if (node.custom_kernel) return;
    Require(node.inputs[1]->data && node.inputs[1]->elements == 1, "the factor is not a constant");
  }

  std::unique_ptr<Instance> CreateInstance() override {
    return std::make_unique<ProbeInstance>(fail_);
  }

 private:
  const CircletOptions& options_;
  std::string fail_;
};

}  // namespace

const CircletBackend* circlet_backend(const CircletHost* host) {
  return Export<ProbeContext>(host);
}
