#include "formats/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/checked.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "graph/strings.h"
#include "graph/tensor_type.h"

namespace circlet {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct TypeCode {
  std::string_view code;
  DataType dtype;
};

// NumPy has no bfloat16; the ml_dtypes package saves it as two raw bytes.
constexpr TypeCode kTypeCodes[] = {
    {"f2", DataType::kFloat16},   {"f4", DataType::kFloat32},     {"f8", DataType::kFloat64},
    {"i1", DataType::kInt8},      {"i2", DataType::kInt16},       {"i4", DataType::kInt32},
    {"i8", DataType::kInt64},     {"u1", DataType::kUint8},       {"u2", DataType::kUint16},
    {"u4", DataType::kUint32},    {"u8", DataType::kUint64},      {"b1", DataType::kBool},
    {"c8", DataType::kComplex64}, {"c16", DataType::kComplex128}, {"V2", DataType::kBFloat16},
    {"i4", DataType::kResource}};

struct Header {
  DataType dtype = DataType::kString;
  size_t item_bytes = 0;
  size_t word_bytes = 1;  // The unit of byte order.
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

std::string_view Skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.size(), text.find_first_not_of(characters)));
}

// The rest of a Python dict literal, from the value of `key` on.
std::string_view ValueOf(std::string_view dict, std::string_view key) {
  const size_t colon = dict.find(':', dict.find(key));
  Require(colon != std::string_view::npos, "its .npy header lacks '{}'", key);
  return Skip(dict.substr(colon + 1), " ");
}

int64_t TakeNumber(std::string_view& text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  Require(error == std::errc() && number >= 0, "its .npy header has a malformed size");
  text.remove_prefix(end - text.data());
  return number;
}

Shape ParseShape(std::string_view text) {
  Require(text.starts_with('('), "its .npy header has a malformed shape");
  std::vector<int64_t> dims;
  // Python 2 ended long integers with an L.
  for (text = Skip(text.substr(1), " "); !text.starts_with(')'); text = Skip(text, "L, ")) {
    dims.push_back(TakeNumber(text));
  }
  return dims;
}

void ParseType(std::string_view text, Header& header) {
  RequireSupported(text.starts_with('\'') || text.starts_with('"'),
                   "structured arrays are not supported; save a plain array");
  const std::string_view descr = text.substr(1, text.find(text[0], 1) - 1);
  std::string_view code = Skip(descr, "<>|=");
  header.big_endian = descr.starts_with('>');
  if (code.starts_with('S') || code.starts_with('U')) {
    header.word_bytes = code[0] == 'U' ? 4 : 1;
    code.remove_prefix(1);
    header.item_bytes = CheckedProduct({TakeNumber(code), static_cast<int64_t>(header.word_bytes)});
    Require(header.item_bytes > 0, "its strings have no width");
    return;
  }
  const auto* found = std::find_if(std::begin(kTypeCodes), std::end(kTypeCodes),
                                   [&](const TypeCode& entry) { return entry.code == code; });
  RequireSupported(found != std::end(kTypeCodes),
                   "NumPy type '{}' is not supported; expected numbers, booleans or strings",
                   descr);
  header.dtype = found->dtype;
  header.item_bytes = ElementSize(header.dtype);
  header.word_bytes = ElementAlignment(header.dtype);
}

// Leaves `file` at the values.
Header TakeHeader(std::span<const std::byte>& file) {
  Require(IsNpy(file), "not a .npy file");
  const auto take = [&file](size_t count) {
    Require(count <= file.size(), "the .npy file is truncated within its header");
    return std::exchange(file, file.subspan(count)).first(count);
  };
  const auto version = static_cast<int>(take(kMagic.size() + 2)[kMagic.size()]);
  RequireSupported(version >= 1 && version <= 3, ".npy version {} is not supported", version);
  const auto length_field = take(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_field.data(), length_field.size());
  const std::string_view dict = AsText(take(length));
  Header header;
  ParseType(ValueOf(dict, "descr"), header);
  header.fortran_order = ValueOf(dict, "fortran_order").starts_with("True");
  header.shape = ParseShape(ValueOf(dict, "shape"));
  return header;
}

std::vector<std::byte> FromFortranOrder(std::span<const std::byte> values, const Header& header) {
  const Shape& shape = header.shape;
  const auto strides = shape.Strides();
  std::vector<std::byte> result(values.size());
  for (int64_t from = 0; from < shape.elements(); ++from) {
    int64_t to = 0;
    int64_t rest = from;
    for (int axis = 0; axis < shape.rank(); rest /= shape[axis++]) {
      to += rest % shape[axis] * strides[axis];
    }
    std::memcpy(&result[to * header.item_bytes], &values[from * header.item_bytes],
                header.item_bytes);
  }
  return result;
}

