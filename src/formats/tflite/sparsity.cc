#include "formats/tflite/sparsity.h"

#include <algorithm>

namespace circlet::tflite {
namespace {

// One level of the tree whose leaves are the stored values.
struct Level {
  int64_t extent = 0;
  int64_t stride = 0;  // In the dense tensor, in elements.
  // Empty for a dense level. Otherwise position p has the children segments[p] to segments[p + 1].
  std::vector<int32_t> segments = {};
  std::vector<int32_t> indices = {};
};

std::vector<int32_t> ReadIndices(Source& source, schema::SparseIndexVector kind,
                                 const void* table) {
  using Kind = schema::SparseIndexVector;
  Require(table != nullptr && kind >= Kind::Int32Vector && kind <= Kind::Uint8Vector,
          "a sparse dimension lacks its segments or indices");
  if (kind == Kind::Int32Vector) {
    return source.List<int32_t>(static_cast<const schema::Int32Vector*>(table)->values());
  }
  if (kind == Kind::Uint16Vector) {
    return source.List<int32_t>(static_cast<const schema::Uint16Vector*>(table)->values());
  }
  return source.List<int32_t>(static_cast<const schema::Uint8Vector*>(table)->values());
}

// The extent and stride of each level, outermost first.
std::vector<Level> LayOut(Source& source, const schema::SparsityParameters& sparsity,
                          const Shape& shape) {
  const auto order = source.List<int32_t>(sparsity.traversal_order());
  const auto blocks = source.List<int32_t>(sparsity.block_map());
  const size_t rank = shape.rank();
  Require(blocks.size() <= rank && order.size() == rank + blocks.size() &&
              Count(sparsity.dim_metadata()) == order.size(),
          "its sparse layout does not have one level for each axis of {} and each block", shape);
  std::vector<int> level_of(order.size(), -1);
  for (size_t level = 0; level < order.size(); ++level) {
    const int32_t axis = order[level];
    Require(static_cast<size_t>(axis) < order.size() && level_of[axis] < 0,
            "its sparse traversal order is not a permutation");
    level_of[axis] = static_cast<int>(level);
  }
  std::vector<Level> levels(order.size());
  const auto strides = shape.Strides();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    levels[level_of[axis]] = {shape[axis], strides[axis]};
  }
  for (size_t block = 0; block < blocks.size(); ++block) {
    Require(static_cast<size_t>(blocks[block]) < rank, "a sparse block divides axis {} of {}",
            blocks[block], shape);
    Level& outer = levels[level_of[blocks[block]]];
    const int inner = level_of[rank + block];
    const int64_t size = sparsity.dim_metadata()->Get(inner)->dense_size();
    Require(size > 0 && outer.extent % size == 0, "sparse blocks of {} do not divide axis {} of {}",
            size, blocks[block], shape);
    levels[inner] = {size, outer.stride};
    outer = {outer.extent / size, outer.stride * size};
  }
  return levels;
}

// Returns how many positions the level has, given how many its parent has.
int64_t ReadLevel(Source& source, const schema::DimensionMetadata& metadata, int64_t parents,
                  Level& level) {
  if (metadata.format() == schema::DimensionType::DENSE) {
    Require(metadata.dense_size() == level.extent, "a sparse level has size {}; expected {}",
            metadata.dense_size(), level.extent);
    return parents * level.extent;
  }
  Require(metadata.format() == schema::DimensionType::SPARSE_CSR, "unknown sparse format {}",
          static_cast<int>(metadata.format()));
  level.segments = ReadIndices(source, metadata.array_segments_type(), metadata.array_segments());
  level.indices = ReadIndices(source, metadata.array_indices_type(), metadata.array_indices());
  const auto& segments = level.segments;
  Require(std::ssize(segments) > parents && segments[0] >= 0 &&
              std::is_sorted(segments.begin(), segments.end()) &&
              segments.back() <= std::ssize(level.indices) &&
              segments[parents] <= parents * level.extent,
          "its sparse segments do not match its indices");
  for (const int32_t index : level.indices) {
    Require(index >= 0 && index < level.extent, "sparse index {} is out of range: there are {}",
            index, level.extent);
  }
  return segments[parents];
}

struct Scatter {
  const std::byte* values;
  std::byte* dense;
  size_t element_size;

  void Visit(std::span<const Level> levels, int64_t position, int64_t offset) const {
    if (levels.empty()) {
      std::memcpy(dense + offset * element_size, values + position * element_size, element_size);
      return;
    }
    const Level& level = levels[0];
    const bool compressed = !level.segments.empty();
    const int64_t begin = compressed ? level.segments[position] : position * level.extent;
    const int64_t end = compressed ? level.segments[position + 1] : begin + level.extent;
    for (int64_t child = begin; child < end; ++child) {
      const int64_t coordinate = compressed ? level.indices[child] : child - begin;
      Visit(levels.subspan(1), child, offset + coordinate * level.stride);
    }
  }
};

}  // namespace

AlignedBytes Densify(Source& source, const schema::SparsityParameters& sparsity,
                     const TensorType& type, Bytes values) {
  const size_t element_size = ElementSize(type.dtype);
  RequireSupported(element_size != 0, "sparse {} tensors are not implemented", type.dtype);
  if (type.elements() == 0) return {};
  source.ChargeDense(type.bytes());
  std::vector<Level> levels = LayOut(source, sparsity, type.shape);
  int64_t positions = 1;
  for (size_t i = 0; i < levels.size(); ++i) {
    positions = ReadLevel(source, *sparsity.dim_metadata()->Get(i), positions, levels[i]);
  }
  Require(positions * element_size <= values.size(),
          "holds {} bytes, but its {} sparse values need {}", values.size(), positions,
          positions * element_size);
  AlignedBytes dense = AlignedBytes::Zeroed(type.bytes());
  Scatter{values.data(), dense.data(), element_size}.Visit(levels, 0, 0);
  return dense;
}

}  // namespace circlet::tflite
