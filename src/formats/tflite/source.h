#pragma once

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "schema/model_generated.h"

namespace circlet::tflite {

using Bytes = std::span<const std::byte>;

template <typename T>
size_t Count(const flatbuffers::Vector<T>* vector) {
  return vector == nullptr ? 0 : vector->size();
}

inline Bytes BytesOf(const flatbuffers::Vector<uint8_t>* vector) {
  return Count(vector) == 0 ? Bytes() : std::as_bytes(std::span(vector->data(), vector->size()));
}

// Whether a verified table has a field past its first `known` slots, as a newer format's would.
bool HasNewerFields(const void* table, int known);

// A verified model file.
//
// Any number of references may point at one table, string or vector, so a small file can describe
// a huge graph. Whatever is copied out of it is therefore charged to an allowance that grows with
// the file's size, which keeps time and memory linear.
class Source {
 public:
  Source(Bytes bytes, bool circle);  // `bytes` start at a multiple of 8.

  const schema::Model& model() const { return *schema::GetModel(bytes_.data()); }
  bool circle() const { return circle_; }
  flatbuffers::Verifier& verifier() { return verifier_; }

  void Charge(uint64_t bytes);
  // The dense forms of sparse tensors have an allowance of their own.
  void ChargeDense(uint64_t bytes);

  std::string Text(const flatbuffers::String* text);

  template <typename To, typename From>
  std::vector<To> List(const flatbuffers::Vector<From>* vector) {
    Charge(Count(vector) * uint64_t{sizeof(To)});
    std::vector<To> values(Count(vector));
    for (size_t i = 0; i < values.size(); ++i) {
      From value;  // The verifier does not check the alignment of 8-byte elements.
      std::memcpy(&value, vector->Data() + i * sizeof(From), sizeof(From));
      values[i] = static_cast<To>(value);
    }
    return values;
  }

  // A scalar that model.fbs does not declare, in a verified table. Zero if it is absent.
  template <typename T>
  T Scalar(const void* table, int slot) {
    const auto& fields = *static_cast<const flatbuffers::Table*>(table);
    const auto field = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
    RequireIntact(fields.VerifyField<T>(verifier_, field, sizeof(T)));
    return fields.GetField<T>(field, 0);
  }

  void RequireIntact(bool verified) const;

  // Null if it is empty.
  Bytes Buffer(uint32_t index) const;
  // `inside` the FlatBuffer if that has any bytes, and otherwise a range of the file.
  Bytes Data(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset, uint64_t size) const;

 private:
  Bytes bytes_;
  bool circle_;
  flatbuffers::Verifier verifier_;
  uint64_t allowance_;
  uint64_t dense_allowance_;
};

}  // namespace circlet::tflite
