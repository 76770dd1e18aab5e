#include "compiler/custom_kernel.h"

#include "graph/describe.h"
#include "graph/strings.h"

namespace circlet {
namespace {

struct KernelState final : SessionState {
  std::unique_ptr<CustomKernel> kernel;
  GeneralCustomKernel* general = nullptr;  // The same kernel, if it is one.

  void Reset() override { kernel.reset(); }
};

// One node's kernel, with the operand shapes of one plan.
class CustomCall {
 public:
  CustomCall(PlanContext& context, const BoundNode& node)
      : factory_(context.compilation().options().custom_ops.at(node.node().code)),
        node_(node.node()),
        subgraph_(node.graph().subgraphs[node.subgraph()]),
        state_(static_cast<KernelState&>(context.State(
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
    if (!state_.kernel) MakeKernel();
    std::vector<std::vector<int64_t>> shapes;
    shapes.reserve(outputs_.size());
    for (const auto& output : outputs_)
      shapes.emplace_back(output.shape.begin(), output.shape.end());
    state_.kernel->InferShapes(declared_, shapes);
    return {shapes.begin(), shapes.end()};
  }

  bool sizes_outputs() const { return state_.general && state_.general->sizes_outputs(); }

  // `buffers` holds the inputs, then the outputs.
  void Run(std::span<const Buffer> buffers) {
    const Buffer* buffer = TakeInputs(buffers.data());
    for (MutableTensorView& output : outputs_) output.bytes = BytesOf(*buffer++);
    state_.kernel->Run(inputs_, outputs_);
  }

  void RunAndCopy(std::span<const Buffer> inputs, std::span<DynamicTensor* const> outputs) {
    TakeInputs(inputs.data());
    state_.kernel->Run(inputs_, {});
    for (size_t i = 0; i < outputs.size(); ++i) {
      const TensorView result = state_.general->result(i);
      const Shape shape(result.shape);
      const DataType type = outputs_[i].type;
      if (type == DataType::kString) CheckStrings(result.bytes, shape.elements());
      RequireValue(
          type == DataType::kString || result.bytes.size() == ByteSize(type, shape.elements()),
          "output {} is {}{}, but has {} bytes", i, type, shape, result.bytes.size());
      outputs[i]->Assign(shape, result.bytes);
    }
  }

 private:
  void MakeKernel() {
    std::unique_ptr<CustomKernel> kernel = factory_(node_.custom_options);
    RequireValue(kernel != nullptr, "the custom operator's factory made no kernel");
    state_.general = dynamic_cast<GeneralCustomKernel*>(kernel.get());
    if (state_.general) state_.general->Describe(Describe(node_.inputs), Describe(node_.outputs));
    state_.kernel = std::move(kernel);
  }

  std::vector<TensorInfo> Describe(std::span<const TensorId> tensors) const {
    std::vector<TensorInfo> infos;
    for (const TensorId id : tensors) infos.push_back(DescribeTensor(subgraph_, id));
    return infos;
  }

  const Buffer* TakeInputs(const Buffer* buffer) {
    if (!state_.kernel) InferShapes();  // After a reset, the new kernel is told the shapes too.
    for (TensorView& input : inputs_) input.bytes = BytesOf(*buffer++);
    return buffer;
  }

  static std::span<std::byte> BytesOf(Buffer buffer) { return {buffer.data(), buffer.bytes()}; }
  std::span<const int64_t> Keep(const Shape& shape) { return shapes_.emplace_back(shape).dims(); }

  const CustomKernelFactory& factory_;
  const Node& node_;
  const Subgraph& subgraph_;
  KernelState& state_;
  std::vector<Shape> shapes_;
  std::vector<TensorView> declared_;  // The inputs, with only the constants' bytes.
  std::vector<TensorView> inputs_;
  std::vector<MutableTensorView> outputs_;
};

}  // namespace

Shapes InferCustomShapes(PlanContext& context, const BoundNode& node) {
  CustomCall call(context, node);
  std::vector<Shape> shapes = call.InferShapes();
  if (call.sizes_outputs()) return Shapes::AtRunTime();
  node.op().Infer(node);  // Refuses strings, which have no size yet.
  return shapes;
}

StepFunction MakeCustomStep(PlanContext& context, const BoundNode& node, PlanBuilder& builder) {
  std::vector<Buffer> buffers;
  buffers.reserve(node.input_count() + node.output_count());
  for (int i = 0; i < node.input_count(); ++i)
    buffers.push_back(builder.Read(node.OptionalInput(i)));
  CustomCall call(context, node);
  if (call.sizes_outputs()) {
    std::vector<DynamicTensor*> outputs;
    for (int i = 0; i < node.output_count(); ++i) {
      outputs.push_back(&builder.WriteDynamic(node.Output(i)));
    }
    return [call = std::move(call), buffers, outputs](StepContext&) mutable {
      call.RunAndCopy(buffers, outputs);
    };
  }
  for (int i = 0; i < node.output_count(); ++i) buffers.push_back(builder.Write(node.Output(i)));
  return [call = std::move(call), buffers](StepContext&) mutable { call.Run(buffers); };
}

}  // namespace circlet
