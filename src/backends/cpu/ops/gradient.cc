// The operators that only training uses. Each sum is made by one thread in one order, so the
// results do not depend on how many there are.

#include "ops/gradient/gradient.h"

#include <algorithm>
#include <vector>

#include "backends/cpu/kernels/gradient.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/gradient.h"

namespace circlet::cpu::general {
namespace {

constexpr Index kChannelGroup = 16;  // A cache line, which threads then do not share.

Index PaddedSize(const WindowAxis& axis) { return axis.pad_before + axis.input + axis.pad_after(); }

// The outputs whose window has this tap within the input.
Interval OutputsMeeting(const WindowAxis& axis, Index tap) {
  const auto outputs_before = [&](Index position) {
    return std::clamp<Index>(DivideUp(position - axis.Position(0, tap), axis.stride), 0,
                             axis.output);
  };
  return {outputs_before(0), outputs_before(axis.input)};
}

template <typename T>
void BuildReluGrad(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Buffer gradient = builder.Read(node.Input(0));
  const Buffer values = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AllowInPlace(output, gradient);
  builder.AllowInPlace(output, values);
  const Tasks tasks(builder, node.Output().elements(), 0.25);
  const auto clamp = SimdKernels<GradientKernels>(planner.isa()).clamp;
  AddStep(builder, "relu_gradient", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index) {
      clamp(gradient.data<float>() + mine.begin, values.data<float>() + mine.begin, T::kRange.min,
            T::kRange.max, mine.size(), output.data<float>() + mine.begin);
    });
  });
}

void CopyWithPadding(const WindowGeometry& g, const float* input, Interval rows, float* padded) {
  const Index height = PaddedSize(g.height);
  const Index row_floats = PaddedSize(g.width) * g.input_channels;
  const Index before = g.width.pad_before * g.input_channels;
  const Index inside = g.width.input * g.input_channels;
  for (Index row = rows.begin; row < rows.end; ++row) {
    float* to = padded + row * row_floats;
    const Index y = row % height - g.height.pad_before;
    if (y < 0 || y >= g.height.input) {
      std::fill_n(to, row_floats, 0.0f);
      continue;
    }
    std::fill_n(to, before, 0.0f);
    std::copy_n(input + (row / height * g.height.input + y) * inside, inside, to + before);
    std::fill(to + before + inside, to + row_floats, 0.0f);
  }
}

Support TakesFilterGradient(const BoundNode& node, Isa) {
  const WindowGeometry g = node.As<Conv2DBackpropFilter>()->Geometry(node);
  if (g.groups != 1) return Support::No("it has groups");
  const double padded = static_cast<double>(g.batches * g.input_channels) *
                        static_cast<double>(PaddedSize(g.height)) *
                        static_cast<double>(PaddedSize(g.width));
  const auto elements = static_cast<double>(node.Input(0).elements());
  return padded <= std::min<double>(64 * elements, INT32_MAX) ? Support::Yes()
                                                              : Support::No("it is mostly padding");
}

