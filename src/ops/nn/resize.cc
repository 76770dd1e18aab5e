#include "ops/nn/resize.h"

#include <algorithm>
#include <cmath>

namespace circlet {
namespace {

int64_t Within(int64_t position, int64_t size) {
  return std::clamp<int64_t>(position, 0, size - 1);
}

// With aligned corners it is the gaps between pixels that are counted.
int64_t Uncounted(const Resize& op, int64_t output_size) {
  return op.align_corners && output_size > 1 ? 1 : 0;
}

}  // namespace

void Resize::Fields(FieldList& field) {
  field("align_corners", align_corners);
  field("half_pixel_centers", half_pixel_centers);
  // Deprecated: the second input has the size.
  field.Ignore("new_height");
  field.Ignore("new_width");
}

Shapes Resize::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& input = node.Input(0, kPlainTypes, 4);
  node.Output(0, input.dtype);
  Require(node.Input(1, kIndexTypes).elements() == 2,
          "input 1 is {}; expected a height and a width", node.Input(1));
  const std::vector<int64_t> size = node.Ints(1);
  Require(size[0] > 0 && size[1] > 0, "the new size {} is not positive", size);
  const Shape output = {input.shape[0], size[0], size[1], input.shape[3]};
  Require(input.elements() > 0 || output.elements() == 0, "input {} has no pixels to resize",
          input);
  return output;
}

float Resize::Scale(int64_t input_size, int64_t output_size) const {
  const int64_t less = Uncounted(*this, output_size);
  return static_cast<float>(input_size - less) / static_cast<float>(output_size - less);
}

Shapes ResizeBilinear::Infer(const BoundNode& node) const {
  Require(!(align_corners && half_pixel_centers),
          "options align_corners and half_pixel_centers exclude each other");
  node.Input(0, {DataType::kFloat32, kQuantizedTypes});
  return Resize::Infer(node);
}

Neighbors<float> ResizeBilinear::Locate(int64_t index, int64_t input_size,
                                        int64_t output_size) const {
  const float center = half_pixel_centers ? 0.5f : 0;
  const float position =
      (static_cast<float>(index) + center) * Scale(input_size, output_size) - center;
  const int64_t lower = Within(static_cast<int64_t>(std::floor(position)), input_size);
  const int64_t upper = Within(static_cast<int64_t>(std::ceil(position)), input_size);
  return {lower, upper, std::min(position - static_cast<float>(lower), 1.0f)};
}

Neighbors<int64_t> ResizeBilinear::LocateFixed(int64_t index, int64_t input_size,
                                               int64_t output_size) const {
  constexpr int64_t kOne = 1 << kFractionBits;
  const int64_t less = Uncounted(*this, output_size);
  const int64_t scale =
      (kOne * (input_size - less) + (output_size - less) / 2) / (output_size - less);
  const int64_t position = index * scale + (half_pixel_centers ? scale / 2 - kOne / 2 : 0);
  // The rounded scale can carry a long row past the input's end, where TFLite reads on.
  const int64_t lower = Within(position / kOne, input_size);
  const int64_t upper = Within((position + kOne - 1) / kOne, input_size);
  return {lower, upper, std::min(position - lower * kOne, kOne)};
}

int64_t ResizeNearestNeighbor::Locate(int64_t index, int64_t input_size,
                                      int64_t output_size) const {
  const float center = half_pixel_centers ? 0.5f : 0;
  const float position = (static_cast<float>(index) + center) * Scale(input_size, output_size);
  return Within(static_cast<int64_t>(align_corners ? std::round(position) : position), input_size);
}

}  // namespace circlet
