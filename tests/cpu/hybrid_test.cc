#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/half.h"
#include "cpu/checked_graph.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"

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
    const Value stored = Bytes({dtype, shape, std::make_shared<Quantization>(quantization)});
    if (!decodes) return Constant(stored);
    std::vector<float> real(shape.elements());
    DecodeWeights(stored.type, stored.bytes.data(), 0, real);
    return Constant(F32(shape, {real.begin(), real.end()}));
  }

  // Values that 8 bits with a zero point hold exactly, in any set of whole pixels.
  TensorId OnGrid(const Shape& shape) {
    const int64_t lowest = rng.Pick({0, -40, -200}), channels = shape.back();
    std::vector<double> values(shape.elements());
    for (int64_t i = 0; i < shape.elements(); ++i) {
      const int64_t step = channels == 1      ? 255 * rng.Int(0, 1)
                           : i % channels < 2 ? i % channels * 255
                                              : rng.Int(0, 255);
      values[i] = (lowest + step) / 64.0;
    }
    return Given(F32(shape, values));
  }

  TensorId Bias(int64_t count) { return rng.Chance(0.7) ? Weights({count}, 4) : kAbsent; }
  TensorId Skewed(const Shape& shape) {
    return Given(Random(Type(kFloat32, shape), rng, rng.Pick({-3.0, -0.2, 0.5}), 1));
  }
  Activation AnyActivation() { return rng.Pick({Activation::kNone, Activation::kRelu}); }

  bool decodes = false;  // Whether Integers gives the floats that they stand for.

 private:
  Value Bytes(const TensorType& type) {
    Value value = {type, std::vector<std::byte>(type.bytes())};
    for (std::byte& byte : value.bytes) byte = static_cast<std::byte>(rng.Next());
    return value;
  }
};

// The inputs lose nothing by being quantized and the sums are exact, so only roundings may differ.
constexpr double kRounding = 1e-5;

// Compares `cpu` with float arithmetic on the decoded weights.
template <typename Build>
void CheckAgainstFloats(uint64_t seed, const Build& build) {
  HybridGraph quantized(seed), decoded(seed);
  decoded.decodes = true;
  build(quantized);
  build(decoded);
  const Model truth = decoded.Build();
  quantized.Check(kRounding, &truth);
}

// Rounding to 255 steps errs evenly within half a step. So a sum errs by at most half a step times
// the sum of its weights' magnitudes, and has a variance of step^2 / 12 times that of their
// squares. Steps that are symmetric about 0, as this node asks for, would be twice as long.
TEST(CpuHybrid, ErrsNoMoreThanRoundingTheInputToItsOwnRange) {
  constexpr int64_t kDepth = 640, kColumns = 1000;
  Rng rng(12);
  const Value w = Random(Type(kInt8, {kColumns, kDepth}, 1, 0), rng);
  for (const int64_t rows : {1, 6}) {
    const Value x = Random(Type(kFloat32, {rows, kDepth}), rng, 0, 255);  // A step of at most 1.
    GraphBuilder g;
    g.Output(g.Add(FullyConnected{}, {g.Input(x.type), g.Constant(w)}));
    const Value y = RunModel(g.Build(), {x}, On("cpu"))[0];
    double squares = 0, variance = 0;
    for (int64_t i = 0; i < rows * kColumns; ++i) {
      double error = y.At(i), bound = 0;
      for (int64_t k = 0; k < kDepth; ++k) {
        const double weight = w.At(i % kColumns * kDepth + k);
        error -= weight * x.At(i / kColumns * kDepth + k);
        bound += std::abs(weight) / 2;
        variance += weight * weight / 12;
      }
      ASSERT_LE(std::abs(error), bound);
      squares += error * error;
    }
    // A thousand samples of a variance lie within 20% of it by four standard deviations.
    EXPECT_LE(squares, 1.2 * variance) << rows << " rows";
  }
}

