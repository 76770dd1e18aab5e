// The result codes for misusing models and compilations.

#include "model_maker.h"

namespace circlet::test {
namespace {

constexpr int kBadData = ANEURALNETWORKS_BAD_DATA;

TEST(Model, RefusesNullPointers) {
  ModelMaker model;
  const uint32_t x = model.Floats({2});
  EXPECT_CODE(UNEXPECTED_NULL, Model_create(nullptr));
  EXPECT_CODE(UNEXPECTED_NULL, Model_addOperand(model, nullptr));
  EXPECT_CODE(UNEXPECTED_NULL, Model_setOperandValue(model, x, nullptr, 8));
  EXPECT_CODE(UNEXPECTED_NULL, Model_setOperandValueFromMemory(model, x, nullptr, 0, 8));
  EXPECT_CODE(UNEXPECTED_NULL, Model_addOperation(model, 0, 1, nullptr, 1, &x));
  EXPECT_CODE(UNEXPECTED_NULL, Model_identifyInputsAndOutputs(model, 1, &x, 1, nullptr));
  EXPECT_CODE(UNEXPECTED_NULL, Model_finish(nullptr));
  EXPECT_CODE(UNEXPECTED_NULL, Compilation_create(model, nullptr));
  EXPECT_CODE(UNEXPECTED_NULL, Compilation_finish(nullptr));
  EXPECT_CODE(UNEXPECTED_NULL, Execution_compute(nullptr));
  EXPECT_CODE(UNEXPECTED_NULL, Event_wait(nullptr));
}

TEST(Model, RefusesMalformedOperandTypes) {
  ModelMaker model;
  const uint32_t dims[] = {1u << 20, 1u << 20};
  const ANeuralNetworksOperandType types[] = {
      {-1, 0, nullptr, 0, 0},
      {16, 0, nullptr, 0, 0},
      {ANEURALNETWORKS_INT32, 1, dims, 0, 0},
      {ANEURALNETWORKS_TENSOR_FLOAT32, 2, dims, 0, 0},
      {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, 1, dims, 0, 0},
      {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, 1, dims, 1, 256},
      {ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED, 1, dims, 1, 128}};
  for (const auto& type : types) EXPECT_CODE(BAD_DATA, Model_addOperand(model, &type));
}

TEST(Model, RefusesAValueOfTheWrongIndexOrLengthOrASecondOne) {
  ModelMaker model;
  const float values[2] = {};
  model.Floats({2});
  EXPECT_CODE(BAD_DATA, Model_setOperandValue(model, -1, values, 8));
  EXPECT_CODE(BAD_DATA, Model_setOperandValue(model, 1, values, 8));
  EXPECT_CODE(BAD_DATA, Model_setOperandValue(model, 0, values, 4));
  EXPECT_OK(Model_setOperandValue(model, 0, values, 8));
  EXPECT_CODE(BAD_DATA, Model_setOperandValue(model, 0, values, 8));
}

TEST(Model, RefusesOperandsThatDoNotFitTheOperation) {
  ModelMaker model;
  const uint32_t x = model.Floats({2}), y = model.Floats({2}), none = model.Int(0);
  const uint32_t ints = model.Operand(ANEURALNETWORKS_TENSOR_INT32, {2});
  EXPECT_EQ(model.TryAdd(1000, {x}, {y}), kBadData);
  EXPECT_EQ(model.TryAdd(ANEURALNETWORKS_ADD, {x, x}, {y}), kBadData);
  EXPECT_EQ(model.TryAdd(ANEURALNETWORKS_ADD, {x, x, x}, {y}), kBadData);
  EXPECT_EQ(model.TryAdd(ANEURALNETWORKS_ADD, {x, ints, none}, {y}), kBadData);
  EXPECT_EQ(model.TryAdd(ANEURALNETWORKS_ADD, {x, 99, none}, {y}), kBadData);
  EXPECT_EQ(model.TryIdentify({x}, {y}), kBadData);
  model.Add(ANEURALNETWORKS_ADD, {x, x, none}, y);
  EXPECT_EQ(model.TryAdd(ANEURALNETWORKS_ABS, {x}, {y}), kBadData);
  EXPECT_EQ(model.TryIdentify({none}, {y}), kBadData);
  EXPECT_EQ(model.TryIdentify({x, x}, {y}), kBadData);
  model.Finish({x}, {y});
}

TEST(Model, EveryOperationRefusesAModelAsItsOnlyInput) {
  ModelMaker model;
  const uint32_t x = model.Operand(ANEURALNETWORKS_MODEL), y = model.Floats({2});
  for (int code = 0; code <= ANEURALNETWORKS_REVERSE; ++code) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(model.TryAdd(code, {x}, {y}), kBadData);
    EXPECT_NE(testing::internal::GetCapturedStderr().find("does not take"), std::string::npos)
        << code;
  }
}

TEST(Model, DoesNotFinishWithACycleOrAnOperandWithoutAValue) {
  for (const bool cycle : {false, true}) {
    ModelMaker model;
    const uint32_t x = model.Floats({2}), y = model.Floats({2});
    model.Add(ANEURALNETWORKS_ABS, {x}, y);
    if (cycle) model.Add(ANEURALNETWORKS_NEG, {y}, x);
    EXPECT_EQ(model.TryIdentify({}, {y}), ANEURALNETWORKS_NO_ERROR);
    EXPECT_CODE(BAD_STATE, Model_finish(model));
  }
}

TEST(Model, EachCallNeedsItsState) {
  ModelMaker model;
  CompilationHandle compilation;
  ExecutionHandle execution;
  const uint32_t x = model.Floats({2});
  const uint32_t y = model.Add(ANEURALNETWORKS_ABS, {x}, model.Floats({2}));
  EXPECT_CODE(BAD_STATE, Compilation_create(model, compilation.out()));
  model.Finish({x}, {y});
  EXPECT_CODE(BAD_STATE, Model_finish(model));
  EXPECT_CODE(BAD_STATE, Model_relaxComputationFloat32toFloat16(model, true));
  EXPECT_EQ(model.TryAdd(ANEURALNETWORKS_ABS, {x}, {y}), ANEURALNETWORKS_BAD_STATE);
  EXPECT_OK(Compilation_create(model, compilation.out()));
  EXPECT_CODE(BAD_STATE, Execution_create(compilation, execution.out()));
  EXPECT_CODE(BAD_DATA, Compilation_setPreference(compilation, 3));
  EXPECT_OK(Compilation_finish(compilation));
  EXPECT_CODE(BAD_STATE, Compilation_finish(compilation));
  EXPECT_CODE(BAD_STATE, Compilation_setPreference(compilation, 0));
}

TEST(Compilation, FailsOnShapesThatDoNotFitAndNamesTheOperation) {
  ModelMaker model;
  const uint32_t a = model.Floats({2}), b = model.Floats({3});
  model.Finish({a, b}, {model.Add(ANEURALNETWORKS_MUL, {a, b, model.Int(0)}, model.Floats({3}))});
  CompilationHandle compilation;
  ExecutionHandle execution;
  EXPECT_OK(Compilation_create(model, compilation.out()));
  testing::internal::CaptureStderr();
  EXPECT_CODE(BAD_STATE, Compilation_finish(compilation));
  EXPECT_NE(testing::internal::GetCapturedStderr().find("node 0 'MUL'"), std::string::npos);
  EXPECT_CODE(BAD_STATE, Execution_create(compilation, execution.out()));
}

}  // namespace
}  // namespace circlet::test
