#include "ops/nn/conv.h"
#include "ops/nn/pool.h"

namespace circlet {
namespace {

template <typename... Ops>
WindowGeometry GeometryOfOne(const BoundNode& node) {
  WindowGeometry geometry;
  const bool found = ((node.Is<Ops>() && (geometry = node.As<Ops>()->Geometry(node), true)) || ...);
  RequireArgument(found, "{} has no window", node.op().name());
  return geometry;
}

}  // namespace

WindowGeometry GeometryOf(const BoundNode& node) {
  return GeometryOfOne<Conv2D, DepthwiseConv2D, TransposeConv, TransposeConvBias, AveragePool2D,
                       MaxPool2D, L2Pool2D, MaxPoolWithArgmax2D, MaxUnpool2D>(node);
}

}  // namespace circlet
