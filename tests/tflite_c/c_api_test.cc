#include <gmock/gmock.h>

#include <cstdio>

#include "formats/model_file.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kCustom = 32, kSub = 41, kNeg = 59, kWhere = 109;
constexpr int kInt64 = 4;

// Programs that were compiled with TensorFlow's headers read these fields.
static_assert(sizeof(void*) != 8 ||
              (sizeof(TfLiteTensor) == 112 && offsetof(TfLiteTensor, bytes) == 40 &&
               offsetof(TfLiteTensor, quantization) == 80));

void Note(void* text, const char* format, va_list arguments) {
  char line[256];
  std::vsnprintf(line, sizeof(line), format, arguments);
  *static_cast<std::string*>(text) = line;
}

TfLiteStatus Fill(TfLiteTensor* tensor, const std::vector<float>& values) {
  return TfLiteTensorCopyFromBuffer(tensor, values.data(), values.size() * sizeof(float));
}

template <typename T = float>
std::vector<T> Values(const TfLiteTensor* tensor) {
  std::vector<T> values(TfLiteTensorByteSize(tensor) / sizeof(T));
  EXPECT_EQ(TfLiteTensorCopyToBuffer(tensor, values.data(), tensor->bytes), kTfLiteOk);
  return values;
}

class TfLiteC : public testing::Test {
 protected:
  ~TfLiteC() override { TfLiteInterpreterDelete(interpreter_); }

  void Create(int code, int inputs = 1, const ModelFile::TensorFields& y = {{2}}) {
    file_.AddCode(code, code, code == kCustom ? "Mystery" : nullptr);
    for (int i = 0; i < inputs; ++i) file_.inputs.push_back(file_.AddTensor({{2}}));
    file_.outputs = {file_.AddTensor(y)};
    file_.AddNode({file_.inputs, file_.outputs});
    bytes_ = file_.Finish();
    TfLiteModel* model = TfLiteModelCreate(bytes_.data(), bytes_.size());
    TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
    TfLiteInterpreterOptionsSetErrorReporter(options, Note, &reported_);
    interpreter_ = TfLiteInterpreterCreate(model, options);
    TfLiteInterpreterOptionsDelete(options);
    TfLiteModelDelete(model);
    x_ = TfLiteInterpreterGetInputTensor(interpreter_, 0);
    y_ = TfLiteInterpreterGetOutputTensor(interpreter_, 0);
  }

  ModelFile file_;
  std::vector<std::byte> bytes_;
  std::string reported_;
  TfLiteInterpreter* interpreter_ = nullptr;
  TfLiteTensor* x_ = nullptr;
  const TfLiteTensor* y_ = nullptr;
};

TEST_F(TfLiteC, PointersLastAcrossInvokes) {
  Create(kNeg);
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteOk);
  float* x = x_->data.f;
  const float* y = y_->data.f;
  for (const float value : {1.0f, 2.0f}) {
    x[1] = value;
    ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteOk);
    ASSERT_EQ(TfLiteInterpreterInvoke(interpreter_), kTfLiteOk);
    EXPECT_EQ(y[1], -value);
  }
}

TEST_F(TfLiteC, AResizeNeedsAnAllocation) {
  Create(kNeg);
  const int dims[] = {3, 1};
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteOk);
  ASSERT_EQ(TfLiteInterpreterResizeInputTensor(interpreter_, 0, dims, 2), kTfLiteOk);
  EXPECT_EQ(Fill(x_, {1, 2, 3}), kTfLiteError);
  EXPECT_EQ(TfLiteInterpreterInvoke(interpreter_), kTfLiteError);
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteOk);
  EXPECT_EQ(TfLiteTensorDim(y_, 0), 3);
  EXPECT_EQ(Fill(x_, {1, 2}), kTfLiteError);
  ASSERT_EQ(Fill(x_, {1, 2, 3}), kTfLiteOk);
  ASSERT_EQ(TfLiteInterpreterInvoke(interpreter_), kTfLiteOk);
  EXPECT_THAT(Values(y_), ElementsAre(-1, -2, -3));
}

TEST_F(TfLiteC, AnOutputTakesTheSizeThatTheDataGives) {
  Create(kWhere, 1, {{1, 1}, kInt64});
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteOk);
  Fill(x_, {1, 1});
  ASSERT_EQ(TfLiteInterpreterInvoke(interpreter_), kTfLiteOk);
  EXPECT_THAT(Values<int64_t>(y_), ElementsAre(0, 1));
}

