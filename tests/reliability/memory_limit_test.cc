// What kernels allocate while planning must not get around the memory limit.

#include <gmock/gmock.h>

#include "ops/audio/spectrum.h"
#include "ops/nn/matmul.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::string ErrorWithin(size_t limit, const GraphBuilder& g) {
  return ErrorOf([&] { Session(CompiledModel(g.Build(), {.memory_limit = limit})); });
}

TEST(MemoryLimit, RefusesAHugeAxisBeforePlanningAnEntryForEachPlaceOnIt) {
  GraphBuilder g;
  const auto bytes = [&](const Shape& shape) {
    return g.Input(Type(DataType::kInt8, shape, 1, 0));
  };
  g.Output(g.Add(FullyConnected{}, {bytes({1, 1}), bytes({INT32_MAX, 1})}));
  EXPECT_THAT(ErrorWithin(1 << 20, g),
              AllOf(HasSubstr("int8[2147483647,1] needs"), HasSubstr("over the memory limit")));
}

TEST(MemoryLimit, CountsTheTablesOfFourierTransforms) {
  constexpr int kLength = 1 << 14;  // Tables of 160 KiB.
  const auto error = [](int transforms) {
    GraphBuilder g;
    const TensorId x = g.Input(Type(DataType::kFloat32, {1, 1}));
    for (int i = 0; i < transforms; ++i)
      g.Output(g.Add(Rfft2D{}, {x, g.Constant(Ints({1, kLength}))}, Type(DataType::kComplex64)));
    return ErrorWithin(4 << 20, g);
  };
  EXPECT_EQ(error(4), "no error");
  EXPECT_THAT(error(32), HasSubstr("over the memory limit"));
}

}  // namespace
}  // namespace circlet::test
