#pragma once

#include <array>
#include <vector>

#include "base/memory.h"
#include "circlet/model.h"
#include "circlet/options.h"
#include "operator.h"
#include "reporter.h"

namespace circlet::tflite_c {

// What all of an interpreter's kernels see of it.
struct KernelHost {
  Model model;
  Reporter reporter;
  int threads;
};

// Runs a program's callbacks for one node, in a TfLiteContext that holds just that node: its
// inputs, its outputs, and then the tensors that the callbacks add.
class Kernel final : public GeneralCustomKernel {
 public:
  Kernel(Callbacks callbacks, KernelHost host, std::span<const std::byte> options);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel() override;

  static Kernel& Of(const TfLiteContext* context) { return *static_cast<Kernel*>(context->impl_); }
  const Reporter& reporter() const { return host_.reporter; }
  const TfLiteNode& node() const { return node_; }
  const std::vector<int>& variables() const { return variables_; }

  void Describe(std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs) override;
  void InferShapes(std::span<const TensorView> inputs,
                   std::span<std::vector<int64_t>> output_shapes) override;
  bool sizes_outputs() const override;
  void Run(std::span<const TensorView> inputs, std::span<const MutableTensorView> outputs) override;
  TensorView result(size_t index) override;

 private:
  void FillContext();
  int AddTensors(int count);
  void Resize(TfLiteTensor& tensor, std::span<const int> dims);
  void Prepare(std::span<const TensorView> inputs);
  // For a tensor that has no place in the session's plan.
  void GiveMemory(size_t index);
  TfLiteTensor& output(size_t index) { return tensors_[input_count_ + index]; }

  Callbacks callbacks_;
  KernelHost host_;
  std::vector<TensorInfo> operands_;  // Inputs, then outputs. The tensors borrow their names.
  size_t input_count_ = 0;
  std::vector<int> variables_;
  std::vector<TfLiteTensor> tensors_;
  std::vector<AlignedBytes> storage_;  // By tensor.
  std::vector<int64_t> result_shape_;
  std::array<TfLiteExternalContext*, kTfLiteMaxExternalContexts> external_contexts_{};
  TfLiteContext context_{};
  TfLiteNode node_{};
  bool initialized_ = false;
  bool prepared_ = false;
};

}  // namespace circlet::tflite_c