// A product whose depth is the pixels: both operands already have their channels side by side.
void BuildFilterGradient(const Conv2DBackpropFilter& op, const BoundNode& node, Planner& planner) {
  constexpr Index kBandRows = 48;          // A multiple of every tile's.
  constexpr Index kChunkFloats = 6 << 10;  // Of the gradient, to stay in L1 while bands pass it.
  const WindowGeometry g = op.Geometry(node);
  const GradientKernels& kernels = SimdKernels<GradientKernels>(planner.isa());
  const Index height = PaddedSize(g.height);
  const Index width = PaddedSize(g.width);
  std::vector<int32_t> offsets;
  for (Index row = 0; row < g.batches * g.height.output; ++row) {
    const Index y = row / g.height.output * height + row % g.height.output * g.height.stride;
    for (Index x = 0; x < g.width.output; ++x) {
      offsets.push_back(static_cast<int32_t>((y * width + x * g.width.stride) * g.input_channels));
    }
  }
  // Rows of the result whose inputs lie end to end.
  struct Band {
    Index row, rows, input;
  };
  std::vector<Band> bands;
  const Index joined = g.width.dilation == 1 ? g.width.size : 1;
  for (Index tap = 0; tap < g.height.size * g.width.size; tap += joined) {
    const Index pixel =
        tap / g.width.size * g.height.dilation * width + tap % g.width.size * g.width.dilation;
    for (Index at = 0, size = joined * g.input_channels; at < size; at += kBandRows) {
      bands.push_back({tap * g.input_channels + at, std::min(kBandRows, size - at),
                       pixel * g.input_channels + at});
    }
  }
  PlanBuilder& builder = planner.builder();
  const Buffer input = builder.Read(node.Input(0));
  const Buffer gradient = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  const bool pads = height != g.height.input || width != g.width.input;
  const Buffer padded =
      pads ? builder.Scratch(g.batches * height * width * g.input_channels * kFloatBytes) : input;
  const Tasks padding(builder, g.batches * height,
                      static_cast<double>(width * g.input_channels) / 4);
  const Index cols = g.output_channels;
  const Index panels = DivideUp(cols, kernels.panel_cols);
  const Index chunk = kChunkFloats / std::min(kernels.panel_cols, RoundUp(cols, kChannelGroup));
  const Index pixels = std::ssize(offsets);
  const Tasks tasks(builder, panels * std::ssize(bands),
                    static_cast<double>(pixels * bands[0].rows));
  AddStep(builder, "filter_gradient", node, [=, &kernels](StepContext& context) {
    if (pads) {
      padding.Run(context, [&](Interval rows, Index) {
        CopyWithPadding(g, input.data<float>(), rows, padded.data<float>());
      });
    }
    tasks.Run(context, [&](Interval mine, Index) {
      for (Index first = 0; first < pixels; first += chunk) {
        for (Index item = mine.begin; item < mine.end; ++item) {
          const Band& band = bands[item % bands.size()];
          const Index col = item / std::ssize(bands) * kernels.panel_cols;
          kernels.outer_products({padded.data<float>() + band.input, offsets.data() + first,
                                  gradient.data<float>() + first * cols + col,
                                  output.data<float>() + band.row * cols + col, cols,
                                  std::min(chunk, pixels - first), band.rows,
                                  std::min(kernels.panel_cols, cols - col), first > 0});
        }
      }
    });
  });
}

template <typename T>
Support TakesDepthwise(const BoundNode& node, Isa) {
  const WindowGeometry g = node.As<T>()->Geometry(node);
  return g.input_channels == g.output_channels ? Support::Yes()
                                               : Support::No("it multiplies the channels");
}

// Both gradients of a depthwise convolution visit each tap for each row of its output.
template <typename T>
void BuildDepthwiseGradient(const T& op, const BoundNode& node, Planner& planner) {
  constexpr bool kOfFilter = std::is_same_v<T, DepthwiseBackpropFilter>;
  const WindowGeometry g = op.Geometry(node);
  const GradientKernels& kernels = SimdKernels<GradientKernels>(planner.isa());
  PlanBuilder& builder = planner.builder();
  const Buffer operand = builder.Read(node.Input(kOfFilter ? 0 : 1));
  const Buffer gradient = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  const Index depth = g.input_channels;
  const Index output_pixels = node.Output().elements() / depth;
  std::vector<Interval> columns;
  for (Index tap = 0; tap < g.width.size; ++tap) columns.push_back(OutputsMeeting(g.width, tap));
  const Index products = node.Input(2).elements() / depth * g.height.size * g.width.size;
  const Tasks tasks(builder, DivideUp(depth, kChannelGroup), static_cast<double>(products));
  AddStep(builder, "depthwise_gradient", node, [=, &kernels](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index) {
      const Index first = mine.begin * kChannelGroup;
      const Index channels = std::min(depth, mine.end * kChannelGroup) - first;
      const float* from = operand.data<float>() + first;
      float* to = output.data<float>() + first;
      // Pixels are zeroed just before they are first added to, while they are in the cache.
      Index zeroed = 0;
      const auto zero_up_to = [&](Index end) {
        for (; zeroed < end; ++zeroed) std::fill_n(to + zeroed * depth, channels, 0.0f);
      };
      if (kOfFilter) zero_up_to(output_pixels);
      for (Index row = 0; row < g.batches * g.height.output; ++row) {
        const Index y = row % g.height.output;
        const Taps taps = g.height.TapsWithin(y, g.height.input);
        for (Index ky = taps.begin; ky < taps.end; ++ky) {
          const Index line =
              (row / g.height.output * g.height.input + g.height.Position(y, ky)) * g.width.input;
          if (!kOfFilter) zero_up_to(line + g.width.input);
          for (Index kx = 0; kx < g.width.size; ++kx) {
            const Interval xs = columns[kx];
            if (xs.empty()) continue;
            const TapRun run = {
                xs.size(), channels, g.width.stride * depth,
                gradient.data<float>() + (row * g.width.output + xs.begin) * depth + first, depth};
            const Index pixel = (line + g.width.Position(xs.begin, kx)) * depth;
            const Index weights = (ky * g.width.size + kx) * depth;
            kOfFilter ? kernels.tap_weights(run, from + pixel, to + weights)
                      : kernels.tap_inputs(run, from + weights, to + pixel);
          }
        }
      }
      zero_up_to(output_pixels);
    });
  });
}

