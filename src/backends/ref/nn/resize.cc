#include <algorithm>

#include "backends/ref/dispatch.h"
#include "backends/ref/registry.h"
#include "ops/nn/resize.h"

namespace circlet::ref {
namespace {

template <typename T>
constexpr bool kFixedPoint = std::is_integral_v<T>&& std::is_signed_v<T>;

template <typename T>
auto Locate(const ResizeBilinear& op, int64_t index, int64_t input_size, int64_t output_size) {
  if constexpr (kFixedPoint<T>) {
    return op.LocateFixed(index, input_size, output_size);
  } else {
    return op.Locate(index, input_size, output_size);
  }
}

// `dy` and `dx` are the weights of the bottom and of the right.
template <typename T, typename Fraction>
T Interpolate(T top_left, T bottom_left, T top_right, T bottom_right, Fraction dy, Fraction dx) {
  constexpr Fraction kOne = kFixedPoint<T> ? 1 << ResizeBilinear::kFractionBits : 1;
  const Fraction sum = top_left * (kOne - dy) * (kOne - dx) + bottom_left * dy * (kOne - dx) +
                       top_right * (kOne - dy) * dx + bottom_right * dy * dx;
  if constexpr (kFixedPoint<T>) {
    constexpr Fraction kArea = kOne * kOne;
    return static_cast<T>((sum + (sum > 0 ? kArea : -kArea) / 2) / kArea);
  } else if constexpr (std::is_integral_v<T>) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): TFLite rounds so.
    return static_cast<T>(sum + 0.5f);
  } else {
    return sum;
  }
}

template <typename T>
void Bilinear(const ResizeBilinear& op, const Shape& from, const T* input, const Shape& to,
              T* output) {
  const int64_t channels = from[3];
  for (int64_t batch = 0; batch < to[0]; ++batch) {
    for (int64_t y = 0; y < to[1]; ++y) {
      const auto rows = Locate<T>(op, y, from[1], to[1]);
      const T* top = input + (batch * from[1] + rows.lower) * from[2] * channels;
      const T* bottom = input + (batch * from[1] + rows.upper) * from[2] * channels;
      for (int64_t x = 0; x < to[2]; ++x) {
        const auto columns = Locate<T>(op, x, from[2], to[2]);
        const int64_t left = columns.lower * channels;
        const int64_t right = columns.upper * channels;
        for (int64_t c = 0; c < channels; ++c) {
          *output++ = Interpolate(top[left + c], bottom[left + c], top[right + c],
                                  bottom[right + c], rows.fraction, columns.fraction);
        }
      }
    }
  }
}

void BuildResizeBilinear(const ResizeBilinear& op, const BoundNode& node, PlanBuilder& builder) {
  const TensorType& from = node.Input(0);
  const Shape to = node.Output().shape;
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    Dispatch<float, int8_t, uint8_t, int16_t>(from.dtype, [&]<typename T>(T) {
      Bilinear(op, from.shape, input.data<T>(), to, output.data<T>());
    });
  });
}

void BuildResizeNearestNeighbor(const ResizeNearestNeighbor& op, const BoundNode& node,
                                PlanBuilder& builder) {
  const Shape from = node.Input(0).shape;
  const Shape to = node.Output().shape;
  const size_t pixel_bytes = from[3] * ElementSize(node.Input(0).dtype);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    std::byte* next = output.data();
    for (int64_t batch = 0; batch < to[0]; ++batch) {
      for (int64_t y = 0; y < to[1]; ++y) {
        const int64_t row = batch * from[1] + op.Locate(y, from[1], to[1]);
        for (int64_t x = 0; x < to[2]; ++x) {
          const int64_t pixel = row * from[2] + op.Locate(x, from[2], to[2]);
          next = std::copy_n(input.data() + pixel * pixel_bytes, pixel_bytes, next);
        }
      }
    }
  });
}

}  // namespace

void RegisterResizeKernels(KernelRegistry& registry) {
  registry.Add<ResizeBilinear, BuildResizeBilinear>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<ResizeNearestNeighbor, BuildResizeNearestNeighbor>(kPlainTypes);
}

}  // namespace circlet::ref
