// What the onert wheel cannot vouch for. tests/clients compares the rest with it.

#include <gmock/gmock.h>

#include "formats/model_file.h"
#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kRelu = 19, kCustom = 32, kWhere = 109;
constexpr int kInt64 = 4, kInt8 = 9;
constexpr NNFW_STATUS kOk = NNFW_STATUS_NO_ERROR;

class Nnfw : public testing::Test {
 protected:
  Nnfw() { nnfw_create_session(&session_); }
  ~Nnfw() override { nnfw_close_session(session_); }

  void Load(int code, const ModelFile::TensorFields& x, const ModelFile::TensorFields& y) {
    file_.AddCode(code, code, code == kCustom ? "Scale" : nullptr);
    file_.inputs = {file_.AddTensor(x)};
    file_.outputs = {file_.AddTensor(y)};
    file_.AddNode({file_.inputs, file_.outputs, 0, 0, std::vector<uint8_t>(code == kCustom, 3)});
    bytes_ = file_.Finish();
    auto* data = reinterpret_cast<uint8_t*>(bytes_.data());
    ASSERT_EQ(nnfw_load_circle_from_buffer(session_, data, bytes_.size()), kOk);
  }

  template <typename In, typename Out>
  NNFW_STATUS Run(const std::vector<In>& x, std::vector<Out>& y) {
    nnfw_set_input(session_, 0, NNFW_TYPE_TENSOR_FLOAT32, x.data(), x.size() * sizeof(In));
    nnfw_set_output(session_, 0, NNFW_TYPE_TENSOR_FLOAT32, y.data(), y.size() * sizeof(Out));
    return nnfw_run(session_);
  }

  std::vector<int> Dims(decltype(nnfw_input_tensorinfo) get) {
    nnfw_tensorinfo info{};
    EXPECT_EQ(get(session_, 0, &info), kOk);
    return {info.dims, info.dims + info.rank};
  }

  std::string LastError() {
    char text[256] = "";
    EXPECT_EQ(nnfw_get_last_error_message(session_, text, sizeof(text)), kOk);
    return text;
  }

  ModelFile::TensorFields Halves(const std::vector<int32_t>& shape) {
    const std::vector<float> scales = {0.5f};
    const std::vector<int64_t> zeros = {1};
    return {shape, kInt8, 0,
            schema::CreateQuantizationParametersDirect(file_.builder, &scales, &zeros)};
  }

  ModelFile file_;
  std::vector<std::byte> bytes_;
  nnfw_session* session_ = nullptr;
};

TEST_F(Nnfw, ConvertsTheLayoutAndTypeThatWereAskedForBeforePrepare) {
  Load(kRelu, Halves({1, 1, 3, 2}), Halves({1, 1, 3, 2}));
  ASSERT_EQ(nnfw_set_input_layout(session_, 0, NNFW_LAYOUT_CHANNELS_FIRST), kOk);
  ASSERT_EQ(nnfw_set_input_type(session_, 0, NNFW_TYPE_TENSOR_FLOAT32), kOk);
  ASSERT_EQ(nnfw_prepare(session_), kOk);
  EXPECT_THAT(Dims(nnfw_input_tensorinfo), ElementsAre(1, 2, 1, 3));
  std::vector<int8_t> y(6);
  ASSERT_EQ(Run<float>({-1, 2, 3, 4, 5, 6}, y), kOk);
  EXPECT_THAT(y, ElementsAre(1, 9, 5, 11, 7, 13));

  const nnfw_tensorinfo smaller{.rank = 4, .dims = {1, 2, 2, 1}};
  ASSERT_EQ(nnfw_set_input_tensorinfo(session_, 0, &smaller), kOk);
  ASSERT_EQ(Run<float>({1, 2, 3, 4}, y), kOk);
  EXPECT_THAT(y, ElementsAre(3, 7, 5, 9, 7, 13));
}

TEST_F(Nnfw, ConvertsTheLayoutAndTypeThatWereAskedForAfterPrepare) {
  Load(kRelu, Halves({1, 1, 3, 2}), Halves({1, 1, 3, 2}));
  ASSERT_EQ(nnfw_prepare(session_), kOk);
  ASSERT_EQ(nnfw_set_output_layout(session_, 0, NNFW_LAYOUT_CHANNELS_FIRST), kOk);
  std::vector<float> y(6);
  ASSERT_EQ(Run<int8_t>({1, 9, 5, 11, 7, 13}, y), kOk);
  EXPECT_THAT(y, ElementsAre(0, 2, 3, 4, 5, 6));
  EXPECT_THAT(Dims(nnfw_output_tensorinfo), ElementsAre(1, 1, 3, 2));
}