TEST(CpuHybrid, ProductsFuseLikeFloatOnes) {
  CheckAgainstFloats(13, [](HybridGraph& g) {
    for (const Shape& shape : {Shape{1, 20, 17, 48}, Shape{1, 70, 1, 48}}) {
      const TensorId x = g.OnGrid(shape);
      const TensorId y = g.Add(Conv2D{}, {x, g.Integers(kInt8, {48, 1, 1, 48}, 48), g.Bias(48)});
      g.Output(g.Add(Gelu{}, {g.Add(Add{}, {y, x})}));
    }
    EXPECT_EQ(g.Steps().size(), 2);
  });
}

TEST(CpuHybrid, MatrixProducts) {
  CheckAgainstFloats(1, [](HybridGraph& g) {
    for (int i = 0; i < 70; ++i) {
      const int64_t rows = g.rng.Pick({1, 1, 2, 3, 5, 17, 101});
      const int64_t depth = g.rng.Pick({1, 7, 64, 130, 333, 512}),
                    columns = g.rng.Pick({1, 6, 33, 200});
      const DataType dtype = g.rng.Pick({kInt8, kInt8, kInt4, kInt2});
      const TensorId x = g.OnGrid({rows, depth});
      const bool asymmetric = g.rng.Chance(0.5);
      if (i % 5 != 0) {
        const TensorId weights =
            g.Integers(dtype, {columns, depth}, g.rng.Pick<int64_t>({1, columns}));
        g.Output(g.Add(FullyConnected{.activation = g.AnyActivation(),
                                      .asymmetric_quantize_inputs = asymmetric},
                       {x, weights, g.Bias(columns)}));
      } else {
        const bool adjoint = i % 2 == 0;
        g.Output(g.Add(
            BatchMatMul{false, adjoint, asymmetric},
            {x, g.Integers(kInt8, adjoint ? Shape{columns, depth} : Shape{depth, columns}, 1)}));
      }
    }
  });
}

// Few rows multiply narrow weights as they are held, but for a last panel that is not whole.
TEST(CpuHybrid, FewRowsByNarrowWeights) {
  CheckAgainstFloats(14, [](HybridGraph& g) {
    for (const DataType dtype : {kInt4, kInt2}) {
      for (const int64_t rows : {1, 2, 3, 4, 7, 16, 17}) {
        const int64_t depth = g.rng.Pick({160, 192}), columns = g.rng.Pick({256, 261});
        const TensorId x = g.OnGrid({rows, depth});
        const TensorId weights = g.Integers(dtype, {columns, depth}, columns);
        g.Output(g.Add(FullyConnected{}, {x, weights, g.Bias(columns)}));
      }
    }
  });
}

TEST(CpuHybrid, WeightsThatAreInputsAreReadAsTheyLie) {
  HybridGraph g(15);
  for (const DataType dtype : {kInt8, kInt4}) {
    const TensorId x = g.OnGrid({2, 200}), weights = g.Noise(Type(dtype, {37, 200}, 0.01f, 0));
    g.Output(g.Add(FullyConnected{.asymmetric_quantize_inputs = true}, {x, weights}));
  }
  EXPECT_EQ(g.Steps(), std::vector<std::string>(2, "cpu:dynamic_vector"));
  g.Check(kRounding);
}

// Rows that are mostly small go through sums of 16 bits on some processors. Weights at their
// extremes, with the signs of the inputs, would overflow those.
TEST(CpuHybrid, SumsAreExactForRowsWithOutliers) {
  HybridGraph g(5);
  for (int i = 0; i < 24; ++i) {
    const int64_t rows = g.rng.Pick({4, 37, 140}), depth = 16 * g.rng.Int(1, 20),
                  columns = g.rng.Int(48, 70);
    const double spread = g.rng.Pick({5, 20, 31, 33, 45}), offset = g.rng.Pick({0, 0, 100, -127});
    std::vector<double> x(rows * depth), w(columns * depth);
    for (int64_t at = 0; at < rows * depth; ++at) {
      const double small = at / depth % 2 == 0 ? spread : g.rng.Real(-1.5f, 1.5f) * spread;
      const double value = g.rng.Chance(0.01)         ? g.rng.Real(-255, 255)
                           : at % depth / 16 % 8 == 0 ? 2 * small
                                                      : small / 2;
      x[at] = std::clamp(at % depth < 2 ? (at % 2 - 0.5) * 510 : value, offset - 128, offset + 127);
    }
    const int limit = g.rng.Pick({128, 128, 60});
    for (int64_t at = 0; at < columns * depth; ++at) {
      w[at] = at < depth ? -limit : at < 2 * depth ? limit - 1 : g.rng.Int(-limit, limit - 1);
    }
    g.Output(g.Add(FullyConnected{.asymmetric_quantize_inputs = true},
                   {g.Given(F32({rows, depth}, x)),
                    g.Constant(Make(Type(kInt8, {columns, depth}, 1, 0), w)), g.Bias(columns)}));
  }
  g.Check(kRounding);
}

