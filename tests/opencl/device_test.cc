#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "core/models.h"
#include "ops/math/normalization.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/tensor/gather.h"
#include "ops/transformer/transformer.h"
#include "support/run.h"

namespace circlet::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

CompileOptions With(const std::map<std::string, std::string>& options) {
  return {.backends = {"opencl"}, .backend_options = options};
}

Model TwoConvolutions() {
  Rng rng(1);
  GraphBuilder g;
  TensorId x = g.Input(Floats({1, 1, 1, 4}));
  for (int layer = 0; layer < 2; ++layer) {
    x = g.Add(Conv2D{}, {x, g.Constant(Random(Floats({4, 1, 1, 4}), rng)),
                         g.Constant(Random(Floats({4}), rng))});
  }
  g.Output(g.Add(Tanh{}, {x}));
  return g.Build();
}

const std::vector<Value> kPixel = {F32({1, 1, 1, 4}, {0.3, -0.7, 0.1, 0.9})};

TEST(OpenCl, KeepsTensorsOnTheDeviceAndFusesTheTail) {
  EXPECT_THAT(StepsOf(TwoConvolutions(), With({})),
              ElementsAre("opencl:upload", "opencl:CONV_2D", "opencl:CONV_2D", "opencl:download"));
}

TEST(OpenCl, UsesHalfPrecisionOnlyWhenAsked) {
  EXPECT_EQ(DifferenceFromRef(TwoConvolutions(), kPixel, With({}), 1e-6), "");
  EXPECT_NE(
      DifferenceFromRef(TwoConvolutions(), kPixel, With({{"opencl.precision", "fp16"}}), 1e-6), "");
  EXPECT_EQ(
      DifferenceFromRef(TwoConvolutions(), kPixel, With({{"opencl.precision", "fp16"}}), 3e-3), "");
}

TEST(OpenCl, FollowsAChangeOfShapeAndBack) {
  Session session(CompiledModel(TwoConvolutions(), With({})));
  const std::vector<Value> first = RunSession(session, kPixel);
  Rng rng(2);
  const std::vector<Value> larger = {Random(Floats({1, 30, 30, 4}), rng)};
  EXPECT_EQ(
      Difference(RunSession(session, larger)[0], RunModel(TwoConvolutions(), larger)[0], 1e-5), "");
  EXPECT_EQ(RunSession(session, kPixel), first);
}

TEST(OpenCl, CachesTunedWorkSizesAndReplacesADamagedFile) {
  const fs::path folder = fs::path(testing::TempDir()) / Format("circlet-opencl-{}", getpid());
  const std::vector<Value> image = {Zeros(Floats({1, 30, 30, 4}))};  // Enough rows for a choice.
  const CompileOptions options = With({{"opencl.cache", folder}, {"opencl.tuning", "quick"}});
  EXPECT_EQ(DifferenceFromRef(TwoConvolutions(), image, options), "");
  std::vector<fs::path> tunings;
  for (const auto& file : fs::directory_iterator(folder)) {
    std::string header;
    std::string kind;
    std::ifstream stream(file.path());
    std::getline(std::getline(stream, header), kind);
    EXPECT_THAT(header, testing::StartsWith("circlet opencl cache 1 "));
    if (kind == "work sizes") tunings.push_back(file.path());
  }
  ASSERT_EQ(tunings.size(), 2);
  const auto size = fs::file_size(tunings[0]);
  const auto untouched = fs::last_write_time(tunings[1]);
  fs::resize_file(tunings[0], size - 2);
  EXPECT_EQ(DifferenceFromRef(TwoConvolutions(), image, options), "");
  EXPECT_GT(fs::file_size(tunings[0]), size - 2);
  EXPECT_EQ(fs::last_write_time(tunings[1]), untouched);
  fs::remove_all(folder);
}

TEST(OpenCl, ReportsAnIndexOutOfRangeAndGoesOn) {
  GraphBuilder g;
  g.Output(g.Add(Gather{}, {g.Constant(F32({2}, {5, 6})), g.Input(Type(DataType::kInt32, {1}))}));
  Session session(CompiledModel(g.Build(), With({})));
  EXPECT_THAT(ErrorOf([&] { RunSession(session, {Ints({2})}); }),
              HasSubstr("an index of GATHER 't2' is out of range"));
  EXPECT_THAT(RunSession(session, {Ints({1})}), ElementsAre(F32({1}, {6})));
}

TEST(OpenCl, SpreadsAnArenaOverSeveralAllocations) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({500}));
  std::vector<TensorId> parts = {x};
  for (int i = 0; i < 5; ++i) parts.push_back(g.Add(Softmax{2}, {parts.back()}));
  for (const TensorId part : parts) g.Output(g.Add(Tanh{}, {part}));
  const CompileOptions small = With({{"opencl.largest_allocation", "4096"}});
  Rng rng(4);
  EXPECT_THAT(NodesByBackend(g.Build(), small), ElementsAre(testing::Key("opencl")));
  EXPECT_GT(Session(CompiledModel(g.Build(), small)).arena_bytes(), 2 * 4096);
  EXPECT_EQ(DifferenceFromRef(g.Build(), RandomInputs(g.Build(), rng), small), "");
}

TEST(OpenCl, KeepsATiedCacheOnTheDevice) {
  GraphBuilder g;
  const TensorType cache = Type(DataType::kFloat16, CachedAttention::CacheShape(64, 1, 8));
  const TensorId x = g.Input(Floats({1, 1, 8}));
  const std::vector<TensorId> inputs = {x, x, x, g.Input(Type(DataType::kInt32, {1})),
                                        g.Input(cache)};
  for (const TensorId result : g.AddMany(CachedAttention{}, inputs, {Floats({}), cache}))
    g.Output(result);
  Session device(CompiledModel(g.Build(), With({})));
  Session reference(CompiledModel(g.Build(), On("ref")));
  Rng rng(5);
  int position = 0;
  for (const int64_t tokens : {3, 1, 1, 2}) {
    const Value values = Random(Floats({tokens, 1, 8}), rng);
    for (Session* session : {&device, &reference}) {
      if (position == 0) session->Tie(1, 2);
      session->ResizeInput(0, values.type.shape.dims());
      session->SetInput(0, values.bytes);
      session->SetInput(1, Ints({position}).bytes);
      session->Run();
    }
    EXPECT_EQ(Difference(Copy(device.output(0)), Copy(reference.output(0)), 1e-5), "") << position;
    position += static_cast<int>(tokens);
  }
  EXPECT_THAT(device.input(2).bytes, testing::Each(std::byte{0})) << "it crossed to the host";
  device.SetInput(1, Ints({63}).bytes);
  EXPECT_THAT(ErrorOf([&] { device.Run(); }), HasSubstr("do not fit"));
}

TEST(OpenCl, NamesAWrongOption) {
  const auto error = [](const char* key, const char* value) {
    return ErrorOf([&] { CompiledModel(TwoConvolutions(), With({{key, value}})); });
  };
  EXPECT_THAT(error("opencl.device", "Voodoo"),
              HasSubstr("there is no device 'Voodoo'; there are 0: "));
  EXPECT_THAT(error("opencl.precision", "fp8"), HasSubstr("expected one of fp32, fp16"));
  EXPECT_THAT(error("opencl.speed", "1"), HasSubstr("'speed'"));
}

}  // namespace
}  // namespace circlet::test
