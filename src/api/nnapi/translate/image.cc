// Operations on images, which may be NCHW. Transposes between two such operations cancel.

#include "base/error.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/nn/conv.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/space_batch.h"
#include "translate/translator.h"

namespace circlet::nnapi {
namespace {

// Reads padding and strides, which start at input `next`, and moves `next` past them.
Window ReadWindow(const Translator& at, int& next, bool is_explicit) {
  Window window;
  if (is_explicit) {
    window.explicit_padding = {at.Int(next + 2), at.Int(next + 3), at.Int(next), at.Int(next + 1)};
    next += 4;
  } else {
    const int32_t code = at.Int(next++);
    Require(code == ANEURALNETWORKS_PADDING_SAME || code == ANEURALNETWORKS_PADDING_VALID,
            "there is no padding code {}", code);
    window.padding = code == ANEURALNETWORKS_PADDING_SAME ? Padding::kSame : Padding::kValid;
  }
  window.stride_w = at.Int(next++);
  window.stride_h = at.Int(next++);
  return window;
}

// Explicit padding has ints at `input`, where the implicit form has its layout flag or has ended.
bool IsExplicit(const Translator& at, int input) {
  return at.Has(input) && at.Declared(input).code == ANEURALNETWORKS_INT32;
}

// Reads the dilation, which may follow the layout flag at input `flag`, and returns that flag.
bool ReadLayout(const Translator& at, int flag, Window& window) {
  window.dilation_w = at.Int(flag + 1, 1);
  window.dilation_h = at.Int(flag + 2, 1);
  return at.Bool(flag);
}

TensorType Signed(TensorType type) {
  return {DataType::kInt8, Shape(), PerTensor(type.scale(), type.zero_point() + INT8_MIN)};
}

// Our convolutions pair int8 weights with an int8 image, so a uint8 one is shifted there and back.
// `inputs[image]` is NHWC.
TensorId Convolve(Translator& at, const Op& op, std::vector<TensorId> inputs, int image,
                  bool nchw) {
  const TensorType input = at.TypeOf(inputs[image]);
  const bool shifted = input.dtype == DataType::kUint8 && at.Declared(1).dtype() == DataType::kInt8;
  if (shifted) inputs[image] = at.Convert(inputs[image], Signed(input));
  const TensorId y = at.Apply(op, inputs, shifted ? Signed(at.Out()) : at.Out());
  return at.FromNhwc(at.Convert(y, at.Out()), nchw);
}

TensorId Convolve(Translator& at, const Op& op, bool nchw) {
  return Convolve(at, op, {at.ToNhwc(at.In(0), nchw), at.In(1), at.In(2)}, 0, nchw);
}

// A declared dimension of an input of rank 4, or 0.
int64_t Dimension(const Translator& at, int input, int axis) {
  const std::vector<int64_t>& dims = at.Declared(input).dims;
  return dims.size() == 4 ? dims[axis] : 0;
}

// Our operators work `factor` out from the shapes, so it is checked here where those are declared.
void RequireFactor(int64_t whole, int64_t part, int32_t factor) {
  Require(factor > 0 && (whole == 0 || part == 0 || whole == part * factor),
          "{} channels are not {} times {}", whole, factor, part);
}

Results Conv(Translator& at) {
  int next = 3;
  Conv2D op = {ReadWindow(at, next, IsExplicit(at, 7)), at.Fused(next)};
  const bool nchw = ReadLayout(at, next + 1, op.window);
  RequireFactor(Dimension(at, 0, nchw ? 1 : 3), Dimension(at, 1, 3), 1);
  return Convolve(at, op, nchw);
}

Results GroupedConv(Translator& at) {
  int next = 3;
  const Conv2D op = {ReadWindow(at, next, IsExplicit(at, 8)), at.Fused(next + 1)};
  const bool nchw = at.Bool(next + 2);
  RequireFactor(Dimension(at, 0, nchw ? 1 : 3), Dimension(at, 1, 3), at.Int(next));
  return Convolve(at, op, nchw);
}

Results DepthwiseConv(Translator& at) {
  int next = 3;
  DepthwiseConv2D op = {ReadWindow(at, next, IsExplicit(at, 8)), at.Fused(next + 1)};
  const bool nchw = ReadLayout(at, next + 2, op.window);
  RequireFactor(Dimension(at, 1, 3), Dimension(at, 0, nchw ? 1 : 3), at.Int(next));
  return Convolve(at, op, nchw);
}

// (size - 1) * stride + filter size - padding. TRANSPOSE_CONV ignores the batch that it is given.
TensorId SpreadDims(Translator& at, TensorId x, const Window& window) {
  const std::vector<int64_t>& pads = window.explicit_padding;
  const int64_t rows = window.stride_h;
  const int64_t columns = window.stride_w;
  const TensorId spread = at.Apply(Mul{}, {at.DimsOf(x), at.Ints({0, rows, columns, 0})});
  const TensorId whole = at.Apply(Add{}, {spread, at.DimsOf(at.In(1), {0, 1, 2, 0})});
  return at.Apply(Sub{},
                  {whole, at.Ints({0, rows + pads[0] + pads[1], columns + pads[2] + pads[3], 0})});
}

Results TransposedConv(Translator& at) {
  const bool is_explicit = IsExplicit(at, 3);
  int next = is_explicit ? 3 : 4;
  const TransposeConv op = {ReadWindow(at, next, is_explicit), at.Fused(next)};
  const bool nchw = at.Bool(next + 1);
  const TensorId x = at.ToNhwc(at.In(0), nchw);
  TensorId dims = is_explicit ? SpreadDims(at, x, op.window) : at.In(3);
  if (nchw && !is_explicit) dims = at.Apply(Gather{}, {dims, at.Ints({0, 2, 3, 1})});
  return Convolve(at, op, {dims, at.In(1), x, at.In(2)}, 2, nchw);
}

// Applies `op` to the image in input 0, followed by `others`.
TensorId OnImage(Translator& at, const Op& op, bool nchw, std::vector<TensorId> others = {}) {
  others.insert(others.begin(), at.ToNhwc(at.In(0), nchw));
  return at.FromNhwc(at.Convert(at.Apply(op, others), at.Out()), nchw);
}

template <typename T>
Results Pool(Translator& at) {
  int next = 1;
  T op;
  op.window = ReadWindow(at, next, IsExplicit(at, 7));
  op.filter_width = at.Int(next);
  op.filter_height = at.Int(next + 1);
  op.activation = at.Fused(next + 2);
  return OnImage(at, op, at.Bool(next + 3));
}

TensorId NewSize(Translator& at, bool nchw) {
  if (at.Declared(1).code == ANEURALNETWORKS_INT32) return at.Ints({at.Int(2), at.Int(1)});
  const int64_t height = nchw ? 2 : 1;
  const TensorId size = at.CastTo(at.DimsOf(at.In(0), {height, height + 1}), DataType::kFloat32);
  const TensorId scaled = at.Apply(Mul{}, {size, at.Floats({at.Float(2), at.Float(1)})});
  return at.CastTo(scaled, DataType::kInt32);
}

template <typename T>
Results ResizeImage(Translator& at) {
  T op;
  op.align_corners = at.Bool(4);
  op.half_pixel_centers = at.Bool(5);
  return OnImage(at, op, at.Bool(3), {NewSize(at, at.Bool(3))});
}

template <typename T>
Results MoveBlocks(Translator& at) {
  return OnImage(at, T{at.Int(1)}, at.Bool(2));
}

Results SpaceToBatch(Translator& at) {
  return OnImage(at, SpaceToBatchNd{}, at.Bool(3), at.Ins(1, 3));
}

Results BatchToSpace(Translator& at) {
  return OnImage(at, BatchToSpaceNd{}, at.Bool(2), {at.In(1), at.Ints({0, 0, 0, 0}, {2, 2})});
}

Results NormalizeInstances(Translator& at) {
  const bool nchw = at.Bool(4);
  const TensorId channels = at.DimsOf(at.In(0), {nchw ? 1 : 3});
  const auto for_each_channel = [&](int input) {
    return at.Apply(Fill{}, {channels, at.In(input)}, at.Out());
  };
  // To our operator an epsilon of 0 means the default.
  const float epsilon = std::max(at.Float(3), std::numeric_limits<float>::min());
  return OnImage(at, InstanceNorm{epsilon}, nchw, {for_each_channel(1), for_each_channel(2)});
}

constexpr std::string_view kPoolForms = "Xi6>X Xi6b>X Xi9>X Xi9b>X";
constexpr std::string_view kResizeForms =
    "Xii>X Xiib>X Xiib2>X Xiib3>X Xff>X Xffb>X Xffb2>X Xffb3>X";

constexpr OperationRule kRules[] = {
    {CIRCLET_OPERATION(CONV_2D), kReals, "XTTi4>X XTTi4b>X XTTi4bii>X XTTi7>X XTTi7b>X XTTi7bii>X",
     Conv},
    {CIRCLET_OPERATION(DEPTHWISE_CONV_2D), kReals,
     "XTTi5>X XTTi5b>X XTTi5bii>X XTTi8>X XTTi8b>X XTTi8bii>X", DepthwiseConv},
    {CIRCLET_OPERATION(GROUPED_CONV_2D), kReals, "XTTi5b>X XTTi8b>X", GroupedConv},
    {CIRCLET_OPERATION(TRANSPOSE_CONV_2D), kReals, "XTTIi4b>X XTTi7b>X", TransposedConv},
    {CIRCLET_OPERATION(AVERAGE_POOL_2D), kReals, kPoolForms, Pool<AveragePool2D>},
    {CIRCLET_OPERATION(MAX_POOL_2D), kReals, kPoolForms, Pool<MaxPool2D>},
    {CIRCLET_OPERATION(L2_POOL_2D), kFloats, kPoolForms, Pool<L2Pool2D>},
    {CIRCLET_OPERATION(RESIZE_BILINEAR), kReals, kResizeForms, ResizeImage<ResizeBilinear>},
    {CIRCLET_OPERATION(RESIZE_NEAREST_NEIGHBOR), kReals, kResizeForms,
     ResizeImage<ResizeNearestNeighbor>},
    {CIRCLET_OPERATION(DEPTH_TO_SPACE), kReals, "Xi>X Xib>X", MoveBlocks<DepthToSpace>},
    {CIRCLET_OPERATION(SPACE_TO_DEPTH), kReals, "Xi>X Xib>X", MoveBlocks<SpaceToDepth>},
    {CIRCLET_OPERATION(SPACE_TO_BATCH_ND), kReals, "XII>X XIIb>X", SpaceToBatch},
    {CIRCLET_OPERATION(BATCH_TO_SPACE_ND), kReals, "XI>X XIb>X", BatchToSpace},
    {CIRCLET_OPERATION(INSTANCE_NORMALIZATION), kFloats, "Xf3b>X", NormalizeInstances},
};

}  // namespace

std::span<const OperationRule> ImageRules() { return kRules; }

}  // namespace circlet::nnapi