TEST(CpuHybrid, RoundsTiesAwayAndSpoilsOnlyRowsThatAreNotFinite) {
  HybridGraph g(2);
  const std::vector<double> rows = {254.5,  0.5, -0.5, 2.5,       0.49999997, 0, 0,     0, 0,
                                    0,      1,   NAN,  2,         3,          4, 1e-41, 0, 0,
                                    -1e-42, 0,   1,    -INFINITY, 0,          0, 0};
  const FullyConnected op = {.asymmetric_quantize_inputs = true};
  g.Output(g.Add(op, {g.Given(F32({5, 5}, rows)), g.Integers(kInt8, {3, 5}, 3)}));
  g.Output(g.Add(
      op, {g.Given(F32({3, 6}, {rows.begin(), rows.begin() + 18})), g.Integers(kInt4, {3, 6}, 3)}));
  g.Check(kRounding);
}

TEST(CpuHybrid, Convolutions) {
  CheckAgainstFloats(3, [](HybridGraph& g) {
    for (int i = 0; i < 30; ++i) {
      const int64_t channels = g.rng.Pick({1, 3, 8, 21}),
                    outputs = i == 0 ? 300 : g.rng.Pick({1, 10, 40});
      const Shape image =
          i == 0 ? Shape{1, 30, 30, 21}
                 : Shape{g.rng.Int(1, 3), g.rng.Int(5, 14), g.rng.Int(5, 14), channels};
      const int64_t height = i == 0 ? 3 : g.rng.Int(1, 3), width = g.rng.Int(2 * (i == 0) + 1, 3);
      const Window window = {.padding = g.rng.Pick({Padding::kSame, Padding::kValid}),
                             .stride_h = g.rng.Pick({1, 2}),
                             .stride_w = g.rng.Pick({1, 2}),
                             .dilation_w = g.rng.Pick({1, 1, 2})};
      const TensorId x = g.OnGrid(image);
      const TensorId filter =
          g.Integers(i % 3 == 0 ? kInt4 : kInt8, {outputs, height, width, image[3]},
                     g.rng.Pick<int64_t>({1, outputs}));
      g.Output(g.Add(Conv2D{window, g.AnyActivation()}, {x, filter, g.Bias(outputs)}));
      g.Output(g.Add(Conv2D{{Padding::kValid}},
                     {x, g.Integers(kInt8, image.With(0, outputs), 1), g.Bias(outputs)}));
      g.Output(g.Add(
          DepthwiseConv2D{window, g.AnyActivation()},
          {x, g.Integers(kInt8, {1, height, width, image[3]}, image[3], 3), g.Bias(image[3])}));
    }
  });
}

