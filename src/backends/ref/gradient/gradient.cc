#include "ops/gradient/gradient.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "backends/ref/registry.h"
#include "base/mapped_file.h"
#include "graph/strings.h"
#include "graph/tensor_file.h"

namespace circlet::ref {
namespace {

// A tap of a window: which it is, and where its pixel starts in the input.
struct Tap {
  int64_t number;
  int64_t input;
};

// For each window, calls visit(where its output pixel starts, how many taps meet the input, a
// function from their position to each Tap).
template <typename Visit>
void ForEachWindow(const WindowGeometry& g, StepContext& context, const Visit& visit) {
  int64_t output = 0;
  for (int64_t n = 0; n < g.batches; ++n) {
    for (int64_t y = 0; y < g.height.output; ++y) {
      for (int64_t x = 0; x < g.width.output; ++x, output += g.output_channels) {
        if (x == 0) context.CheckInterrupt();
        const Taps rows = g.height.TapsWithin(y, g.height.input);
        const Taps columns = g.width.TapsWithin(x, g.width.input);
        visit(output, rows.count() * columns.count(), [&](int64_t i) {
          const int64_t row = rows.begin + i / columns.count();
          const int64_t column = columns.begin + i % columns.count();
          const int64_t pixel = (n * g.height.input + g.height.Position(y, row)) * g.width.input +
                                g.width.Position(x, column);
          return Tap{row * g.width.size + column, pixel * g.input_channels};
        });
      }
    }
  }
}

// Calls visit(input index, filter index, output index) for each product of a convolution.
template <typename Visit>
void ForEachProduct(const WindowGeometry& g, StepContext& context, const Visit& visit) {
  const int64_t inputs = g.input_channels / g.groups;
  const int64_t outputs = g.output_channels / g.groups;
  ForEachWindow(g, context, [&](int64_t output, int64_t taps, const auto& tap_at) {
    for (int64_t t = 0; t < taps; ++t) {
      const Tap tap = tap_at(t);
      for (int64_t i = 0; i < g.input_channels; ++i) {
        const int64_t weights = (tap.number * inputs + i % inputs) * g.output_channels;
        const int64_t first = i / inputs * outputs;
        for (int64_t o = first; o < first + outputs; ++o) {
          visit(tap.input + i, weights + o, output + o);
        }
      }
    }
  });
}

// Adds a step that sums into its output, which starts as zeros.
template <typename Sum>
void AddSummingStep(const BoundNode& node, PlanBuilder& builder, const Sum& sum) {
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, count = node.Output().elements()](StepContext& context) {
    std::fill_n(output.data<float>(), count, 0.0f);
    sum(context, output.data<float>());
  });
}

template <typename T>
void BuildReluGrad(const BoundNode& node, PlanBuilder& builder) {
  const Buffer gradient = builder.Read(node.Input(0));
  const Buffer values = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, count = node.Output().elements()](StepContext&) {
    for (int64_t i = 0; i < count; ++i) {
      const float value = values.data<float>()[i];
      const bool passes = value > T::kRange.min && value < T::kRange.max;
      output.data<float>()[i] = passes ? gradient.data<float>()[i] : 0;
    }
  });
}

template <typename T>
void BuildFilterGradient(const T& op, const BoundNode& node, PlanBuilder& builder) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer gradient = builder.Read(node.Input(2));
  AddSummingStep(node, builder, [=, g = op.Geometry(node)](StepContext& context, float* sums) {
    ForEachProduct(g, context, [&](int64_t x, int64_t w, int64_t y) {
      sums[w] += input.data<float>()[x] * gradient.data<float>()[y];
    });
  });
}

template <typename T>
void BuildInputGradient(const T& op, const BoundNode& node, PlanBuilder& builder) {
  const Buffer filter = builder.Read(node.Input(1));
  const Buffer gradient = builder.Read(node.Input(2));
  AddSummingStep(node, builder, [=, g = op.Geometry(node)](StepContext& context, float* sums) {
    ForEachProduct(g, context, [&](int64_t x, int64_t w, int64_t y) {
      sums[x] += filter.data<float>()[w] * gradient.data<float>()[y];
    });
  });
}

void BuildMaxPoolGrad(const MaxPoolGrad& op, const BoundNode& node, PlanBuilder& builder) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer gradient = builder.Read(node.Input(2));
  AddSummingStep(node, builder, [=, g = op.Geometry(node)](StepContext& context, float* sums) {
    const float* values = input.data<float>();
    ForEachWindow(g, context, [&](int64_t output, int64_t taps, const auto& tap_at) {
      for (int64_t c = 0; taps > 0 && c < g.input_channels; ++c) {
        int64_t best = tap_at(0).input + c;
        for (int64_t t = 1; t < taps; ++t) {
          const int64_t at = tap_at(t).input + c;
          if (values[at] > values[best]) best = at;
        }
        sums[best] += gradient.data<float>()[output + c];
      }
    });
  });
}

