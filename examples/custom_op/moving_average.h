#pragma once

#include <circlet/custom_op.h>

#include <cstring>
#include <stdexcept>

// An exponential moving average over successive runs: y = y + rate * (x - y), from zeros.
// The node's options are the rate, as one float32.
class MovingAverage : public circlet::CustomKernel {
 public:
  static void Register(circlet::CustomOps& ops) {
    ops["MovingAverage"] = [](std::span<const std::byte> options) {
      return std::make_unique<MovingAverage>(options);
    };
  }

  explicit MovingAverage(std::span<const std::byte> options) {
    if (options.size() != sizeof rate_) throw std::runtime_error("the options are not one float");
    std::memcpy(&rate_, options.data(), sizeof rate_);
  }

  void InferShapes(std::span<const circlet::TensorView> inputs,
                   std::span<std::vector<int64_t>> output_shapes) override {
    if (inputs.size() != 1 || output_shapes.size() != 1) {
      throw std::runtime_error("expected one input and one output");
    }
    output_shapes[0].assign(inputs[0].shape.begin(), inputs[0].shape.end());
  }

  void Run(std::span<const circlet::TensorView> inputs,
           std::span<const circlet::MutableTensorView> outputs) override {
    constexpr circlet::DataType kFloat = circlet::DataType::kFloat32;
    if (inputs[0].type != kFloat || outputs[0].type != kFloat) {
      throw std::runtime_error("only float32 can be averaged");
    }
    const std::span<const float> x = inputs[0].As<float>();
    const std::span<float> y = outputs[0].As<float>();
    if (average_.size() != x.size()) average_.assign(x.size(), 0);
    for (size_t i = 0; i < x.size(); ++i) y[i] = average_[i] += rate_ * (x[i] - average_[i]);
  }

 private:
  float rate_;
  std::vector<float> average_;
};
