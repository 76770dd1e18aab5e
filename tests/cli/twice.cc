// A library for `--custom-ops`, which test_run.py compiles.

#include "circlet/custom_op.h"

namespace {

class Twice : public circlet::CustomKernel {
 public:
  void Run(std::span<const circlet::TensorView> inputs,
           std::span<const circlet::MutableTensorView> outputs) override {
    const auto input = inputs[0].As<float>();
    for (size_t i = 0; i < input.size(); ++i) outputs[0].As<float>()[i] = 2 * input[i];
  }
};

}  // namespace

void circlet_register_custom_ops_v1(circlet::CustomOps& ops) {
  ops["Twice"] = [](std::span<const std::byte>) { return std::make_unique<Twice>(); };
}
