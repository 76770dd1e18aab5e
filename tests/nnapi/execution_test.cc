#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <thread>

#include "model_maker.h"

namespace circlet::test {
namespace {

using Floats = std::vector<float>;

// An execution on vectors, which must outlive it.
struct Call : ExecutionHandle {
  explicit Call(ANeuralNetworksCompilation* compilation) {
    EXPECT_OK(Execution_create(compilation, out()));
  }

  template <typename T>
  Call& In(const std::vector<T>& values, const Indices& dims = {}) {
    const ANeuralNetworksOperandType type = {ANEURALNETWORKS_TENSOR_FLOAT32, Count(dims),
                                             dims.data(), 0, 0};
    EXPECT_OK(Execution_setInput(*this, inputs++, dims.empty() ? nullptr : &type, values.data(),
                                 values.size() * sizeof(T)));
    return *this;
  }

  template <typename T>
  Call& Out(std::vector<T>& values) {
    EXPECT_OK(
        Execution_setOutput(*this, outputs++, nullptr, values.data(), values.size() * sizeof(T)));
    return *this;
  }

  int inputs = 0, outputs = 0;
};

// The model is freed before its compilation is used.
void CompileNegation(const Indices& dims, CompilationHandle& compilation) {
  ModelMaker model;
  const uint32_t x = model.Floats(dims);
  model.Finish({x}, {model.Add(ANEURALNETWORKS_NEG, {x}, model.Floats(dims))});
  model.Compile(compilation);
}

class Negation : public testing::Test {
 protected:
  Negation() { CompileNegation({2}, compilation); }

