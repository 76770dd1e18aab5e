// Kernels that read an image within boxes.

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/ref/math/arithmetic.h"
#include "backends/ref/nnapi/corners.h"
#include "backends/ref/registry.h"
#include "base/work_meter.h"
#include "ops/nnapi/regions.h"

namespace circlet::ref {
namespace {

struct Image {
  const float* pixels;
  int64_t height, width, channels;

  const float* At(int64_t y, int64_t x) const { return pixels + (y * width + x) * channels; }
};

// Calls fill(image, box in pixels, row, column, the bin's channels) for each bin.
template <typename Fill>
void AddGridStep(const RoiGrid& grid, const BoundNode& node, PlanBuilder& builder, Fill fill) {
  const Shape shape = node.Input(0).shape;
  const int64_t count = node.Input(2).elements();
  const Buffer images = builder.Read(node.Input(0));
  const Buffer boxes = builder.Read(node.Input(1));
  const Buffer owners = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    const float scale_x = 1 / grid.stride_w;
    const float scale_y = 1 / grid.stride_h;
    auto* bin = output.data<float>();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t owner = CheckedImage(owners.data<int32_t>()[i], shape[0]);
      const Image image = {images.data<float>() + owner * shape.Product(1, 4), shape[1], shape[2],
                           shape[3]};
      const Corners& given = boxes.data<Corners>()[i].Checked();
      const Corners box = {given.x1 * scale_x, given.y1 * scale_y, given.x2 * scale_x,
                           given.y2 * scale_y};
      RequireValue(box.x1 >= 0 && box.y1 >= 0 && box.x2 <= static_cast<float>(image.width) &&
                       box.y2 <= static_cast<float>(image.height),
                   "box {} reaches outside its image", i);
      for (int row = 0; row < grid.height; ++row) {
        for (int column = 0; column < grid.width; ++column, bin += image.channels) {
          fill(image, box, row, column, bin);
        }
      }
    }
  });
}

// The evenly spaced samples of one bin, along one axis.
class Samples {
 public:
  struct Between {
    int64_t lower, upper;
    float fraction;
  };

  Samples(float begin, float end, int bins, int bin, int wanted, int64_t size) : size_(size) {
    const float step = std::max(end - begin, 1.0f) / static_cast<float>(bins);
    count_ = wanted > 0 ? wanted : static_cast<int64_t>(std::ceil(step));
    spacing_ = step / static_cast<float>(count_);
    first_ = step * static_cast<float>(bin) + begin + spacing_ / 2;
  }

  int64_t count() const { return count_; }

  Between operator[](int64_t i) const {
    const float position = first_ + spacing_ * static_cast<float>(i);
    const auto lower = static_cast<int64_t>(position);
    if (lower >= size_ - 1) return {size_ - 1, size_ - 1, 0};
    return {lower, lower + 1, position - static_cast<float>(lower)};
  }

 private:
  int64_t size_, count_;
  float spacing_, first_;
};

void AddSample(const Image& image, Samples::Between y, Samples::Between x, float* sums) {
  CountWork(4 * image.channels);
  for (int64_t c = 0; c < image.channels; ++c) {
    sums[c] += (1 - x.fraction) * (1 - y.fraction) * image.At(y.lower, x.lower)[c] +
               x.fraction * (1 - y.fraction) * image.At(y.lower, x.upper)[c] +
               (1 - x.fraction) * y.fraction * image.At(y.upper, x.lower)[c] +
               x.fraction * y.fraction * image.At(y.upper, x.upper)[c];
  }
}

struct Pixels {
  int64_t begin, end;
};

// Along one axis, the pixels that a bin touches. The box includes its last pixel.
Pixels PixelsOfBin(float first, float last, int bins, int bin, int64_t size) {
  const float start = std::round(first);
  const float step = (std::round(last) - start + 1) / static_cast<float>(bins);
  const auto edge = [&](int i) { return step * static_cast<float>(i) + start; };
  return {std::min(static_cast<int64_t>(std::floor(edge(bin))), size),
          std::min(static_cast<int64_t>(std::ceil(edge(bin + 1))), size)};
}

struct Peak {
  float x, y, score;
};

// The top of the quadratic through a 3 x 3 patch, from its middle: one step of Newton's method.
Peak Refine(const std::array<std::array<float, 3>, 3>& patch) {
  constexpr float kSingular = 1e-5f;  // Absolute and relative.
  constexpr float kFarthest = 1.5f;   // The patch's edge.
  const float middle = patch[1][1];
  const float gx = (patch[1][2] - patch[1][0]) / 2;
  const float gy = (patch[2][1] - patch[0][1]) / 2;
  const float xx = patch[1][0] - 2 * middle + patch[1][2];
  const float yy = patch[0][1] - 2 * middle + patch[2][1];
  const float xy = (patch[2][2] - patch[2][0] - patch[0][2] + patch[0][0]) / 4;
  const float determinant = xx * yy - xy * xy;
  if (std::abs(determinant) < kSingular + kSingular * xx * yy) return {0, 0, middle};
  float x = (xy * gy - yy * gx) / determinant;
  float y = (xy * gx - xx * gy) / determinant;
  if (const float reach = std::max(std::abs(x), std::abs(y)); reach > kFarthest) {
    x *= kFarthest / reach;
    y *= kFarthest / reach;
  }
  return {x, y, middle + gx * x + gy * y + ((xx * x + xy * y) * x + (xy * x + yy * y) * y) / 2};
}

