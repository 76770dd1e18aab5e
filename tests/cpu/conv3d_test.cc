#include "ops/nn/conv3d.h"

#include "cpu/checked_graph.h"

namespace circlet::test {
namespace {

TEST(CpuConv3D, MatchesRefOnAnyWindow) {
  CheckedGraph g(1);
  const auto step = [&] { return g.rng.Pick({1, 1, 2}); };
  for (int i = 0; i < 20; ++i) {
    const Shape volume = {g.rng.Int(1, 2), g.rng.Int(5, 7), g.rng.Int(5, 9), g.rng.Int(5, 11),
                          g.rng.Pick({1, 3, 10})};
    const Shape filter = {g.rng.Int(1, 3), g.rng.Int(1, 3), g.rng.Int(1, 3), volume[4],
                          g.rng.Pick({1, 8, 35})};
    const Conv3D op = {g.rng.Pick({Padding::kSame, Padding::kValid}),
                       step(),
                       step(),
                       step(),
                       step(),
                       step(),
                       step(),
                       g.rng.Pick({Activation::kNone, Activation::kRelu})};
    g.Output(g.Add(op, {g.Noise(volume), g.Weights(filter, filter.Product(0, 4)),
                        i % 3 == 0 ? kAbsent : g.Weights({filter[4]}, 4)}));
  }
  g.Check();
}

}  // namespace
}  // namespace circlet::test
