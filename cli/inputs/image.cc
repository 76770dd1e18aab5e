#include "inputs/image.h"

#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace circlet::cli {
namespace {

// More than a camera takes, and half a gigabyte once decoded.
constexpr int64_t kMaxPixels = 128'000'000;
// Resizing needs memory in proportion to the longest side as well.
constexpr int64_t kMaxSide = 65'535;

bool HasAlpha(const Image& image) { return image.channels % 2 == 0; }

std::array<uint32_t, 4> RgbaAt(const Image& image, int64_t pixel) {
  const uint32_t alpha = HasAlpha(image) ? image.At(pixel, image.channels - 1) : image.white();
  const int step = image.channels < 3 ? 0 : 1;
  return {image.At(pixel, 0), image.At(pixel, step), image.At(pixel, 2 * step), alpha};
}

// White ink would vanish on white, as black ink does on black.
uint32_t GroundFor(const Image& image) {
  const uint32_t nearly_white = image.white() - image.white() / 16;
  bool shows = false;
  for (int64_t pixel = 0; pixel < image.pixel_count() && HasAlpha(image); ++pixel) {
    const auto [red, green, blue, alpha] = RgbaAt(image, pixel);
    if (alpha != 0 && std::min({red, green, blue}) < nearly_white) return image.white();
    shows |= alpha != 0;
  }
  return shows ? 0 : image.white();
}

// By ITU-R BT.601, as in JPEG.
uint32_t Luma(const std::array<uint32_t, 4>& rgba) {
  return (299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2] + 500) / 1000;
}

}  // namespace

Image Image::Blank(int64_t width, int64_t height, int channels, int sample_bytes) {
  RequireSupported(std::min(width, height) > 0 && std::max(width, height) <= kMaxSide &&
                       width * height <= kMaxPixels,
                   "{}x{} pixels are outside the limits of {} a side and {} in all", width, height,
                   kMaxSide, kMaxPixels);
  Image image{static_cast<int>(width), static_cast<int>(height), channels, sample_bytes};
  image.samples.resize(image.row_bytes() * height);
  return image;
}

uint32_t Image::At(int64_t pixel, int channel) const {
  const int64_t index = pixel * channels + channel;
  if (sample_bytes == 1) return samples[index];
  uint16_t value = 0;
  std::memcpy(&value, &samples[index * 2], sizeof(value));
  return value;
}

void Image::Set(int64_t pixel, int channel, uint32_t value) {
  const int64_t index = pixel * channels + channel;
  const auto wide = static_cast<uint16_t>(value);
  if (sample_bytes == 1) samples[index] = static_cast<uint8_t>(value);
  if (sample_bytes == 2) std::memcpy(&samples[index * 2], &wide, sizeof(wide));
}

Image WithChannels(Image image, int channels) {
  if (image.channels == channels) return image;
  Image result = Image::Blank(image.width, image.height, channels, image.sample_bytes);
  result.exif = std::move(image.exif);
  const uint32_t white = image.white();
  const uint32_t ground = GroundFor(image);
  for (int64_t pixel = 0; pixel < image.pixel_count(); ++pixel) {
    std::array<uint32_t, 4> rgba = RgbaAt(image, pixel);
    const uint32_t alpha = rgba[3];
    for (int c = 0; c < 3 && channels < 4 && alpha != white; ++c) {
      rgba[c] = (rgba[c] * alpha + ground * (white - alpha) + white / 2) / white;
    }
    if (channels == 1) rgba[0] = Luma(rgba);
    for (int c = 0; c < channels; ++c) result.Set(pixel, c, rgba[c]);
  }
  return result;
}

Image Resized(Image image, int64_t width, int64_t height) {
  if (width == image.width && height == image.height) return image;
  Image result = Image::Blank(width, height, image.channels, image.sample_bytes);
  result.exif = std::move(image.exif);
  const int done = stbir_resize(
      image.samples.data(), image.width, image.height, 0, result.samples.data(), result.width,
      result.height, 0, image.sample_bytes == 1 ? STBIR_TYPE_UINT8 : STBIR_TYPE_UINT16,
      image.channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP, STBIR_EDGE_CLAMP,
      STBIR_FILTER_TRIANGLE, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  if (done == 0) Fail(ErrorCode::kOutOfMemory, "out of memory to resize the picture");
  return result;
}

}  // namespace circlet::cli