// Of channel 0 of a square map, as fractions of its side.
Peak FindPeak(const Image& map) {
  int64_t best = 0;
  for (int64_t i = 1; i < map.height * map.width; ++i) {
    if (*map.At(0, i) > *map.At(0, best)) best = i;
  }
  const int64_t row = best / map.width;
  const int64_t column = best % map.width;
  const auto mirrored = [&](int64_t i) { return i < 0 ? 1 : i < map.width ? i : map.width - 2; };
  std::array<std::array<float, 3>, 3> patch{};
  for (int y = 0; y < 3; ++y) {
    for (int x = 0; x < 3; ++x) {
      patch[y][x] = *map.At(mirrored(row + y - 1), mirrored(column + x - 1));
    }
  }
  const Peak offset = Refine(patch);
  const auto fraction = [&](int64_t pixel, float moved) {
    return (static_cast<float>(pixel) + moved + 0.5f) / static_cast<float>(map.width);
  };
  return {fraction(column, offset.x), fraction(row, offset.y), offset.score};
}

void BuildRoiAlign(const RoiAlign& op, const BoundNode& node, PlanBuilder& builder) {
  AddGridStep(op, node, builder,
              [op](const Image& image, const Corners& box, int row, int column, float* bin) {
                const Samples ys(box.y1, box.y2, op.height, row, op.samples_h, image.height);
                const Samples xs(box.x1, box.x2, op.width, column, op.samples_w, image.width);
                std::fill_n(bin, image.channels, 0.0f);
                for (int64_t y = 0; y < ys.count(); ++y) {
                  for (int64_t x = 0; x < xs.count(); ++x) AddSample(image, ys[y], xs[x], bin);
                }
                const auto samples = static_cast<float>(ys.count() * xs.count());
                for (int64_t c = 0; c < image.channels; ++c) bin[c] /= samples;
              });
}

void BuildRoiPooling(const RoiPooling& op, const BoundNode& node, PlanBuilder& builder) {
  AddGridStep(op, node, builder,
              [op](const Image& image, const Corners& box, int row, int column, float* bin) {
                const Pixels ys = PixelsOfBin(box.y1, box.y2, op.height, row, image.height);
                const Pixels xs = PixelsOfBin(box.x1, box.x2, op.width, column, image.width);
                const bool empty = ys.begin == ys.end || xs.begin == xs.end;
                std::fill_n(bin, image.channels, empty ? 0.0f : -INFINITY);
                for (int64_t y = ys.begin; y < ys.end; ++y) {
                  CountWork((xs.end - xs.begin) * image.channels);
                  for (int64_t x = xs.begin; x < xs.end; ++x) {
                    std::transform(bin, bin + image.channels, image.At(y, x), bin,
                                   [](float a, float b) { return kLarger(a, b); });
                  }
                }
              });
}

void BuildHeatmapMaxKeypoint(const BoundNode& node, PlanBuilder& builder) {
  const Shape shape = node.Input(0).shape;
  const Buffer maps = builder.Read(node.Input(0));
  const Buffer boxes = builder.Read(node.Input(1));
  const Buffer scores = builder.Write(node.Output(0));
  const Buffer points = builder.Write(node.Output(1));
  builder.AddStep(node, [=](StepContext&) {
    auto* score = scores.data<float>();
    auto* point = points.data<float>();
    for (int64_t i = 0; i < shape[0]; ++i) {
      const Corners& box = boxes.data<Corners>()[i].Checked();
      const float* first = maps.data<float>() + i * shape.Product(1, 4);
      for (int64_t k = 0; k < shape[3]; ++k) {
        const Peak peak = FindPeak({first + k, shape[1], shape[2], shape[3]});
        *score++ = peak.score;
        *point++ = peak.x * box.width() + box.x1;
        *point++ = peak.y * box.height() + box.y1;
      }
    }
  });
}

}  // namespace

void RegisterRoiKernels(KernelRegistry& registry) {
  registry.Add<RoiAlign, BuildRoiAlign>(DataType::kFloat32);
  registry.Add<RoiPooling, BuildRoiPooling>(DataType::kFloat32);
  registry.Add<HeatmapMaxKeypoint, BuildHeatmapMaxKeypoint>(DataType::kFloat32);
}

}  // namespace circlet::ref
