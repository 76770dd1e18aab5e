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
  ModelFile file;
  const auto start = file.builder.StartTable();
  file.builder.AddElement<int32_t>(flatbuffers::FieldIndexToOffset(1), 7, 0);
  const Offset<schema::GeluOptions> options = file.builder.EndTable(start);
  EXPECT_THAT(Refusal(ReadOp(file, BuiltinOperator::GELU, options)), HasSubstr("newer version"));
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

TEST(CustomOptions, OfMediaPipeAreRawWords) {
  const Op op = ReadCustom("Convolution2DTransposeBias", Ints({2, 3, 4}).As<uint8_t>());
  EXPECT_THAT(Field(op, "padding").ints, ElementsAre(1));
  EXPECT_THAT(Field(op, "stride_w").ints, ElementsAre(3));
  EXPECT_THAT(Field(op, "stride_h").ints, ElementsAre(4));
  EXPECT_THAT(Refusal(ReadCustom("MaxUnpooling2D")), HasSubstr("padding 0 is neither"));
}

TEST(CustomOperators, ThatWeLackLoadWithARemedy) {
  EXPECT_THAT(Refusal(ReadCustom("FlexErf")), HasSubstr("without SELECT_TF_OPS"));
  EXPECT_THAT(Refusal(ReadCustom("edgetpu-custom-op")), HasSubstr("before edgetpu_compiler"));
  EXPECT_THAT(Refusal(ReadCustom("RELU")), HasSubstr("register a kernel"));
}

}  // namespace
}  // namespace circlet::test
