#include "profile/peak.h"

#include <algorithm>
#include <cmath>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "common/arrays.h"
#include "compiler/compilation.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "runtime/observer.h"

namespace circlet::cli {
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
Tensor Weights(Graph& graph, const TensorType& type) {
  AlignedBytes bytes(type.bytes());
  const size_t size = ElementSize(type.dtype);
  for (int64_t i = 0; i < type.elements(); ++i) {
    StoreAs(type.dtype, static_cast<double>(i % 7 - 3 + type.zero_point()),
            bytes.data() + i * size);
  }
  return {.name = "weights", .type = type, .data = graph.Keep(std::move(bytes))};
}

// `side` cubed multiply-adds.
Model Product(const Op& op, Operands operands, int64_t side) {
  const bool image = op.Is<Conv2D>();
  const Shape rows = image ? Shape{1, side / kImageWidth, kImageWidth, side} : Shape{side, side};
  const Shape filter = image ? Shape{side, 1, 1, side} : Shape{side, side};
  Graph graph;
  Subgraph& main = graph.subgraphs.emplace_back();
  main.inputs = {main.AddTensor({"input", TypeFor(operands.input, rows, 1)})};
  main.outputs = {main.AddTensor({"output", TypeFor(operands.input, rows, 256)})};
  const TensorId weights = main.AddTensor(Weights(graph, TypeFor(operands.weights, filter, 1)));
  main.AddNode(op, {main.inputs[0], weights, kAbsent}, main.outputs);
  return Internals::ModelOf(std::move(graph));
}

// Leaves out copies to and from a device, and the work of any other back end.
struct KernelTimer final : StepObserver {
  void OnStep(const Plan& /*plan*/, const Step& step, Time start, Time end,
              int /*thread*/) override {
    if (step.kind != Step::Kind::kKernel || step.backend != 0) return;
    ms += Milliseconds(end - start);
  }
  double ms = 0;
};

// 0 if the first back end of `options` does not run it.
double FastestMs(const Op& op, Operands operands, int64_t side, const CompileOptions& options) {
  try {
    KernelTimer timer;
    Session session(CompiledModel(Product(op, operands, side), options));
    Internals::Observe(session, &timer);
    double fastest = INFINITY;
    const Stopwatch spent;
    for (int run = 0; fastest > 0 && (run < kFewestRuns || spent.ms() < kMsForEach); ++run) {
      timer.ms = 0;
      session.Run();
      fastest = std::min(fastest, timer.ms);
    }
    return fastest;
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace

std::optional<Peak> MeasurePeak(const std::string& backend, Operands operands,
                                const CompileOptions& options) {
  CompileOptions alone;
  alone.backends = {backend};
  alone.backend_options = options.backend_options;
  alone.threads = options.threads;
  std::optional<Peak> peak;
  for (const Op& op : {Op(Conv2D{}), Op(FullyConnected{})}) {
    for (int64_t side = kSmallestSide; side <= kLargestSide; side *= 2) {
      const double ms = FastestMs(op, operands, side, alone);
      if (ms == 0) break;
      const double rate = static_cast<double>(side * side * side) / ms;
      if (!peak || rate > peak->multiply_adds_per_ms) {
        peak = Peak{rate, Format("{0} {1}x{1}x{1}", op.name(), side)};
      }
      if (ms > kLongEnoughMs) break;
    }
  }
  return peak;
}

}  // namespace circlet::cli
