#pragma once

#include <array>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "tensorflow/lite/c/common.h"

namespace circlet::tflite_c {

// A TfLiteTensor with the arrays that it points to, each of which starts with its length.
class TensorHandle : public TfLiteTensor {
 public:
  explicit TensorHandle(const Tensor& tensor);
  TensorHandle(const TensorHandle&) = delete;
  TensorHandle& operator=(const TensorHandle&) = delete;

  Shape shape() const;
  // Leaves the tensor without data.
  void Resize(std::span<const int64_t> shape);
  // Points the tensor at memory of the session's.
  void Show(std::span<std::byte> values);
  // Points it at memory of its own, which moves only to grow.
  std::span<std::byte> Reserve(size_t size);

 private:
  DataType dtype_;
  std::array<int, 1 + kMaxRank> dims_{};
  std::vector<int> signature_;
  std::vector<int> scales_;  // The bits of floats.
  std::vector<int> zero_points_;
  TfLiteAffineQuantization affine_{};
  AlignedBytes storage_;
};

}  // namespace circlet::tflite_c
