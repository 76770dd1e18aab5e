#include "formats/tflite/options.h"

#include "schema/options_generated.h"

namespace circlet::tflite {
namespace {

using flatbuffers::Table;
using flatbuffers::TypeTable;

// Null for a member without fields.
const TypeTable* MemberOf(const TypeTable& options_union, int kind) {
  for (size_t i = 1; i < options_union.num_elems; ++i) {
    if (options_union.values[i] == kind) {
      return options_union.type_refs[options_union.type_codes[i].sequence_ref]();
    }
  }
  return nullptr;
}

// One field that a table holds.
struct Field {
  Source& source;
  const Table& table;
  int slot;
  bool repeats;

  flatbuffers::voffset_t offset() const {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
  }

  bool present() const { return table.CheckField(offset()); }

  template <typename T>
  const T* Reference() const {
    source.RequireIntact(table.VerifyOffset(source.verifier(), offset()));
    return table.GetPointer<const T*>(offset());
  }

  template <typename To, typename From>
  std::vector<To> Values() const {
    if (!repeats) return {static_cast<To>(source.Scalar<From>(&table, slot))};
    const auto* vector = Reference<flatbuffers::Vector<From>>();
    source.RequireIntact(source.verifier().VerifyVector(vector));
    return source.List<To>(vector);
  }

  std::string Text() const {
    const auto* text = Reference<flatbuffers::String>();
    source.RequireIntact(source.verifier().VerifyString(text));
    return source.Text(text);
  }
};

Attribute ReadField(const Field& field, const char* name, int type) {
  switch (type) {
    case flatbuffers::ET_BOOL:
    case flatbuffers::ET_CHAR:
      return {.name = name, .ints = field.Values<int64_t, int8_t>()};
    case flatbuffers::ET_INT:
    case flatbuffers::ET_UINT:
      return {.name = name, .ints = field.Values<int64_t, int32_t>()};
    case flatbuffers::ET_LONG:
      return {.name = name, .ints = field.Values<int64_t, int64_t>()};
    case flatbuffers::ET_FLOAT:
      return {.name = name, .floats = field.Values<float, float>()};
    case flatbuffers::ET_STRING:
      return {.name = name, .text = field.Text()};
    case flatbuffers::ET_UCHAR: {
      const std::vector<char> bytes = field.Values<char, int8_t>();
      return {.name = name, .text = {bytes.begin(), bytes.end()}};
    }
    default:
      Fail(ErrorCode::kUnsupported, "the type of option {} is not implemented", name);
  }
}

// Writers leave out a scalar that has its default value. Reflection does not carry those of
// options.fbs, so the few that are not zero are repeated here.
int64_t DefaultOf(const TypeTable& table, std::string_view name) {
  if (name == "idx_out_type") return static_cast<int64_t>(DataType::kInt32);
  if (name == "time_major") return &table == schema::BidirectionalSequenceLSTMOptionsTypeTable();
  return name == "pot_scale_int16" || name.starts_with("dilation_");
}

void ReadTable(Source& source, const TypeTable& options_union, int kind,
               const schema::Options* options, Attributes& attributes) {
  if (kind == 0 || options == nullptr) return;
  const TypeTable* type = MemberOf(options_union, kind);
  const auto& table = *reinterpret_cast<const Table*>(options);
  const auto known = type == nullptr ? 0 : static_cast<int>(type->num_elems);
  RequireSupported(!HasNewerFields(options, known),
                   "it has an option from a newer version of the format");
  for (int slot = 0; slot < known; ++slot) {
    const char* name = type->names[slot];
    const flatbuffers::TypeCode code = type->type_codes[slot];
    const Field field{source, table, slot, code.is_repeating != 0};
    if (std::string_view(name).starts_with("deprecated_")) continue;
    if (field.present()) {
      attributes.push_back(ReadField(field, name, code.base_type));
    } else if (!field.repeats && code.base_type != flatbuffers::ET_STRING) {
      attributes.push_back({.name = name, .ints = {DefaultOf(*type, name)}});
    }
  }
}

}  // namespace

Attributes ReadBuiltinOptions(Source& source, const schema::Operator& stored) {
  Attributes attributes;
  ReadTable(source, *schema::BuiltinOptionsTypeTable(), stored.builtin_options_kind(),
            stored.builtin_options(), attributes);
  ReadTable(source, *schema::BuiltinOptions2TypeTable(), stored.builtin_options_2_kind(),
            stored.builtin_options_2(), attributes);
  return attributes;
}

}  // namespace circlet::tflite
