// A complete back end for an imaginary accelerator that has memory of its own and keeps images in
// NCHW. docs/writing-a-backend.md walks through it.

#include <circlet/plugin.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace {

using namespace circlet::plugin;

// The device's memory. A handle is not the address of the bytes, so the host cannot reach them.
using Allocation = std::vector<std::byte>;

template <typename T>
T* OnDevice(Buffer buffer) {
  return reinterpret_cast<T*>(static_cast<Allocation*>(buffer->data)->data() + buffer->offset);
}

// Nodes and tensors last only while planning, so steps keep copies such as this.
struct Image {
  explicit Image(const Tensor& t) : n(t.shape[0]), h(t.shape[1]), w(t.shape[2]), c(t.shape[3]) {}
  int64_t At(int64_t image, int64_t channel, int64_t y, int64_t x) const {
    return ((image * c + channel) * h + y) * w + x;
  }
  int64_t n, h, w, c;
};

struct Clamp {
  explicit Clamp(const Node& node)
      : low(Floats(node, ".clamp")[0]), high(Floats(node, ".clamp")[1]) {}
  float operator()(float x) const { return std::clamp(x, low, high); }
  float low, high;
};

struct Convolution {
  explicit Convolution(const Node& node)
      : in(*node.inputs[0]),
        filter(*node.inputs[1]),
        out(*node.outputs[0]),
        stride{Int(node, "stride_h"), Int(node, "stride_w")},
        pad{Ints(node, ".pads")[0], Ints(node, ".pads")[2]},
        clamp(node) {}

  float Sum(int64_t image, int64_t channel, int64_t y, int64_t x) const {
    float sum = 0;
    for (int64_t tap = 0; tap < filter.h * filter.w; ++tap) {
      const int64_t fy = tap / filter.w, fx = tap % filter.w;
      const int64_t iy = y * stride[0] - pad[0] + fy, ix = x * stride[1] - pad[1] + fx;
      if (iy < 0 || iy >= in.h || ix < 0 || ix >= in.w) continue;
      for (int64_t c = 0; c < in.c; ++c) {
        sum += OnDevice<float>(input)[in.At(image, c, iy, ix)] *
               OnDevice<float>(weights)[filter.At(channel, c, fy, fx)];
      }
    }
    return bias ? sum + OnDevice<float>(bias)[channel] : sum;
  }

  void operator()(CircletRun*) const {
    float* result = OnDevice<float>(output);
    for (int64_t plane = 0; plane < out.n * out.c; ++plane) {
      for (int64_t pixel = 0; pixel < out.h * out.w; ++pixel) {
        *result++ = clamp(Sum(plane / out.c, plane % out.c, pixel / out.w, pixel % out.w));
      }
    }
  }

  Image in, filter, out;
  std::array<int64_t, 2> stride, pad;
  Clamp clamp;
  Buffer input = nullptr, weights = nullptr, bias = nullptr, output = nullptr;
};

// The RELU that can be done as part of this convolution, or null.
const Node* FusedRelu(const Node* node) {
  const Node* next = node && Is(*node, "CONV_2D") ? SoleConsumer(*node->outputs[0]) : nullptr;
  return next && Is(*next, "RELU") ? next : nullptr;
}

void PlanConvolution(const Node& node, Planner& planner) {
  Convolution step(node);
  std::vector<const Node*> nodes = {&node};
  if (const Node* relu = FusedRelu(&node)) {
    nodes.push_back(relu);
    step.clamp.low = std::max(step.clamp.low, 0.0f);
  }
  step.input = planner.Read(*node.inputs[0], CIRCLET_NCHW);
  step.weights = planner.Read(*node.inputs[1], CIRCLET_NCHW);  // Permuted and uploaded once.
  if (const Tensor* bias = OptionalInput(node, 2)) step.bias = planner.Read(*bias);
  step.output = planner.Write(*nodes.back()->outputs[0], CIRCLET_NCHW);
  planner.AddStep("convolution", nodes, step);
}