TEST_F(TfLiteC, ASignatureListsItsTensorsByName) {
  const auto alias = [&](const char* name, uint32_t tensor) {
    return schema::CreateTensorMapDirect(file_.builder, name, tensor);
  };
  const std::vector inputs = {alias("minuend", 0), alias("less", 1)};
  const std::vector outputs = {alias("rest", 2)};
  file_.signatures = {schema::CreateSignatureDefDirect(file_.builder, &inputs, &outputs, "sub")};
  Create(kSub, 2);
  EXPECT_STREQ(TfLiteInterpreterGetSignatureKey(interpreter_, 0), "sub");
  EXPECT_EQ(TfLiteInterpreterGetSignatureRunner(interpreter_, "add"), nullptr);
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter_, "sub");
  EXPECT_STREQ(TfLiteSignatureRunnerGetInputName(runner, 0), "less");
  const int one = 1;
  EXPECT_EQ(TfLiteSignatureRunnerResizeInputTensor(runner, "less", &one, 1), kTfLiteOk);
  EXPECT_EQ(TfLiteSignatureRunnerAllocateTensors(runner), kTfLiteOk);
  Fill(TfLiteSignatureRunnerGetInputTensor(runner, "minuend"), {5, 7});
  Fill(TfLiteSignatureRunnerGetInputTensor(runner, "less"), {1});
  EXPECT_EQ(TfLiteSignatureRunnerInvoke(runner), kTfLiteOk);
  EXPECT_THAT(Values(TfLiteSignatureRunnerGetOutputTensor(runner, "rest")), ElementsAre(4, 6));
  TfLiteSignatureRunnerDelete(runner);
}

TEST_F(TfLiteC, OnlyXnnpacksDelegateIsApplied) {
  Create(kNeg);
  ASSERT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteOk);
  ASSERT_EQ(Fill(x_, {1, 2}), kTfLiteOk);
  TfLiteDelegate foreign = TfLiteDelegateCreate();
  EXPECT_EQ(TfLiteInterpreterModifyGraphWithDelegate(interpreter_, &foreign), kTfLiteDelegateError);
  EXPECT_THAT(reported_, HasSubstr("no delegate but XNNPACK's"));

  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  options.num_threads = 2;
  TfLiteDelegate* xnnpack = TfLiteXNNPackDelegateCreate(&options);
  EXPECT_EQ(TfLiteInterpreterModifyGraphWithDelegate(interpreter_, xnnpack), kTfLiteOk);
  TfLiteXNNPackDelegateDelete(xnnpack);
  EXPECT_EQ(TfLiteInterpreterInvoke(interpreter_), kTfLiteOk);
  EXPECT_THAT(Values(y_), ElementsAre(-1, -2));
}

TEST_F(TfLiteC, AProgramsKernelForABuiltInOperatorIsRefused) {
  Create(kNeg);
  TfLiteModel* model = TfLiteModelCreate(bytes_.data(), bytes_.size());
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, Note, &reported_);
  const TfLiteRegistration kernel = {
      .invoke = [](TfLiteContext*, TfLiteNode*) { return kTfLiteOk; }};
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinNeg, &kernel, 1, 1);
  EXPECT_EQ(TfLiteInterpreterCreate(model, options), nullptr);
  EXPECT_THAT(reported_, HasSubstr("the built-in NEG"));
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
}

TEST_F(TfLiteC, MistakesAreReported) {
  Create(kCustom);
  EXPECT_EQ(TfLiteInterpreterAllocateTensors(interpreter_), kTfLiteUnresolvedOps);
  EXPECT_THAT(reported_, HasSubstr("Mystery"));
  const int negative = -1;
  EXPECT_EQ(TfLiteInterpreterResizeInputTensor(interpreter_, 0, &negative, 1), kTfLiteError);
  EXPECT_EQ(TfLiteInterpreterResizeInputTensor(interpreter_, 1, nullptr, 0), kTfLiteError);
  EXPECT_EQ(TfLiteInterpreterGetInputTensor(interpreter_, 1), nullptr);
  EXPECT_EQ(TfLiteInterpreterCancel(interpreter_), kTfLiteError);
  EXPECT_EQ(TfLiteInterpreterInvoke(nullptr), kTfLiteError);
  EXPECT_EQ(TfLiteModelCreateWithErrorReporter(bytes_.data(), 20, Note, &reported_), nullptr);
}

}  // namespace
}  // namespace circlet::test
