#include "ops/detection/landmarks.h"

#include <algorithm>
#include <cmath>

#include "backends/ref/math/arithmetic.h"
#include "backends/ref/registry.h"
#include "base/work_meter.h"

namespace circlet::ref {
namespace {

constexpr int64_t kMatrixSize = 16;

struct Point {
  float x, y;

  Point Turned(float radians) const {
    const float cos = std::cos(radians), sin = std::sin(radians);
    return {cos * x - sin * y, sin * x + cos * y};
  }
  Point Through(const float* matrix) const {
    return {matrix[0] * x + matrix[1] * y + matrix[3], matrix[4] * x + matrix[5] * y + matrix[7]};
  }
};

void FindTransform(const LandmarksToTransformMatrix& op, const float* landmarks, float* matrix) {
  const auto at = [&](int64_t i) { return Point{landmarks[3 * i], landmarks[3 * i + 1]}; };
  const Point left = at(op.left), right = at(op.right);
  const float turn = op.target_radians - std::atan2(right.y - left.y, right.x - left.x);
  Point low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
  for (const int64_t index : op.subset) {
    const Point point = at(index).Turned(turn);
    low = {kSmaller(low.x, point.x), kSmaller(low.y, point.y)};
    high = {kLarger(high.x, point.x), kLarger(high.y, point.y)};
  }
  const auto width = static_cast<float>(op.width), height = static_cast<float>(op.height);
  const Point centre = Point{(low.x + high.x) / 2, (low.y + high.y) / 2}.Turned(-turn);
  // Where a step to the right and a step down in the crop lead, and where its corner is.
  const Point across = Point{op.scale_x * (high.x - low.x) / width, 0}.Turned(-turn);
  const Point down = Point{0, op.scale_y * (high.y - low.y) / height}.Turned(-turn);
  const Point corner = {centre.x - (across.x * width + down.x * height) / 2,
                        centre.y - (across.y * width + down.y * height) / 2};
  const float rows[4][4] = {
      {across.x, down.x, 0, corner.x}, {across.y, down.y, 0, corner.y}, {0, 0, 1, 0}, {0, 0, 0, 1}};
  for (const auto& row : rows) matrix = std::copy_n(row, 4, matrix);
}

void BuildLandmarksToTransformMatrix(const LandmarksToTransformMatrix& op, const BoundNode& node,
                                     PlanBuilder& builder) {
  const Shape shape = node.Input(0).shape;
  const Buffer landmarks = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, &op](StepContext&) {
    for (int64_t n = 0; n < shape[0]; ++n) {
      CountWork(std::ssize(op.subset));
      FindTransform(op, landmarks.data<float>() + n * shape.Product(1, 3),
                    output.data<float>() + n * kMatrixSize);
    }
  });
}

// `at` is in pixels, whose centres are whole numbers.
void Sample(const float* image, const Shape& shape, Point at, float* pixel) {
  const int64_t height = shape[1], width = shape[2], channels = shape[3];
  if (!(at.x >= 0 && at.y >= 0 && at.x <= static_cast<double>(width - 1) &&
        at.y <= static_cast<double>(height - 1))) {
    std::fill_n(pixel, channels, std::isnan(at.x) || std::isnan(at.y) ? NAN : 0.0f);
    return;
  }
  const auto x = static_cast<int64_t>(at.x), y = static_cast<int64_t>(at.y);
  const float right = at.x - std::floor(at.x), lower = at.y - std::floor(at.y);
  const float* upper_row = image + (y * width + x) * channels;
  const float* lower_row = upper_row + (y + 1 < height ? width * channels : 0);
  const int64_t next = x + 1 < width ? channels : 0;
  for (int64_t c = 0; c < channels; ++c) {
    pixel[c] = (1 - lower) * ((1 - right) * upper_row[c] + right * upper_row[c + next]) +
               lower * ((1 - right) * lower_row[c] + right * lower_row[c + next]);
  }
}

void BuildTransformTensorBilinear(const BoundNode& node, PlanBuilder& builder) {
  const Shape from = node.Input(0).shape, to = node.Output().shape;
  const Buffer image = builder.Read(node.Input(0));
  const Buffer matrices = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    float* pixel = output.data<float>();
    for (int64_t n = 0; n < to[0]; ++n) {
      for (int64_t y = 0; y < to[1]; ++y) {
        for (int64_t x = 0; x < to[2]; ++x, pixel += to[3]) {
          const Point centre =
              Point{static_cast<float>(x) + 0.5f, static_cast<float>(y) + 0.5f}.Through(
                  matrices.data<float>() + n * kMatrixSize);
          Sample(image.data<float>() + n * from.Product(1, 4), from,
                 {centre.x - 0.5f, centre.y - 0.5f}, pixel);
        }
      }
    }
  });
}

void BuildTransformLandmarks(const BoundNode& node, PlanBuilder& builder) {
  const Shape shape = node.Input(0).shape;
  const Buffer landmarks = builder.Read(node.Input(0));
  const Buffer matrices = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    std::copy_n(landmarks.data<float>(), shape.elements(), output.data<float>());
    for (int64_t i = 0; i < shape.Product(0, 2); ++i) {
      float* landmark = output.data<float>() + i * shape[2];
      const Point moved = Point{landmark[0], landmark[1]}.Through(matrices.data<float>() +
                                                                  i / shape[1] * kMatrixSize);
      landmark[0] = moved.x;
      landmark[1] = moved.y;
    }
  });
}

}  // namespace

void RegisterLandmarkKernels(KernelRegistry& registry) {
  registry.Add<LandmarksToTransformMatrix, BuildLandmarksToTransformMatrix>(DataType::kFloat32);
  registry.Add<TransformTensorBilinear, BuildTransformTensorBilinear>(DataType::kFloat32);
  registry.Add<TransformLandmarks, BuildTransformLandmarks>(DataType::kFloat32);
}

}  // namespace circlet::ref
