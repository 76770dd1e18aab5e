#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/ref/dispatch.h"
#include "backends/ref/math/arithmetic.h"
#include "backends/ref/registry.h"
#include "ops/nn/pool.h"

namespace circlet::ref {
namespace {

// The part of one window that lies within the input, in one channel.
struct Patch {
  int64_t first;  // The input element under the window's first tap, which may lie outside.
  Taps rows;
  Taps columns;

  int64_t count() const { return rows.count() * columns.count(); }

  // Calls `body(input element, place in the window)`.
  template <typename Body>
  void ForEach(const WindowGeometry& g, const Body& body) const {
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; ++x) {
        body(first + (y * g.width.input + x) * g.input_channels, y * g.width.size + x);
      }
    }
  }
};

// Calls `body(patch, output element)`.
void ForEachPatch(const WindowGeometry& g, StepContext& context,
                  FunctionRef<void(const Patch&, int64_t)> body) {
  int64_t output = 0;
  for (int64_t batch = 0; batch < g.batches; ++batch) {
    for (int64_t y = 0; y < g.height.output; ++y) {
      for (int64_t x = 0; x < g.width.output; ++x) {
        context.CheckInterrupt();
        const int64_t row = batch * g.height.input + g.height.Position(y, 0);
        Patch patch = {(row * g.width.input + g.width.Position(x, 0)) * g.input_channels,
                       g.height.TapsWithin(y, g.height.input),
                       g.width.TapsWithin(x, g.width.input)};
        for (int64_t c = 0; c < g.input_channels; ++c, ++patch.first) body(patch, output++);
      }
    }
  }
}

template <typename T>
T Average(const WindowGeometry& g, const Patch& patch, const T* input) {
  std::conditional_t<std::is_integral_v<T>, int64_t, float> sum = 0;
  patch.ForEach(g, [&](int64_t i, int64_t) { sum += input[i]; });
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>((sum + (sum > 0 ? patch.count() : -patch.count()) / 2) / patch.count());
  } else {
    return sum / static_cast<float>(patch.count());
  }
}

template <typename T>
T Maximum(const WindowGeometry& g, const Patch& patch, const T* input) {
  using Limits = std::numeric_limits<T>;
  T maximum = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  patch.ForEach(g, [&](int64_t i, int64_t) { maximum = kLarger(input[i], maximum); });
  return maximum;
}

float RootMeanSquare(const WindowGeometry& g, const Patch& patch, const float* input) {
  float sum = 0;
  patch.ForEach(g, [&](int64_t i, int64_t) { sum += input[i] * input[i]; });
  return std::sqrt(sum / static_cast<float>(patch.count()));
}

template <typename T>
Range<T> OutputRange(const Pool2D& op, const BoundNode& node) {
  if constexpr (std::is_integral_v<T>) {
    const Range<int32_t> range = QuantizedRange(op.activation, node.Output());
    return {static_cast<T>(range.min), static_cast<T>(range.max)};
  } else {
    return FloatRange(op.activation);
  }
}

template <typename T>
void BuildPool(const Pool2D& op, const BoundNode& node, PlanBuilder& builder,
               T (*reduce)(const WindowGeometry&, const Patch&, const T*)) {
  const WindowGeometry g = op.Geometry(node);
  const Range<T> range = OutputRange<T>(op, node);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext& context) {
    ForEachPatch(g, context, [&](const Patch& patch, int64_t i) {
      output.data<T>()[i] = range.Clamp(reduce(g, patch, input.data<T>()));
    });
  });
}

void Unpool(const WindowGeometry& g, const float* values, const float* places, Range<float> range,
            float* output) {
  const int64_t window = g.height.size * g.width.size;
  const int64_t channels = g.input_channels;
  for (int64_t i = 0; i < g.batches * g.height.input * g.width.input * channels; ++i) {
    RequireValue(places[i] >= 0 && places[i] < static_cast<double>(window),
                 "index {} is outside the window of {} values", places[i], window);
    const auto place = static_cast<int64_t>(places[i]);
    const int64_t pixel = i / channels;
    const int64_t row = pixel / g.width.input;
    const int64_t y = g.height.Position(row % g.height.input, place / g.width.size);
    const int64_t x = g.width.Position(pixel % g.width.input, place % g.width.size);
    if (y < 0 || y >= g.height.output || x < 0 || x >= g.width.output) continue;
    const int64_t target = (row / g.height.input * g.height.output + y) * g.width.output + x;
    output[target * channels + i % channels] = range.Clamp(values[i]);
  }
}

void BuildAveragePool(const Pool2D& op, const BoundNode& node, PlanBuilder& builder) {
  Dispatch<float, int8_t, uint8_t, int16_t>(
      node.Input(0).dtype, [&]<typename T>(T) { BuildPool(op, node, builder, Average<T>); });
}

void BuildMaxPool(const Pool2D& op, const BoundNode& node, PlanBuilder& builder) {
  Dispatch<float, int8_t, uint8_t, int16_t>(
      node.Input(0).dtype, [&]<typename T>(T) { BuildPool(op, node, builder, Maximum<T>); });
}

void BuildL2Pool(const Pool2D& op, const BoundNode& node, PlanBuilder& builder) {
  BuildPool(op, node, builder, RootMeanSquare);
}

void BuildMaxPoolWithArgmax(const Pool2D& op, const BoundNode& node, PlanBuilder& builder) {
  const WindowGeometry g = op.Geometry(node);
  const Range<float> range = FloatRange(op.activation);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer maxima = builder.Write(node.Output(0));
  const Buffer places = builder.Write(node.Output(1));
  builder.AddStep(node, [=](StepContext& context) {
    ForEachPatch(g, context, [&](const Patch& patch, int64_t output) {
      float maximum = -INFINITY;
      int64_t best = patch.rows.begin * g.width.size + patch.columns.begin;
      patch.ForEach(g, [&](int64_t i, int64_t place) {
        if (input.data<float>()[i] <= maximum || std::isnan(maximum)) return;
        maximum = input.data<float>()[i];
        best = place;
      });
      maxima.data<float>()[output] = range.Clamp(maximum);
      places.data<float>()[output] = static_cast<float>(best);
    });
  });
}

void BuildMaxUnpool(const MaxUnpool2D& op, const BoundNode& node, PlanBuilder& builder) {
  const WindowGeometry g = op.Geometry(node);
  const Range<float> range = FloatRange(op.activation);
  const int64_t count = node.Output().elements();
  const Buffer values = builder.Read(node.Input(0));
  const Buffer places = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    std::fill_n(output.data<float>(), count, 0.0f);
    Unpool(g, values.data<float>(), places.data<float>(), range, output.data<float>());
  });
}

}  // namespace

void RegisterPoolKernels(KernelRegistry& registry) {
  registry.Add<AveragePool2D, BuildAveragePool>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<MaxPool2D, BuildMaxPool>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<L2Pool2D, BuildL2Pool>(DataType::kFloat32);
  registry.Add<MaxPoolWithArgmax2D, BuildMaxPoolWithArgmax>(DataType::kFloat32);
  registry.Add<MaxUnpool2D, BuildMaxUnpool>(DataType::kFloat32);
}

}  // namespace circlet::ref
