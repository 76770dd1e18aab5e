// Seeded shapes for quantized graphs, and their comparison with `ref`.
#pragma once

#include <gtest/gtest.h>

#include "cpu/every_isa.h"
#include "cpu/quantized_graph.h"

namespace circlet::test {

// `build` returns the graph's output.
inline void ExpectSameAsRef(int seeds, FunctionRef<TensorId(QuantizedGraph&, Rng&)> build) {
  for (int seed = 0; seed < seeds; ++seed) {
    QuantizedGraph graph(seed);
    graph.builder.Output(build(graph, graph.rng));
    const Model model = graph.builder.Build();
    ASSERT_EQ(NodesByBackend(model, On("cpu")).count("ref"), 0) << "seed " << seed;
    ASSERT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, graph.rng), 0), "")
        << "seed " << seed;
  }
}

inline int32_t Step(Rng& rng) { return rng.Pick({1, 1, 1, 2, 2, 3}); }

// VALID only where a window of up to 5 x 5 taps is sure to fit `image`.
inline Window AnyWindow(Rng& rng, const Shape& image, bool dilates = true) {
  const auto dilation = [&] { return dilates && rng.Chance(0.3) ? Step(rng) : 1; };
  Window window = {Padding::kSame, Step(rng), Step(rng), dilation(), dilation()};
  if (image[1] > 4 * window.dilation_h && image[2] > 4 * window.dilation_w && rng.Chance(0.5)) {
    window.padding = Padding::kValid;
  }
  return window;
}

inline Shape AnyImage(Rng& rng, int64_t channels) {
  return {rng.Pick({1, 1, 2}), rng.Int(1, 14), rng.Int(1, 14), channels};
}

// Some short of a vector, some whole, and some of several panels.
inline int64_t AnyChannels(Rng& rng) {
  return rng.Pick({rng.Int(1, 7), 8 * rng.Int(1, 4), rng.Int(9, 40), rng.Int(41, 150)});
}

}  // namespace circlet::test
