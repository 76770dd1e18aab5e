#include "inputs/picture.h"

#include <libexif/exif-data.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "common/arrays.h"
#include "graph/tensor_type.h"

namespace circlet::cli {
namespace {

// More than a camera takes, and half a gigabyte once decoded.
constexpr int64_t kMaxPixels = 128'000'000;
// Resizing needs memory in proportion to the longest side as well.
constexpr int64_t kMaxSide = 65'535;

// How the stored rows and columns map to upright ones.
struct Orientation {
  bool transposed = false;
  bool columns_reversed = false;
  bool rows_reversed = false;
};

// The axes of an input that hold a picture. `channels` is -1 if it has no such axis.
struct Axes {
  int height;
  int width;
  int channels;
};

Orientation OrientationOf(const stbi_uc* file, int size) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(file, size), exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  const int code = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return {.transposed = code >= 5 && code <= 8,
          .columns_reversed = code == 2 || code == 3 || code == 7 || code == 8,
          .rows_reversed = code == 3 || code == 4 || code == 6 || code == 7};
}

// `signature` tells a size that is left open from a single channel.
Axes AxesOf(const Shape& shape, std::span<const int64_t> signature) {
  const int rank = shape.rank();
  const auto holds_channels = [&](int axis) {
    return (shape[axis] == 1 && signature[axis] >= 0) || shape[axis] == 3 || shape[axis] == 4;
  };
  if (rank >= 3 && shape.Product(0, rank - 3) == 1) {
    if (holds_channels(rank - 1)) return {rank - 3, rank - 2, rank - 1};
    if (holds_channels(rank - 3)) return {rank - 2, rank - 1, rank - 3};
  }
  RequireArgument(rank == 2 && shape[0] > 1,
                  "a picture does not fit shape {}; expected [1,H,W,C] or [1,C,H,W] with 1, 3 or 4 "
                  "channels",
                  shape);
  return {0, 1, -1};
}

void CheckSize(int64_t width, int64_t height) {
  RequireSupported(std::min(width, height) > 0 && std::max(width, height) <= kMaxSide &&
                       width * height <= kMaxPixels,
                   "{}x{} pixels are outside the limits of {} a side and {} in all", width, height,
                   kMaxSide, kMaxPixels);
}

// As it is stored, before any turning.
class Picture {
 public:
  Picture(std::span<const std::byte> file, int channels) : channels_(channels) {
    const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
    const auto size = static_cast<int>(std::min<size_t>(file.size(), INT32_MAX));
    RequireArgument(stbi_info_from_memory(bytes, size, &width_, &height_, nullptr) != 0,
                    "it is not a PNG or JPEG, or its header is damaged or far too large");
    CheckSize(width_, height_);
    const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> decoded(
        stbi_load_from_memory(bytes, size, &width_, &height_, nullptr, channels), stbi_image_free);
    const char* reason = stbi_failure_reason();
    RequireArgument(decoded != nullptr, "the picture is damaged: {}", reason ? reason : "bad data");
    pixels_.assign(decoded.get(), decoded.get() + int64_t{width_} * height_ * channels);
    orientation_ = OrientationOf(bytes, size);
  }

  // Sizes and positions are those of the upright picture.
  int width() const { return orientation_.transposed ? height_ : width_; }
  int height() const { return orientation_.transposed ? width_ : height_; }

  void Resize(int64_t width, int64_t height) {
    CheckSize(width, height);
    if (orientation_.transposed) std::swap(width, height);
    if (width == width_ && height == height_) return;
    std::vector<uint8_t> resized(width * height * channels_);
    const int done = stbir_resize_uint8_generic(
        pixels_.data(), width_, height_, 0, resized.data(), static_cast<int>(width),
        static_cast<int>(height), 0, channels_, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
        STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
    if (done == 0) Fail(ErrorCode::kOutOfMemory, "out of memory to resize the picture");
    pixels_ = std::move(resized);
    width_ = static_cast<int>(width);
    height_ = static_cast<int>(height);
  }

  uint8_t At(int64_t row, int64_t column, int channel) const {
    if (orientation_.transposed) std::swap(row, column);
    if (orientation_.rows_reversed) row = height_ - 1 - row;
    if (orientation_.columns_reversed) column = width_ - 1 - column;
    return pixels_[(row * width_ + column) * channels_ + channel];
  }

 private:
  int width_ = 0;
  int height_ = 0;
  int channels_;
  std::vector<uint8_t> pixels_;
  Orientation orientation_;
};

float ForChannel(const std::vector<float>& values, int channel, float otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

// The value to store for a pixel, before rounding.
double ValueOf(int pixel, int channel, const TensorInfo& input, const Normalization& given) {
  const bool integer = kIntegerTypes.Contains(input.type);
  const bool quantized = IsQuantized(input);
  const bool normalized = !given.mean.empty() || !given.deviation.empty();
  if (!normalized && input.type == DataType::kInt8) return pixel + INT8_MIN;
  if (!normalized && (input.type == DataType::kUint8 || (integer && !quantized))) return pixel;
  const float real = (static_cast<float>(pixel) - ForChannel(given.mean, channel, 0)) /
                     ForChannel(given.deviation, channel, normalized ? 1 : UINT8_MAX);
  return Quantized(real, input);
}

// Converters store a size that they leave open as 1.
Shape WithOpenSizes(const TensorInfo& input, const Axes& axes, const Picture& picture) {
  std::vector<int64_t> dims = input.shape;
  const auto open = [&](int axis) { return input.shape_signature[axis] < 0 && dims[axis] == 1; };
  if (open(axes.height)) dims[axes.height] = picture.height();
  if (open(axes.width)) dims[axes.width] = picture.width();
  return dims;
}

}  // namespace

bool IsPicture(std::span<const std::byte> file) {
  const std::string_view text = AsText(file);
  return text.starts_with("\x89PNG\r\n\x1a\n") || text.starts_with("\xff\xd8\xff");
}

Array ReadPicture(std::span<const std::byte> file, const TensorInfo& input,
                  const std::optional<Shape>& shape, const Normalization& normalization) {
  const Shape outline = shape.value_or(input.shape);
  const Axes axes = AxesOf(outline, shape ? shape->dims() : input.shape_signature);
  const int channels = axes.channels < 0 ? 1 : static_cast<int>(outline[axes.channels]);
  for (const auto* values : {&normalization.mean, &normalization.deviation}) {
    RequireArgument(values->size() <= 1 || std::ssize(*values) == channels,
                    "--mean or --std has {} values; expected 1, or one for each of {} channels",
                    values->size(), channels);
  }
  Picture picture(file, channels);
  Array array{input.type, shape ? *shape : WithOpenSizes(input, axes, picture)};
  picture.Resize(array.shape[axes.width], array.shape[axes.height]);
  const size_t element_size = ElementSize(input.type);
  array.bytes.resize(array.shape.elements() * element_size);
  const auto strides = array.shape.Strides();
  const auto coordinate = [&](int64_t index, int axis) {
    return axis < 0 ? 0 : index / strides[axis] % array.shape[axis];
  };
  for (int64_t i = 0; i < array.shape.elements(); ++i) {
    const auto channel = static_cast<int>(coordinate(i, axes.channels));
    const int pixel = picture.At(coordinate(i, axes.height), coordinate(i, axes.width), channel);
    StoreAs(input.type, ValueOf(pixel, channel, input, normalization),
            array.bytes.data() + i * element_size);
  }
  return array;
}

}  // namespace circlet::cli
