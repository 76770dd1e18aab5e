#include "compiler/permute.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace circlet {
namespace {

// Rows that are moved together, so that reads and writes both use whole cache lines.
constexpr size_t kBand = 16;

template <size_t kSize>
void Transpose(const std::byte* source, std::byte* target, size_t rows, size_t columns) {
  for (size_t top = 0; top < rows; top += kBand) {
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = top; row < std::min(top + kBand, rows); ++row) {
        std::memcpy(target + (column * rows + row) * kSize,
                    source + (row * columns + column) * kSize, kSize);
      }
    }
  }
}

}  // namespace

Layout EffectiveLayout(const TensorType& type, Layout layout) {
  const bool differs = type.rank() == 4 && type.shape[3] > 1 && type.shape.Product(1, 3) > 1;
  return differs ? layout : Layout::kNhwc;
}

Permutation::Permutation(const TensorType& type, Layout to)
    : images_(type.shape[0]),
      rows_(type.shape.Product(1, 3)),
      columns_(type.shape[3]),
      element_size_(ElementSize(type.dtype)) {
  RequireSupported(element_size_ != 0 && element_size_ <= 8, "{} cannot be laid out as NCHW", type);
  if (to == Layout::kNhwc) std::swap(rows_, columns_);
}

void Permutation::Run(const std::byte* source, std::byte* target) const {
  const auto transpose = element_size_ == 1   ? Transpose<1>
                         : element_size_ == 2 ? Transpose<2>
                         : element_size_ == 4 ? Transpose<4>
                                              : Transpose<8>;
  const size_t image_bytes = rows_ * columns_ * element_size_;
  for (size_t image = 0; image < images_; ++image) {
    transpose(source + image * image_bytes, target + image * image_bytes, rows_, columns_);
  }
}

}  // namespace circlet
