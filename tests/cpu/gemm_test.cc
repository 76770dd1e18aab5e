#include <algorithm>
#include <array>
#include <cmath>

#include "cpu/checked_graph.h"
#include "cpu/micro_kernel_product.h"
#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/nn/matmul.h"

namespace circlet::test {
namespace {

using enum DataType;

TEST(MicroKernels, EveryRowGivesExactSums) {
  for (const cpu::Isa isa : cpu::MachineIsas()) {
    for (const cpu::MicroKernel* kernel : cpu::MicroKernels(isa)) {
      for (const auto [rows, depth, columns] : {std::array{1, 16, 1},
                                                {1, 528, 70},
                                                {2, 48, 9},
                                                {7, 32, 37},
                                                {19, 400, 100},
                                                {51, 96, 24}}) {
        MicroKernelProduct product(isa, *kernel, rows, depth, columns);
        EXPECT_TRUE(product.Run() == product.Expected())
            << kernel->name << " on " << cpu::IsaName(isa) << ", " << rows << " rows of " << depth;
      }
    }
  }
}

// Weights that the model dequantizes before it uses them.
TensorId Dequantized(CheckedGraph& g, DataType dtype, const Shape& shape) {
  Value value = Random(Type(kFloat16, shape), g.rng, -0.1, 0.1);
  if (dtype != kFloat16) {
    Quantization quantization;
    for (int64_t i = 0; i < shape[0]; ++i) {
      quantization.scales.push_back(g.rng.Real(0.001f, 0.01f));
      quantization.zero_points.push_back(dtype == kInt2 ? 0 : static_cast<int>(g.rng.Int(-3, 3)));
    }
    value.type = {dtype, shape, std::make_shared<Quantization>(quantization)};
    value.bytes.resize(value.type.bytes());
    for (std::byte& byte : value.bytes) byte = static_cast<std::byte>(g.rng.Next());
  }
  return g.Add(Dequantize{}, {g.Constant(value)}, Type(kFloat32));
}

TEST(WeightOnly, ProductsKeepThePrecisionOfFloats) {
  CheckedGraph g(1);
  for (const DataType dtype : {kFloat16, kInt8, kInt4}) {
    const TensorId weights = Dequantized(g, dtype, {131, 528});
    for (const int64_t rows : {1, 9}) {
      g.Output(g.Add(FullyConnected{.activation = Activation::kRelu},
                     {g.Noise({rows, 528}), weights, g.Weights({131}, 4)}));
    }
    // A row of this window is not a whole number of words.
    g.Output(g.Add(
        Conv2D{{Padding::kSame, 2, 2}},
        {g.Noise({1, 4, 3, 83}), Dequantized(g, dtype, {50, 16, 1, 83}), g.Weights({50}, 4)}));
  }
  g.Check(1e-5);
}

TEST(WeightOnly, WeightsAreNeverWidenedInMemory) {
  for (const DataType dtype : {kFloat16, kInt8, kInt4}) {
    CheckedGraph g(2);
    g.Output(g.Add(FullyConnected{}, {g.Noise({4, 1024}), Dequantized(g, dtype, {1024, 1024})}));
    CompileOptions options = On("cpu");
    options.memory_limit = ByteSize(dtype, 1024 * 1024) * 3 / 2;
    EXPECT_NO_THROW(Session(CompiledModel(g.Build(), options)).Run()) << ToString(dtype);
  }
}

TEST(FastPrecision, StaysWithinTheRoundingOfItsOperands) {
  if (std::ranges::none_of(cpu::MicroKernels(cpu::SelectIsa()), [](const cpu::MicroKernel* kernel) {
        return ElementSize(kernel->input) == 2;
      })) {
    GTEST_SKIP() << "this processor has no 16-bit products";
  }
  FloatGraph g(3);
  const TensorId image = g.Image({1, 9, 19, 32});
  const TensorId wide = g.Conv(image, 1, 1, 96, {.activation = Activation::kRelu});
  g.Output(g.Add(Add{}, {g.Conv(wide, 1, 1, 32), image}));
  g.Output(g.Conv(g.Conv(image, 2, 3, 34), 3, 3, 18, {{Padding::kSame, 2, 2}}));
  g.Output(g.Add(FullyConnected{}, {image, g.Weights({20, 9 * 19 * 32}, 9 * 19 * 32)}));
  g.Output(g.Add(BatchMatMul{}, {image, g.Weights({32, 70}, 32)}));
  const Model model = g.Build();
  const std::vector<Value> inputs = {Random(g.TypeOf(image), g.rng)};
  const std::vector<Value> expected = RunModel(model, inputs);
  for (const int threads : {1, 3}) {
    CompileOptions options = On("cpu", threads);
    options.precision = Precision::kFast;
    const std::vector<Value> actual = RunModel(model, inputs, options);
    for (size_t i = 0; i < expected.size(); ++i) {
      // Each of two layers rounds two operands to 8 bits, and the errors of a sum's terms average.
      EXPECT_EQ(Difference(actual[i], expected[i], 4 * 0x1p-9), "") << i;
      EXPECT_NE(Difference(actual[i], expected[i], 1e-5), "") << i;
    }
  }
}

TEST(Int16MatMul, MatchesRef) {
  CheckedGraph g(4);
  for (int i = 0; i < 12; ++i) {
    const int64_t rows = g.rng.Pick({1, 5, 70}), depth = g.rng.Pick({1, 19, 300}),
                  columns = g.rng.Pick({1, 21, 80});
    const BatchMatMul op = {i % 2 == 0, i % 4 < 2};
    const auto operand = [&](int64_t stack, int64_t height, int64_t width, bool adjoint) {
      return g.Noise(Type(
          kInt16, adjoint ? Shape{stack, width, height} : Shape{stack, height, width}, 1e-4f, 0));
    };
    g.Output(g.Add(
        op, {operand(2, rows, depth, op.adj_x), operand(1 + i % 3 / 2, depth, columns, op.adj_y)},
        Type(kInt16, {}, 2e-4f * std::sqrt(static_cast<float>(depth)), 0)));
  }
  g.Check(0);
}

}  // namespace
}  // namespace circlet::test