  CompilationHandle compilation;
  Floats x = {1, -2}, y = {0, 0};
  const Floats negated = {-1, 2};
};

TEST_F(Negation, RefusesWrongBuffersAndWrongStates) {
  Call call(compilation);
  uint32_t three = 3, rank = 0;
  const ANeuralNetworksOperandType longer = {ANEURALNETWORKS_TENSOR_FLOAT32, 1, &three, 0, 0};
  EXPECT_CODE(UNEXPECTED_NULL, Execution_setInput(call, 0, nullptr, nullptr, 8));
  EXPECT_CODE(BAD_DATA, Execution_setInput(call, 1, nullptr, x.data(), 8));
  EXPECT_CODE(BAD_DATA, Execution_setInput(call, 0, nullptr, x.data(), 0));
  EXPECT_CODE(BAD_DATA, Execution_setInput(call, 0, &longer, x.data(), 12));
  EXPECT_CODE(BAD_DATA, Execution_setOutput(call, 0, nullptr, y.data(), 4));
  EXPECT_CODE(BAD_DATA, Execution_setOutput(call, -1, nullptr, y.data(), 8));
  EXPECT_CODE(BAD_STATE, Execution_getOutputOperandRank(call, 0, &rank));
  EXPECT_CODE(BAD_STATE, Execution_compute(call.In(x)));
  EXPECT_OK(Execution_compute(call.Out(y)));
  EXPECT_EQ(y, negated);
  EXPECT_CODE(BAD_DATA, Execution_getOutputOperandRank(call, 1, &rank));
  EXPECT_CODE(BAD_STATE, Execution_compute(call));
  EXPECT_CODE(BAD_STATE, Execution_compute(Call(compilation).In(Floats()).Out(y)));
}

TEST_F(Negation, AReusableExecutionReadsItsBuffersAgainInABurst) {
  BurstHandle burst;
  EXPECT_OK(Burst_create(compilation, burst.out()));
  Call call(compilation);
  EXPECT_OK(Execution_setReusable(call, true));
  EXPECT_OK(Execution_setMeasureTiming(call, true));
  EXPECT_OK(Execution_burstCompute(call.In(x).Out(y), burst));
  x[0] = 5;
  EXPECT_OK(Execution_burstCompute(call, burst));
  EXPECT_EQ(y, (Floats{-5, 2}));
  uint64_t duration = UINT64_MAX;
  EXPECT_OK(Execution_getDuration(call, ANEURALNETWORKS_DURATION_IN_DRIVER, &duration));
  EXPECT_NE(duration, UINT64_MAX);
}

TEST_F(Negation, ARunWaitsForItsFenceAndOutlivesItsHandles) {
  const int fence = eventfd(0, 0);
  EventHandle signal, done;
  EXPECT_OK(Event_createFromSyncFenceFd(fence, signal.out()));
  const ANeuralNetworksEvent* dependency = signal;
  EXPECT_OK(Execution_startComputeWithDependencies(Call(compilation).In(x).Out(y), &dependency, 1,
                                                   0, done.out()));
  compilation.Reset();
  signal.Reset();
  x[1] = 7;
  eventfd_write(fence, 1);
  close(fence);
  EXPECT_OK(Event_wait(done));
  EXPECT_EQ(y, (Floats{-1, -7}));
}

TEST_F(Negation, ThreadsShareACompilation) {
  std::vector<std::thread> threads;
  for (const float own : {1.0f, 2.0f, 3.0f}) {
    threads.emplace_back([&, own] {
      for (float i = 0; i < 50; ++i) {
        Floats input = {own, i}, output(2);
        EventHandle done;
        EXPECT_OK(Execution_startCompute(Call(compilation).In(input).Out(output), done.out()));
        EXPECT_OK(Event_wait(done));
        EXPECT_EQ(output, (Floats{-own, -i}));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Negation, ReadsAndWritesAFileWithinItsBoundsAndProtection) {
  const int file = memfd_create("buffers", 0);
  ASSERT_EQ(pwrite(file, x.data(), 8, 1), 8);
  ASSERT_EQ(ftruncate(file, 17), 0);
  MemoryHandle readable, writable;
  EXPECT_CODE(BAD_DATA, Memory_createFromFd(18, PROT_READ, file, 0, readable.out()));
  EXPECT_CODE(BAD_DATA, Memory_createFromFd(8, PROT_READ, -1, 0, readable.out()));
  EXPECT_OK(Memory_createFromFd(8, PROT_READ, file, 1, readable.out()));
  EXPECT_OK(Memory_createFromFd(17, PROT_READ | PROT_WRITE, file, 0, writable.out()));
  Call call(compilation);
  EXPECT_CODE(BAD_DATA, Execution_setInputFromMemory(call, 0, nullptr, readable, 1, 8));
  EXPECT_CODE(BAD_DATA, Execution_setInputFromMemory(call, 0, nullptr, readable, SIZE_MAX, 8));
  EXPECT_CODE(BAD_DATA, Execution_setOutputFromMemory(call, 0, nullptr, readable, 0, 8));
  EXPECT_OK(Execution_setInputFromMemory(call, 0, nullptr, readable, 0, 8));
  EXPECT_OK(Execution_setOutputFromMemory(call, 0, nullptr, writable, 9, 8));
  EXPECT_OK(Execution_compute(call));
  ASSERT_EQ(pread(file, y.data(), 8, 9), 8);
  close(file);
  EXPECT_EQ(y, negated);
}

TEST_F(Negation, DescribedMemoryCarriesAnOutputToAnInput) {
  DescHandle desc;
  MemoryHandle memory;
  EXPECT_OK(MemoryDesc_create(desc.out()));
  EXPECT_OK(MemoryDesc_addInputRole(desc, compilation, 0, 1));
  EXPECT_OK(MemoryDesc_addOutputRole(desc, compilation, 0, 1));
  EXPECT_CODE(BAD_DATA, MemoryDesc_addOutputRole(desc, compilation, 0, 1));
  EXPECT_CODE(BAD_STATE, Memory_createFromDesc(desc, memory.out()));
  EXPECT_OK(MemoryDesc_finish(desc));
  EXPECT_OK(Memory_createFromDesc(desc, memory.out()));
  EXPECT_CODE(BAD_DATA, Memory_copy(memory, memory));
  Call first(compilation), second(compilation);
  EXPECT_OK(Execution_setOutputFromMemory(first.In(x), 0, nullptr, memory, 0, 0));
  EXPECT_OK(Execution_setInputFromMemory(second.Out(y), 0, nullptr, memory, 0, 0));
  EXPECT_OK(Execution_compute(first));
  EXPECT_OK(Execution_compute(second));
  EXPECT_EQ(y, x);
}

TEST(Execution, FollowsTheInputsShapeAndReportsAShortOutput) {
  CompilationHandle compilation;
  CompileNegation({}, compilation);
  Floats x = {1, 2, 3, 4, 5, 6}, pair = {7, 8}, y(5);
  EXPECT_CODE(BAD_DATA, Execution_setInput(Call(compilation), 0, nullptr, x.data(), 24));
  EXPECT_OK(Execution_compute(Call(compilation).In(pair, {2}).Out(y)));
  EXPECT_EQ(y, (Floats{-7, -8, 0, 0, 0}));
  Call call(compilation);
  EXPECT_CODE(OUTPUT_INSUFFICIENT_SIZE, Execution_compute(call.In(x, {2, 3}).Out(y)));
  Indices dims(2);
  EXPECT_CODE(OUTPUT_INSUFFICIENT_SIZE, Execution_getOutputOperandDimensions(call, 0, dims.data()));
  EXPECT_EQ(dims, (Indices{2, 3}));
  y.resize(6);
  EXPECT_OK(Execution_compute(Call(compilation).In(x, {2, 3}).Out(y)));
  EXPECT_EQ(y, (Floats{-1, -2, -3, -4, -5, -6}));
}

TEST(Execution, TakesAParameterFromEachExecution) {
  ModelMaker model;
  const uint32_t x = model.Floats({2}), fused = model.Operand(ANEURALNETWORKS_INT32);
  model.Finish({x, fused}, {model.Add(ANEURALNETWORKS_ADD, {x, x, fused}, model.Floats({2}))});
  CompilationHandle compilation;
  model.Compile(compilation);
  const Floats input = {-4, 4}, expected[] = {{-8, 8}, {0, 8}, {-1, 1}, {0, 6}};
  Floats y(2);
  for (const int32_t code : {0, 1, 2, 3, 1}) {
    EXPECT_OK(Execution_compute(Call(compilation).In(input).In(std::vector{code}).Out(y)));
    EXPECT_EQ(y, expected[code]);
  }
  EXPECT_CODE(BAD_STATE, Execution_compute(Call(compilation).In(input).In(std::vector{9}).Out(y)));
}

TEST(Execution, SingleValuesKeepTheirRankWhereTheModelLeavesItUnknown) {
  ModelMaker model;
  const uint32_t x = model.Floats({1});
  const uint32_t yes = model.Constant<uint8_t>(ANEURALNETWORKS_TENSOR_BOOL8, {1}, {1});
  const uint32_t chosen = model.Add(ANEURALNETWORKS_SELECT, {yes, x, x}, model.Floats({}));
  const Indices inputs = {chosen, model.Float(1), model.Int(0)};
  model.Finish({x}, {model.Add(ANEURALNETWORKS_SOFTMAX, inputs, model.Floats({1}))});
  CompilationHandle compilation;
  model.Compile(compilation);
  Floats y(1);
  EXPECT_OK(Execution_compute(Call(compilation).In(Floats{3}).Out(y)));
  EXPECT_FLOAT_EQ(y[0], 1);
}

TEST(Execution, RunsFloat16AndOperationsAddedOutOfOrder) {
  constexpr int32_t kHalves = ANEURALNETWORKS_TENSOR_FLOAT16;
  constexpr uint16_t kOne = 0x3c00, kTwo = 0x4000, kFour = 0x4400, kMinus = 0x8000;
  ModelMaker model;
  const uint32_t x = model.Operand(kHalves, {2}), product = model.Operand(kHalves, {2});
  const uint32_t y = model.Add(ANEURALNETWORKS_NEG, {product}, model.Operand(kHalves, {2}));
  model.Add(ANEURALNETWORKS_MUL, {x, model.Constant<uint16_t>(kHalves, {1}, {kTwo}), model.Int(0)},
            product);
  model.Finish({x}, {y});
  CompilationHandle compilation;
  model.Compile(compilation);
  std::vector<uint16_t> input = {kOne, kTwo | kMinus}, output(2);
  EXPECT_OK(Execution_compute(Call(compilation).In(input).Out(output)));
  EXPECT_EQ(output, (std::vector<uint16_t>{kTwo | kMinus, kFour}));
}

TEST(Execution, ACellMayUseTheSigmoidAndAnOutputMayBeOmitted) {
  ModelMaker model;
  const uint32_t x = model.Floats({1, 1}), h = model.Floats({1, 1}), y = model.Floats({1, 1});
  const uint32_t one = model.Floats({1, 1}, {1});
  EXPECT_EQ(model.TryAdd(ANEURALNETWORKS_RNN,
                         {x, one, one, model.Floats({1}, {0}), one, model.Int(6)}, {h, y}),
            ANEURALNETWORKS_NO_ERROR);
  model.Finish({x}, {h, y});
  CompilationHandle compilation;
  model.Compile(compilation);
  Floats input = {-1}, omitted, output(1);
  EXPECT_OK(Execution_compute(Call(compilation).In(input).Out(omitted).Out(output)));
  EXPECT_EQ(output[0], 0.5f);
}

TEST(Execution, ARegionOutsideTheImageFailsTheRunAndNotTheNext) {
  ModelMaker model;
  const uint32_t box = model.Floats({1, 4}), one = model.Int(1), stride = model.Float(1);
  const uint32_t owner = model.Constant<int32_t>(ANEURALNETWORKS_TENSOR_INT32, {1}, {0});
  const Indices inputs = {model.Floats({1, 2, 2, 1}, {1, 2, 4, 3}),
                          box,
                          owner,
                          one,
                          one,
                          stride,
                          stride,
                          model.Bool(false)};
  model.Finish({box}, {model.Add(ANEURALNETWORKS_ROI_POOLING, inputs, model.Floats({1, 1, 1, 1}))});
  CompilationHandle compilation;
  model.Compile(compilation);
  Floats y(1);
  for (const float right : {3.0f, -1.0f, NAN}) {
    EXPECT_CODE(BAD_STATE, Execution_compute(Call(compilation).In(Floats{0, 0, right, 1}).Out(y)));
  }
  EXPECT_OK(Execution_compute(Call(compilation).In(Floats{0, 0, 1, 1}).Out(y)));
  EXPECT_EQ(y[0], 4);
}

TEST(Execution, AnEndlessLoopMissesItsDeadline) {
  ModelMaker condition, body, model;
  const uint32_t tested = condition.Floats({1}), carried = body.Floats({1}), x = model.Floats({1});
  const uint32_t holds = condition.Operand(ANEURALNETWORKS_TENSOR_BOOL8, {1});
  condition.Finish({tested}, {condition.Add(ANEURALNETWORKS_EQUAL, {tested, tested}, holds)});
  body.Finish({carried}, {body.Add(ANEURALNETWORKS_NEG, {carried}, body.Floats({1}))});
  const Indices inputs = {model.Callee(condition), model.Callee(body), x};
  model.Finish({x}, {model.Add(ANEURALNETWORKS_WHILE, inputs, model.Floats({1}))});
  CompilationHandle compilation;
  model.Compile(compilation);
  Floats input = {1}, y(1);
  Call call(compilation);
  EXPECT_OK(Execution_setLoopTimeout(call, 1'000'000));
  EXPECT_CODE(MISSED_DEADLINE_TRANSIENT, Execution_compute(call.In(input).Out(y)));
}

TEST(Device, TheReferenceBackEndIsListedAndRunsAModel) {
  ANeuralNetworksDevice* device = nullptr;
  uint32_t count = 0;
  EXPECT_OK(_getDeviceCount(&count));
  EXPECT_CODE(BAD_DATA, _getDevice(count, &device));
  const char* name = "";
  for (uint32_t i = 0; i < count && std::strcmp(name, "ref") != 0; ++i) {
    EXPECT_OK(_getDevice(i, &device));
    EXPECT_OK(Device_getName(device, &name));
  }
  ASSERT_STREQ(name, "ref");
  ModelMaker model;
  const uint32_t x = model.Floats({1});
  model.Finish({x}, {model.Add(ANEURALNETWORKS_ABS, {x}, model.Floats({1}))});
  CompilationHandle compilation;
  const ANeuralNetworksDevice* twice[] = {device, device};
  EXPECT_CODE(BAD_DATA, Compilation_createForDevices(model, twice, 2, compilation.out()));
  EXPECT_OK(Compilation_createForDevices(model, twice, 1, compilation.out()));
  EXPECT_OK(Compilation_finish(compilation));
  Floats y(1);
  EXPECT_OK(Execution_compute(Call(compilation).In(Floats{-3}).Out(y)));
  EXPECT_EQ(y[0], 3);
}

}  // namespace
}  // namespace circlet::test