TEST_F(Nnfw, RefusesFloatsThatAreOneShortRatherThanTakeThemForBytes) {
  Load(kRelu, Halves({6}), Halves({6}));
  ASSERT_EQ(nnfw_prepare(session_), kOk);
  std::vector<float> y(6);
  EXPECT_EQ(Run(std::vector<float>(5), y), NNFW_STATUS_ERROR);
  EXPECT_THAT(LastError(), HasSubstr("needs 24 bytes, but its buffer has 20"));
  y.resize(5);
  EXPECT_EQ(Run(std::vector<float>(6), y), NNFW_STATUS_ERROR);
}

TEST_F(Nnfw, TakesOnesOtherCpuKernelsAsTheOnlyBackEnd) {
  Load(kRelu, {{2}}, {{2}});
  ASSERT_EQ(nnfw_set_available_backends(session_, "ruy;xnnpack"), kOk);
  EXPECT_EQ(nnfw_prepare(session_), kOk);
}

TEST_F(Nnfw, ReportsAnOutputThatTheDataMadeTooLarge) {
  Load(kWhere, {{3}}, {{1, 1}, kInt64});
  ASSERT_EQ(nnfw_prepare(session_), kOk);
  std::vector<int64_t> y(2);
  EXPECT_EQ(Run<float>({1, 1, 1}, y), NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE);
  EXPECT_THAT(LastError(), HasSubstr("needs 24 bytes, but its buffer has 16"));
  ASSERT_EQ(Run<float>({1, 0, 1}, y), kOk);
  EXPECT_THAT(y, ElementsAre(0, 2));
  EXPECT_THAT(Dims(nnfw_output_tensorinfo), ElementsAre(2, 1));
}

void Scale(nnfw_custom_kernel_params* params, char* factor, size_t) {
  const auto* x = static_cast<float*>(params->inputs[0].allocation);
  if (x[0] < 0) throw x[0];
  for (int i = 0; i < params->inputs[0].type.dims[0]; ++i) {
    static_cast<float*>(params->outputs[0].allocation)[i] = x[i] * static_cast<float>(*factor);
  }
}

TEST_F(Nnfw, RunsACustomOperatorAndContainsItsExceptions) {
  Load(kCustom, {{2}}, {{2}});
  EXPECT_EQ(nnfw_prepare(session_), NNFW_STATUS_ERROR);
  EXPECT_THAT(LastError(), HasSubstr("Scale"));
  custom_kernel_registration_info info{Scale};
  ASSERT_EQ(nnfw_register_custom_op_info(session_, "Scale", &info), kOk);
  ASSERT_EQ(nnfw_prepare(session_), kOk);
  std::vector<float> y(2);
  EXPECT_EQ(Run<float>({-1, 2}, y), NNFW_STATUS_ERROR);
  ASSERT_EQ(Run<float>({1, 2}, y), kOk);
  EXPECT_THAT(y, ElementsAre(3, 6));
}

TEST_F(Nnfw, SelectingASignatureDropsBuffersAndShapes) {
  file_.signatures = {schema::CreateSignatureDefDirect(file_.builder, nullptr, nullptr, "main")};
  Load(kRelu, {{2}}, {{2}});
  EXPECT_EQ(nnfw_configure_signature(session_, "other"), NNFW_STATUS_ERROR);
  ASSERT_EQ(nnfw_prepare(session_), kOk);
  const nnfw_tensorinfo longer{.rank = 1, .dims = {3}};
  nnfw_set_input_tensorinfo(session_, 0, &longer);
  std::vector<float> y(3);
  ASSERT_EQ(Run<float>({1, 2, 3}, y), kOk);
  ASSERT_EQ(nnfw_set_signature_run(session_, "main"), kOk);
  EXPECT_EQ(nnfw_run(session_), NNFW_STATUS_ERROR);
  ASSERT_EQ(Run<float>({-4, 5, 6}, y), kOk);
  EXPECT_THAT(y, ElementsAre(0, 5, 3));
}

TEST_F(Nnfw, SaysWhyACallFails) {
  EXPECT_EQ(nnfw_train_prepare(session_), NNFW_STATUS_INVALID_STATE);
  char one[1];
  EXPECT_EQ(nnfw_get_last_error_message(session_, one, 1), NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE);
  EXPECT_EQ(LastError(), "nnfw_train_prepare: the session has no model");
}

}  // namespace
}  // namespace circlet::test
