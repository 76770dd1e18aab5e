// An input picks one of the valid models in CIRCLET_FUZZ_MODELS with its first four bytes. Each
// further four are a Mutation. At exit it prints which operators were in a changed model that ran.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include "api/cpp/internals.h"
#include "base/error.h"
#include "fuzz/exercise.h"
#include "fuzz/mutate.h"
#include "ops/registry.h"

namespace circlet::test {
namespace {

class GraphFuzzer {
 public:
  GraphFuzzer() {
    const char* folder = std::getenv("CIRCLET_FUZZ_MODELS");
    RequireArgument(folder != nullptr, "CIRCLET_FUZZ_MODELS is not set");
    std::set<std::string> paths;
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
      if (file.path().extension() == ".tflite") paths.insert(file.path());
    }
    for (const std::string& path : paths) seeds_.push_back(Model::Load(path));
    RequireArgument(!seeds_.empty(), "{} holds no model", folder);
    for (const OpDefinition* op : OpRegistry::Get().definitions()) never_ran_.emplace(op->name);
    operators_ = never_ran_.size();
  }

  ~GraphFuzzer() {
    std::printf("%zu of %zu operators ran in a changed model; not: %s\n",
                operators_ - never_ran_.size(), operators_, Join(never_ran_, " ").c_str());
  }

  void Run(std::span<const uint8_t> input) {
    uint32_t choice = 0;
    if (input.size() < sizeof choice + sizeof(Mutation)) return;
    std::memcpy(&choice, input.data(), sizeof choice);
    Graph graph = Internals::GraphOf(seeds_[choice % seeds_.size()]);
    try {
      for (size_t at = sizeof choice; at + sizeof(Mutation) <= input.size();
           at += sizeof(Mutation)) {
        Apply({input[at], input[at + 1], input[at + 2], input[at + 3]}, graph);
      }
      const Model model = Internals::ModelOf(graph);
      Exercise(model, "cpu", choice);
      if (!Exercise(model, "ref", choice)) return;
    } catch (const Error&) {
      return;
    }
    for (const Node& node : graph.subgraphs[0].nodes) never_ran_.erase(std::string(node.op.name()));
  }

 private:
  std::vector<Model> seeds_;
  std::set<std::string> never_ran_;
  size_t operators_ = 0;
};

}  // namespace
}  // namespace circlet::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static circlet::test::GraphFuzzer fuzzer;
  fuzzer.Run({data, size});
  return 0;
}
