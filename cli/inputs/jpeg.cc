#include <cstdio>
// It needs <cstdio> first, and its table of messages needs it.
#include <jpeglib.h>
// clang-format off
#include <jerror.h>
// clang-format on

#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "inputs/c_errors.h"
#include "inputs/image.h"

namespace circlet::cli {
namespace {

// Encoders write about ten. Each is a pass over the whole picture, from as little as 20 bytes.
constexpr int kMaxScans = 500;
constexpr int kExifMarker = JPEG_APP0 + 1;

ErrorJump& JumpOf(j_common_ptr jpeg) { return *static_cast<ErrorJump*>(jpeg->client_data); }

void OnError(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  JumpOf(jpeg).InCallback([&] {
    Fail(ErrorCode::kInvalidArgument, "the picture is damaged: {}", std::string_view(message));
  });
}

int ScansBegun(j_common_ptr jpeg) {
  return reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number;
}

// The library only warns where it makes up pixels. Cameras do write a few odd headers.
void OnMessage(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  const bool harmless = code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
                        (code == JWRN_EXTRANEOUS_DATA && ScansBegun(jpeg) == 0);
  if (level < 0 && !harmless) OnError(jpeg);
}

void OnProgress(j_common_ptr jpeg) {
  JumpOf(jpeg).InCallback([&] {
    RequireSupported(ScansBegun(jpeg) <= kMaxScans, "the picture has over {} scans", kMaxScans);
  });
}

struct Decoder {
  Decoder() {
    jpeg.err = jpeg_std_error(&errors);
    errors.error_exit = OnError;
    errors.emit_message = OnMessage;
    jpeg.client_data = &jump;
    jump.Run([&] { jpeg_create_decompress(&jpeg); });
    jpeg.progress = &progress;
  }
  ~Decoder() { jpeg_destroy_decompress(&jpeg); }

  ErrorJump jump;
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{OnProgress};
  jpeg_decompress_struct jpeg{};
};

std::vector<uint8_t> ExifOf(const jpeg_decompress_struct& jpeg) {
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::span data(marker->data, marker->data_length);
    if (AsText(std::as_bytes(data)).starts_with("Exif")) return {data.begin(), data.end()};
  }
  return {};
}

// JPEG files store the inks inverted, so that each is the light that it lets through.
Image RgbOfCmyk(const Image& cmyk) {
  Image rgb = Image::Blank(cmyk.width, cmyk.height, 3, 1);
  for (int64_t pixel = 0; pixel < rgb.pixel_count(); ++pixel) {
    for (int c = 0; c < 3; ++c)
      rgb.Set(pixel, c, (cmyk.At(pixel, c) * cmyk.At(pixel, 3) + 127) / 255);
  }
  return rgb;
}

}  // namespace

bool IsJpeg(std::span<const std::byte> file) { return AsText(file).starts_with("\xff\xd8\xff"); }

Image DecodeJpeg(std::span<const std::byte> file) {
  Decoder decoder;
  jpeg_decompress_struct& jpeg = decoder.jpeg;
  decoder.jump.Run([&] {
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    jpeg_save_markers(&jpeg, kExifMarker, UINT16_MAX);
    jpeg_read_header(&jpeg, TRUE);
    jpeg_calc_output_dimensions(&jpeg);
  });
  RequireSupported(jpeg.out_color_space != JCS_UNKNOWN, "the picture has {} colour components",
                   jpeg.num_components);
  Image image = Image::Blank(jpeg.output_width, jpeg.output_height, jpeg.output_components, 1);
  decoder.jump.Run([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      JSAMPROW row = &image.samples[jpeg.output_scanline * image.row_bytes()];
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  if (jpeg.out_color_space == JCS_CMYK) image = RgbOfCmyk(image);
  image.exif = ExifOf(jpeg);
  decoder.jump.Run([&] { jpeg_finish_decompress(&jpeg); });
  return image;
}

}  // namespace circlet::cli
