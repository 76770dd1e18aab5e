#pragma once

// Decoding PNG and JPEG files. A file that is damaged or ends early is an error.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace circlet::cli {

// As it is stored, before any turning.
struct Image {
  int width = 0;
  int height = 0;
  int channels = 0;  // Grey, grey and alpha, RGB or RGBA.
  int sample_bytes = 1;
  std::vector<uint8_t> samples = {};  // Row by row; those of 2 bytes in this machine's order.
  std::vector<uint8_t> exif = {};     // From its "Exif" header on.

  // Throws if the size is past the limits.
  static Image Blank(int64_t width, int64_t height, int channels, int sample_bytes);

  int64_t pixel_count() const { return int64_t{width} * height; }
  size_t row_bytes() const { return size_t{1} * width * channels * sample_bytes; }
  uint32_t white() const { return sample_bytes == 1 ? UINT8_MAX : UINT16_MAX; }
  uint32_t At(int64_t pixel, int channel) const;
  void Set(int64_t pixel, int channel, uint32_t value);
};

bool IsPng(std::span<const std::byte> file);
bool IsJpeg(std::span<const std::byte> file);
Image DecodePng(std::span<const std::byte> file);
Image DecodeJpeg(std::span<const std::byte> file);

// Grey, RGB or RGBA. To lose its alpha it is laid on white, or on black if all that shows is white.
Image WithChannels(Image image, int channels);
// Bilinear, and averaging when it shrinks.
Image Resized(Image image, int64_t width, int64_t height);

}  // namespace circlet::cli