void BuildMaxPoolGrad(const MaxPoolGrad& op, const BoundNode& node, Planner& planner) {
  const WindowGeometry g = op.Geometry(node);
  PlanBuilder& builder = planner.builder();
  const Buffer input = builder.Read(node.Input(0));
  const Buffer maxima = builder.Read(node.Input(1));
  const Buffer gradient = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  const Index depth = g.input_channels;
  const Index image = g.height.input * g.width.input * depth;
  const Index windows = g.height.output * g.width.output;
  const Tasks tasks(builder, g.batches, static_cast<double>(image));
  const TaskScratch scratch(builder, tasks.size(), depth * kFloatBytes);
  const auto take = SimdKernels<GradientKernels>(planner.isa()).take_maximum;
  AddStep(builder, "max_pool_gradient", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index task) {
      float* left = scratch.For<float>(task);
      std::fill_n(output.data<float>() + mine.begin * image, mine.size() * image, 0.0f);
      for (Index window = mine.begin * windows; window < mine.end * windows; ++window) {
        const Index y = window % windows / g.width.output;
        const Index x = window % g.width.output;
        const Taps rows = g.height.TapsWithin(y, g.height.input);
        const Taps columns = g.width.TapsWithin(x, g.width.input);
        std::copy_n(gradient.data<float>() + window * depth, depth, left);
        for (Index ky = rows.begin; ky < rows.end; ++ky) {
          for (Index kx = columns.begin; kx < columns.end; ++kx) {
            const Index at =
                window / windows * image +
                (g.height.Position(y, ky) * g.width.input + g.width.Position(x, kx)) * depth;
            take(input.data<float>() + at, maxima.data<float>() + window * depth, depth, left,
                 output.data<float>() + at);
          }
        }
      }
    });
  });
}

}  // namespace

void RegisterGradients(KernelRegistry& registry) {
  using enum DataType;
  registry.Add<ReluGrad, BuildReluGrad<ReluGrad>>(kFloat32);
  registry.Add<Relu6Grad, BuildReluGrad<Relu6Grad>>(kFloat32);
  registry.Add<Conv2DBackpropFilter, BuildFilterGradient>(kFloat32, TakesFilterGradient);
  registry.Add<DepthwiseBackpropFilter, BuildDepthwiseGradient<DepthwiseBackpropFilter>>(
      kFloat32, TakesDepthwise<DepthwiseBackpropFilter>);
  registry.Add<DepthwiseBackpropInput, BuildDepthwiseGradient<DepthwiseBackpropInput>>(
      kFloat32, TakesDepthwise<DepthwiseBackpropInput>);
  registry.Add<MaxPoolGrad, BuildMaxPoolGrad>(kFloat32);
}

}  // namespace circlet::cpu::general
