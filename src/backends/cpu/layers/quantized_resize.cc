#include "backends/cpu/layers/quantized_resize.h"

#include <utility>

#include "backends/cpu/kernels/int8_pool.h"
#include "backends/cpu/kernels/integer_sum.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/memory.h"
#include "ops/nn/resize.h"

namespace circlet::cpu {
namespace {

// For inputs that are `stride` apart.
AlignedArray<Between> LocateAll(const BoundNode& node, const Slide& axis, Index stride) {
  const ResizeBilinear& op = *node.As<ResizeBilinear>();
  const auto between = [&](const auto& at) -> Between {
    return {at.lower * stride, at.upper * stride, static_cast<float>(at.fraction)};
  };
  AlignedArray<Between> places(axis.output);
  for (Index i = 0; i < axis.output; ++i) {
    places[i] = node.Input(0).dtype != DataType::kUint8
                    ? between(op.LocateFixed(i, axis.input, axis.output))
                    : between(op.Locate(i, axis.input, axis.output));
  }
  return places;
}

class QuantizedResizeStage final : public ByteStage {
 public:
  QuantizedResizeStage(Isa isa, const Geometry& geometry, const BoundNode& node,
                       const ByteTail& tail)
      : ByteStage(isa, geometry, tail, geometry.output.channels),
        kernels_(SimdKernels<PoolKernels>(isa)),
        type_(node.Input(0).dtype),
        row_elements_(geometry.output.width * geometry.output.channels),
        blended_elements_(RoundUp(row_elements_, integer::kSpareTotals) + integer::kSpareTotals),
        ys_(LocateAll(node, geometry.y, 1)),
        xs_(LocateAll(node, geometry.x, geometry.input.channels)) {
    const double row_cycles = 0.6 * row_elements_;
    traits_ = {.name = "resize",
               .cycles = row_cycles * geometry.output.height + TailCycles(),
               .call_cycles = kCallCycles + row_cycles,
               .scratch_bytes = 2 * blended_elements_ * Index{sizeof(int32_t)}};
  }

  Interval InputRows(Interval rows) const override {
    return {ys_[rows.begin].first, ys_[rows.end - 1].second + 1};
  }

 private:
  const Image& Compute(const StageCall& call, const Tile& tile) const override {
    if (type_ != DataType::kUint8) {
      ComputeSigned(call, tile.rows);
      return call.output;
    }
    for (Index row = tile.rows.begin; row < tile.rows.end; ++row) {
      const auto [first, second, weight] = ys_[row];
      kernels_.resize_uint8({call.input.Row(first),
                             geometry_.input.channels,
                             {0, (second - first) * call.input.row_stride, weight},
                             xs_.data(),
                             geometry_.output.width},
                            call.output.Row(row));
    }
    return call.output;
  }

  // The two input rows that were last blended across serve all the output rows between them.
  void ComputeSigned(const StageCall& call, Interval rows) const {
    struct Blended {
      int32_t* values;
      Index source = -1;
    };
    const SeparableResize resize =
        type_ == DataType::kInt8 ? kernels_.resize_int8 : kernels_.resize_int16;
    const auto blend = [&](Blended& row, Index source) {
      if (std::exchange(row.source, source) == source) return;
      resize.across(call.input.Row(source), xs_.data(), geometry_.output.width,
                    geometry_.output.channels, row.values);
    };
    auto* scratch = reinterpret_cast<int32_t*>(call.scratch);
    Blended top = {scratch}, bottom = {scratch + blended_elements_};
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Between y = ys_[row];
      if (bottom.source == y.first) std::swap(top, bottom);
      blend(top, y.first);
      if (y.second != y.first) blend(bottom, y.second);
      resize.down(top.values, (y.second != y.first ? bottom : top).values,
                  static_cast<int32_t>(y.weight), row_elements_, call.output.Row(row));
    }
  }

  const PoolKernels& kernels_;
  const DataType type_;
  const Index row_elements_;
  const Index blended_elements_;
  const AlignedArray<Between> ys_;
  const AlignedArray<Between> xs_;
};

}  // namespace

StagePtr MakeQuantizedResizeStage(Isa isa, const Geometry& geometry, const BoundNode& resize,
                                  const ByteTail& tail) {
  return std::make_unique<QuantizedResizeStage>(isa, geometry, resize, tail);
}

}  // namespace circlet::cpu