TEST(CpuHybrid, GroupedAndTransposedConvolutions) {
  CheckAgainstFloats(8, [](HybridGraph& g) {
    for (int i = 0; i < 24; ++i) {
      const int64_t groups = g.rng.Int(2, 9), depth = g.rng.Pick({1, 3, 4, 9});
      const int64_t outputs = groups * g.rng.Pick({1, 2, 4, 19});
      const Shape image = {g.rng.Int(1, 2), g.rng.Int(3, 12), g.rng.Int(3, 12), groups * depth};
      const int64_t height = g.rng.Int(1, 3), width = g.rng.Int(2, 3), doubled = 2 * image[3];
      const Window window = {g.rng.Pick({Padding::kSame, Padding::kValid}), g.rng.Pick({1, 2}),
                             g.rng.Pick({1, 2, 3})};
      const TensorId x = g.OnGrid(image);
      g.Output(
          g.Add(Conv2D{window, g.AnyActivation()},
                {x, g.Integers(kInt8, {outputs, height, width, depth}, outputs), g.Bias(outputs)}));
      g.Output(
          g.Add(DepthwiseConv2D{window},
                {x, g.Integers(kInt8, {1, height, width, doubled}, doubled, 3), g.Bias(doubled)}));
      const TensorId size = g.Indices(window.SpreadShape(image, height, width, groups).ToVector());
      const TensorId filter =
          g.Integers(kInt8, {groups, height, width, image[3]}, g.rng.Pick<int64_t>({1, groups}));
      g.Output(g.Add(TransposeConv{window, g.AnyActivation()}, {size, filter, x, g.Bias(groups)},
                     Type(kFloat32)));
    }
  });
}

TEST(CpuHybrid, OneConvolutionServesImagesOfAnySize) {
  HybridGraph g(7);
  const TensorId image = g.Image({5, 3, 3, 3});
  g.Output(g.Add(Conv2D{{Padding::kValid}}, {image, g.Integers(kInt8, {4, 3, 3, 3}, 4)}));
  g.subgraph().tensors[image].shape_signature = {5, -1, -1, 3};
  Session reference(CompiledModel(g.Build(), On("ref"))),
      session(CompiledModel(g.Build(), On("cpu")));
  for (const int64_t size : {3, 6}) {
    const Value x = Random(Type(kFloat32, {5, size, size, 3}), g.rng);
    EXPECT_EQ(Difference(RunSession(session, {x})[0], RunSession(reference, {x})[0], kRounding),
              "");
  }
}

void AddLstm(HybridGraph& g, DataType input, DataType weights, int64_t steps, int64_t cells) {
  const bool integer = input == kInt8, time_major = g.rng.Chance(0.5);
  const int64_t batches = g.rng.Int(1, 3), width = g.rng.Int(1, 70);
  const auto type = [&](DataType dtype, const Shape& shape, float scale, int zero_point) {
    return integer ? Type(dtype, shape, scale, zero_point) : Type(kFloat32, shape);
  };
  std::vector<TensorId> operands = {g.Noise(
      type(kInt8, {time_major ? steps : batches, time_major ? batches : steps, width}, 0.01f, -9))};
  for (int i = 0; i < 2 * kLstmGates; ++i) {
    const Shape shape = {cells, i < kLstmGates ? width : cells};
    operands.push_back(weights == kInt8 ? g.Integers(kInt8, shape, 1) : g.Weights(shape, shape[1]));
  }
  operands.insert(operands.end(), 3, kAbsent);
  for (int i = 0; i < kLstmGates; ++i)
    operands.push_back(g.Constant(Random(type(kInt32, {cells}, 1, 0), g.rng)));
  const TensorType state = type(kInt8, {batches, cells}, 0x1p-7f, 2);
  operands.insert(operands.end(), {kAbsent, kAbsent, g.Variable(state),
                                   g.Variable(type(kInt16, {batches, cells}, 0x1p-11f, 0))});
  const LstmOptions options = {.activation = Activation::kTanh,
                               .cell_clip = g.rng.Pick({0.0f, 0.8f}),
                               .asymmetric_quantize_inputs = g.rng.Chance(0.5)};
  const TensorType output = type(kInt8, g.ShapeOf(operands[0]).With(2, cells), 0x1p-7f, 2);
  std::vector<TensorId> intermediates;
  for (int i = 0; integer && i <= kLstmGates; ++i)
    intermediates.push_back(g.Constant(Zeros(state)));
  g.Output(g.Add(SequenceLstm{options, time_major}, operands, output));
  g.subgraph().nodes.back().intermediates = intermediates;
}