std::string Utf8FromUtf32(std::string_view units) {
  std::string text;
  for (size_t at = 0; at < units.size(); at += sizeof(uint32_t)) {
    uint32_t point = 0;
    std::memcpy(&point, &units[at], sizeof(point));
    Require(point <= 0x10ffff, "a string holds {:#x}, which is not a Unicode character", point);
    constexpr uint32_t kLeadBits[] = {0, 0xc0, 0xe0, 0xf0};
    int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text += static_cast<char>(kLeadBits[trailing] | point >> (6 * trailing));
    while (trailing-- > 0) text += static_cast<char>(0x80 | (point >> (6 * trailing) & 0x3f));
  }
  return text;
}

// NumPy pads its strings with NULs.
std::vector<std::byte> PackStrings(std::string_view items, const Header& header) {
  std::vector<std::string> strings;
  uint64_t text_bytes = 0;
  for (size_t at = 0; at < items.size(); at += header.item_bytes) {
    const std::string_view item = items.substr(at, header.item_bytes);
    std::string text = header.word_bytes == 1 ? std::string(item) : Utf8FromUtf32(item);
    text.resize(text.find_last_not_of('\0') + 1);
    text_bytes += text.size();
    strings.push_back(std::move(text));
  }
  std::vector<std::byte> tensor(StringTensorBytes(std::ssize(strings), text_bytes));
  StringWriter writer(tensor.data(), std::ssize(strings));
  for (const std::string& text : strings) writer.Append(text);
  return tensor;
}

std::string EncodeHeader(std::string_view code, const Shape& shape) {
  constexpr size_t kPrefixBytes = kMagic.size() + 4;
  constexpr size_t kDataAlignment = 64;
  const bool ordered = code[0] != 'S' && code.substr(1) != "1";
  std::string dict =
      Format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", ordered ? '<' : '|',
             code, Join(shape.dims()), shape.rank() == 1 ? "," : "");
  dict.resize(RoundUp(kPrefixBytes + dict.size() + 1, kDataAlignment) - kPrefixBytes, ' ');
  dict.back() = '\n';
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(dict.size() & 0xff) +
         static_cast<char>(dict.size() >> 8) + dict;
}

std::string EncodeStrings(const Shape& shape, const std::byte* tensor) {
  size_t width = 1;
  for (int64_t i = 0; i < shape.elements(); ++i)
    width = std::max(width, StringAt(tensor, i).size());
  std::string file = EncodeHeader(Format("S{}", width), shape);
  for (int64_t i = 0; i < shape.elements(); ++i) {
    const std::string_view text = StringAt(tensor, i);
    file.append(text).append(width - text.size(), '\0');
  }
  return file;
}

std::string EncodePacked(const Shape& shape, const std::byte* packed, int bits, bool is_signed) {
  std::string file = EncodeHeader(is_signed ? "i1" : "u1", shape);
  const int sign = is_signed ? 1 << (bits - 1) : 0;
  for (int64_t bit = 0; bit < shape.elements() * bits; bit += bits) {
    const int value = static_cast<int>(packed[bit / 8]) >> (bit % 8) & ((1 << bits) - 1);
    file += static_cast<char>((value ^ sign) - sign);
  }
  return file;
}

}  // namespace

bool IsNpy(std::span<const std::byte> file) { return AsText(file).starts_with(kMagic); }

Array ParseNpy(std::span<const std::byte> file) {
  const Header header = TakeHeader(file);
  const auto size = static_cast<uint64_t>(
      CheckedProduct({header.shape.elements(), static_cast<int64_t>(header.item_bytes)}));
  Require(size <= file.size(), "the .npy file is truncated: {}{} needs {} bytes, but it has {}",
          header.dtype, header.shape, size, file.size());
  const auto values = file.first(size);
  Array array{header.dtype, header.shape,
              header.fortran_order ? FromFortranOrder(values, header)
                                   : std::vector(values.begin(), values.end())};
  for (size_t at = 0; header.big_endian && at < size; at += header.word_bytes) {
    std::reverse(&array.bytes[at], &array.bytes[at] + header.word_bytes);
  }
  if (header.dtype == DataType::kString) array.bytes = PackStrings(AsText(array.bytes), header);
  return array;
}

Array LoadNpy(const std::string& path) {
  const MappedFile file(path);
  try {
    return ParseNpy(file.bytes());
  } catch (...) {
    RethrowAt(path);
  }
}

std::string EncodeNpy(DataType dtype, const Shape& shape, std::span<const std::byte> bytes) {
  if (dtype == DataType::kString) return EncodeStrings(shape, bytes.data());
  if (dtype == DataType::kInt4) return EncodePacked(shape, bytes.data(), 4, true);
  if (dtype == DataType::kUint4) return EncodePacked(shape, bytes.data(), 4, false);
  if (dtype == DataType::kInt2) return EncodePacked(shape, bytes.data(), 2, true);
  for (const TypeCode& entry : kTypeCodes) {
    if (entry.dtype == dtype) return EncodeHeader(entry.code, shape).append(AsText(bytes));
  }
  Fail(ErrorCode::kUnsupported, "a .npy file cannot hold {} values", dtype);
}

}  // namespace circlet
