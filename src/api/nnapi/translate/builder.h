#pragma once

#include <cstdint>
#include <vector>

#include "graph/builder.h"

namespace circlet::nnapi {

// Adds nodes to a subgraph. It knows the tensors' element types and not their shapes: where a
// translation needs a size it adds the arithmetic for it, which planning folds away.
class Builder : public SubgraphBuilder {
 public:
  using SubgraphBuilder::SubgraphBuilder;

  using SubgraphBuilder::NewTensor;
  TensorId IntScalar(int64_t value) { return SubgraphBuilder::Int(value); }
  TensorId Floats(const std::vector<float>& values);

  // Adds a node, and returns its outputs. Where no type is given, it is that of the first input.
  TensorId Apply(const Op& op, std::vector<TensorId> inputs);
  TensorId Apply(const Op& op, std::vector<TensorId> inputs, const TensorType& type);
  std::vector<TensorId> ApplyMany(const Op& op, std::vector<TensorId> inputs,
                                  const std::vector<TensorType>& types,
                                  std::vector<TensorId> intermediates = {});

  // The same real values in another type or scale. Adds nothing if they are the same.
  TensorId Convert(TensorId x, const TensorType& type);
  TensorId ToFloat(TensorId x) { return Convert(x, Plain(DataType::kFloat32)); }
  TensorId CastTo(TensorId x, DataType type);

  TensorId Permute(TensorId x, const std::vector<int64_t>& order);
  // These two add nothing unless `nchw`.
  TensorId ToNhwc(TensorId x, bool nchw) { return nchw ? Permute(x, {0, 2, 3, 1}) : x; }
  TensorId FromNhwc(TensorId x, bool nchw) { return nchw ? Permute(x, {0, 3, 1, 2}) : x; }

  TensorId DimsOf(TensorId x);
  TensorId DimsOf(TensorId x, const std::vector<int64_t>& axes);
  // Scalars. An axis may count from the end.
  TensorId DimOf(TensorId x, int64_t axis);
  TensorId Rank(TensorId x);
  TensorId AxisOf(TensorId x, int64_t axis);
  TensorId CountTo(TensorId limit);  // [0, limit)

  static TensorType Plain(DataType type) { return {type, Shape(), nullptr}; }

 protected:
  int node_index_ = 0;  // Given to new nodes, so that errors name the operation.
};

}  // namespace circlet::nnapi
