#include "compiler/custom_kernel.h"

namespace circlet {
namespace {

struct KernelState final : SessionState {
  std::unique_ptr<CustomKernel> kernel;

  void Reset() override { kernel.reset(); }
};

// One node's kernel, with the operand shapes of one plan.
class CustomCall {
 public:
  CustomCall(Workspace& workspace, const BoundNode& node)
      : factory_(workspace.compilation().options().custom_ops.at(node.node().code)),
        options_(node.node().custom_options),
        state_(static_cast<KernelState&>(workspace.State(
            &node.node(), "custom kernel", []() -> SessionState* { return new KernelState(); }))) {
    shapes_.reserve(node.input_count() + node.output_count());  // The views point into it.
    for (int i = 0; i < node.input_count(); ++i) {
      const Operand* input = node.OptionalInput(i);
      declared_.push_back(input ? TensorView{input->dtype, Keep(input->shape), input->data}
                                : TensorView{DataType::kOpaque});
    }
    inputs_ = declared_;
    for (int i = 0; i < node.output_count(); ++i) {
      outputs_.push_back({node.Output(i).dtype, Keep(node.Output(i).shape)});
    }
  }

  std::vector<Shape> InferShapes() {
    if (!state_.kernel) state_.kernel = factory_(options_);
    RequireValue(state_.kernel != nullptr, "the custom operator's factory made no kernel");
    std::vector<std::vector<int64_t>> shapes;
    shapes.reserve(outputs_.size());
    for (const auto& output : outputs_)
      shapes.emplace_back(output.shape.begin(), output.shape.end());
    state_.kernel->InferShapes(declared_, shapes);
    return {shapes.begin(), shapes.end()};
  }

  // `buffers` holds the inputs, then the outputs.
  void Run(std::span<const Buffer> buffers) {
    if (!state_.kernel) InferShapes();  // After a reset, the new kernel is told the shapes too.
    const Buffer* buffer = buffers.data();
    for (TensorView& input : inputs_) input.bytes = BytesOf(*buffer++);
    for (MutableTensorView& output : outputs_) output.bytes = BytesOf(*buffer++);
    state_.kernel->Run(inputs_, outputs_);
  }

 private:
  static std::span<std::byte> BytesOf(Buffer buffer) { return {buffer.data(), buffer.bytes()}; }
  std::span<const int64_t> Keep(const Shape& shape) { return shapes_.emplace_back(shape).dims(); }

  const CustomKernelFactory& factory_;
  std::span<const std::byte> options_;
  KernelState& state_;
  std::vector<Shape> shapes_;
  std::vector<TensorView> declared_;  // The inputs, with only the constants' bytes.
  std::vector<TensorView> inputs_;
  std::vector<MutableTensorView> outputs_;
};

}  // namespace

Shapes InferCustomShapes(Workspace& workspace, const BoundNode& node) {
  node.op().Infer(node);
  return CustomCall(workspace, node).InferShapes();
}

StepFunction MakeCustomStep(Workspace& workspace, const BoundNode& node, PlanBuilder& builder) {
  std::vector<Buffer> buffers;
  buffers.reserve(node.input_count() + node.output_count());
  for (int i = 0; i < node.input_count(); ++i)
    buffers.push_back(builder.Read(node.OptionalInput(i)));
  for (int i = 0; i < node.output_count(); ++i) buffers.push_back(builder.Write(node.Output(i)));
  return [call = CustomCall(workspace, node), buffers](StepContext&) mutable { call.Run(buffers); };
}

}  // namespace circlet
