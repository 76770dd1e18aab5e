#include "ops/tensor/gather.h"

#include <algorithm>

#include "graph/encoding.h"
#include "ops/tensor/combiner.h"
#include "ops/tensor/moved.h"

namespace circlet {
namespace {

// A table whose rows are copied or, if it is narrower than its float32 output, decoded.
const Operand& Table(const BoundNode& node, int index, TypeSet types) {
  constexpr TypeSet kDecodable = {kQuantizedTypes, kPackedTypes};
  const Operand& table = node.Input(index, types);
  if (kGgmlTypes.Contains(table.dtype)) {
    Require(table.shape.back() % EncodingOf(table.dtype).block_values == 0,
            "the rows of {} are not whole blocks", table);
    node.Output(0, DataType::kFloat32);
  } else if (kHalfTypes.Contains(table.dtype)) {
    node.Output(0, {table.dtype, DataType::kFloat32});
  } else if (kDecodable.Contains(table.dtype) && node.Output().dtype == DataType::kFloat32) {
    Require(table.quantized(), "the table is {} with no quantization parameters", table);
    // A table that was resized may have outgrown its scales.
    const Quantization& quantization = *table.quantization;
    const auto scales = static_cast<int64_t>(quantization.scales.size());
    const bool covered = quantization.block_size != 0
                             ? scales * quantization.block_size == table.elements()
                             : scales == 1 || (quantization.axis < table.rank() &&
                                               scales == table.shape[quantization.axis]);
    Require(covered, "{} scales do not cover the table {}", scales, table);
  } else {
    node.Output(0, table.dtype);
  }
  return table;
}

int BatchAxes(const Gather& op, const BoundNode& node) {
  const Shape& data = node.Input(0).shape;
  const Shape& indices = node.Input(1).shape;
  const int count = op.batch_dims < 0 ? op.batch_dims + indices.rank() : op.batch_dims;
  Require(count >= 0 && count <= std::min(indices.rank(), data.Axis(op.axis)),
          "batch_dims {} is out of range for axis {} and indices {}", op.batch_dims, op.axis,
          indices);
  Require(Axes(data, 0, count) == Axes(indices, 0, count),
          "data {} and indices {} differ in their {} batch axes", data, indices, count);
  return count;
}

// The shape of what rows of `indices` select from `tensor`.
Shape Addressed(const Shape& tensor, const Operand& indices) {
  Require(indices.rank() > 0 && indices.shape.back() <= tensor.rank(),
          "indices {} do not address shape {}", indices, tensor);
  return Joined(indices.shape.Without(indices.rank() - 1),
                Axes(tensor, static_cast<int>(indices.shape.back()), tensor.rank()));
}

}  // namespace

void Gather::Fields(FieldList& field) {
  field("axis", axis);
  field("batch_dims", batch_dims);
}

GatherSizes Gather::Sizes(const BoundNode& node) const {
  const Shape& data = node.Input(0).shape;
  const Shape& indices = node.Input(1).shape;
  const int along = data.Axis(axis);
  const int batch = BatchAxes(*this, node);
  return {data.Product(0, batch), data.Product(batch, along), data[along],
          indices.Product(batch, indices.rank()), data.Product(along + 1, data.rank())};
}

Shape Gather::OutputShape(const BoundNode& node) const {
  const Shape& data = node.Input(0).shape;
  const Shape& indices = node.Input(1).shape;
  const int along = data.Axis(axis);
  const Shape picks = Axes(indices, BatchAxes(*this, node), indices.rank());
  return Joined(Joined(Axes(data, 0, along), picks), Axes(data, along + 1, data.rank()));
}

Shapes Gather::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  Table(node, 0, {kTableTypes, DataType::kString});
  node.Input(1, kIntegerTypes);
  return SizedOutput(node, OutputShape(node));
}

Shape GatherNd::OutputShape(const BoundNode& node) const {
  return Addressed(node.Input(0).shape, node.Input(1, kIntegerTypes));
}

