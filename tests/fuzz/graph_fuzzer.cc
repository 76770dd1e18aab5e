// An input is a Choice of one of the valid models in CIRCLET_FUZZ_MODELS, and then Mutations of it.
// The result is run on `cpu` and on `ref`, which must agree. The fuzzer keeps saying which
// operators have run in a changed model. With CIRCLET_FUZZ_VERBOSE it prints each model.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include "api/cpp/internals.h"
#include "base/error.h"
#include "cpu/every_isa.h"
#include "formats/load.h"
#include "fuzz/agreement.h"
#include "fuzz/exercise.h"
#include "fuzz/mutate.h"
#include "ops/registry.h"
#include "support/seeds.h"

namespace circlet::test {
namespace {

struct Choice {
  uint16_t model;
  uint8_t settings;
  uint8_t input_seed;

  int threads() const { return 1 + settings % 4; }
  size_t isa() const { return settings / 4 % 4; }
  bool resizes() const { return settings / 16 % 4 == 3; }
  Executor executor() const { return settings >= 224 ? Executor::kParallel : Executor::kLinear; }
};

void Print(const Graph& graph) {
  for (const Subgraph& subgraph : graph.subgraphs) {
    std::string text = Format("subgraph {} -> {}\n", Join(subgraph.inputs), Join(subgraph.outputs));
    for (const Tensor& tensor : subgraph.tensors) {
      text += Format("  {} {}{} at {}, {}\n", &tensor - subgraph.tensors.data(),
                     tensor.is_variable  ? "variable "
                     : tensor.constant() ? "constant "
                                         : "",
                     tensor.type, tensor.type.scale(), tensor.type.zero_point());
    }
    for (const Node& node : subgraph.nodes) {
      text += Format("  {} {} -> {}", node.op.name(), Join(node.inputs), Join(node.outputs));
      for (const Attribute& attribute : node.op.attributes()) {
        text += Format(" {}={}", attribute.name,
                       attribute.floats.empty() ? Join(attribute.ints) : Join(attribute.floats));
      }
      text += "\n";
    }
    std::fputs(text.c_str(), stderr);
  }
}

// A seed keeps values for its inputs as their `data`, where mutations reach them.
std::vector<std::span<const std::byte>> TakeSamples(Subgraph& main) {
  std::vector<std::span<const std::byte>> samples;
  samples.reserve(main.inputs.size());
  for (const TensorId id : main.inputs)
    samples.push_back(std::exchange(main.tensors.at(id).data, {}));
  return samples;
}

class GraphFuzzer {
 public:
  GraphFuzzer() {
    const char* folder = std::getenv("CIRCLET_FUZZ_MODELS");
    RequireArgument(folder != nullptr, "CIRCLET_FUZZ_MODELS is not set");
    const std::filesystem::directory_iterator files(folder);
    for (const auto& path : std::set<std::filesystem::path>(begin(files), end(files)))
      seeds_.push_back(path.extension() == ".graph" ? LoadSeed(path) : LoadGraph(path));
    RequireArgument(!seeds_.empty(), "{} holds no model", folder);
    for (const OpDefinition* op : OpRegistry::Get().definitions()) never_ran_.insert(op->name);
  }

  void Run(const Choice& choice, std::span<const Mutation> mutations) {
    Graph graph = seeds_[choice.model % seeds_.size()];
    for (const Mutation& mutation : mutations) Apply(mutation, graph);
    if (verbose_) Print(graph);
    Trial trial = {.seed = choice.input_seed,
                   .samples = TakeSamples(graph.subgraphs[0]),
                   .resizes = choice.resizes()};
    const Model model = Internals::ModelOf(std::move(graph));

    const auto& isas = cpu::MachineIsas();
    const IsaCap cap(isas[isas.size() - 1 - choice.isa() % isas.size()]);
    trial.options.threads = choice.threads();
    trial.options.executor = choice.executor();
    const Outcome on_cpu = Exercise(model, trial);
    if (!on_cpu.runs.empty() && !mutations.empty()) NoteOperators(Internals::GraphOf(model));
    if (!on_cpu.used_cpu) return;

    trial.options = {.backends = {"ref"}, .memory_limit = kFuzzingMemory};
    const auto on_ref = [&](uint64_t nudge_seed) {
      trial.nudge_seed = nudge_seed;
      return Exercise(model, trial);
    };
    const std::string problem = Disagreement(Internals::GraphOf(model), on_cpu, on_ref(0), on_ref);
    if (problem.empty()) return;
    if (!verbose_) Print(Internals::GraphOf(model));
    std::fprintf(stderr, "cpu departs from ref: %s\n", problem.c_str());
    std::abort();
  }

 private:
  void ReportOperators() const {
    const size_t operators = OpRegistry::Get().definitions().size();
    std::fprintf(stderr, "%zu of %zu operators ran in a changed model%s%s\n",
                 operators - never_ran_.size(), operators, never_ran_.empty() ? "" : "; not ",
                 Join(never_ran_, " ").c_str());
  }

  // A node counts if the model's result depends on it.
  void NoteOperators(const Graph& graph) {
    const Subgraph& main = graph.subgraphs[0];
    std::set<TensorId> needed(main.outputs.begin(), main.outputs.end());
    for (auto node = main.nodes.rbegin(); node != main.nodes.rend(); ++node) {
      const auto is_needed = [&](TensorId id) { return needed.contains(id); };
      if (!node->op.traits().stateful &&
          std::none_of(node->outputs.begin(), node->outputs.end(), is_needed))
        continue;
      needed.insert(node->inputs.begin(), node->inputs.end());
      if (never_ran_.erase(node->op.name()) != 0) ReportOperators();
    }
  }

  const bool verbose_ = std::getenv("CIRCLET_FUZZ_VERBOSE") != nullptr;
  std::vector<Graph> seeds_;
  std::set<std::string_view> never_ran_;
};

}  // namespace
}  // namespace circlet::test

using circlet::test::Choice;
using circlet::test::Mutation;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static circlet::test::GraphFuzzer fuzzer;
  Choice choice = {};
  if (size < sizeof choice) return 0;
  std::memcpy(&choice, data, sizeof choice);
  try {
    fuzzer.Run(choice, {reinterpret_cast<const Mutation*>(data + sizeof choice),
                        (size - sizeof choice) / sizeof(Mutation)});
  } catch (const circlet::Error&) {
    return 0;
  }
  return 0;
}

// libFuzzer's own changes would shift the records, and so lose what made the input worth keeping.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  constexpr int64_t kRecord = sizeof(Mutation);
  static_assert(sizeof(Choice) == kRecord);
  circlet::test::Rng rng(seed);
  const auto randomize = [&](int64_t first, int64_t count) {
    std::generate_n(data + first, count, [&] { return static_cast<uint8_t>(rng.Next()); });
  };
  const auto records = static_cast<int64_t>(size) / kRecord;
  const int64_t change = rng.Int(0, 9);
  if (records < 2 || (change < 2 && size + kRecord <= max_size)) {
    randomize(records * kRecord, kRecord);
    return (records + 1) * kRecord;
  }
  const int64_t record = rng.Int(1, records - 1) * kRecord;
  if (change < 5) {
    randomize(record, kRecord);
  } else if (change < 8) {
    randomize(record + rng.Int(1, kRecord - 1), 1);
  } else if (change < 9) {
    randomize(offsetof(Choice, settings), 2);
  } else {
    std::copy(data + record + kRecord, data + records * kRecord, data + record);
    return (records - 1) * kRecord;
  }
  return records * kRecord;
}
