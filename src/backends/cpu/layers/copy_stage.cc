#include "backends/cpu/layers/copy_stage.h"

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/memory.h"

namespace circlet::cpu {
namespace {

class MovingStage : public Stage {
 public:
  MovingStage(Isa isa, Index element_bytes, const Geometry& geometry, std::string_view name)
      : Stage(geometry),
        kernels_(SimdKernels<general::CopyKernels>(isa)),
        element_bytes_(element_bytes),
        pixel_bytes_(geometry.output.channels * element_bytes) {
    traits_ = {.name = name,
               .cycles = 2.0 * geometry.output.pixels() * DivideUp(pixel_bytes_, VectorBytes(isa))};
  }

  void Run(const StageCall& call) const final {
    const Interval rows = call.Share(call.rows);
    for (Index y = rows.begin; y < rows.end; ++y) MakeRow(call, y);
  }

 protected:
  virtual void MakeRow(const StageCall& call, Index y) const = 0;

  void Copy(const general::Plane& plane, const uint8_t* from, uint8_t* to) const {
    kernels_.copy(plane, reinterpret_cast<const std::byte*>(from),
                  reinterpret_cast<std::byte*>(to));
  }

  const general::CopyKernels& kernels_;
  const Index element_bytes_;
  const Index pixel_bytes_;  // Of the output.
};

class CopyStage final : public MovingStage {
 public:
  CopyStage(Isa isa, Index element_bytes, const Geometry& geometry, Index first_channel)
      : MovingStage(isa, element_bytes, geometry, "copy"), offset_(first_channel * element_bytes) {}

 private:
  void MakeRow(const StageCall& call, Index y) const override {
    const Slide& x = geometry_.x;
    Copy({pixel_bytes_,
          {},
          {x.output, x.stride * call.input.pixel_stride, call.output.pixel_stride}},
         call.input.Row(y * geometry_.y.stride) + offset_, call.output.Row(y));
  }

  const Index offset_;
};

class RepeatStage final : public MovingStage {
 public:
  RepeatStage(Isa isa, Index element_bytes, const Extent& input, Index times)
      : MovingStage(isa, element_bytes,
                    {input, {input.height, input.width, input.channels * times}}, "repeat"),
        times_(times) {
    traits_.cycles = 1.0 * geometry_.output.elements();
  }

 private:
  void MakeRow(const StageCall& call, Index y) const override {
    for (Index copy = 0; copy < times_; ++copy) {
      Copy({element_bytes_,
            {geometry_.input.width, call.input.pixel_stride, call.output.pixel_stride},
            {geometry_.input.channels, element_bytes_, times_ * element_bytes_}},
           call.input.Row(y), call.output.Row(y) + copy * element_bytes_);
    }
  }

  const Index times_;
};

class SpreadStage final : public MovingStage {
 public:
  SpreadStage(Isa isa, Index element_bytes, const Geometry& geometry)
      : MovingStage(isa, element_bytes, geometry, "spread") {}

  Interval InputRows(Interval rows) const override {
    const Slide& y = geometry_.y;
    return {(rows.begin + y.pad_before) / y.stride, (rows.end - 1 + y.pad_before) / y.stride + 1};
  }

 private:
  void MakeRow(const StageCall& call, Index y) const override {
    const Slide& x = geometry_.x;
    const Index at = y + geometry_.y.pad_before;
    const uint8_t* from =
        call.input.Row(at / geometry_.y.stride) + at % geometry_.y.stride * x.stride * pixel_bytes_;
    for (Index first = 0; first < std::min<Index>(x.stride, x.output); ++first) {
      const Index column = first + x.pad_before;
      Copy({pixel_bytes_,
            {},
            {DivideUp(x.output - first, x.stride), call.input.pixel_stride,
             x.stride * call.output.pixel_stride}},
           from + column / x.stride * call.input.pixel_stride + column % x.stride * pixel_bytes_,
           call.output.Row(y) + first * call.output.pixel_stride);
    }
  }
};

AlignedArray<int32_t> NearestOf(const ResizeNearestNeighbor& op, const Slide& axis) {
  AlignedArray<int32_t> nearest(axis.output);
  for (Index i = 0; i < axis.output; ++i)
    nearest[i] = static_cast<int32_t>(op.Locate(i, axis.input, axis.output));
  return nearest;
}

class NearestStage final : public MovingStage {
 public:
  NearestStage(Isa isa, Index element_bytes, const Geometry& geometry,
               const ResizeNearestNeighbor& op)
      : MovingStage(isa, element_bytes, geometry, "resize_nearest"),
        rows_(NearestOf(op, geometry.y)),
        columns_(NearestOf(op, geometry.x)) {}

  Interval InputRows(Interval rows) const override {
    return {rows_[rows.begin], rows_[rows.end - 1] + 1};
  }

 private:
  void MakeRow(const StageCall& call, Index y) const override {
    const auto* from = reinterpret_cast<const std::byte*>(call.input.Row(rows_[y]));
    kernels_.pick(from, columns_.data(),
                  {geometry_.output.width, call.input.pixel_stride, call.output.pixel_stride},
                  pixel_bytes_, reinterpret_cast<std::byte*>(call.output.Row(y)));
  }

  const AlignedArray<int32_t> rows_;
  const AlignedArray<int32_t> columns_;
};

}  // namespace

StagePtr MakeCopyStage(Isa isa, Index element_bytes, const Geometry& geometry,
                       Index first_channel) {
  return std::make_unique<CopyStage>(isa, element_bytes, geometry, first_channel);
}

StagePtr MakeRepeatStage(Isa isa, Index element_bytes, const Extent& input, Index times) {
  return std::make_unique<RepeatStage>(isa, element_bytes, input, times);
}

StagePtr MakeSpreadStage(Isa isa, Index element_bytes, const Geometry& geometry) {
  return std::make_unique<SpreadStage>(isa, element_bytes, geometry);
}

StagePtr MakeNearestStage(Isa isa, Index element_bytes, const Geometry& geometry,
                          const ResizeNearestNeighbor& op) {
  return std::make_unique<NearestStage>(isa, element_bytes, geometry, op);
}

}  // namespace circlet::cpu
