// Times a back end on MobileNetV2 or ResNet-50, built here with seeded weights in torchvision's
// form. Usage: gpu_bench mobilenet_v2|resnet50 BATCH BACKEND [KEY=VALUE...] Prints one line of JSON
// when ready, and one with median times for each line that it then reads.

#include <algorithm>
#include <cmath>
#include <iostream>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"
#include "ops/math/binary.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "support/run.h"

namespace circlet::test {
namespace {

constexpr size_t kRuns = 30;  // In a round.

class Network {
 public:
  Model MobileNetV2(int batch) {
    struct Stage {
      int expansion, channels, blocks, stride;
    };
    constexpr Stage kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                                 {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
    TensorId x = Conv(Image(batch), 32, 3, 2, Activation::kRelu6);
    for (const Stage& stage : kStages) {
      for (int block = 0; block < stage.blocks; ++block) {
        TensorId y = stage.expansion == 1
                         ? x
                         : Conv(x, Channels(x) * stage.expansion, 1, 1, Activation::kRelu6);
        y = Conv(Depthwise(y, block == 0 ? stage.stride : 1), stage.channels, 1, 1,
                 Activation::kNone);
        x = block == 0 ? y : graph_.Add(Add{}, {x, y});
      }
    }
    return Classify(Conv(x, 1280, 1, 1, Activation::kRelu6));
  }

  Model ResNet50(int batch) {
    TensorId x = Conv(Image(batch), 64, 7, 2, Activation::kRelu);
    x = graph_.Add(MaxPool2D{{.window = Stride(2), .filter_height = 3, .filter_width = 3}}, {x});
    int64_t width = 64;
    for (const int blocks : {3, 4, 6, 3}) {
      for (int block = 0; block < blocks; ++block) {
        const int stride = block == 0 && width > 64 ? 2 : 1;
        const TensorId shortcut = block == 0 ? Conv(x, 4 * width, 1, stride, Activation::kNone) : x;
        x = Conv(Conv(x, width, 1, 1, Activation::kRelu), width, 3, stride, Activation::kRelu);
        x = graph_.Add(Add{Activation::kRelu},
                       {shortcut, Conv(x, 4 * width, 1, 1, Activation::kNone)});
      }
      width *= 2;
    }
    return Classify(x);
  }

 private:
  static Window Stride(int stride) { return {.stride_h = stride, .stride_w = stride}; }
  TensorId Image(int batch) { return graph_.Input(Type(DataType::kFloat32, {batch, 224, 224, 3})); }
  int64_t Channels(TensorId x) { return graph_.TypeOf(x).shape.back(); }

  // The weights' spread keeps that of the activations.
  std::vector<TensorId> Layer(TensorId x, const Shape& shape, int64_t channels) {
    const double bound =
        std::sqrt(4.0 * static_cast<double>(channels) / static_cast<double>(shape.elements()));
    return {x, graph_.Constant(Random(Type(DataType::kFloat32, shape), rng_, -bound, bound)),
            graph_.Constant(Random(Type(DataType::kFloat32, {channels}), rng_, -0.05, 0.05))};
  }
  TensorId Conv(TensorId x, int64_t channels, int size, int stride, Activation activation) {
    Conv2D op{.window = Stride(stride)};
    op.activation = activation;
    return graph_.Add(op, Layer(x, {channels, size, size, Channels(x)}, channels));
  }
  TensorId Depthwise(TensorId x, int stride) {
    DepthwiseConv2D op{.window = Stride(stride)};
    op.activation = Activation::kRelu6;
    return graph_.Add(op, Layer(x, {1, 3, 3, Channels(x)}, Channels(x)));
  }
  Model Classify(TensorId x) {
    x = graph_.Add(Mean{}, {x, graph_.Constant(Ints({1, 2}))});
    graph_.Output(graph_.Add(FullyConnected{}, Layer(x, {1000, Channels(x)}, 1000)));
    return graph_.Build();
  }

  Rng rng_{1};
  GraphBuilder graph_;
};

struct PlainContext final : StepContext {
  PlainContext() : StepContext(nullptr) {}
  void CheckInterrupt() override {}
};

void Serve(const Model& model, const CompileOptions& options) {
  const CompiledModel compiled(model, options);
  Session session(compiled);
  Session cpu(CompiledModel(model, On("cpu", 0)));
  Rng rng(2);
  const std::vector<Value> inputs = RandomInputs(model, rng);
  const Value actual = RunSession(session, inputs)[0];
  const Value expected = RunSession(cpu, inputs)[0];
  double error = 0;
  double largest = 0;
  for (int64_t i = 0; i < expected.type.elements(); ++i) {
    if (!(std::abs(actual.At(i) - expected.At(i)) <= error))
      error = std::abs(actual.At(i) - expected.At(i));
    largest = std::max(largest, std::abs(expected.At(i)));
  }
  const Plan& plan = *Internals::PlansOf(session)[0];
  const auto elsewhere =
      std::count_if(plan.placements.begin(), plan.placements.end(),
                    [](const Placement& placement) { return placement.backend != 0; });
  std::cout << Format(R"({{"device": "{}", "nodes_elsewhere": {}, "relative_error": {:.2g}}})",
                      Internals::CompilationOf(compiled).backends()[0].context->device(), elsewhere,
                      error / largest)
            << std::endl;
  const auto first_kernel =
      std::find_if(plan.steps.begin(), plan.steps.end(),
                   [](const Step& step) { return step.kind == Step::Kind::kKernel; });
  PlainContext context;
  for (std::string line; std::getline(std::cin, line);) {
    const double whole = MedianMilliseconds([&] { session.Run(); }, kRuns);
    // Without the input's upload. The result's download is what waits for the device.
    const auto on_device = [&] {
      for (auto step = first_kernel; step != plan.steps.end(); ++step) step->run(context);
    };
    const double resident = MedianMilliseconds(on_device, kRuns);
    std::cout << Format(R"({{"on_device_ms": {:.4f}, "with_transfers_ms": {:.4f}}})", resident,
                        whole)
              << std::endl;
  }
}

}  // namespace
}  // namespace circlet::test

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: gpu_bench mobilenet_v2|resnet50 BATCH BACKEND [KEY=VALUE...]\n";
    return 2;
  }
  circlet::CompileOptions options = {.backends = {argv[3]}};
  for (const std::string setting : std::span(argv + 4, argc - 4)) {
    options.backend_options[setting.substr(0, setting.find('='))] =
        setting.substr(setting.find('=') + 1);
  }
  circlet::test::Network network;
  const int batch = std::stoi(argv[2]);
  circlet::test::Serve(
      argv[1] == std::string("resnet50") ? network.ResNet50(batch) : network.MobileNetV2(batch),
      options);
}