TEST(CpuHybrid, PlainLstms) {
  HybridGraph g(6);
  for (const int64_t cells : {1, 7, 20, 130}) {
    AddLstm(g, kFloat32, kFloat32, 9, cells);
    AddLstm(g, kInt8, kInt8, 9, cells);
    AddLstm(g, kFloat32, kInt8, 3, cells);  // Short: each step's quantization magnifies a last bit.
  }
  g.Check();
}

// Each bit of `features` takes the input gate away, or adds peepholes, normalization or projection.
void AddVariedLstm(HybridGraph& g, DataType weights, int features) {
  const bool coupled = features & 1, peeps = features & 2, norms = features & 4,
             projects = features & 8;
  const int64_t batches = g.rng.Int(1, 2), width = g.rng.Int(1, 40), cells = g.rng.Int(5, 40);
  const int64_t units = projects ? g.rng.Int(1, 20) : cells;
  const auto factors = [&](const Shape& shape) {
    return weights == kInt8 ? g.Integers(kInt8, shape, 1) : g.Weights(shape, shape.back());
  };
  std::vector<TensorId> operands = {g.Noise({batches, 3, width})};
  const auto for_gates = [&](int count, bool wanted, const auto& make) {
    for (int i = 0; i < count; ++i)
      operands.push_back(wanted && (i > 0 || !coupled) ? make() : kAbsent);
  };
  for_gates(4, true, [&] { return factors({cells, width}); });
  for_gates(4, true, [&] { return factors({cells, units}); });
  for_gates(3, peeps, [&] { return factors({cells}); });
  for_gates(4, true, [&] { return g.Weights({cells}, 4); });
  operands.insert(
      operands.end(),
      {projects ? factors({units, cells}) : kAbsent, projects ? g.Bias(units) : kAbsent,
       g.Variable(Type(kFloat32, {batches, units})), g.Variable(Type(kFloat32, {batches, cells}))});
  for_gates(4, norms, [&] { return g.Weights({cells}, 4); });
  const LstmOptions options = {.activation = Activation::kTanh,
                               .proj_clip = g.rng.Pick({0.0f, 0.7f}),
                               .asymmetric_quantize_inputs = g.rng.Chance(0.5)};
  g.Output(g.Add(SequenceLstm{options}, operands));
}

TEST(CpuHybrid, LstmsWithEveryFeature) {
  for (const DataType weights : {kFloat32, kInt8}) {
    HybridGraph g(11);
    for (int features = 1; features < 16; ++features) AddVariedLstm(g, weights, features);
    // Quantizing the state can turn a difference in its last bit into a step of 1/127.
    g.Check(weights == kInt8 ? 2 / 127.0 : 1e-4);
  }
}

TEST(CpuHybrid, Svdfs) {
  HybridGraph g(10);
  for (int i = 0; i < 16; ++i) {
    const int32_t rank = g.rng.Pick({1, 2, 3});
    const int64_t batches = g.rng.Int(1, 2), width = g.rng.Int(1, 90), units = g.rng.Int(6, 30);
    const int64_t filters = units * rank, memory = g.rng.Int(1, 12);
    const auto type = [&](DataType dtype, const Shape& shape, float scale, int zero_point = 0) {
      return i % 2 == 0 ? Type(dtype, shape, scale, zero_point) : Type(kFloat32, shape);
    };
    const auto constant = [&](const TensorType& of) { return g.Constant(Random(of, g.rng)); };
    const TensorId features = constant(type(kInt8, {filters, width}, 0.01f));
    const TensorId times = constant(type(kInt16, {filters, memory}, 3e-5f));
    const TensorId bias = i % 3 == 0 ? kAbsent : constant(type(kInt32, {units}, 1e-8f));
    const TensorId state = g.Variable(type(kInt16, {batches, filters * memory}, 4e-4f));
    for (int step = 0; step < 4; ++step) {  // These share the state.
      const TensorId x = g.Noise(type(kInt8, {batches, width}, 0.01f, -9));
      g.Output(g.Add(Svdf{rank, g.AnyActivation()}, {x, features, times, bias, state},
                     type(kInt8, {batches, units}, 0.2f, 5)));
    }
  }
  g.Check();
}

}  // namespace
}  // namespace circlet::test
