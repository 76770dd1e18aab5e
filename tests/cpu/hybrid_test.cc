#include <cmath>
#include <cstring>

#include "base/half.h"
#include "cpu/checked_graph.h"
#include "ops/nn/matmul.h"

namespace circlet::test {
namespace {

using enum DataType;

class HybridGraph : public CheckedGraph {
 public:
  using CheckedGraph::CheckedGraph;

  // With `count` scales along `axis`, or one for each `block` weights.
  TensorId Integers(DataType dtype, const Shape& shape, int64_t count, int axis = 0,
                    int block = 0) {
    Quantization quantization = {{}, std::vector<int32_t>(count), axis, block};
    for (int64_t i = 0; i < count; ++i) quantization.scales.push_back(rng.Real(0.001f, 0.01f));
    return Constant(Bytes({dtype, shape, std::make_shared<Quantization>(quantization)}));
  }

  TensorId Ggml(DataType dtype, const Shape& shape) {
    Value value = Bytes(Type(dtype, shape));
    for (size_t at = 0; at < value.bytes.size(); at += ByteSize(dtype, kGgmlBlock)) {
      const uint16_t scale = FloatToHalf(rng.Real(-0.01f, 0.01f));
      std::memcpy(&value.bytes[at], &scale, sizeof(scale));
    }
    return Constant(value);
  }

  TensorId Bias(int64_t count) { return rng.Chance(0.7) ? Weights({count}, 4) : kAbsent; }
  TensorId Skewed(const Shape& shape) {
    return Given(Random(Type(kFloat32, shape), rng, rng.Pick({-3.0, -0.2, 0.5}), 1));
  }
  Activation AnyActivation() { return rng.Pick({Activation::kNone, Activation::kRelu}); }

 private:
  Value Bytes(const TensorType& type) {
    Value value = {type, std::vector<std::byte>(type.bytes())};
    for (std::byte& byte : value.bytes) byte = static_cast<std::byte>(rng.Next());
    return value;
  }
};

// The inputs are quantized alike and the sums are exact, so only the last rounding may differ.
constexpr double kRounding = 1e-6;

TEST(CpuHybrid, MatrixProducts) {
  HybridGraph g(1);
  for (int i = 0; i < 70; ++i) {
    const int64_t rows = g.rng.Pick({1, 1, 2, 3, 5, 17, 101});
    const int64_t depth = g.rng.Pick({1, 7, 64, 130, 333, 512}),
                  columns = g.rng.Pick({1, 6, 33, 200});
    const DataType dtype = g.rng.Pick({kInt8, kInt8, kInt4});
    const TensorId x = g.Skewed({rows, depth});
    const bool asymmetric = g.rng.Chance(0.5);
    if (i % 5 != 0) {
      const TensorId weights =
          g.Integers(dtype, {columns, depth}, g.rng.Pick<int64_t>({1, columns}));
      g.Output(g.Add(
          FullyConnected{.activation = g.AnyActivation(), .asymmetric_quantize_inputs = asymmetric},
          {x, weights, g.Bias(columns)}));
    } else {
      const bool adjoint = i % 2 == 0;
      g.Output(g.Add(
          BatchMatMul{false, adjoint, asymmetric},
          {x, g.Integers(kInt8, adjoint ? Shape{columns, depth} : Shape{depth, columns}, 1)}));
    }
  }
  g.Check(kRounding);
}

TEST(CpuHybrid, RoundsTiesAwayAndSpoilsOnlyRowsThatAreNotFinite) {
  HybridGraph g(2);
  const std::vector<double> rows = {127,    0.5, -0.5, 2.5,       0.49999997, 0, 0,     0, 0,
                                    0,      1,   NAN,  2,         3,          4, 1e-41, 0, 0,
                                    -1e-42, 0,   1,    -INFINITY, 0,          0, 0};
  for (const bool asymmetric : {false, true}) {
    const FullyConnected op = {.asymmetric_quantize_inputs = asymmetric};
    g.Output(g.Add(op, {g.Given(F32({5, 5}, rows)), g.Integers(kInt8, {3, 5}, 3)}));
    g.Output(g.Add(op, {g.Given(F32({3, 5}, {rows.begin(), rows.begin() + 15})),
                        g.Integers(kInt8, {3, 5}, 3)}));
  }
  g.Check(kRounding);
}

TEST(CpuHybrid, Convolutions) {
  HybridGraph g(3);
  for (int i = 0; i < 30; ++i) {
    const int64_t channels = g.rng.Pick({1, 3, 8, 21}), outputs = g.rng.Pick({1, 10, 40});
    const Shape image = i == 0
                            ? Shape{1, 70, 70, 21}
                            : Shape{g.rng.Int(1, 3), g.rng.Int(5, 14), g.rng.Int(5, 14), channels};
    const int64_t height = g.rng.Int(1, 3), width = g.rng.Int(1, 3);
    const Window window = {.padding = g.rng.Pick({Padding::kSame, Padding::kValid}),
                           .stride_h = g.rng.Pick({1, 2}),
                           .stride_w = g.rng.Pick({1, 2}),
                           .dilation_w = g.rng.Pick({1, 1, 2})};
    const TensorId x = g.Skewed(image);
    const TensorId filter =
        g.Integers(kInt8, {outputs, height, width, image[3]}, g.rng.Pick<int64_t>({1, outputs}));
    g.Output(g.Add(Conv2D{window, g.AnyActivation()}, {x, filter, g.Bias(outputs)}));
    g.Output(
        g.Add(DepthwiseConv2D{window, g.AnyActivation()},
              {x, g.Integers(kInt8, {1, height, width, image[3]}, image[3], 3), g.Bias(image[3])}));
  }
  g.Check(kRounding);
}

TEST(CpuHybrid, BlockwiseWeights) {
  HybridGraph g(4);
  for (const DataType dtype : {kInt4, kInt8, kGgmlQ4, kGgmlQ8}) {
    for (const int64_t rows : {1, 1, 1, 2, 5, 13, 30}) {
      const int block = g.rng.Pick({32, 64, 128});
      const int64_t depth = block * g.rng.Int(1, 5), columns = g.rng.Pick({1, 7, 70, 400});
      const TensorId weights =
          dtype == kInt4 || dtype == kInt8
              ? g.Integers(dtype, {columns, depth}, columns * depth / block, 0, block)
              : g.Ggml(dtype, {columns, depth});
      g.Output(g.Add(FullyConnected{.activation = g.AnyActivation()},
                     {g.Skewed({rows, depth}), weights, g.Bias(columns)}));
    }
  }
  g.Check(2e-5);
}

}  // namespace
}  // namespace circlet::test
