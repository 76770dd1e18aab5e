// Scans, selections, lookups and conversions.

#include <cmath>
#include <vector>

#include "cpu/checked_graph.h"
#include "ops/detection/detection.h"
#include "ops/math/conversion.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv3d.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/search.h"

namespace circlet::test {
namespace {

using enum DataType;

TEST(CpuCumsum, SumsEachLineInOrder) {
  CheckedGraph g(1);
  for (int i = 0; i < 60; ++i) {
    const Shape shape = i % 20 == 0 ? Shape{2, 9, 600} : g.RandomShape(1, 4, 2000);
    const TensorId x = g.Noise(Type(g.rng.Pick({kFloat32, kInt32, kInt64}), shape));
    const Cumsum op = {.exclusive = g.rng.Chance(0.5), .reverse = g.rng.Chance(0.5)};
    g.Output(g.Add(op, {x, g.Indices({g.rng.Int(0, shape.rank() - 1)})}));
  }
  g.Check(0);
}

TEST(CpuTopK, OrdersTiesAndNanAsRefDoes) {
  CheckedGraph g(2);
  for (int i = 0; i < 60; ++i) {
    const int64_t length = g.rng.Pick<int64_t>({1, 7, 40, 333, 2000});
    Value x =
        Random(Type(g.rng.Pick({kFloat32, kInt8, kUint8, kInt16, kInt32}), {3, length}), g.rng);
    for (int j = 0; x.type.dtype == kFloat32 && j < 3 * length / 8; ++j) {
      reinterpret_cast<float*>(x.bytes.data())[g.rng.Int(0, 3 * length - 1)] =
          g.rng.Pick({NAN, INFINITY, -INFINITY, 0.0f, -0.0f});
    }
    const int64_t k = g.rng.Int(1, std::min(length, g.rng.Pick<int64_t>({4, 100, 2000})));
    const std::vector<TensorId> inputs = {g.Given(x), g.Constant(I32({}, {1.0 * k}))};
    for (const TensorId id : g.AddMany(TopKV2{}, inputs, {x.type, Type(kInt32)})) g.Output(id);
  }
  g.Check(0);
}

TEST(CpuDetection, FindsTheSameBoxesAsRef) {
  CheckedGraph g(3);
  for (const DataType type : {kFloat32, kUint8, kInt8}) {
    for (const int32_t classes : {2, 37}) {
      const auto noise = [&](const Shape& shape) {
        return g.Noise(type == kFloat32 ? Type(type, shape) : Type(type, shape, 1.0f / 128, 0));
      };
      const DetectionPostProcess op = {.max_detections = 5,
                                       .max_classes_per_detection = 2,
                                       .num_classes = classes,
                                       .use_regular_nms = type == kUint8 && classes == 2,
                                       .nms_score_threshold = 0.2f,
                                       .nms_iou_threshold = 0.5f,
                                       .y_scale = 10,
                                       .x_scale = 10,
                                       .h_scale = 5,
                                       .w_scale = 5};
      const std::vector inputs = {noise({1, 50, 4}), noise({1, 50, classes + 1}), noise({50, 4})};
      for (const TensorId id : g.AddMany(op, inputs, std::vector(4, Type(kFloat32)))) g.Output(id);
    }
  }
  g.Check(0);
}

TEST(CpuLookup, DecodesTablesOfEveryType) {
  CheckedGraph g(4);
  for (const DataType dtype : {kInt8, kUint8, kInt16, kInt4, kUint4, kInt2, kFloat16, kBFloat16}) {
    for (const auto& [width, block] : {std::pair(3, 0), {301, 0}, {96, 32}, {30, 5}}) {
      TensorType type = Type(dtype, {5, width});
      Value table = {type, Random(Type(kUint8, {static_cast<int64_t>(type.bytes())}), g.rng).bytes};
      if (kHalfTypes.Contains(dtype)) {
        table = Random(type, g.rng);
      } else {
        const int64_t count = block == 0 ? 5 : 5 * width / block;
        table.type.quantization = std::make_shared<Quantization>(
            Quantization{Random(Type(kFloat32, {count}), g.rng).As<float>(),
                         Random(Type(kInt32, {count}), g.rng, 0, 2).As<int32_t>(), 0, block});
      }
      const TensorId stored = g.Given(table), rows = g.Given(Ints({4, 0, 1, 1}));
      g.Output(g.Add(EmbeddingLookup{}, {rows, stored}, Type(kFloat32)));
      g.Output(g.Add(Gather{}, {stored, rows}, Type(kFloat32)));
      g.Output(g.Add(Gather{.axis = 1}, {stored, g.Given(Ints({2, 0}))}, Type(kFloat32)));
      g.Output(g.Add(Dequantize{}, {stored}, Type(kFloat32)));
    }
  }
  g.Check(0);
}

TEST(CpuCast, RoundsTo16BitFloatsAndBack) {
  CheckedGraph g(5);
  std::vector<double> values = {INFINITY, -65520, 65519, 1e-7, -0.0, 1.00048828125, NAN};
  while (values.size() < 41) values.push_back(g.rng.Real(-9, 9));
  const TensorId x = g.Given(F32({41}, values));
  for (const DataType type : {kFloat16, kBFloat16}) {
    g.Output(g.Add(Cast{}, {g.Add(Cast{}, {x}, Type(type))}, Type(kFloat32)));
  }
  g.Check(0);
}

TEST(CpuConv3DTranspose, SpreadsEachPixelOverItsWindow) {
  CheckedGraph g(6);
  for (int i = 0; i < 20; ++i) {
    const auto some = [&](int64_t most) { return static_cast<int32_t>(g.rng.Int(1, most)); };
    Conv3DTranspose op = {{.padding = i % 2 == 0 ? Padding::kSame : Padding::kValid,
                           .stride_d = some(3),
                           .stride_h = some(2),
                           .stride_w = some(3),
                           .dilation_d = some(2),
                           .dilation_w = some(2),
                           .activation = i % 3 == 0 ? Activation::kRelu : Activation::kNone}};
    const Shape input = {some(2), some(3), some(9), some(9), some(20)};
    const Shape filter = {some(3), some(3), some(3), some(20), input[4]};
    const auto size = [&](int axis, int64_t stride, int64_t dilation) {
      return op.padding == Padding::kSame
                 ? input[axis] * stride
                 : (input[axis] - 1) * stride + (filter[axis - 1] - 1) * dilation + 1;
    };
    const TensorId shape =
        g.Indices({input[0], size(1, op.stride_d, op.dilation_d), size(2, op.stride_h, 1),
                   size(3, op.stride_w, op.dilation_w), filter[3]});
    const auto constant = [&](const Shape& dims) {
      return g.Constant(Random(Type(kFloat32, dims), g.rng));
    };
    g.Output(g.Add(
        op, {shape, constant(filter), g.Noise(input), i < 10 ? constant({filter[3]}) : kAbsent},
        Type(kFloat32)));
  }
  g.Check();
}

}  // namespace
}  // namespace circlet::test