Shapes GatherNd::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  MovedInput(node, 0, kPlainOrString);
  return SizedOutput(node, OutputShape(node));
}

Shapes ScatterNd::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  const Operand& indices = node.Input(0, kIndexTypes);
  const Operand& updates = MovedInput(node, 1, kCombinedTypes);
  const Shape output = ShapeInput(node, 2);
  const Shape expected = Addressed(output, indices);
  Require(updates.shape == expected, "the updates are {}; expected shape {}", updates, expected);
  return output;
}

// TFLite never validates the indices' order, and it has no bearing on a valid input's result.
void SparseToDense::Fields(FieldList& field) { field.Ignore("validate_indices"); }

Shapes SparseToDense::Infer(const BoundNode& node) const {
  node.RequireCounts(4, 4);
  const Operand& indices = node.Input(0, kIndexTypes);
  const Operand& values = MovedInput(node, 2);
  RequireFillValue(node, 3);
  const Shape output = ShapeInput(node, 1);
  Require(indices.rank() <= 2 && (indices.rank() == 2 ? indices.shape[1] : 1) == output.rank(),
          "indices {} do not address shape {}", indices, output);
  const int64_t count = indices.shape.PaddedTo(1)[0];
  Require(values.rank() == 0 || values.shape == Shape{count},
          "the values are {}; expected a scalar or {} of them", values, count);
  return output;
}

GatherSizes EmbeddingLookup::Sizes(const BoundNode& node) const {
  const Shape& table = node.Input(1).shape;
  return {1, 1, table[0], node.Input(0).elements(), table.Product(1, table.rank())};
}

TensorType TypeToDecode(const BoundNode& node) {
  if (node.Is<Gather>()) return node.Input(0);
  TensorType table = node.Input(1);
  // Old converters labelled symmetric int8 tables as uint8.
  if (table.dtype == DataType::kUint8 && std::ranges::count(table.quantization->zero_points, 0) ==
                                             std::ssize(table.quantization->zero_points)) {
    table.dtype = DataType::kInt8;
  }
  return table;
}

Shapes EmbeddingLookup::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& rows = node.Input(0, kIndexTypes, 1);
  const Operand& table = Table(node, 1, kTableTypes);
  Require(table.rank() >= 2, "the table is {}; expected rank 2 or more", table);
  return table.shape.With(0, rows.elements());
}

void EmbeddingLookupSparse::Fields(FieldList& field) { field("combiner", combiner); }

Shapes EmbeddingLookupSparse::Infer(const BoundNode& node) const {
  node.RequireCounts(5, 5);
  const int64_t count = node.Input(0, kIndexTypes, 1).elements();
  const Operand& places = node.Input(1, kIndexTypes, 2);
  const Operand& weights = node.Input(3, DataType::kFloat32, 1);
  const Operand& table = MovedInput(node, 4, DataType::kFloat32);
  Require(places.shape[0] == count && weights.elements() == count,
          "places {} and weights {} do not match {} row numbers", places, weights, count);
  Require(table.rank() >= 2, "the table is {}; expected rank 2 or more", table);
  Require(places.shape[1] > 0, "the places, {}, have no coordinates", places);
  std::vector<int64_t> dense = IntsOfCount(node, 2, places.shape[1], "dense shape");
  dense.pop_back();
  return Joined(dense, table.shape.Without(0));
}

Shapes HashtableLookup::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3, 2);
  const Operand& queries = node.Input(0, DataType::kInt32, 1);
  const Operand& keys = node.Input(1, DataType::kInt32, 1);
  const Operand& rows = node.Input(2, kPlainOrString);
  node.Output(0, rows.dtype);
  node.Output(1, DataType::kUint8);
  Require(rows.rank() > 0 && rows.shape[0] == keys.elements(), "{} has no row for each of {} keys",
          rows, keys.elements());
  if (rows.dtype != DataType::kString) {
    return std::vector<Shape>{rows.shape.With(0, queries.elements()), queries.shape};
  }
  node.InputOfRank(2, 1);
  return Shapes::AtRunTime();
}

}  // namespace circlet
