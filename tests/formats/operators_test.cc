// How operator codes and options become operators.

#include <flatbuffers/flexbuffers.h>
#include <gmock/gmock.h>

#include "formats/model_file.h"
#include "ops/unknown.h"
#include "schema/operators_generated.h"
#include "schema/options_generated.h"

namespace circlet::test {
namespace {

using schema::BuiltinOperator;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kCustom = static_cast<int>(BuiltinOperator::CUSTOM);

template <typename Options>
Op ReadOp(ModelFile& file, BuiltinOperator code, Offset<Options> options) {
  file.AddCode(0, static_cast<int>(code));
  file.SetOnlyNode(static_cast<int>(schema::BuiltinOptionsTraits<Options>::enum_value),
                   options.Union());
  return file.Read().subgraphs[0].nodes[0].op;
}

Op ReadCustom(const char* code, const std::vector<uint8_t>& options = {}) {
  ModelFile file;
  file.AddCode(kCustom, kCustom, code);
  file.SetOnlyNode(0, 0, options);
  return file.Read().subgraphs[0].nodes[0].op;
}

Attribute Field(const Op& op, std::string_view name) {
  const Attributes attributes = op.attributes();
  const Attribute* found = FindAttribute(attributes, name);
  return found == nullptr ? Attribute() : *found;
}

std::string Refusal(const Op& op) { return op.Is<UnknownOp>() ? op.As<UnknownOp>()->reason : ""; }

TEST(OperatorCodes, ComeFromWhicheverFieldTheWriterUsed) {
  const struct {
    const char* identifier;
    int old_code;
    int code;
    const char* name;
  } cases[] = {{"TFL3", 19, 0, "RELU"},     {"TFL3", 0, 19, "RELU"},
               {"TFL3", 127, 150, "GELU"},  {"CIR0", 127, 150, "GELU"},
               {"CIR0", -6, 0, "RMS_NORM"}, {"CIR0", -6, -6, "RMS_NORM"},
               {"CIR0", 127, -7, "ROPE"},   {"TFL3", 127, 9999, "BUILTIN_9999"}};
  for (const auto& test : cases) {
    ModelFile file;
    file.AddCode(test.old_code, test.code);
    file.SetOnlyNode();
    EXPECT_EQ(file.Read(test.identifier).subgraphs[0].nodes[0].op_name(), test.name);
  }
}

TEST(Options, ReachTheOperatorByName) {
  ModelFile file;
  const Op op = ReadOp(file, BuiltinOperator::CONV_2D,
                       schema::CreateConv2DOptions(file.builder, schema::Padding::VALID, 2, 3,
                                                   schema::ActivationFunctionType::RELU6, 1, 4));
  EXPECT_THAT(Field(op, "padding").ints, ElementsAre(1));
  EXPECT_THAT(Field(op, "stride_w").ints, ElementsAre(2));
  EXPECT_THAT(Field(op, "stride_h").ints, ElementsAre(3));
  EXPECT_THAT(Field(op, "dilation_w_factor").ints, ElementsAre(1));
  EXPECT_THAT(Field(op, "dilation_h_factor").ints, ElementsAre(4));
}

TEST(Options, ThatAreLeftOutHaveTheSchemasDefault) {
  ModelFile softmax;
  const auto beta = schema::CreateSoftmaxOptions(softmax.builder);
  EXPECT_THAT(Field(ReadOp(softmax, BuiltinOperator::SOFTMAX, beta), "beta").floats,
              ElementsAre(0));
  ModelFile add;
  const auto pot = schema::CreateAddOptions(add.builder);
  EXPECT_THAT(Field(ReadOp(add, BuiltinOperator::ADD, pot), "pot_scale_int16").ints,
              ElementsAre(1));
}

TEST(Options, ThatTheOperatorLacksAreRefusedByName) {
  ModelFile file;
  const auto options = schema::CreateGeluOptions(file.builder, true);
  EXPECT_THAT(Refusal(ReadOp(file, BuiltinOperator::RELU, options)),
              HasSubstr("option approximate is not implemented"));
}

TEST(Options, FromANewerSchemaAreRefused) {
  constexpr int kGelu = static_cast<int>(schema::BuiltinOptions::GeluOptions);
  constexpr int kWithoutFields = 22, kUnheardOf = 200;
  for (const auto& [kind, slot] :
       {std::pair(kGelu, 1), {kGelu, 9}, {kWithoutFields, 0}, {kUnheardOf, 0}}) {
    ModelFile file;
    const auto start = file.builder.StartTable();
    file.builder.AddElement<int32_t>(flatbuffers::FieldIndexToOffset(slot), 7, 0);
    const Offset<void> options = file.builder.EndTable(start);
    file.AddCode(0, static_cast<int>(BuiltinOperator::GELU));
    file.SetOnlyNode(kind, options);
    EXPECT_THAT(Refusal(file.Read().subgraphs[0].nodes[0].op), HasSubstr("newer version")) << kind;
  }
}

TEST(CustomOptions, MayHoldTheSignsOfALongRotation) {
  flexbuffers::Builder map;
  map.Map([&] {
    map.Int("hadamard_size", 16384);
    map.Vector("random_binary_vector", [&] {
      for (int i = 0; i < 16384; ++i) map.Int(-1);
    });
  });
  map.Finish();
  EXPECT_EQ(
      Field(ReadCustom("aeq.hadamard_rotation", map.GetBuffer()), "random_binary_vector").ints,
      std::vector<int64_t>(16384, -1));
}

TEST(CustomOptions, AreReadFromAFlexBufferMap) {
  flexbuffers::Builder map;
  map.Map([&] {
    map.Int("max_detections", 7);
    map.Float("nms_iou_threshold", 0.5f);
    map.String("_note", "not an option");
  });
  map.Finish();
  const Op op = ReadCustom("TFLite_Detection_PostProcess", map.GetBuffer());
  EXPECT_THAT(Field(op, "max_detections").ints, ElementsAre(7));
  EXPECT_THAT(Field(op, "nms_iou_threshold").floats, ElementsAre(0.5f));
  EXPECT_THAT(Refusal(ReadCustom("TFLite_Detection_PostProcess", {200, 36, 1})),
              HasSubstr("not a valid FlexBuffer"));
}

TEST(CustomOptions, OfFlexOperatorsAreANodeDef) {
  const auto read = [](std::string_view node_def) {
    flexbuffers::Builder vector;
    vector.Vector([&] {
      vector.String("Pool");
      vector.String(node_def.data(), node_def.size());
    });
    vector.Finish();
    return ReadCustom("FlexPool", vector.GetBuffer());
  };
  // op: "Pool", T: DT_INT64, k: [1, 300], p: "SAME"
  constexpr std::string_view kNodeDef =
      "\x12\x04Pool"
      "\x2a\x07\x0a\x01T\x12\x02\x30\x09"
      "\x2a\x0c\x0a\x01k\x12\x07\x0a\x05\x1a\x03\x01\xac\x02"
      "\x2a\x0b\x0a\x01p\x12\x06\x12\x04SAME";
  const Attributes options = read(kNodeDef).As<UnknownOp>()->options.value_or(Attributes());
  ASSERT_EQ(options.size(), 3);
  EXPECT_THAT(options[0].ints, ElementsAre(static_cast<int>(DataType::kInt64)));
  EXPECT_THAT(options[1].ints, ElementsAre(1, 300));
  EXPECT_EQ(options[2].text, "SAME");
  EXPECT_THAT(Refusal(read(kNodeDef.substr(0, 20))), HasSubstr("not a valid NodeDef"));
}

TEST(CustomOptions, OfMediaPipeAreRawWords) {
  const Op op = ReadCustom("Convolution2DTransposeBias", Ints({2, 3, 4}).As<uint8_t>());
  EXPECT_THAT(Field(op, "padding").ints, ElementsAre(1));
  EXPECT_THAT(Field(op, "stride_w").ints, ElementsAre(3));
  EXPECT_THAT(Field(op, "stride_h").ints, ElementsAre(4));
  EXPECT_THAT(Refusal(ReadCustom("MaxUnpooling2D")), HasSubstr("padding 0 is neither"));
}

TEST(CustomOperators, ThatWeLackLoadWithARemedy) {
  EXPECT_THAT(Refusal(ReadCustom("FlexDecodeJpeg")), HasSubstr("without SELECT_TF_OPS"));
  EXPECT_THAT(Refusal(ReadCustom("edgetpu-custom-op")), HasSubstr("before edgetpu_compiler"));
  EXPECT_THAT(Refusal(ReadCustom("RELU")), HasSubstr("register a kernel"));
}

}  // namespace
}  // namespace circlet::test
