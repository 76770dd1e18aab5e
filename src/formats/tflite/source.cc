#include "formats/tflite/source.h"

#include <algorithm>

namespace circlet::tflite {
namespace {

constexpr size_t kMebibyte = 1 << 20;
// A tensor takes as little as 12 bytes in a file and about 200 in a graph.
constexpr uint64_t kExpansion = 64;
constexpr size_t kBaseAllowance = 16 * kMebibyte;
constexpr size_t kBaseDenseAllowance = 256 * kMebibyte;

// The FlatBuffer is under 2 GB, however much data follows it.
flatbuffers::Verifier MakeVerifier(Bytes bytes) {
  constexpr flatbuffers::uoffset_t kMaxDepth = 16;
  const size_t size = std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  const auto max_tables = static_cast<flatbuffers::uoffset_t>(size);
  return {reinterpret_cast<const uint8_t*>(bytes.data()), size, kMaxDepth, max_tables};
}

}  // namespace

bool HasNewerFields(const void* table, int known) {
  if (table == nullptr) return false;
  const uint8_t* vtable = static_cast<const flatbuffers::Table*>(table)->GetVTable();
  using Entry = flatbuffers::voffset_t;
  const size_t size = flatbuffers::ReadScalar<Entry>(vtable);
  // No table of the formats has a tenth as many slots, and the search must not be long.
  constexpr size_t kLongestVtable = 512;
  if (size > kLongestVtable) return true;
  for (size_t at = flatbuffers::FieldIndexToOffset(static_cast<Entry>(known));
       at + sizeof(Entry) <= size; at += sizeof(Entry)) {
    if (flatbuffers::ReadScalar<Entry>(vtable + at) != 0) return true;
  }
  return false;
}

Source::Source(Bytes bytes, bool circle)
    : bytes_(bytes),
      circle_(circle),
      verifier_(MakeVerifier(bytes)),
      allowance_(kBaseAllowance + kExpansion * bytes.size()),
      dense_allowance_(kBaseDenseAllowance + kExpansion * bytes.size()) {
  RequireIntact(verifier_.VerifyBuffer<schema::Model>(nullptr));
}

void Source::RequireIntact(bool verified) const {
  Require(verified, "the {} file is truncated or damaged: its tables do not fit its {} bytes",
          circle_ ? "Circle" : "TFLite", bytes_.size());
}

void Source::Charge(uint64_t bytes) {
  RequireSupported(bytes <= allowance_,
                   "the file repeats its parts so often that they exceed {} times its size",
                   kExpansion);
  allowance_ -= bytes;
}

void Source::ChargeDense(uint64_t bytes) {
  RequireSupported(bytes <= dense_allowance_,
                   "sparse tensors expand past the limit of {} MiB plus {} times the file's size",
                   kBaseDenseAllowance / kMebibyte, kExpansion);
  dense_allowance_ -= bytes;
}

std::string Source::Text(const flatbuffers::String* text) {
  if (text == nullptr) return {};
  Charge(text->size());
  return text->str();
}

Bytes Source::Buffer(uint32_t index) const {
  if (index == 0) return {};
  Require(index < Count(model().buffers()), "buffer index {} is out of range: there are {}", index,
          Count(model().buffers()));
  const schema::Buffer& buffer = *model().buffers()->Get(index);
  return Data(buffer.data(), buffer.offset(), buffer.size());
}

Bytes Source::Data(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                   uint64_t size) const {
  // Writers use an offset of 1 as a placeholder.
  if (Count(inside) > 0 || offset <= 1 || size == 0) return BytesOf(inside);
  Require(offset <= bytes_.size() && size <= bytes_.size() - offset,
          "the file is truncated: {} bytes at offset {} do not fit its {} bytes", size, offset,
          bytes_.size());
  return bytes_.subspan(offset, size);
}

}  // namespace circlet::tflite
