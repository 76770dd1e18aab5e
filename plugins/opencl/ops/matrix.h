#pragma once

// Weights on the device in the width that the model has them, as kernels/matrix.cl reads them.

#include "builder.h"

namespace circlet::opencl {

// A product's tiles may reach past the last row, to a multiple of this.
inline constexpr int64_t kMostTileChannels = 64;

// Throws unless the tensor is a constant whose real values circlet can give.
void CheckMatrix(const Tensor& weights);

// A node's weights, with a row for each index of their first axis.
struct Matrix {
  const Node& node;
  const Tensor& weights;
  bool halves = false;     // Rounds values that have no compressed form to 16 bits.
  std::string table = {};  // See Builder::Packed.
};

// Binds it as `weights`.
void BindMatrix(const Matrix& matrix, Kernel& kernel, Builder& builder);

// A kernel may have more matrices than that, if they are alike but for their number of rows.
bool PackAlike(const Tensor& weights, const Tensor& other, bool halves);
void BindOtherMatrix(const std::string& name, const Matrix& matrix, Kernel& kernel,
                     Builder& builder);

}  // namespace circlet::opencl
