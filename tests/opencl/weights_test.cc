// Compressed weights, against float arithmetic on their real values.

#include <gmock/gmock.h>

#include "graph/encoding.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/weights.h"
#include "ops/tensor/gather.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;

struct Storage {
  DataType type;
  int block_size = 0;
  int zero_point = 0;
};

Value RandomWeights(const Storage& format, const Shape& shape, Rng& rng) {
  if (format.type == kFloat16) return Random(Type(kFloat16, shape), rng);
  Value weights{Type(format.type, shape)};
  weights.bytes.resize(weights.type.bytes());
  // Below 0x40, any two bytes are a finite half under 2, as a block's scales must be.
  const int highest = kGgmlTypes.Contains(format.type) ? 0x3f : 0xff;
  for (std::byte& byte : weights.bytes) byte = static_cast<std::byte>(rng.Int(0, highest));
  if (kGgmlTypes.Contains(format.type)) return weights;
  const int64_t count = format.block_size != 0 ? shape.elements() / format.block_size : shape[0];
  Quantization quantization{.zero_points = std::vector(count, format.zero_point),
                            .block_size = format.block_size};
  for (int64_t i = 0; i < count; ++i) quantization.scales.push_back(rng.Real(0.01f, 0.02f));
  weights.type.quantization = std::make_shared<Quantization>(quantization);
  return weights;
}

Value Decoded(const Value& weights) {
  Value floats = Zeros(Type(kFloat32, weights.type.shape));
  DecodeWeights(
      weights.type, weights.bytes.data(), 0,
      {reinterpret_cast<float*>(floats.bytes.data()), floats.bytes.size() / sizeof(float)});
  return floats;
}

// Products with few rows and with many, a lookup, and where the format allows a convolution.
Model Layers(const Storage& format, bool decoded) {
  Rng rng(1);
  GraphBuilder g;
  const auto constant = [&](const Shape& shape) {
    const Value weights = RandomWeights(format, shape, rng);
    return g.Constant(decoded ? Decoded(weights) : weights);
  };
  const TensorId matrix = constant({37, 256});
  for (const int64_t rows : {2, 21})
    g.Output(g.Add(FullyConnected{}, {g.Input(Type(kFloat32, {rows, 256})), matrix}));
  const TensorId rows = g.Add(Gather{}, {g.Constant(Ints({36, 0, 9})), g.Input(Type(kInt32, {2}))});
  g.Output(format.type == kInt2 ? rows : g.Add(EmbeddingLookup{}, {rows, matrix}, Type(kFloat32)));
  if (format.block_size == 0 && !kGgmlTypes.Contains(format.type) && format.type != kInt2) {
    g.Output(g.Add(Conv2D{}, {g.Input(Type(kFloat32, {1, 5, 4, 6})), constant({8, 3, 3, 6})}));
  }
  return g.Build();
}

TEST(OpenClWeights, GiveWhatTheirRealValuesDo) {
  const Storage formats[] = {{kInt8},         {kInt8, 0, 5},  {kInt4},   {kInt2},
                             {kInt4, 32},     {kFloat16},     {kGgmlQ8}, {kGgmlQ4},
                             {*GgmlType(12)}, {*GgmlType(14)}};  // The last are Q4_K and Q6_K.
  for (const Storage& format : formats) {
    SCOPED_TRACE(testing::Message()
                 << ToString(format.type) << " in blocks of " << format.block_size);
    const Model model = Layers(format, false);
    Rng rng(2);
    std::vector<Value> inputs = RandomInputs(model, rng);
    inputs[2] = Ints({2, 0});
    const std::vector<Value> expected = RunModel(Layers(format, true), inputs);
    EXPECT_THAT(NodesByBackend(model, On("opencl")), testing::ElementsAre(testing::Key("opencl")));
    for (const Precision precision : {Precision::kExact, Precision::kFast}) {
      const std::vector<Value> actual =
          RunModel(model, inputs, {.backends = {"opencl"}, .precision = precision});
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_EQ(Difference(actual[i], expected[i], precision == Precision::kFast ? 2e-3 : 1e-5),
                  "")
            << "output " << i;
      }
    }
  }
}

}  // namespace
}  // namespace circlet::test
