#include "fuzz/agreement.h"

#include <algorithm>

#include "base/format.h"
#include "ops/math/random.h"

namespace circlet::test {
namespace {

bool IsExact(const Graph& graph) {
  constexpr TypeSet kExactTypes = {kIntegerTypes, DataType::kBool};
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : subgraph.nodes) {
      if (node.op.Is<Multinomial>()) return false;
      for (const TensorId id : node.outputs) {
        if (!kExactTypes.Contains(subgraph.tensors[id].type.dtype)) return false;
      }
    }
  }
  return true;
}

bool MetALimit(const Outcome& outcome) {
  return outcome.error && (outcome.error->code() == ErrorCode::kOutOfMemory ||
                           outcome.error->code() == ErrorCode::kTimedOut);
}

}  // namespace

std::string Disagreement(const Graph& graph, const Outcome& cpu, const Outcome& ref) {
  if (!IsExact(graph)) return "";
  for (size_t run = 0; run < std::min(cpu.runs.size(), ref.runs.size()); ++run) {
    for (size_t i = 0; i < ref.runs[run].size(); ++i) {
      if (cpu.runs[run][i] == ref.runs[run][i]) continue;
      return Format("run {}, output {}: {}", run, i,
                    Difference(cpu.runs[run][i], ref.runs[run][i], 0));
    }
  }
  if (cpu.runs.size() == ref.runs.size()) return "";
  const Outcome& failed = cpu.runs.size() < ref.runs.size() ? cpu : ref;
  if (MetALimit(failed)) return "";
  return Format("only {} fails, with: {}", &failed == &cpu ? "cpu" : "ref", failed.error->what());
}

}  // namespace circlet::test
