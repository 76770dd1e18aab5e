// Times a convolution network through NNAPI and through the C++ API, in turns, on one thread.
// NNAPI's time includes making the execution, setting its buffers and freeing it.

#include <android/NeuralNetworks.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <random>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "ops/nn/conv.h"

namespace circlet {
namespace {

// 3 x 3 convolutions with these output channels, each of which halves the image.
constexpr uint32_t kChannels[] = {16, 32, 64, 128};
constexpr int kRounds = 1000;

using Dims = std::vector<uint32_t>;

void Check(int code) {
  if (code != ANEURALNETWORKS_NO_ERROR) std::exit(EXIT_FAILURE);  // The library has said why.
}

// Builds the same network for both APIs. A tensor has one index in both.
class Networks {
 public:
  explicit Networks(uint32_t side) {
    Check(ANeuralNetworksModel_create(&model_));
    Dims dims = {1, side, side, 3};
    input = Random(dims);
    const uint32_t first = Tensor(dims);
    uint32_t last = first;
    for (const uint32_t channels : kChannels) {
      const uint32_t weights = Constant({channels, 3, 3, dims[3]});
      dims = {1, dims[1] / 2, dims[2] / 2, channels};
      last = Convolve(last, weights, Constant({channels}), dims);
    }
    output_size = Random(dims).size();
    main_.inputs = {static_cast<TensorId>(first)};
    main_.outputs = {static_cast<TensorId>(last)};
    Check(ANeuralNetworksModel_identifyInputsAndOutputs(model_, 1, &first, 1, &last));
    Check(ANeuralNetworksModel_finish(model_));
    Check(ANeuralNetworksCompilation_create(model_, &compilation));
    Check(ANeuralNetworksCompilation_setPreference(compilation, ANEURALNETWORKS_PREFER_LOW_POWER));
    Check(ANeuralNetworksCompilation_finish(compilation));
  }

  ~Networks() {
    ANeuralNetworksCompilation_free(compilation);
    ANeuralNetworksModel_free(model_);
  }

  Session NewSession() const {
    Graph graph;
    graph.subgraphs = {main_};
    return Session(CompiledModel(Internals::ModelOf(std::move(graph))));
  }

  ANeuralNetworksCompilation* compilation = nullptr;
  std::vector<float> input;
  size_t output_size = 0;

 private:
  static Shape ShapeOf(const Dims& dims) { return std::vector<int64_t>(dims.begin(), dims.end()); }

  std::vector<float> Random(const Dims& dims) {
    std::vector<float> values(ShapeOf(dims).elements());
    for (float& value : values) value = std::uniform_real_distribution(-0.1f, 0.1f)(random_);
    return values;
  }

  uint32_t Tensor(const Dims& dims, int32_t code = ANEURALNETWORKS_TENSOR_FLOAT32) {
    const ANeuralNetworksOperandType type = {code, static_cast<uint32_t>(dims.size()), dims.data(),
                                             0, 0};
    Check(ANeuralNetworksModel_addOperand(model_, &type));
    return main_.AddTensor({.name = "", .type = {DataType::kFloat32, ShapeOf(dims), nullptr}});
  }

  uint32_t Constant(const Dims& dims) {
    const auto index = static_cast<int32_t>(Tensor(dims));
    const auto bytes = std::as_bytes(std::span(constants_.emplace_back(Random(dims))));
    Check(ANeuralNetworksModel_setOperandValue(model_, index, bytes.data(), bytes.size()));
    main_.tensors[index].data = bytes;
    return index;
  }

  uint32_t Parameter(int32_t value) {
    const auto index = static_cast<int32_t>(Tensor({}, ANEURALNETWORKS_INT32));
    Check(ANeuralNetworksModel_setOperandValue(model_, index, &value, sizeof(value)));
    return index;
  }

  uint32_t Convolve(uint32_t x, uint32_t weights, uint32_t bias, const Dims& dims) {
    const uint32_t y = Tensor(dims);
    const uint32_t inputs[] = {x,
                               weights,
                               bias,
                               Parameter(ANEURALNETWORKS_PADDING_SAME),
                               Parameter(2),
                               Parameter(2),
                               Parameter(ANEURALNETWORKS_FUSED_RELU)};
    Check(ANeuralNetworksModel_addOperation(model_, ANEURALNETWORKS_CONV_2D, 7, inputs, 1, &y));
    Conv2D op;
    op.window.stride_h = op.window.stride_w = 2;
    op.activation = Activation::kRelu;
    main_.AddNode(op, std::vector<TensorId>(inputs, inputs + 3), {static_cast<TensorId>(y)});
    return y;
  }

  ANeuralNetworksModel* model_ = nullptr;
  Subgraph main_;
  std::deque<std::vector<float>> constants_;
  std::mt19937 random_{1};
};

void Execute(const Networks& networks, std::vector<float>& output) {
  ANeuralNetworksExecution* execution = nullptr;
  Check(ANeuralNetworksExecution_create(networks.compilation, &execution));
  Check(ANeuralNetworksExecution_setInput(execution, 0, nullptr, networks.input.data(),
                                          networks.input.size() * sizeof(float)));
  Check(ANeuralNetworksExecution_setOutput(execution, 0, nullptr, output.data(),
                                           output.size() * sizeof(float)));
  Check(ANeuralNetworksExecution_compute(execution));
  ANeuralNetworksExecution_free(execution);
}

// Returns whether the two give the same values.
bool Compare(uint32_t side) {
  const Networks networks(side);
  std::vector<float> cpp_output(networks.output_size), nnapi_output(networks.output_size);
  Session session = networks.NewSession();
  session.BindInput(0, std::as_bytes(std::span(networks.input)));
  session.BindOutput(0, std::as_writable_bytes(std::span(cpp_output)));
  std::vector<double> cpp(kRounds), nnapi(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    cpp[round] = 1000 * MillisecondsOf([&] { session.Run(); });
    nnapi[round] = 1000 * MillisecondsOf([&] { Execute(networks, nnapi_output); });
  }
  std::printf("%3u x %-3u  C++ %8.1f us  NNAPI %8.1f us  %+.2f%%\n", side, side, Median(cpp),
              Median(nnapi), 100 * (Median(nnapi) / Median(cpp) - 1));
  return cpp_output == nnapi_output;
}

}  // namespace
}  // namespace circlet

int main() {
  for (const uint32_t side : {32, 96, 224}) {
    if (circlet::Compare(side)) continue;
    std::fputs("the two APIs give different values\n", stderr);
    return EXIT_FAILURE;
  }
}
