#include "formats/tflite/block_scales.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "base/checked.h"
#include "base/half.h"
#include "ops/packed.h"

namespace circlet::tflite {
namespace {

// A scale and a zero point take 8 bytes, so shorter runs save little over float32.
constexpr int64_t kShortestRun = 8;

double NumberAt(const Tensor& tensor, int64_t index) {
  const std::byte* data = tensor.data.data();
  switch (tensor.type.dtype) {
    case DataType::kFloat32:
      return reinterpret_cast<const float*>(data)[index];
    case DataType::kFloat16:
      return HalfToFloat(reinterpret_cast<const uint16_t*>(data)[index]);
    case DataType::kBFloat16:
      return BFloat16ToFloat(reinterpret_cast<const uint16_t*>(data)[index]);
    default:
      return static_cast<double>(StoredAt(data, tensor.type.dtype, index));
  }
}

// The scales or the zero points of a tensor, looked up by the position of an element.
class BlockValues {
 public:
  BlockValues(const Tensor* values, const Shape& shape, const std::vector<int64_t>& block,
              std::string_view role)
      : values_(values), shape_(shape), block_(block) {
    if (values == nullptr || values->type.elements() == 1) return;
    Shape grid = shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      grid = grid.With(axis, CeilDiv(shape[axis], block[axis]));
    }
    // There is one for each block, or they are broadcast along some axes.
    const Shape& given = values->type.elements() == grid.elements() ? grid : values->type.shape;
    bool fits = given.rank() == grid.rank();
    for (int axis = 0; fits && axis < grid.rank(); ++axis) {
      fits = given[axis] == 1 || given[axis] == grid[axis];
      strides_[axis] = given[axis] == 1 ? 0 : given.Strides()[axis];
    }
    Require(fits, "{} {} do not cover {} in blocks of {}", role, values->type, shape, block);
  }

  void MoveToRow(int64_t row) {
    first_ = 0;
    for (int axis = shape_.rank() - 2; axis >= 0; row /= shape_[axis--]) {
      first_ += row % shape_[axis] / block_[axis] * strides_[axis];
    }
  }

  double At(int64_t column) const {
    if (values_ == nullptr) return 0;
    return NumberAt(*values_, first_ + column / block_.back() * strides_[shape_.rank() - 1]);
  }

 private:
  const Tensor* values_;
  const Shape& shape_;
  const std::vector<int64_t>& block_;
  std::array<int64_t, kMaxRank> strides_{};
  int64_t first_ = 0;
};

// Calls `body(first element, scale, zero point)` for each `run` elements, which lie in one block.
template <typename Body>
void ForEachRun(const BlockScales& blocks, const Shape& shape, int64_t run, const Body& body) {
  BlockValues scales(blocks.scales, shape, blocks.block, "scales");
  BlockValues zero_points(blocks.zero_points, shape, blocks.block, "zero points");
  for (int64_t first = 0; first < shape.elements(); first += shape.back()) {
    scales.MoveToRow(first / shape.back());
    zero_points.MoveToRow(first / shape.back());
    for (int64_t column = 0; column < shape.back(); column += run) {
      body(first + column, scales.At(column), zero_points.At(column));
    }
  }
}

bool AreWhole(const Tensor* zero_points) {
  for (int64_t i = 0; zero_points != nullptr && i < zero_points->type.elements(); ++i) {
    const double value = NumberAt(*zero_points, i);
    if (value != std::round(value) || std::abs(value) > INT32_MAX) return false;
  }
  return true;
}

// The axis along which each index has a block to itself, if no other axis is divided.
std::optional<int> ChannelAxis(const Shape& shape, const std::vector<int64_t>& block) {
  std::optional<int> found;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (block[axis] >= shape[axis]) continue;
    if (found || block[axis] != 1) return std::nullopt;
    found = axis;
  }
  return found.value_or(0);
}

std::shared_ptr<const Quantization> Listed(const BlockScales& blocks, const Shape& shape,
                                           int64_t run, Quantization quantization, Source& source) {
  const auto count = static_cast<size_t>(shape.elements() / run);
  source.ChargeDense(count * (sizeof(float) + sizeof(int32_t)));
  quantization.scales.reserve(count);
  quantization.zero_points.reserve(count);
  ForEachRun(blocks, shape, run, [&](int64_t, double scale, double zero_point) {
    quantization.scales.push_back(static_cast<float>(scale));
    quantization.zero_points.push_back(static_cast<int32_t>(zero_point));
  });
  return std::make_shared<const Quantization>(std::move(quantization));
}

void Decode(const BlockScales& blocks, int64_t run, Source& source, Graph& graph, Tensor& tensor) {
  const TensorType stored = std::exchange(tensor.type, {DataType::kFloat32, tensor.type.shape});
  Require(tensor.data.size() == stored.bytes(), "holds {} bytes, but {} needs {}",
          tensor.data.size(), stored, stored.bytes());
  source.ChargeDense(tensor.type.bytes());
  AlignedBytes bytes(tensor.type.bytes());
  auto* values = reinterpret_cast<float*>(bytes.data());
  ForEachRun(blocks, stored.shape, run, [&](int64_t first, double scale, double zero_point) {
    for (int64_t i = first; i < first + run; ++i) {
      const auto steps = static_cast<double>(StoredAt(tensor.data.data(), stored.dtype, i));
      values[i] = static_cast<float>(scale * (steps - zero_point));
    }
  });
  tensor.data = graph.Keep(std::move(bytes));
}

}  // namespace

void ApplyBlockScales(const BlockScales& blocks, Source& source, Graph& graph, Tensor& tensor) {
  TensorType& type = tensor.type;
  bool valid = std::ssize(blocks.block) == type.rank() && type.rank() > 0 && type.elements() > 0;
  for (const int64_t size : blocks.block) valid &= size > 0;
  Require(valid, "{} cannot be divided into blocks of {}", type, blocks.block);
  Require(TypeSet{kIntegerTypes, kPackedTypes}.Contains(type.dtype), "{} cannot have scales", type);
  if (blocks.zero_points != nullptr) source.Charge(blocks.zero_points->data.size());

  const bool whole = AreWhole(blocks.zero_points);
  const int64_t width = type.shape.back();
  const int64_t run = blocks.block.back() >= width ? width : std::gcd(blocks.block.back(), width);
  const bool along_rows =
      run == blocks.block.back() &&
      std::count(blocks.block.begin(), blocks.block.end() - 1, 1) == type.rank() - 1;
  const std::optional<int> axis = ChannelAxis(type.shape, blocks.block);
  if (whole && axis && !along_rows) {
    Shape channels = Shape().PaddedTo(type.rank());
    if (blocks.block[*axis] == 1) channels = channels.With(*axis, type.shape[*axis]);
    type.quantization = Listed(blocks, channels, 1, {.axis = *axis}, source);
  } else if (whole && (along_rows || run >= kShortestRun || !tensor.constant())) {
    type.quantization =
        Listed(blocks, type.shape, run, {.block_size = static_cast<int>(run)}, source);
  } else if (tensor.constant()) {
    Decode(blocks, run, source, graph, tensor);
  } else {
    type.dtype = DataType::kOpaque;
  }
}

}  // namespace circlet::tflite