// output[i] = function(first input[i], last input[i]), for a node of one input or two.
template <typename T, typename Function>
void PlanElementwise(const Node& node, Planner& planner, Function function) {
  const Buffer a = planner.Read(*Inputs(node).front(), CIRCLET_NCHW);
  const Buffer b = planner.Read(*Inputs(node).back(), CIRCLET_NCHW);
  const Buffer output = planner.Write(*node.outputs[0], CIRCLET_NCHW);
  planner.AllowInPlace(output, a);
  planner.AddStep(node, [=, count = node.outputs[0]->elements](CircletRun*) {
    const T* first = OnDevice<T>(a);
    std::transform(first, first + count, OnDevice<T>(b), OnDevice<T>(output), function);
  });
}

// Any 8-bit function of one value is a table, and circlet's is exact.
void PlanLookup(const Node& node, Planner& planner) {
  std::array<uint8_t, 256> table;
  std::memcpy(table.data(), Attribute(node, ".table").bytes, table.size());
  PlanElementwise<uint8_t>(node, planner, [table](uint8_t x, uint8_t) { return table[x]; });
}

class ExampleInstance : public Instance {
  void Plan(Nodes nodes, Planner& planner) override {
    for (const Node* node : nodes) {
      if (Is(*node, "CONV_2D")) {
        PlanConvolution(*node, planner);
      } else if (Is(*node, "ADD")) {
        const Clamp clamp(*node);
        PlanElementwise<float>(*node, planner, [clamp](float a, float b) { return clamp(a + b); });
      } else if (node->inputs[0]->type != CIRCLET_FLOAT32) {
        PlanLookup(*node, planner);
      } else if (FusedRelu(node->inputs[0]->producer) != node) {
        PlanElementwise<float>(*node, planner, [](float x, float) { return std::max(x, 0.0f); });
      }
    }
  }

  // A real device would queue these two, and override Wait.
  void Upload(const void* source, const CircletBuffer& target) override {
    std::memcpy(OnDevice<std::byte>(&target), source, target.bytes);
  }
  void Download(const CircletBuffer& source, void* target) override {
    std::memcpy(target, OnDevice<std::byte>(&source), source.bytes);
  }
};

class ExampleContext : public Context {
 public:
  static constexpr char kDevice[] = "imaginary NCHW accelerator";

  // A real back end would open its driver here, and throw if there is no device.
  static std::string Initialize() { return kDevice; }

  static std::span<const CircletOperator> Operators() {
    constexpr uint32_t kFloat = 1 << CIRCLET_FLOAT32;
    constexpr uint32_t kBytes = 1 << CIRCLET_INT8 | 1 << CIRCLET_UINT8;
    static constexpr CircletOperator kTable[] = {{"CONV_2D", kFloat},       {"ADD", kFloat},
                                                 {"RELU", kFloat | kBytes}, {"LEAKY_RELU", kBytes},
                                                 {"LOGISTIC", kBytes},      {"TANH", kBytes}};
    return kTable;
  }

  explicit ExampleContext(const CircletOptions& options) {
    Require(options.count == 0, "it has no options");
  }

  const char* device() const override { return kDevice; }

  // Operands are already known to fit their operator. What remains is this device's limits.
  void Check(const Node& node) const override {
    if (Is(node, "CONV_2D")) {
      const Tensor& weights = *node.inputs[1];
      Require(weights.type == CIRCLET_FLOAT32, "the weights are not float32");
      Require(weights.shape[3] == node.inputs[0]->shape[3],
              "the device has no grouped convolution");
      Require(Int(node, "dilation_h_factor") == 1 && Int(node, "dilation_w_factor") == 1,
              "the device has no dilation");
    } else if (Is(node, "ADD")) {
      const auto a = Shape(*node.inputs[0]), b = Shape(*node.inputs[1]);
      Require(std::equal(a.begin(), a.end(), b.begin(), b.end()), "the device cannot broadcast");
    }
  }

  std::unique_ptr<Instance> CreateInstance() override {
    return std::make_unique<ExampleInstance>();
  }

  size_t memory_alignment() const override { return 16; }
  void* Allocate(size_t bytes) override { return new Allocation(bytes); }
  void Release(void* handle) noexcept override { delete static_cast<Allocation*>(handle); }
};

}  // namespace

const CircletBackend* circlet_backend(const CircletHost* host) {
  return Export<ExampleContext>(host);
}
