#include <gmock/gmock.h>

#include <numeric>

#include "cpu/checked_graph.h"
#include "ops/nn/resize.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/space_batch.h"

namespace circlet::test {
namespace {

using enum DataType;

// Adds `count` nodes, each over a random tensor of a random type; a few are large enough to split.
void CheckRandom(int count, FunctionRef<void(CheckedGraph&, TensorId, const Shape&)> add) {
  CheckedGraph g(count);
  for (int i = 0; i < count; ++i) {
    const Shape shape =
        i % 10 == 0 ? Shape{g.rng.Int(2, 5), 67, 35, g.rng.Int(1, 20)} : g.RandomShape(1, 5, 4000);
    const DataType dtype = g.rng.Pick({kFloat32, kFloat32, kInt8, kUint8, kInt16, kInt64});
    const bool bytes = k8BitTypes.Contains(dtype);
    add(g, g.Noise(bytes ? Type(dtype, shape, 0.5f, 7) : Type(dtype, shape)), shape);
  }
  g.Check(0);
}

std::vector<int64_t> EachAxis(const Shape& shape, FunctionRef<int64_t(int64_t)> of_size) {
  std::vector<int64_t> values;
  for (const int64_t size : shape.dims()) values.push_back(of_size(size));
  return values;
}

TEST(CpuMovement, PlanesBecomePixels) {
  CheckedGraph g(9);
  for (const DataType dtype : {kInt8, kInt16, kFloat32, kInt64}) {
    for (const int64_t planes : {2, 3}) {
      const TensorId x = g.Noise(Type(dtype, {2, planes, 5, 7}));
      g.Output(g.Add(Transpose{}, {x, g.Indices({0, 2, 3, 1})}));
    }
  }
  g.Check();
}

TEST(CpuMovement, Transposes) {
  CheckRandom(80, [](CheckedGraph& g, TensorId x, const Shape& shape) {
    std::vector<int64_t> order(shape.rank());
    std::iota(order.begin(), order.end(), 0);
    for (int i = 1; i < shape.rank(); ++i) std::swap(order[i], order[g.rng.Int(0, i)]);
    g.Output(g.Add(Transpose{}, {x, g.Indices(order)}));
  });
}

TEST(CpuMovement, SlicesTilesAndReverses) {
  CheckRandom(31, [](CheckedGraph& g, TensorId x, const Shape& shape) {
    const auto begin = EachAxis(shape, [&](int64_t size) { return g.rng.Int(0, size / 3); });
    const auto steps = EachAxis(shape, [&](int64_t) { return g.rng.Pick({1, 1, 1, 2, -1}); });
    const auto rest = EachAxis(shape, [&](int64_t) { return -1; });
    const auto repeats =
        EachAxis(shape, [&](int64_t size) { return size < 4 ? g.rng.Int(1, 3) : 1; });
    g.Output(g.Add(StridedSlice{.end_mask = 255 >> (8 - shape.rank())},
                   {x, g.Indices(begin), g.Indices(rest), g.Indices(steps)}));
    g.Output(g.Add(Slice{}, {x, g.Indices(begin), g.Indices(rest)}));
    g.Output(g.Add(Tile{}, {x, g.Indices(repeats)}));
    g.Output(g.Add(ReverseV2{}, {x, g.Indices({g.rng.Int(0, shape.rank() - 1)})}));
  });
}

TEST(CpuMovement, Pads) {
  CheckRandom(32, [](CheckedGraph& g, TensorId x, const Shape& shape) {
    std::vector<double> amounts;
    for (int i = 0; i < 2 * shape.rank(); ++i) {
      amounts.push_back(g.rng.Chance(0.4) ? 0
                                          : g.rng.Int(0, std::min<int64_t>(shape[i / 2] - 1, 9)));
    }
    const TensorId table = g.Constant(I32({shape.rank(), 2}, amounts));
    TensorType scalar = g.TypeOf(x);
    scalar.shape = {};
    g.Output(g.Add(Pad{}, {x, table}));
    g.Output(g.Add(PadV2{}, {x, table, g.Noise(scalar)}));
    const auto mode = g.rng.Pick({MirrorPad::Mode::kReflect, MirrorPad::Mode::kSymmetric});
    g.Output(g.Add(MirrorPad{mode}, {x, table}));
  });
}

TEST(CpuMovement, JoinsAndCuts) {
  CheckRandom(33, [](CheckedGraph& g, TensorId x, const Shape& shape) {
    const auto axis = static_cast<int32_t>(g.rng.Int(0, shape.rank() - 1));
    TensorType other = g.TypeOf(x);
    other.shape = shape.With(axis, g.rng.Int(1, 3));
    const TensorId joined = g.Add(Concatenation{axis}, {x, g.Noise(other), x});
    const TensorId packed = g.Add(Pack{2, axis + 1}, {x, g.Noise(g.TypeOf(x))});
    g.Output(joined);
    g.Output(packed);
    const std::vector<TensorType> two(2, other);
    const TensorId where = g.Indices({axis});
    for (const auto& parts : {g.AddMany(SplitV{2}, {joined, g.Indices({1, -1}), where}, two),
                              g.AddMany(Split{2}, {g.Indices({axis + 1}), packed}, two),
                              g.AddMany(Unpack{2, axis + 1}, {packed}, two)}) {
      for (const TensorId part : parts) g.Output(part);
    }
  });
}

TEST(CpuMovement, RescalesWhatItJoins) {
  CheckedGraph g(3);
  for (const int32_t axis : {0, 1}) {
    const auto piece = [&](float scale, int zero_point) {
      return g.Noise(Type(kUint8, {300, 170}, scale, zero_point));
    };
    g.Output(g.Add(Concatenation{axis}, {piece(0.5f, 7), piece(0.3f, 100), piece(0.9f, 7)}));
  }
  g.Check(0);
}

TEST(CpuMovement, GathersAndUpdates) {
  CheckRandom(34, [](CheckedGraph& g, TensorId x, const Shape& shape) {
    const auto below = [&](const Shape& count, int64_t limit) {
      return g.Given(Random(Type(g.rng.Pick({kInt32, kInt64}), count), g.rng, 0, limit - 1));
    };
    const auto axis = static_cast<int32_t>(g.rng.Int(0, shape.rank() - 1));
    g.Output(g.Add(Gather{axis}, {x, below({2, 3}, shape[axis])}));
    if (axis > 0) {
      g.Output(g.Add(Gather{axis, 1}, {x, below({shape[0], 3}, shape[axis])}));
      g.Output(g.Add(GatherNd{}, {x, below({5, 2}, std::min(shape[0], shape[1]))}));
    }
    TensorType update = g.TypeOf(x);
    update.shape = EachAxis(shape, [&](int64_t size) { return g.rng.Int(1, size); });
    const TensorId start = g.Given(Random(Type(kInt32, {shape.rank()}), g.rng, -2, 9));
    g.Output(g.Add(DynamicUpdateSlice{}, {x, g.Noise(update), start}));
  });
}

TEST(CpuMovement, RefusesAnIndexOutOfRange) {
  CheckedGraph g(1);
  g.Output(g.Add(Gather{}, {g.Weights({3, 2}, 1), g.Input(Type(kInt32, {2}))}));
  EXPECT_THAT(ErrorOf([&] {
                RunModel(g.Build(), {Ints({0, 3})}, On("cpu"));
              }),
              testing::HasSubstr("index 3 is out of range [0, 3)"));
}

TEST(CpuMovement, ResizesAndRearrangesImages) {
  CheckedGraph g(2);
  for (int i = 0; i < 30; ++i) {
    const Shape shape = {g.rng.Int(1, 2), 2 * g.rng.Int(1, 9), 2 * g.rng.Int(1, 9),
                         g.rng.Pick({1, 2, 3, 5, 8, 21, 40})};
    const TensorId size = g.Indices({g.rng.Int(1, 50), g.rng.Int(1, 50)});
    const Resize options = {.align_corners = i % 3 == 1, .half_pixel_centers = i % 3 == 2};
    const TensorId image = g.Noise(shape);
    g.Output(g.Add(ResizeBilinear{options}, {image, size}));
    g.Output(g.Add(ResizeNearestNeighbor{options}, {image, size}));
    const TensorId bytes = g.Noise(Type(kUint8, shape, 1, 0));
    g.Output(g.Add(ResizeNearestNeighbor{options}, {bytes, size}));
    const TensorId deep = g.Add(SpaceToDepth{2}, {i % 2 == 0 ? image : bytes});
    g.Output(deep);
    g.Output(g.Add(DepthToSpace{2}, {deep}));
    const TensorId block = g.Indices({2, 2}),
                   margins = g.Constant(I32({2, 2}, {0, 0, 1.0 * (i % 3), 3.0 * (i % 3)}));
    const TensorId stacked = g.Add(SpaceToBatchNd{}, {i % 2 == 0 ? image : bytes, block, margins});
    g.Output(stacked);
    g.Output(g.Add(BatchToSpaceNd{}, {stacked, block, margins}));
  }
  g.Check(1e-6);
}

}  // namespace
}  // namespace circlet::test
