// Files that NumPy itself writes and reads are tried in tests/cli.

#include "formats/npy.h"

#include <gmock/gmock.h>

#include "support/run.h"

namespace circlet::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

Value Parse(const std::string& file) {
  Array array = ParseNpy(std::as_bytes(std::span(file)));
  return {Type(array.dtype, array.shape), std::move(array.bytes)};
}

std::string Encode(const Value& value) {
  return EncodeNpy(value.type.dtype, value.type.shape, value.bytes);
}

std::string File(const std::string& descr, const std::string& shape, const std::string& data) {
  const std::string dict =
      "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}\n";
  return std::string("\x93NUMPY\1") + '\0' + static_cast<char>(dict.size()) + '\0' + dict + data;
}

TEST(Npy, ReadsBackWhatItWrites) {
  for (const Value& value :
       {F32({}, {1.5}), F32({0, 3}, {}), Ints({1, -2}), Strings({2, 1}, {"", "text"}),
        Make(Type(DataType::kBFloat16, {2}), {1, -2})}) {
    EXPECT_EQ(Parse(Encode(value)), value);
  }
}

TEST(Npy, GivesEachPackedValueAByte) {
  const Value packed = {Type(DataType::kInt4, {3}), {std::byte{0xf7}, std::byte{0x08}}};
  EXPECT_THAT(Encode(packed), EndsWith("\n\x07\xff\xf8"));
}

TEST(Npy, NamesWhatIsWrong) {
  const auto error = [](const std::string& file) { return ErrorOf([&] { Parse(file); }); };
  EXPECT_THAT(error("plain text"), HasSubstr("not a .npy file"));
  EXPECT_THAT(error("\x93NUMPY\1"), HasSubstr("truncated within its header"));
  EXPECT_THAT(error(File("'<f4'", "(2,)", "1234")), HasSubstr("needs 8 bytes, but it has 4"));
  EXPECT_THAT(error(File("'|O'", "(1,)", "")), HasSubstr("type '|O' is not supported"));
  EXPECT_THAT(error(File("[('a', '<f4')]", "(1,)", "")), HasSubstr("structured"));
  EXPECT_THAT(error(File("'<f4'", "(-1,)", "")), HasSubstr("malformed"));
  EXPECT_THAT(error(File("'<f4'", "(1, 2", "")), HasSubstr("malformed"));
  EXPECT_THAT(error(File("'|S0'", "(2000000000,)", "")), HasSubstr("no width"));
}

}  // namespace
}  // namespace circlet::test
