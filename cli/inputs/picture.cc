#include "inputs/picture.h"

#include <libexif/exif-data.h>

#include <cmath>
#include <memory>
#include <utility>

#include "base/error.h"
#include "common/arrays.h"
#include "graph/tensor_type.h"
#include "inputs/image.h"

namespace circlet::cli {
namespace {

constexpr double kWhite = 255;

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

Orientation OrientationOf(const std::vector<uint8_t>& data) {
  if (data.empty()) return {};
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(data.data(), static_cast<unsigned>(data.size())), exif_data_unref);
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

// Sizes and positions are those of the upright picture.
class Picture {
 public:
  Picture(std::span<const std::byte> file, int channels) {
    RequireArgument(IsPng(file) || IsJpeg(file), "it is not a PNG or JPEG");
    image_ = WithChannels(IsPng(file) ? DecodePng(file) : DecodeJpeg(file), channels);
    orientation_ = OrientationOf(image_.exif);
  }

  int width() const { return orientation_.transposed ? image_.height : image_.width; }
  int height() const { return orientation_.transposed ? image_.width : image_.height; }
  uint32_t white() const { return image_.white(); }

  void Resize(int64_t width, int64_t height) {
    if (orientation_.transposed) std::swap(width, height);
    image_ = Resized(std::move(image_), width, height);
  }

  uint32_t At(int64_t row, int64_t column, int channel) const {
    if (orientation_.transposed) std::swap(row, column);
    if (orientation_.rows_reversed) row = image_.height - 1 - row;
    if (orientation_.columns_reversed) column = image_.width - 1 - column;
    return image_.At(row * image_.width + column, channel);
  }

 private:
  Image image_;
  Orientation orientation_;
};

float ForChannel(const std::vector<float>& values, int channel, float otherwise) {
  return values.empty() ? otherwise : values[values.size() == 1 ? 0 : channel];
}

// The value to store for a pixel from 0 to 255, before rounding: gain * pixel + offset.
struct Scaling {
  double gain;
  double offset;
};

[[noreturn]] void AskForTheRange(std::string_view reason) {
  Fail(ErrorCode::kInvalidArgument,
       "{}; give the range of values that it was trained on: --mean 0 --std 1 for 0 to 255, "
       "--mean 0 --std 255 for 0 to 1, or --mean 127.5 --std 127.5 for -1 to 1",
       reason);
}

// Calibration fits the type's range to the pictures', so black is its least value and white its
// greatest. But int16 is always quantized about 0, and so shows only the larger of the two.
Scaling ScalingOfQuantized(const TensorInfo& input) {
  const bool is_unsigned = input.type == DataType::kUint8 || input.type == DataType::kUint16;
  const double steps = std::exp2(8 * ElementSize(input.type)) - 1;
  const double least = is_unsigned ? 0 : -(steps + 1) / 2;
  const double scale = ScaleOf(input);
  const double zero_point = input.zero_points[0];
  const double top = scale * (least + steps - zero_point);
  if (!is_unsigned && zero_point == 0 && std::abs(top - kWhite) < kWhite / 16)
    return {1 / scale, 0};
  if (ElementSize(input.type) == 1 ||
      (ElementSize(input.type) == 2 && (is_unsigned || zero_point != 0))) {
    return {steps / kWhite, least};
  }
  AskForTheRange(
      Format("the model's input goes up to {:.3g}, and does not tell where it starts", top));
}

// `white` is the picture's greatest sample.
Scaling ScalingFor(const TensorInfo& input, const Normalization& given, int channel, double white) {
  if (!given.mean.empty() || !given.deviation.empty()) {
    const double gain = 1.0 / ForChannel(given.deviation, channel, 1);
    const double offset = -ForChannel(given.mean, channel, 0) * gain;
    if (!IsQuantized(input)) return {gain, offset};
    return {gain / ScaleOf(input), offset / ScaleOf(input) + input.zero_points[0]};
  }
  if (IsQuantized(input)) return ScalingOfQuantized(input);
  if (!kIntegerTypes.Contains(input.type))
    AskForTheRange("the model does not say how to scale pixels");
  // Plain integers get the samples themselves, where they fit.
  if (input.type == DataType::kInt8) return {1, INT8_MIN};
  if (input.type == DataType::kUint8) return {1, 0};
  return {white / kWhite, input.type == DataType::kInt16 && white > INT16_MAX ? INT16_MIN : 0.0};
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
  std::vector<Scaling> scalings;
  for (int channel = 0; channel < channels; ++channel) {
    scalings.push_back(ScalingFor(input, normalization, channel, picture.white()));
  }
  const size_t element_size = ElementSize(input.type);
  array.bytes.resize(ByteSize(input.type, array.shape.elements()));
  const auto strides = array.shape.Strides();
  const auto coordinate = [&](int64_t index, int axis) {
    return axis < 0 ? 0 : index / strides[axis] % array.shape[axis];
  };
  for (int64_t i = 0; i < array.shape.elements(); ++i) {
    const auto channel = static_cast<int>(coordinate(i, axes.channels));
    const double pixel =
        picture.At(coordinate(i, axes.height), coordinate(i, axes.width), channel) * kWhite /
        picture.white();
    StoreAs(input.type, pixel * scalings[channel].gain + scalings[channel].offset,
            array.bytes.data() + i * element_size);
  }
  return array;
}

}  // namespace circlet::cli
