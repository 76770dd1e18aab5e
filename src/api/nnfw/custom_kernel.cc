#include "custom_kernel.h"

#include "base/text.h"
#include "port.h"

namespace circlet::nnfw {
namespace {

template <typename View>
void Describe(std::span<const View> tensors, std::vector<nnfw_operand>& operands) {
  operands.clear();
  for (const View& tensor : tensors) {
    const bool absent = tensor.type == DataType::kOpaque;
    operands.push_back({absent ? nnfw_tensorinfo{} : InfoOf(tensor.type, tensor.shape),
                        const_cast<std::byte*>(tensor.bytes.data())});
  }
}

class EvalKernel final : public CustomKernel {
 public:
  EvalKernel(nnfw_custom_eval eval, std::string_view options) : eval_(eval), options_(options) {}

  void Run(std::span<const TensorView> inputs,
           std::span<const MutableTensorView> outputs) override {
    Describe(inputs, inputs_);
    Describe(outputs, outputs_);
    nnfw_custom_kernel_params params{inputs_.size(), inputs_.data(), outputs_.size(),
                                     outputs_.data()};
    eval_(&params, options_.data(), options_.size());
  }

 private:
  nnfw_custom_eval eval_;
  std::string options_;  // A copy, because the callback may write to it.
  std::vector<nnfw_operand> inputs_;
  std::vector<nnfw_operand> outputs_;
};

}  // namespace

CustomKernelFactory KernelCalling(nnfw_custom_eval eval) {
  return [eval](std::span<const std::byte> options) {
    return std::make_unique<EvalKernel>(eval, AsText(options));
  };
}

}  // namespace circlet::nnfw
