#include "inputs/raw.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "common/arrays.h"
#include "common/print.h"

namespace circlet::cli {
namespace {

using namespace std::string_view_literals;

// Random floats of this many bytes are all printable once in a million files.
constexpr size_t kLongText = 16;

// Without its byte-order mark, and with UTF-16 narrowed if it is all ASCII. Empty if it is not
// text.
std::string TextIn(std::string_view file) {
  std::string text;
  if (const bool little = file.starts_with("\xff\xfe"); little || file.starts_with("\xfe\xff")) {
    for (size_t i = 2; i + 1 < file.size(); i += 2) {
      if (file[little ? i + 1 : i] != '\0') return "";
      text += file[little ? i : i + 1];
    }
  } else if (file.find('\0') == std::string_view::npos) {
    text = Utf8Contents(file);
  }
  std::ranges::replace_if(
      text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return Printable(text) == text ? text : "";
}

bool IsListOfNumbers(std::string_view text) {
  return text.find_first_not_of("0123456789+-.eE ,;[]()") == std::string_view::npos &&
         text.find_first_of("0123456789") != std::string_view::npos &&
         text.find_first_of(" ,;.") != std::string_view::npos;
}

// Raw values can be printable too: 0.7 is "333?", and a model may take characters as bytes.
bool IsText(std::string_view file, const std::string& extension, const TensorInfo& input) {
  const std::string text = TextIn(file);
  if (text.empty()) return false;
  const size_t size = ElementSize(input.type);
  const bool named_text =
      std::ranges::count(std::array{".txt"sv, ".csv"sv, ".tsv"sv, ".json"sv}, extension) != 0;
  if (IsListOfNumbers(text) && (named_text || text.size() >= sizeof(float))) return true;
  if (size <= 1) return named_text && IsQuantized(input);
  const bool one_value =
      file.size() >= size && file.substr(size) == file.substr(0, file.size() - size);
  return named_text || (text.size() >= kLongText && !one_value);
}

// Of formats whose first bytes are too many to be an accident.
std::string_view FormatOf(std::string_view file) {
  if (file.starts_with("GIF87a") || file.starts_with("GIF89a")) return "a GIF picture";
  if (file.size() < 12 || !file.starts_with("RIFF")) return "";
  if (file.substr(8, 4) == "WEBP") return "a WebP picture";
  return file.substr(8, 4) == "WAVE" ? "a WAV file" : "";
}

}  // namespace

Array ReadRaw(std::span<const std::byte> file, const std::string& extension,
              const TensorInfo& input, Shape shape, bool sequence) {
  if (input.type == DataType::kString) {
    RequireArgument(shape.elements() == 1 && !sequence,
                    "a file of text is a single string; expected a .npy of string{}", shape);
    return StringArray(shape, {AsText(file)});
  }
  const size_t size = ByteSize(input.type, shape.elements());
  const size_t steps = sequence && size != 0 ? file.size() / size : 1;
  const std::string expected =
      Format("expected a .npy, a .npz, a PNG, a JPEG or {}{} raw bytes of {}{}",
             sequence ? "steps of " : "the ", size, input.type, shape);
  RequireArgument(file.size() == steps * size, "it has {}; {}", Counted(file.size(), "byte"),
                  expected);
  const std::string_view format =
      IsText(AsText(file), extension, input) ? "text" : FormatOf(AsText(file));
  RequireArgument(format.empty(), "it is {}; {}", format, expected);
  if (sequence) shape = shape.Inserting(0, static_cast<int64_t>(steps));
  return {input.type, shape, {file.begin(), file.end()}};
}

}  // namespace circlet::cli
