#include <gmock/gmock.h>

#include "core/models.h"
#include "ops/math/unary.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/reshape.h"

namespace circlet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::span<std::byte> BytesOf(std::vector<float>& values) {
  return std::as_writable_bytes(std::span(values));
}

TEST(Session, LeavesItsInputsAloneSoASecondRunAgrees) {
  Session session{CompiledModel(SumTimesSecond())};
  EXPECT_THAT(RunSession(session, {F32({2}, {1, 2}), F32({2}, {3, 4})}),
              ElementsAre(F32({2}, {12, 24})));
  session.Run();
  EXPECT_EQ(Copy(session.tensor(0)), F32({2}, {1, 2}));
  EXPECT_EQ(Copy(session.output(0)), F32({2}, {12, 24}));
}

TEST(Session, GrowsAnInputAndGoesBack) {
  Session session{CompiledModel(SumTimesSecond())};
  const std::vector<Value> small = {F32({2}, {1, 2}), F32({2}, {3, 4})};
  const Value ones = F32({1000, 2}, std::vector<double>(2000, 1));
  EXPECT_THAT(RunSession(session, small), ElementsAre(F32({2}, {12, 24})));
  EXPECT_THAT(RunSession(session, {ones, ones}),
              ElementsAre(F32({1000, 2}, std::vector<double>(2000, 2))));
  EXPECT_THAT(RunSession(session, small), ElementsAre(F32({2}, {12, 24})));
}

TEST(Session, AFailedResizeNamesTheNodeAndKeepsShapesAndValues) {
  Session session{CompiledModel(SumTimesSecond())};
  RunSession(session, {F32({2}, {1, 2}), F32({2}, {3, 4})});
  EXPECT_THAT(ErrorOf([&] { session.ResizeInput(0, std::vector<int64_t>{3}); }),
              AllOf(HasSubstr("node 0 't2' (ADD)"), HasSubstr("[3] and [2]")));
  session.Run();
  EXPECT_EQ(Copy(session.output(0)), F32({2}, {12, 24}));
}

TEST(Session, TellsAnOutputsShapeBeforeTheRun) {
  Session session{CompiledModel(SumTimesSecond())};
  session.ResizeInput(0, std::vector<int64_t>{5, 1});
  EXPECT_THAT(Copy(session.output(0)).type.shape.ToVector(), ElementsAre(5, 2));
}

TEST(Session, RunsEmptyTensors) {
  EXPECT_THAT(RunModel(SumTimesSecond(), {F32({0, 2}, {}), F32({2}, {1, 2})}, {}),
              ElementsAre(F32({0, 2}, {})));
}

TEST(Session, RunsAModelWithNoOperators) {
  GraphBuilder g;
  g.Output(g.Input(Floats({2})));
  g.Output(g.Constant(I32({1}, {7})));
  EXPECT_THAT(RunModel(g.Build(), {F32({2}, {1, 2})}, {}),
              ElementsAre(F32({2}, {1, 2}), I32({1}, {7})));
}

TEST(Session, GivesAnInputAsAnOutputAndAnOutputTwice) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({2}));
  const TensorId minus = g.Add(Neg{}, {x});
  for (const TensorId id : {minus, x, minus, g.Add(Reshape{{2, 1}}, {minus})}) g.Output(id);
  EXPECT_THAT(
      RunModel(g.Build(), {F32({2}, {1, 2})}, {}),
      ElementsAre(F32({2}, {-1, -2}), F32({2}, {1, 2}), F32({2}, {-1, -2}), F32({2, 1}, {-1, -2})));
}

TEST(Session, TakesBuffersAtAnyAlignment) {
  Session session{CompiledModel(SumTimesSecond())};
  const Value x = F32({2}, {1, 2});
  std::vector<std::byte> memory(32);
  std::copy(x.bytes.begin(), x.bytes.end(), memory.begin() + 1);
  session.BindInput(0, std::span(memory).subspan(1, 8));
  session.BindInput(1, std::span(memory).subspan(1, 8));
  session.BindOutput(0, std::span(memory).subspan(11, 8));
  session.Run();
  EXPECT_EQ(std::vector(memory.begin() + 11, memory.begin() + 19), F32({2}, {2, 8}).bytes);
}

TEST(Session, MayWriteAnOutputOverAnInput) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({2}));
  const TensorId minus = g.Add(Neg{}, {x});
  g.Output(minus);
  g.Output(g.Add(Mul{}, {minus, x}));
  Session session(CompiledModel(g.Build(), On("ref")));
  std::vector<float> values = {2, 3};
  session.BindInput(0, BytesOf(values));
  session.BindOutput(0, BytesOf(values));
  session.Run();
  EXPECT_THAT(values, ElementsAre(-2, -3));
  EXPECT_EQ(Copy(session.output(1)), F32({2}, {-4, -9}));
}

TEST(Session, TellsHowLargeAShortOutputBufferMustBe) {
  Session session{CompiledModel(SumTimesSecond())};
  std::vector<float> one = {5};
  session.BindOutput(0, BytesOf(one));
  EXPECT_THAT(ErrorOf([&] { session.Run(); }), HasSubstr("needs 8 bytes, but its buffer has 4"));
  EXPECT_EQ(session.output(0).bytes.size(), 8);
  EXPECT_THAT(one, ElementsAre(5));
}

