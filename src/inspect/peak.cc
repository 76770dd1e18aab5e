#include <algorithm>
#include <cmath>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "circlet/profile.h"
#include "graph/builder.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"

namespace circlet {
namespace {

// A CPU is fastest on a small one that stays in its caches, and a GPU on a large one.
constexpr int64_t kSmallestSide = 128;
constexpr int64_t kLargestSide = 2048;
constexpr double kLongEnoughMs = 2;  // Overheads no longer count, so a larger one gains nothing.
constexpr double kMsForEach = 40;
constexpr int kFewestRuns = 3;
constexpr int64_t kImageWidth = 16;

TensorType TypeFor(DataType type, const Shape& shape, float scale) {
  if (type == DataType::kFloat32) return {type, shape, nullptr};
  return {type, shape, PerTensor(scale, type == DataType::kUint8 ? 128 : 0)};
}

// Small weights, which let the integer kernels take their fastest path.
TensorId AddWeights(SubgraphBuilder& builder, const TensorType& type) {
  std::vector<float> floats;
  std::vector<std::byte> bytes;
  for (int64_t i = 0; i < type.elements(); ++i) {
    const int64_t value = i % 7 - 3 + type.zero_point();
    if (type.quantized()) {
      bytes.push_back(static_cast<std::byte>(value));
    } else {
      floats.push_back(static_cast<float>(value));
    }
  }
  return type.quantized() ? builder.Constant(type, bytes) : builder.Floats(floats, type.shape);
}

// `side` cubed multiply-adds.
Model Product(const Op& op, ProductTypes types, int64_t side) {
  const bool image = op.Is<Conv2D>();
  const Shape rows = image ? Shape{1, side / kImageWidth, kImageWidth, side} : Shape{side, side};
  const Shape filter = image ? Shape{side, 1, 1, side} : Shape{side, side};
  Graph graph;
  SubgraphBuilder builder(graph);
  const TensorId input = builder.Input("input", TypeFor(types.input, rows, 1));
  const TensorId weights = AddWeights(builder, TypeFor(types.weights, filter, 1));
  builder.Output(builder.Add(op, {input, weights, kAbsent}, TypeFor(types.input, rows, 256)));
  return Internals::ModelOf(std::move(graph));
}

// Leaves out copies to and from a device, and the work of any other back end.
double KernelMs(const Profiler& profiler, const std::string& backend) {
  double ms = 0;
  for (size_t i = 0; i < profiler.steps().size(); ++i) {
    const StepProfile& step = profiler.steps()[i];
    if (step.backend == backend && !step.nodes.empty()) ms += profiler.milliseconds()[i];
  }
  return ms;
}

// 0 if the first back end of `options` does not run it.
double FastestMs(const Op& op, ProductTypes types, int64_t side, const CompileOptions& options) {
  try {
    Session session(CompiledModel(Product(op, types, side), options));
    Profiler profiler(session);
    double fastest = INFINITY;
    const Stopwatch spent;
    for (int run = 0; fastest > 0 && (run < kFewestRuns || spent.ms() < kMsForEach); ++run) {
      profiler.StartInterval();
      session.Run();
      fastest = std::min(fastest, KernelMs(profiler, options.backends[0]));
    }
    return fastest;
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

std::optional<PeakRate> MeasurePeak(const std::string& backend, ProductTypes types,
                                    const CompileOptions& options) {
  CompileOptions alone;
  alone.backends = {backend};
  alone.backend_options = options.backend_options;
  alone.threads = options.threads;
  alone.precision = options.precision;
  std::optional<PeakRate> peak;
  for (const Op& op : {Op(Conv2D{}), Op(FullyConnected{})}) {
    for (int64_t side = kSmallestSide; side <= kLargestSide; side *= 2) {
      const double ms = FastestMs(op, types, side, alone);
      if (ms == 0) break;
      const double rate = static_cast<double>(side * side * side) / ms;
      if (!peak || rate > peak->multiply_adds_per_ms) {
        peak = PeakRate{rate, Format("{0} {1}x{1}x{1}", op.name(), side)};
      }
      if (ms > kLongEnoughMs) break;
    }
  }
  return peak;
}

}  // namespace circlet
