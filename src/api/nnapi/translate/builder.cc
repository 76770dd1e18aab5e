#include "translate/builder.h"

#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/math/unary.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"

namespace circlet::nnapi {

using enum DataType;

TensorId Builder::Floats(const std::vector<float>& values) {
  const Shape shape = values.size() == 1 ? Shape() : Shape{std::ssize(values)};
  return SubgraphBuilder::Floats(values, shape);
}

TensorId Builder::Apply(const Op& op, std::vector<TensorId> inputs) {
  const TensorType type = TypeOf(inputs[0]);
  return Apply(op, std::move(inputs), type);
}

TensorId Builder::Apply(const Op& op, std::vector<TensorId> inputs, const TensorType& type) {
  return ApplyMany(op, std::move(inputs), {type})[0];
}

std::vector<TensorId> Builder::ApplyMany(const Op& op, std::vector<TensorId> inputs,
                                         const std::vector<TensorType>& types,
                                         std::vector<TensorId> intermediates) {
  Node& node = AddUnchecked(op, std::move(inputs), types);
  for (const TensorId output : node.outputs) tensor(output).type.shape = Shape();
  node.index = node_index_;
  node.intermediates = std::move(intermediates);
  return node.outputs;
}

TensorId Builder::CastTo(TensorId x, DataType type) { return Apply(Cast{}, {x}, Plain(type)); }

// QUANTIZE and DEQUANTIZE do not take uint16, which NNAPI uses for the coordinates of boxes.
TensorId Builder::Convert(TensorId x, const TensorType& type) {
  const TensorType from = TypeOf(x);
  if (from.dtype == type.dtype && (from.dtype == kInt32 || SameQuantization(from, type))) return x;
  if (from.dtype == kUint16) {
    const TensorId steps =
        Apply(Sub{}, {CastTo(x, kFloat32), Floats({static_cast<float>(from.zero_point())})});
    return Convert(Apply(Mul{}, {steps, Floats({from.scale()})}), type);
  }
  if (type.dtype == kUint16) {
    TensorId y = Apply(Div{}, {ToFloat(x), Floats({type.scale()})});
    const float rounding_offset = static_cast<float>(type.zero_point()) + 0.5f;
    y = Apply(circlet::Add{.activation = Activation::kRelu}, {y, Floats({rounding_offset})});
    return Apply(Cast{}, {Apply(Minimum{}, {y, Floats({UINT16_MAX})})}, type);
  }
  if (type.dtype == kFloat32) return Apply(Dequantize{}, {x}, type);
  return Apply(Quantize{}, {x}, type);
}

TensorId Builder::Permute(TensorId x, const std::vector<int64_t>& order) {
  return Apply(Transpose{}, {x, Ints(order)});
}

TensorId Builder::DimsOf(TensorId x) { return Apply(ShapeOf{}, {x}, Plain(kInt32)); }

TensorId Builder::DimsOf(TensorId x, const std::vector<int64_t>& axes) {
  return Apply(Gather{}, {DimsOf(x), Ints(axes)});
}

TensorId Builder::DimOf(TensorId x, int64_t axis) {
  return Apply(Gather{}, {DimsOf(x), AxisOf(x, axis)});
}

TensorId Builder::Rank(TensorId x) { return Apply(RankOf{}, {x}, Plain(kInt32)); }

TensorId Builder::AxisOf(TensorId x, int64_t axis) {
  return axis < 0 ? Apply(circlet::Add{}, {Rank(x), IntScalar(axis)}) : IntScalar(axis);
}

TensorId Builder::CountTo(TensorId limit) {
  return Apply(RangeOp{}, {IntScalar(0), limit, IntScalar(1)});
}

}  // namespace circlet::nnapi