TEST(Session, ForgetsABufferThatIsUnbound) {
  Session session{CompiledModel(SumTimesSecond())};
  std::vector<float> result(2);
  session.BindOutput(0, BytesOf(result));
  RunSession(session, {F32({2}, {1, 2}), F32({2}, {3, 4})});
  session.BindOutput(0, {});
  EXPECT_THAT(RunSession(session, {F32({2}, {0, 0}), F32({2}, {1, 1})}),
              ElementsAre(F32({2}, {1, 1})));
  EXPECT_THAT(result, ElementsAre(12, 24));
}

TEST(Session, NamesAWrongIndexOrSize) {
  Session session{CompiledModel(SumTimesSecond())};
  EXPECT_EQ(ErrorOf([&] { session.input(2); }), "there is no input 2: the model has 2");
  EXPECT_EQ(ErrorOf([&] {
              session.SetInput(1, F32({3}, {1, 2, 3}).bytes);
            }),
            "input 1 't1' (float32[2]) takes 8 bytes, but 12 were given");
  EXPECT_THAT(ErrorOf([&] { session.ResizeInput(0, std::vector<int64_t>{-1}); }),
              HasSubstr("negative"));
  EXPECT_THAT(ErrorOf([&] { session.SelectSignature("encode"); }),
              HasSubstr("no signature 'encode'"));
}

TEST(Session, ReadsOnlyTheInnerTensorsThatWereKept) {
  Session plain{CompiledModel(SumTimesSecond())};
  EXPECT_THAT(ErrorOf([&] { plain.tensor(2); }), HasSubstr("was not kept"));
  Session keeping(CompiledModel(SumTimesSecond(), {.keep_tensors = {2}}));
  RunSession(keeping, {F32({2}, {1, 2}), F32({2}, {3, 4})});
  EXPECT_EQ(Copy(keeping.tensor(2)), F32({2}, {4, 6}));
}

TEST(Session, StillWorksAfterAKernelFails) {
  GraphBuilder g;
  g.Output(g.Add(Gather{}, {g.Constant(F32({2}, {5, 6})), g.Input(Type(DataType::kInt32, {1}))}));
  Session session{CompiledModel(g.Build())};
  EXPECT_THAT(ErrorOf([&] { RunSession(session, {Ints({2})}); }),
              HasSubstr("node 0 't2' (GATHER)"));
  EXPECT_THAT(RunSession(session, {Ints({1})}), ElementsAre(F32({1}, {6})));
}

TEST(Session, RefusesToGoOverTheMemoryLimitAndGoesOn) {
  Session session(CompiledModel(SumTimesSecond(), {.backends = {"ref"}, .memory_limit = 100'000}));
  EXPECT_THAT(ErrorOf([&] {
                session.ResizeInput(0, std::vector<int64_t>{100'000'000, 2});
              }),
              HasSubstr("over the memory limit of 100000"));
  EXPECT_THAT(RunSession(session, {F32({2}, {1, 2}), F32({2}, {3, 4})}),
              ElementsAre(F32({2}, {12, 24})));
}

TEST(Compile, NamesEveryUnsupportedOperator) {
  GraphBuilder g;
  g.Output(g.AddCustom("Second", {g.AddCustom("First", {g.Input(Floats({1}))}, Floats({1}))},
                       Floats({1})));
  EXPECT_THAT(ErrorOf([&] { CompiledModel{g.Build()}; }),
              AllOf(HasSubstr("Unsupported operator: First in t1"),
                    HasSubstr("Unsupported operator: Second in t2")));
}

TEST(Compile, NamesAWrongOption) {
  const auto error = [](const CompileOptions& options) {
    return ErrorOf([&] { CompiledModel(SumTimesSecond(), options); });
  };
  EXPECT_THAT(error({.backends = {"npu", "ref"}}), HasSubstr("back end 'npu' is unavailable"));
  EXPECT_THAT(error({.placement = {{"2", "ref"}}}), HasSubstr("no such node"));
  EXPECT_THAT(error({.placement = {{"CONV2D", "ref"}}}), HasSubstr("neither an operator nor"));
  EXPECT_THAT(error({.threads = -1}), HasSubstr("thread count is -1"));
  EXPECT_THAT(error({.keep_tensors = {4}}), HasSubstr("there is no tensor 4"));
}

TEST(Compile, WaitsForAResizeWhenOpenSizesDoNotFit) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({1}));
  g.subgraph().tensors[x].shape_signature = {-1};
  g.Output(g.Add(Reshape{{-1, 2}}, {x}));
  Session session{CompiledModel(g.Build())};
  EXPECT_THAT(ErrorOf([&] { session.Run(); }), HasSubstr("(RESHAPE)"));
  EXPECT_THAT(RunSession(session, {F32({2}, {1, 2})}), ElementsAre(F32({1, 2}, {1, 2})));
}

}  // namespace
}  // namespace circlet::test