void BuildAvgPoolGrad(const AvgPoolGrad& op, const BoundNode& node, PlanBuilder& builder) {
  const Buffer gradient = builder.Read(node.Input(1));
  AddSummingStep(node, builder, [=, g = op.Geometry(node)](StepContext& context, float* sums) {
    ForEachWindow(g, context, [&](int64_t output, int64_t taps, const auto& tap_at) {
      const float share = 1 / static_cast<float>(std::max<int64_t>(taps, 1));
      for (int64_t t = 0; t < taps; ++t) {
        float* pixel = sums + tap_at(t).input;
        const float* from = gradient.data<float>() + output;
        for (int64_t c = 0; c < g.input_channels; ++c) pixel[c] += from[c] * share;
      }
    });
  });
}

void BuildBroadcastGradientArgs(const BoundNode& node, PlanBuilder& builder) {
  const std::array axes = {BroadcastGradientArgs::Axes(node, 0),
                           BroadcastGradientArgs::Axes(node, 1)};
  const std::array outputs = {builder.Write(node.Output(0)), builder.Write(node.Output(1))};
  const std::array sizes = {ElementSize(node.Output(0).dtype), ElementSize(node.Output(1).dtype)};
  builder.AddStep(node, [=](StepContext&) {
    for (const int which : {0, 1}) {
      for (size_t i = 0; i < axes[which].size(); ++i) {
        std::memcpy(outputs[which].data() + i * sizes[which], &axes[which][i], sizes[which]);
      }
    }
  });
}

std::string PathIn(Buffer strings) {
  const std::string_view path = StringAt(strings.data(), 0);
  RequireValue(!path.empty() && path.find('\0') == std::string_view::npos,
               "the path is empty, or holds a NUL");
  return std::string(path);
}

void BuildSave(const BoundNode& node, PlanBuilder& builder) {
  std::vector<Buffer> buffers;
  std::vector<TensorType> types;
  for (int i = 0; i < node.input_count(); ++i) {
    buffers.push_back(builder.Read(node.Input(i)));
    types.push_back(node.Input(i));
  }
  builder.AddStep(node, [=](StepContext&) {
    std::vector<NamedTensor> tensors;
    for (size_t i = 2; i < buffers.size(); ++i) {
      tensors.push_back({std::string(StringAt(buffers[1].data(), std::ssize(tensors))),
                         types[i],
                         {buffers[i].data(), types[i].bytes()}});
    }
    WriteTensorFile(PathIn(buffers[0]), tensors);
  });
}

void BuildRestore(const BoundNode& node, PlanBuilder& builder) {
  const Buffer path = builder.Read(node.Input(0));
  const Buffer name = builder.Read(node.Input(1));
  DynamicTensor* output = &builder.WriteDynamic(node.Output());
  builder.AddStep(node, [=, dtype = node.Output().dtype](StepContext&) {
    const MappedFile file(PathIn(path));
    try {
      const std::vector<NamedTensor> tensors = ParseTensorFile(file.bytes());
      const std::string_view wanted = StringAt(name.data(), 0);
      const auto found = std::ranges::find(tensors, wanted, &NamedTensor::name);
      RequireValue(found != tensors.end() && found->type.dtype == dtype, "it has no {} tensor '{}'",
                   dtype, wanted);
      output->Assign(found->type.shape, found->bytes);
    } catch (const Error&) {
      RethrowAt(PathIn(path));
    }
  });
}

}  // namespace

void RegisterGradientKernels(KernelRegistry& registry) {
  constexpr DataType kFloat = DataType::kFloat32;
  registry.Add<ReluGrad, BuildReluGrad<ReluGrad>>(kFloat);
  registry.Add<Relu6Grad, BuildReluGrad<Relu6Grad>>(kFloat);
  registry.Add<Conv2DBackpropFilter, BuildFilterGradient<Conv2DBackpropFilter>>(kFloat);
  registry.Add<DepthwiseBackpropFilter, BuildFilterGradient<DepthwiseBackpropFilter>>(kFloat);
  registry.Add<Conv2DBackpropInput, BuildInputGradient<Conv2DBackpropInput>>(kFloat);
  registry.Add<DepthwiseBackpropInput, BuildInputGradient<DepthwiseBackpropInput>>(kFloat);
  registry.Add<MaxPoolGrad, BuildMaxPoolGrad>(kFloat);
  registry.Add<AvgPoolGrad, BuildAvgPoolGrad>(kFloat);
  registry.Add<BroadcastGradientArgs, BuildBroadcastGradientArgs>(kIndexTypes);
  registry.Add<SaveTensors, BuildSave>(DataType::kString);
  registry.Add<RestoreTensor, BuildRestore>(DataType::kString);
}

}  // namespace circlet::ref
