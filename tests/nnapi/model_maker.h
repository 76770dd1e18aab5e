#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "handles.h"

#define EXPECT_CODE(code, call) EXPECT_EQ(ANeuralNetworks##call, ANEURALNETWORKS_##code)
#define EXPECT_OK(call) EXPECT_CODE(NO_ERROR, call)

namespace circlet::test {

using Indices = std::vector<uint32_t>;

inline uint32_t Count(const Indices& list) { return static_cast<uint32_t>(list.size()); }

// Builds a model through the C API, and expects each call to succeed.
class ModelMaker {
 public:
  ModelMaker() { EXPECT_OK(Model_create(model_.out())); }

  operator ANeuralNetworksModel*() const { return model_; }

  uint32_t Operand(int32_t code, const Indices& dims = {}, float scale = 0) {
    const ANeuralNetworksOperandType type = {code, Count(dims), dims.data(), scale, 0};
    EXPECT_OK(Model_addOperand(model_, &type));
    return operands_++;
  }
  uint32_t Floats(const Indices& dims) { return Operand(ANEURALNETWORKS_TENSOR_FLOAT32, dims); }

  // Of at most 128 bytes.
  template <typename T>
  uint32_t Constant(int32_t code, const Indices& dims, const std::vector<T>& values) {
    const uint32_t index = Operand(code, dims);
    EXPECT_OK(Model_setOperandValue(model_, index, values.data(), values.size() * sizeof(T)));
    return index;
  }
  uint32_t Floats(const Indices& dims, const std::vector<float>& values) {
    return Constant(ANEURALNETWORKS_TENSOR_FLOAT32, dims, values);
  }
  uint32_t Int(int32_t value) { return Constant<int32_t>(ANEURALNETWORKS_INT32, {}, {value}); }
  uint32_t Float(float value) { return Constant<float>(ANEURALNETWORKS_FLOAT32, {}, {value}); }
  uint32_t Bool(bool value) { return Constant<uint8_t>(ANEURALNETWORKS_BOOL, {}, {value}); }

  uint32_t Callee(ANeuralNetworksModel* callee) {
    const uint32_t index = Operand(ANEURALNETWORKS_MODEL);
    EXPECT_OK(Model_setOperandValueFromModel(model_, index, callee));
    return index;
  }

  // These two return the result code.
  int TryAdd(int32_t code, const Indices& inputs, const Indices& outputs) {
    return ANeuralNetworksModel_addOperation(model_, code, Count(inputs), inputs.data(),
                                             Count(outputs), outputs.data());
  }
  int TryIdentify(const Indices& inputs, const Indices& outputs) {
    return ANeuralNetworksModel_identifyInputsAndOutputs(model_, Count(inputs), inputs.data(),
                                                         Count(outputs), outputs.data());
  }

  uint32_t Add(int32_t code, const Indices& inputs, uint32_t output) {
    EXPECT_EQ(TryAdd(code, inputs, {output}), ANEURALNETWORKS_NO_ERROR);
    return output;
  }

  void Finish(const Indices& inputs, const Indices& outputs) {
    EXPECT_EQ(TryIdentify(inputs, outputs), ANEURALNETWORKS_NO_ERROR);
    EXPECT_OK(Model_finish(model_));
  }

  void Compile(CompilationHandle& compilation) const {
    EXPECT_OK(Compilation_create(model_, compilation.out()));
    EXPECT_OK(Compilation_finish(compilation));
  }

 private:
  ModelHandle model_;
  uint32_t operands_ = 0;
};

}  // namespace circlet::test
