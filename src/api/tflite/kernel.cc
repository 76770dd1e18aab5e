#include "kernel.h"

#include <algorithm>
#include <cstdarg>

#include "base/error.h"
#include "tensor.h"
#include "types.h"

namespace circlet::tflite_c {
namespace {

// TFLite lets `prepare` add this many tensors while it holds pointers to others.
constexpr size_t kSpareTensors = 16;

void ReportError(TfLiteContext* context, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Kernel::Of(context).reporter().Report(format, arguments);
  va_end(arguments);
}

template <typename... Arguments>
TfLiteStatus OnlyForDelegates(TfLiteContext* context, Arguments...) {
  ReportError(context, "an operator called a function that is only for delegates");
  return kTfLiteError;
}

}  // namespace

Kernel::Kernel(Callbacks callbacks, KernelHost host, std::span<const std::byte> options)
    : callbacks_(std::move(callbacks)), host_(std::move(host)) {
  node_.custom_initial_data = options.data();
  node_.custom_initial_data_size = static_cast<int>(options.size());
  FillContext();
}

Kernel::~Kernel() {
  if (initialized_ && callbacks_.free) callbacks_.free(&context_, node_.user_data);
  for (TfLiteTensor& tensor : tensors_) TfLiteTensorFree(&tensor);
  for (auto* array : {node_.inputs, node_.outputs, node_.intermediates, node_.temporaries}) {
    TfLiteIntArrayFree(array);
  }
}

void Kernel::FillContext() {
  context_.impl_ = this;
  context_.recommended_num_threads = host_.threads;
  context_.ReportError = ReportError;
  context_.ResizeTensor = [](TfLiteContext* context, TfLiteTensor* tensor, TfLiteIntArray* dims) {
    Kernel& kernel = Of(context);
    const bool is_own = tensor != nullptr && tensor->dims == dims;
    const TfLiteStatus status = kernel.reporter().Try([&] {
      RequireArgument(tensor != nullptr && dims != nullptr, "ResizeTensor was given null");
      kernel.Resize(*tensor, Items(dims));
    });
    if (!is_own) TfLiteIntArrayFree(dims);
    return status;
  };
  context_.AddTensors = [](TfLiteContext* context, int count, int* first_index) {
    return Of(context).reporter().Try([&] {
      const int first = Of(context).AddTensors(count);
      if (first_index != nullptr) *first_index = first;
    });
  };
  context_.GetTensor = [](const TfLiteContext* context, int index) {
    return index >= 0 && index < std::ssize(Of(context).tensors_) ? context->tensors + index
                                                                  : nullptr;
  };
  context_.GetModelMetadata = [](const TfLiteContext* context, const char* name, const char** data,
                                 size_t* bytes) {
    const auto metadata = Of(context).host_.model.metadata();
    const auto found = name && data && bytes ? metadata.find(name) : metadata.end();
    if (found == metadata.end()) return kTfLiteError;
    *data = reinterpret_cast<const char*>(found->second.data());
    *bytes = found->second.size();
    return kTfLiteOk;
  };
  context_.GetExternalContext = [](TfLiteContext* context, TfLiteExternalContextType type) {
    return type < kTfLiteMaxExternalContexts ? Of(context).external_contexts_[type] : nullptr;
  };
  context_.SetExternalContext = [](TfLiteContext* context, TfLiteExternalContextType type,
                                   TfLiteExternalContext* value) {
    if (type < kTfLiteMaxExternalContexts) Of(context).external_contexts_[type] = value;
  };
  context_.GetExecutionPlan = OnlyForDelegates;
  context_.GetNodeAndRegistration = OnlyForDelegates;
  context_.ReplaceNodeSubsetsWithDelegateKernels = OnlyForDelegates;
  context_.PreviewDelegatePartitioning = OnlyForDelegates;
  context_.AcquireSubgraphContext = OnlyForDelegates;
  context_.ReleaseSubgraphContext = OnlyForDelegates;
}

int Kernel::AddTensors(int count) {
  RequireArgument(count >= 0, "{} tensors cannot be added", count);
  const size_t first = tensors_.size();
  storage_.resize(first + count);
  tensors_.resize(first + count, {.buffer_handle = kTfLiteNullBufferHandle});
  context_.tensors = tensors_.data();
  context_.tensors_size = tensors_.size();
  return static_cast<int>(first);
}

void Kernel::Describe(std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs) {
  operands_.assign(inputs.begin(), inputs.end());
  operands_.insert(operands_.end(), outputs.begin(), outputs.end());
  input_count_ = inputs.size();
  AddTensors(static_cast<int>(operands_.size()));
  std::vector<int> indices(operands_.size(), kTfLiteOptionalTensor);
  for (size_t i = 0; i < operands_.size(); ++i) {
    if (operands_[i].index < 0) continue;
    indices[i] = static_cast<int>(i);
    if (operands_[i].is_variable) variables_.push_back(indices[i]);
    tensors_[i] = MakeTensor(operands_[i]);
    // Input strings are the session's, so they are not the tensor's to free.
    if (i < input_count_ && OwnsData(tensors_[i])) tensors_[i].allocation_type = kTfLiteArenaRw;
  }
  node_.inputs = MakeArray(std::span(indices).first(input_count_));
  node_.outputs = MakeArray(std::span(indices).subspan(input_count_));
  node_.intermediates = MakeArray({});
  node_.temporaries = MakeArray({});
  if (callbacks_.init) {
    node_.user_data =
        callbacks_.init(&context_, static_cast<const char*>(node_.custom_initial_data),
                        node_.custom_initial_data_size);
  }
  RequireValue(node_.user_data != TfLiteKernelInitFailed(), "the operator's init failed");
  initialized_ = true;
}

void Kernel::Resize(TfLiteTensor& tensor, std::span<const int> dims) {
  const size_t index = &tensor - tensors_.data();
  RequireArgument(index >= input_count_ && index < tensors_.size(),
                  "an operator may resize only its outputs and the tensors that it added");
  const std::vector<int64_t> shape(dims.begin(), dims.end());
  const bool is_planned = index < operands_.size() && !OwnsData(tensor);
  if (is_planned && prepared_) {
    RequireArgument(HasShape(tensor, shape),
                    "output '{}' can be resized by invoke only if prepare made it dynamic",
                    tensor.name);
    return;
  }
  const size_t bytes = NeededBytes(tensor.type, shape);
  SetShape(tensor, shape);
  if (is_planned) {
    tensor.bytes = bytes;
  } else if (tensor.type != kTfLiteString) {
    GiveMemory(index);
  }
}

void Kernel::GiveMemory(size_t index) {
  TfLiteTensor& tensor = tensors_[index];
  const size_t bytes = NeededBytes(tensor.type, ShapeOf(tensor));
  if (OwnsData(tensor)) return Reallocate(tensor, bytes);
  if (bytes > storage_[index].size()) storage_[index] = AlignedBytes::Zeroed(bytes);
  Show(tensor, storage_[index].span().first(bytes));
}

void Kernel::Prepare(std::span<const TensorView> inputs) {
  prepared_ = false;
  tensors_.reserve(tensors_.size() + kSpareTensors);
  context_.tensors = tensors_.data();
  for (size_t i = 0; i < operands_.size(); ++i) {
    TfLiteTensor& tensor = tensors_[i];
    if (operands_[i].index < 0 || tensor.allocation_type == kTfLiteMmapRo) continue;
    if (!OwnsData(tensor)) tensor.data.data = nullptr;
    if (i >= input_count_) continue;
    SetShape(tensor, inputs[i].shape);
    tensor.bytes = NeededBytes(tensor.type, inputs[i].shape);
  }
  RequireValue(!callbacks_.prepare || callbacks_.prepare(&context_, &node_) == kTfLiteOk,
               "the operator's prepare failed");
  prepared_ = true;
}

void Kernel::InferShapes(std::span<const TensorView> inputs,
                         std::span<std::vector<int64_t>> output_shapes) {
  Prepare(inputs);
  for (size_t i = 0; i < output_shapes.size(); ++i) {
    RequireSupported(output(i).type == TypeCode(operands_[input_count_ + i].type),
                     "the operator changed the type of output {} from the model's {}", i,
                     operands_[input_count_ + i].type);
    output_shapes[i] = ShapeOf(output(i));
  }
}

bool Kernel::sizes_outputs() const {
  return std::any_of(tensors_.begin() + input_count_, tensors_.begin() + operands_.size(),
                     OwnsData);
}

void Kernel::Run(std::span<const TensorView> inputs, std::span<const MutableTensorView> outputs) {
  // A session returns to a plan that it kept without inferring shapes again.
  for (size_t i = 0; i < input_count_ && prepared_; ++i)
    prepared_ = HasShape(tensors_[i], inputs[i].shape);
  if (!prepared_) Prepare(inputs);
  for (size_t i = 0; i < input_count_; ++i) Show(tensors_[i], inputs[i].bytes);
  for (size_t i = 0; i < operands_.size() - input_count_; ++i) {
    if (OwnsData(output(i))) continue;
    if (outputs.empty()) {
      GiveMemory(input_count_ + i);
    } else {
      RequireValue(HasShape(output(i), outputs[i].shape),
                   "the operator gave output {} two shapes for the same inputs", i);
      Show(output(i), outputs[i].bytes);
    }
  }
  RequireValue(callbacks_.invoke(&context_, &node_) == kTfLiteOk, "the operator's invoke failed");
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::span<const std::byte> values = ValuesOf(output(i));
    if (values.data() == outputs[i].bytes.data()) continue;
    RequireValue(HasShape(output(i), outputs[i].shape) && values.size() == outputs[i].bytes.size(),
                 "output {} can be resized by invoke only if prepare made it dynamic", i);
    std::ranges::copy(values, outputs[i].bytes.begin());
  }
}

TensorView Kernel::result(size_t index) {
  const std::span<const int> dims = Items(output(index).dims);
  result_shape_.assign(dims.begin(), dims.end());
  return {operands_[input_count_ + index].type, result_shape_, ValuesOf(output(index))};
}

}  // namespace circlet::tflite_c
