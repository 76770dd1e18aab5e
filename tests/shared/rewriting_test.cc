// Every model and operator case is written and read again.

#include <algorithm>

#include "formats/load.h"
#include "formats/tflite/writer.h"
#include "ops/tensor/reshape.h"
#include "shared/catalog.h"
#include "shared/register.h"
#include "support/graph_text.h"

namespace circlet::test {
namespace {

void ExpectKept(const std::string& path) {
  const Graph graph = LoadGraph(path);
  const FileFormat format = graph.format == "tflite" ? FileFormat::kTfLite : FileFormat::kCircle;
  const std::string file = WriteFlatBufferModel(graph, format);
  const Graph again = ReadGraph(std::as_bytes(std::span(file)));
  EXPECT_TRUE(WriteFlatBufferModel(again, format) == file) << path;
  const auto is_densify = [](const Node& node) { return node.op.Is<Densify>(); };
  if (std::ranges::any_of(graph.subgraphs[0].nodes, is_densify)) return;
  EXPECT_EQ(TextOf(again), TextOf(graph)) << path;
}

}  // namespace

bool AddRewritingTests() {
  const std::vector<SharedModel> models = SharedModels();
  for (const SharedModel& model : models) {
    AddTest("Rewritten", model.name, [model] { ExpectKept(model.path); });
  }
  if (models.empty()) return false;
  AddTest("Rewritten", "OperatorCases", [] {
    for (const auto& [folder, cases] : OperatorCases()) {
      for (const OperatorCase& one : cases) ExpectKept(one.model);
    }
  });
  return true;
}

}  // namespace circlet::test
