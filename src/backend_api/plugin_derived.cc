#include "backend_api/plugin_derived.h"

#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/math/quantized_binary.h"
#include "ops/math/quantized_softmax.h"
#include "ops/math/quantized_unary.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/slice.h"

namespace circlet {
namespace {

using Derived = std::optional<Attribute>;

// `derive(op)`, if the node is one of these operators.
template <typename... Ops, typename Derive>
Derived For(const BoundNode& node, const Derive& derive) {
  Derived derived;
  ((node.Is<Ops>() ? void(derived = derive(*node.As<Ops>())) : void()), ...);
  return derived;
}

bool HasQuantizedOutput(const BoundNode& node) {
  return kQuantizedTypes.Contains(node.Output().dtype) && node.Output().quantized();
}

Derived ClampOf(const BoundNode& node) {
  const Attributes attributes = node.op().attributes();
  const Attribute* fused = FindAttribute(attributes, "fused_activation_function");
  if (!fused || fused->ints.empty()) return std::nullopt;
  const auto activation = static_cast<Activation>(fused->ints[0]);
  RequireClamp(activation);
  const Range<float> real = FloatRange(activation);
  Attribute clamp = {.floats = {real.min, real.max}};
  if (HasQuantizedOutput(node)) {
    const Range<int32_t> steps = QuantizedRange(activation, node.Output());
    clamp.ints = {steps.min, steps.max};
  }
  return clamp;
}

Attribute Pads(const WindowGeometry& geometry, bool transposed) {
  Attribute pads;
  for (const WindowAxis& axis : {geometry.height, geometry.width}) {
    const int64_t cropped = axis.Position(axis.input - 1, axis.size - 1) + 1 - axis.output;
    pads.ints.insert(pads.ints.end(), {axis.pad_before, transposed ? cropped : axis.pad_after()});
  }
  return pads;
}

Derived PadsOf(const BoundNode& node) {
  const bool transposed = node.Is<TransposeConv>() || node.Is<TransposeConvBias>();
  return For<Conv2D, DepthwiseConv2D, TransposeConv, TransposeConvBias, AveragePool2D, MaxPool2D,
             L2Pool2D>(node, [&](const auto& op) { return Pads(op.Geometry(node), transposed); });
}

Attribute Pairs(const std::vector<Multiplier>& multipliers) {
  Attribute pairs;
  for (const Multiplier& m : multipliers)
    pairs.ints.insert(pairs.ints.end(), {m.mantissa, m.shift});
  return pairs;
}

Derived MultipliersOf(const BoundNode& node) {
  if (!HasQuantizedOutput(node) ||
      !k8BitTypes.Contains(MainType(node.graph().subgraphs[node.subgraph()], node.node()))) {
    return std::nullopt;
  }
  if (node.Is<Add>() || node.Is<Sub>()) {
    const QuantizedAdd add(node);
    return Pairs({add.a.multiplier, add.b.multiplier, add.output.multiplier});
  }
  if (node.Is<Mul>()) return Pairs({QuantizedMul(node).output.multiplier});
  if (node.Is<Mean>()) {
    return Pairs({MeanMultiplier(node.Input(0), node.Output(), ReducedCount(node))});
  }
  return For<Conv2D, DepthwiseConv2D, TransposeConv, FullyConnected, BatchMatMul>(
      node, [&](const auto& op) { return Pairs(RequantizationOf(op.Operands(node)).multipliers); });
}

Derived TableOf(const BoundNode& node) {
  const DataType input = node.Input(0).dtype;
  if (!k8BitTypes.Contains(input) || !k8BitTypes.Contains(node.Output().dtype)) return std::nullopt;
  const StepMap map = QuantizedUnary(node);
  if (!map) return std::nullopt;
  const ByteTable table = Tabulate(map, input);
  return Attribute{.text = {table.begin(), table.end()}};
}

Derived RegionOf(const BoundNode& node) {
  return For<Slice, StridedSlice>(node, [&](const auto& op) {
    const Region region = op.Resolve(node);
    Attribute triples;
    for (int i = 0; i < region.size.rank(); ++i) {
      triples.ints.insert(triples.ints.end(), {region.begin[i], region.size[i], region.step[i]});
    }
    return triples;
  });
}

Attribute Loops(const StridedCopy& copy) {
  Attribute loops = {.ints = {copy.source_offset, copy.target_offset}};
  for (const StridedCopy::Loop& loop : std::span(copy.loops).first(copy.depth)) {
    loops.ints.insert(loops.ints.end(), {loop.count, loop.source_stride, loop.target_stride});
  }
  return loops;
}

Derived StridedCopyOf(const BoundNode& node) {
  return For<Transpose, Tile, BroadcastTo, ReverseV2, SpaceToDepth, DepthToSpace, Slice,
             StridedSlice, Pad, PadV2>(node, [&](const auto& op) { return Loops(op.Copy(node)); });
}

Derived SamplesOf(const BoundNode& node) {
  const auto* bilinear = node.As<ResizeBilinear>();
  const auto* nearest = node.As<ResizeNearestNeighbor>();
  if (bilinear == nullptr && nearest == nullptr) return std::nullopt;
  const DataType type = node.Input(0).dtype;
  Attribute samples;
  const auto add = [&](int64_t lower, int64_t upper, float weight) {
    samples.ints.insert(samples.ints.end(), {lower, upper});
    samples.floats.push_back(weight);
  };
  for (const int axis : {1, 2}) {
    const int64_t from = node.Input(0).shape[axis];
    const int64_t to = node.Output().shape[axis];
    constexpr int64_t kLongestList = 1 << 16;
    if (to > kLongestList) return std::nullopt;
    for (int64_t i = 0; i < to; ++i) {
      if (nearest != nullptr) {
        add(nearest->Locate(i, from, to), nearest->Locate(i, from, to), 0);
      } else if (type == DataType::kInt8 || type == DataType::kInt16) {
        const auto [lower, upper, steps] = bilinear->LocateFixed(i, from, to);
        add(lower, upper, static_cast<float>(steps) / (1 << ResizeBilinear::kFractionBits));
      } else {
        const auto [lower, upper, weight] = bilinear->Locate(i, from, to);
        add(lower, upper, weight);
      }
    }
  }
  return samples;
}

Derived ExponentialsOf(const BoundNode& node) {
  const auto* softmax = node.As<Softmax>();
  if (!softmax || !k8BitTypes.Contains(node.Input(0).dtype) || !HasFixedPointSoftmax(node)) {
    return std::nullopt;
  }
  const Softmax8 fixed(softmax->beta, node.Input(0).scale());
  return Attribute{.ints = {fixed.exps.begin(), fixed.exps.end()}};
}

}  // namespace

std::optional<Attribute> DeriveAttribute(const BoundNode& node, std::string_view name) {
  if (name == ".clamp") return ClampOf(node);
  if (name == ".pads") return PadsOf(node);
  if (name == ".multipliers") return MultipliersOf(node);
  if (name == ".table") return TableOf(node);
  if (name == ".samples") return SamplesOf(node);
  if (name == ".exponentials") return ExponentialsOf(node);
  if (name == ".region") return RegionOf(node);
  if (name == ".strided_copy") return StridedCopyOf(node);
  return std::nullopt;
}

}  // namespace circlet
