#include <libpng16/png.h>

#include <algorithm>
#include <bit>
#include <new>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "inputs/c_errors.h"
#include "inputs/image.h"

namespace circlet::cli {
namespace {

void OnError(png_structp png, png_const_charp message) {
  static_cast<ErrorJump*>(png_get_error_ptr(png))->InCallback([&] {
    Fail(ErrorCode::kInvalidArgument, "the picture is damaged: {}", message);
  });
}

// libpng only warns of some faults in the pixels. The others are about chunks that we do not use.
void OnWarning(png_structp png, png_const_charp message) {
  if (std::string_view(message).starts_with("IDAT")) OnError(png, message);
}

void OnRead(png_structp png, png_bytep target, size_t size) {
  auto& rest = *static_cast<std::span<const std::byte>*>(png_get_io_ptr(png));
  if (size > rest.size()) return OnError(png, "the file ends early");
  std::copy_n(rest.data(), size, reinterpret_cast<std::byte*>(target));
  rest = rest.subspan(size);
}

struct Decoder {
  ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }

  ErrorJump jump;
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

bool IsPng(std::span<const std::byte> file) {
  return AsText(file).starts_with("\x89PNG\r\n\x1a\n");
}

Image DecodePng(std::span<const std::byte> file) {
  Decoder decoder;
  png_struct* const png = decoder.png;
  png_info* const info = decoder.info;
  if (info == nullptr) throw std::bad_alloc();
  png_set_error_fn(png, &decoder.jump, OnError, OnWarning);
  decoder.jump.Run([&] {
    png_set_read_fn(png, &file, OnRead);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_read_info(png, info);
    png_set_expand(png);  // Palettes, transparent colours and depths below 8.
    if constexpr (std::endian::native == std::endian::little) png_set_swap(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });

  Image image = Image::Blank(png_get_image_width(png, info), png_get_image_height(png, info),
                             png_get_channels(png, info), png_get_bit_depth(png, info) / 8);
  std::vector<png_bytep> rows;
  for (int row = 0; row < image.height; ++row)
    rows.push_back(&image.samples[row * image.row_bytes()]);
  decoder.jump.Run([&] {
    png_read_image(png, rows.data());
    png_read_end(png, info);
  });

  png_uint_32 exif_size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(png, info, &exif_size, &exif) != 0) {
    image.exif = {'E', 'x', 'i', 'f', 0, 0};
    image.exif.insert(image.exif.end(), exif, exif + exif_size);
  }
  return image;
}

}  // namespace circlet::cli
