#include "formats/tflite/write_options.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "ops/nn/conv.h"
#include "schema/options_generated.h"

namespace circlet::tflite {
namespace {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::TypeTable;

// An operator's table is named after it, except for these.
constexpr std::pair<std::string_view, std::string_view> kTableNames[] = {
    {"AVERAGE_POOL_2D", "Pool2D"},
    {"L2_POOL_2D", "Pool2D"},
    {"MAX_POOL_2D", "Pool2D"},
    {"CONV_3D_TRANSPOSE", "Conv3D"},
    {"L2_NORMALIZATION", "L2Norm"},
    {"MEAN", "Reducer"},
    {"SUM", "Reducer"},
    {"REDUCE_ALL", "Reducer"},
    {"REDUCE_ANY", "Reducer"},
    {"REDUCE_MAX", "Reducer"},
    {"REDUCE_MIN", "Reducer"},
    {"REDUCE_PROD", "Reducer"},
    {"MULTINOMIAL", "Random"},
    {"RANDOM_STANDARD_NORMAL", "Random"},
    {"RANDOM_UNIFORM", "Random"},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN"}};

std::string Letters(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

// Null if the operator has no options.
const TypeTable* FindTable(std::string_view op, WrittenOptions& written) {
  for (const auto& [name, table] : kTableNames) {
    if (name == op) op = table;
  }
  const std::string wanted = Letters(op) + "options";
  for (const TypeTable* options :
       {schema::BuiltinOptionsTypeTable(), schema::BuiltinOptions2TypeTable()}) {
    for (size_t i = 1; i < options->num_elems; ++i) {
      if (Letters(options->names[i]) != wanted) continue;
      written.in_second_union = options != schema::BuiltinOptionsTypeTable();
      written.kind = static_cast<uint8_t>(options->values[i]);
      return options->type_refs[options->type_codes[i].sequence_ref]();
    }
  }
  return nullptr;
}

// Options that only repeat what the tensors say. Our operators ignore them, and LiteRT reads them.
Attributes ImpliedOptions(const Subgraph& subgraph, const Node& node) {
  const auto type_of = [&](TensorId id) { return subgraph.tensors[id].type; };
  Attributes implied;
  const auto imply = [&](const char* name, auto value) {
    implied.push_back({.name = name, .ints = {static_cast<int64_t>(value)}});
  };
  if (node.inputs.empty() || node.inputs[0] == kAbsent || node.outputs.empty()) return implied;
  imply("in_data_type", type_of(node.inputs[0]).dtype);
  for (const char* name : {"out_data_type", "output_type", "out_type", "idx_out_type"}) {
    imply(name, type_of(node.outputs.back()).dtype);
  }
  if (node.op.Is<DepthwiseConv2D>()) {
    const int64_t channels = std::max<int64_t>(type_of(node.inputs[0]).shape.back(), 1);
    imply("depth_multiplier", type_of(node.outputs[0]).shape.back() / channels);
  }
  return implied;
}

bool HasValue(const Attribute& attribute) {
  return !attribute.ints.empty() || !attribute.floats.empty() || !attribute.text.empty();
}

template <typename T, typename From>
flatbuffers::uoffset_t WriteList(FlatBufferBuilder& builder, const From& values) {
  return builder.CreateVector(std::vector<T>(values.begin(), values.end())).o;
}

flatbuffers::uoffset_t WriteReference(FlatBufferBuilder& builder, int type,
                                      const Attribute& value) {
  switch (type) {
    case flatbuffers::ET_STRING:
      return builder.CreateString(value.text).o;
    case flatbuffers::ET_UCHAR:
      return WriteList<uint8_t>(builder, value.text);
    case flatbuffers::ET_FLOAT:
      return WriteList<float>(builder, value.floats);
    case flatbuffers::ET_LONG:
      return WriteList<int64_t>(builder, value.ints);
    case flatbuffers::ET_BOOL:
    case flatbuffers::ET_CHAR:
      return WriteList<int8_t>(builder, value.ints);
    default:
      return WriteList<int32_t>(builder, value.ints);
  }
}

// Even a default value is written, since reflection does not say what the defaults are.
void WriteScalar(FlatBufferBuilder& builder, flatbuffers::voffset_t field, int type,
                 const Attribute& value) {
  const int64_t integer = value.ints.empty() ? 0 : value.ints[0];
  switch (type) {
    case flatbuffers::ET_FLOAT:
      return builder.AddElement<float>(field, value.floats.empty() ? 0 : value.floats[0]);
    case flatbuffers::ET_LONG:
      return builder.AddElement(field, integer);
    case flatbuffers::ET_BOOL:
    case flatbuffers::ET_CHAR:
      return builder.AddElement(field, static_cast<int8_t>(integer));
    default:
      return builder.AddElement(field, static_cast<int32_t>(integer));
  }
}

void RequireStorable(const Attributes& attributes, const TypeTable* table) {
  for (const Attribute& attribute : attributes) {
    const bool listed =
        table != nullptr &&
        std::count(table->names, table->names + table->num_elems, attribute.name) != 0;
    RequireSupported(listed || !HasValue(attribute), "the format has no option {}", attribute.name);
  }
}

}  // namespace

WrittenOptions WriteBuiltinOptions(FlatBufferBuilder& builder, const Subgraph& subgraph,
                                   const Node& node) {
  WrittenOptions written;
  const TypeTable* table = FindTable(node.op_name(), written);
  // Of attributes with one name, the first counts.
  Attributes attributes = node.op.attributes();
  RequireStorable(attributes, table);
  if (table == nullptr) return written;
  std::erase_if(attributes, [](const Attribute& attribute) { return !HasValue(attribute); });
  const Attributes implied = ImpliedOptions(subgraph, node);
  for (const Attributes* more : {node.stored_options.get(), &implied}) {
    if (more != nullptr) attributes.insert(attributes.end(), more->begin(), more->end());
  }

  std::vector<flatbuffers::uoffset_t> references(table->num_elems);
  for (size_t slot = 0; slot < table->num_elems; ++slot) {
    const flatbuffers::TypeCode code = table->type_codes[slot];
    const Attribute* value = FindAttribute(attributes, table->names[slot]);
    if (value != nullptr && (code.is_repeating || code.base_type == flatbuffers::ET_STRING)) {
      references[slot] = WriteReference(builder, code.base_type, *value);
    }
  }
  const flatbuffers::uoffset_t start = builder.StartTable();
  for (size_t slot = 0; slot < table->num_elems; ++slot) {
    const auto field = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
    if (references[slot] != 0) {
      builder.AddOffset(field, flatbuffers::Offset<void>(references[slot]));
    } else if (const Attribute* value = FindAttribute(attributes, table->names[slot])) {
      WriteScalar(builder, field, table->type_codes[slot].base_type, *value);
    }
  }
  written.table = builder.EndTable(start);
  return written;
}

std::vector<uint8_t> EncodeCustomOptions(const Node& node) {
  const auto* stored = reinterpret_cast<const uint8_t*>(node.custom_options.data());
  if (node.custom) return {stored, stored + node.custom_options.size()};
  flexbuffers::Builder map;
  const size_t start = map.StartMap();
  for (const Attribute& attribute : node.op.attributes()) {
    if (!HasValue(attribute)) continue;
    map.Key(attribute.name);
    const bool is_list = attribute.ints.size() + attribute.floats.size() > 1;
    const size_t list = is_list ? map.StartVector() : 0;
    for (const int64_t value : attribute.ints) map.Int(value);
    for (const float value : attribute.floats) map.Float(value);
    if (!attribute.text.empty()) map.String(attribute.text);
    if (is_list) map.EndVector(list, /*typed=*/false, /*fixed=*/false);
  }
  map.EndMap(start);
  map.Finish();
  return map.GetBuffer();
}

}  // namespace circlet::tflite
