#include "formats/tflite/writer.h"

#include <gmock/gmock.h>

#include "formats/load.h"
#include "graph/builder.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "support/graph_text.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;
using testing::HasSubstr;

Graph Rewritten(const Graph& graph, FileFormat format) {
  const auto file = std::make_shared<const std::string>(WriteFlatBufferModel(graph, format));
  Graph again = ReadGraph(std::as_bytes(std::span(*file)));
  again.storage.push_back(file);
  return again;
}

TEST(Builder, InfersShapesAndNamesTheNodeAtFault) {
  Graph graph;
  SubgraphBuilder b(graph);
  const TensorId x = b.Input("x", Type(kFloat32, {2, 1}));
  const TensorId y = b.Add(Add{}, {x, b.Floats({1, 2, 3}, {3})});
  EXPECT_EQ(b.Dims(y), Shape({2, 3}));
  EXPECT_THAT(ErrorOf([&] {
                b.Add(Add{}, {y, b.Floats({1, 2}, {2})});
              }),
              HasSubstr("node 1 't4' (ADD): shapes [2,3] and [2] do not broadcast"));
}

TEST(Writer, KeepsOptionsSignaturesAndMetadata) {
  Graph graph{.description = "two ways in"};
  for (const char* key : {"first", "second"}) {
    SubgraphBuilder b(graph);
    const TensorId x = b.Input("x", Type(kInt8, {1, 4, 4, 2}, 0.5f, -3), {-1, 4, 4, 2});
    const Value filter = Zeros(PerChannel(kInt8, {1, 2, 2, 4}, {1, 2, 3, 4}, 3));
    const DepthwiseConv2D op{{.padding = Padding::kValid, .stride_h = 2}, Activation::kRelu6};
    b.Output(b.Add(op, {x, b.Constant(filter.type, filter.bytes)}), "y");
    b.AddSignature(key);
  }
  graph.metadata.push_back({"note", std::as_bytes(std::span("text"))});
  for (const FileFormat format : {FileFormat::kTfLite, FileFormat::kCircle}) {
    const Graph again = Rewritten(graph, format);
    EXPECT_EQ(TextOf(again), TextOf(graph));
    const Attributes& stored = *again.subgraphs[0].nodes[0].stored_options;
    EXPECT_EQ(FindAttribute(stored, "depth_multiplier")->ints[0], 2);
  }
}

TEST(Writer, PutsTheScalesOfBlocksInATensorOnce) {
  Graph graph;
  SubgraphBuilder b(graph);
  const auto blocks = std::make_shared<Quantization>(
      Quantization{.scales = {0.5f, 0.25f}, .zero_points = {0, 0}, .block_size = 32});
  const Value weights = Zeros({kInt4, {1, 64}, blocks});
  b.Output(b.Add(FullyConnected{},
                 {b.Input("x", Type(kFloat32, {1, 64})), b.Constant(weights.type, weights.bytes)}));
  const Graph again = Rewritten(Rewritten(graph, FileFormat::kCircle), FileFormat::kTfLite);
  ASSERT_EQ(again.subgraphs[0].tensors.size(), 4u);
  EXPECT_EQ(again.subgraphs[0].tensors[3].type.dtype, kFloat16);
  EXPECT_EQ(*again.subgraphs[0].tensors[again.subgraphs[0].nodes[0].inputs[1]].type.quantization,
            *blocks);
}

TEST(Writer, RefusesWhatTheFormatLacks) {
  Graph graph;
  SubgraphBuilder b(graph);
  const TensorId x = b.Input("x", Type(kFloat32, {1, 1, 1, 2}));
  b.Output(b.Add(RmsNorm{}, {x, b.Floats({1, 1}, {2})}));
  EXPECT_THAT(ErrorOf([&] { WriteFlatBufferModel(graph, FileFormat::kTfLite); }),
              HasSubstr("(RMS_NORM): TFLite files have no such operator"));
  b.Add(Conv2D{{.explicit_padding = {1, 0, 0, 0}}}, {x, b.Floats({1, 1}, {1, 1, 1, 2})});
  EXPECT_THAT(ErrorOf([&] { WriteFlatBufferModel(graph, FileFormat::kCircle); }),
              HasSubstr("(CONV_2D): the format has no option explicit_padding"));
}

}  // namespace
}  // namespace circlet::test
