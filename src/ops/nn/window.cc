#include "ops/nn/window.h"

#include "base/checked.h"

namespace circlet {
namespace {

void CheckAxis(const WindowAxis& axis) {
  Require(axis.size > 0, "window size {} is not positive", axis.size);
  Require(axis.stride > 0, "stride {} is not positive", axis.stride);
  Require(axis.dilation > 0, "dilation {} is not positive", axis.dilation);
  Require(axis.extent() <= INT32_MAX, "a window of {} with dilation {} is too large", axis.size,
          axis.dilation);
}

// Negative if the window is well beyond the image; one that only just misses gives 0, as in TFLite.
int64_t WindowCount(const WindowAxis& axis, int64_t image, Padding padding) {
  if (padding == Padding::kSame) return CeilDiv(image, axis.stride);
  return (image + axis.stride - axis.extent()) / axis.stride;
}

// Half of the overhang. An odd pixel goes after the image.
int64_t PadBefore(const WindowAxis& axis, int64_t image, Padding padding) {
  const int64_t windows = WindowCount(axis, image, padding);
  return std::max<int64_t>((windows - 1) * axis.stride + axis.extent() - image, 0) / 2;
}

void CheckExplicitPadding(const std::vector<int64_t>& pads) {
  const auto fits = [](int64_t pad) { return pad >= 0 && pad <= INT32_MAX; };
  Require(pads.empty() || (pads.size() == 4 && std::all_of(pads.begin(), pads.end(), fits)),
          "explicit padding {} is not four sizes", pads);
}

WindowGeometry Unresolved(const Window& window, const Shape& input, int64_t height, int64_t width) {
  CheckExplicitPadding(window.explicit_padding);
  return {.batches = input[0],
          .input_channels = input[3],
          .output_channels = input[3],
          .height = {.input = input[1],
                     .size = height,
                     .stride = window.stride_h,
                     .dilation = window.dilation_h},
          .width = {.input = input[2],
                    .size = width,
                    .stride = window.stride_w,
                    .dilation = window.dilation_w}};
}

WindowAxis SlidePadded(const WindowAxis& axis, int64_t before, int64_t after) {
  WindowAxis padded = axis;
  padded.input += before + after;
  padded = SlideAxis(padded, Padding::kValid);
  padded.input = axis.input;
  padded.pad_before = before;
  return padded;
}

}  // namespace

WindowAxis SlideAxis(WindowAxis axis, Padding padding) {
  CheckAxis(axis);
  axis.output = WindowCount(axis, axis.input, padding);
  Require(axis.output >= 0, "a window of {} does not fit in {} pixels", axis.extent(), axis.input);
  axis.pad_before = PadBefore(axis, axis.input, padding);
  return axis;
}

WindowAxis SpreadAxis(WindowAxis axis, Padding padding) {
  CheckAxis(axis);
  axis.pad_before = PadBefore(axis, axis.output, padding);
  return axis;
}

void Window::Fields(FieldList& field) {
  field("padding", padding);
  field("stride_h", stride_h);
  field("stride_w", stride_w);
  field("explicit_padding", explicit_padding);
}

void Window::DilationFields(FieldList& field) {
  field("dilation_h_factor", dilation_h);
  field("dilation_w_factor", dilation_w);
}

WindowGeometry Window::Slide(const Shape& input, int64_t height, int64_t width) const {
  WindowGeometry geometry = Unresolved(*this, input, height, width);
  if (explicit_padding.empty()) {
    geometry.height = SlideAxis(geometry.height, padding);
    geometry.width = SlideAxis(geometry.width, padding);
  } else {
    geometry.height = SlidePadded(geometry.height, explicit_padding[0], explicit_padding[1]);
    geometry.width = SlidePadded(geometry.width, explicit_padding[2], explicit_padding[3]);
  }
  return geometry;
}

WindowGeometry Window::Spread(const Shape& input, const Shape& output, int64_t height,
                              int64_t width) const {
  RequireSupported(dilation_h == 1 && dilation_w == 1, "dilation is not implemented");
  WindowGeometry geometry = Unresolved(*this, input, height, width);
  geometry.output_channels = output[3];
  geometry.height.output = output[1];
  geometry.width.output = output[2];
  geometry.height = SpreadAxis(geometry.height, padding);
  geometry.width = SpreadAxis(geometry.width, padding);
  if (!explicit_padding.empty()) {
    geometry.height.pad_before = explicit_padding[0];
    geometry.width.pad_before = explicit_padding[2];
  }
  return geometry;
}

Shape Window::SpreadShape(const Shape& input, int64_t height, int64_t width,
                          int64_t channels) const {
  const WindowGeometry geometry = Unresolved(*this, input, height, width);
  const auto size = [&](const WindowAxis& axis, int first_pad) {
    CheckAxis(axis);
    if (axis.input == 0) return int64_t{0};
    const int64_t whole = axis.Position(axis.input - 1, axis.size - 1) + 1;
    if (!explicit_padding.empty()) {
      return whole - explicit_padding[first_pad] - explicit_padding[first_pad + 1];
    }
    return padding == Padding::kSame ? axis.input * axis.stride : whole;
  };
  return {input[0], size(geometry.height, 0), size(geometry.width, 2), channels};
}

}  // namespace circlet
