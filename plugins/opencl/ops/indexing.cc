#include "ops/indexing.h"

#include <numeric>

namespace circlet::opencl {

std::string Offset(Kernel& kernel, const std::string& index, const Axes& axes) {
  Axes merged;
  for (const Axis& axis : axes) {
    if (axis.size == 1) continue;
    if (!merged.empty() && merged.back().stride == axis.size * axis.stride) {
      merged.back() = {merged.back().size * axis.size, axis.stride};
    } else {
      merged.push_back(axis);
    }
  }
  std::string sum = "(0";
  int64_t inner = 1;
  for (auto axis = merged.rbegin(); axis != merged.rend(); inner *= axis++->size) {
    if (axis->stride == 0) continue;
    std::string digit = Cat("(uint)(", index, ")");
    if (inner != 1) digit += Cat(" / (uint)", kernel.Size(inner));
    if (axis + 1 != merged.rend()) digit += Cat(" % (uint)", kernel.Size(axis->size));
    sum += Cat(" + (int)(", digit, ")", axis->stride == 1 ? "" : " * " + kernel.Size(axis->stride));
  }
  return sum + ")";
}

int64_t Walk::Run() const {
  if (axes.empty() || axes.back().stride != 1) return 1;
  int64_t run = std::gcd(std::gcd<int64_t>(8, start), axes.back().size);
  for (size_t i = 0; i + 1 < axes.size(); ++i)
    run = axes[i].size == 1 ? run : std::gcd(run, axes[i].stride);
  return run;
}

bool Walk::IsDense() const {
  int64_t stride = 1;
  for (size_t i = axes.size(); i-- > 0; stride *= axes[i].size) {
    if (axes[i].size != 1 && axes[i].stride != stride) return false;
  }
  return start == 0;
}

Axes DenseAxes(std::span<const int64_t> shape) {
  Axes axes(shape.size());
  int64_t stride = 1;
  for (size_t i = shape.size(); i-- > 0; stride *= shape[i]) axes[i] = {shape[i], stride};
  return axes;
}

Axes BroadcastAxes(std::span<const int64_t> shape, std::span<const int64_t> target) {
  Axes axes = DenseAxes(shape);
  axes.insert(axes.begin(), target.size() - shape.size(), {1, 0});
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].size == 1) axes[i] = {target[i], 0};
  }
  return axes;
}

int64_t Product(const Tensor& tensor, int begin, int end) {
  int64_t product = 1;
  for (int axis = begin; axis < end; ++axis) product *= tensor.shape[axis];
  return product;
}

std::vector<int64_t> ConstantInts(const Tensor& tensor) {
  Require(tensor.data != nullptr, "a parameter is not a constant");
  if (tensor.type == CIRCLET_INT64) {
    const auto* values = static_cast<const int64_t*>(tensor.data);
    return {values, values + tensor.elements};
  }
  Require(tensor.type == CIRCLET_INT32, "a parameter is neither int32 nor int64");
  const auto* values = static_cast<const int32_t*>(tensor.data);
  return {values, values + tensor.elements};
}

}  // namespace circlet::opencl
