#include <gmock/gmock.h>

#include <fstream>

#include "api/cpp/internals.h"
#include "ops/math/unary.h"
#include "scheduler/measure.h"
#include "scheduler/schedule.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// Each tensor is 1 MiB.
Model Chain(int length = 4) {
  GraphBuilder g;
  TensorId x = g.Input(Type(DataType::kFloat32, {1 << 18}));
  for (int i = 0; i < length; ++i) x = g.Add(Neg{}, {x});
  g.Output(x);
  return g.Build();
}

// A transfer takes 30. The device gains 10 on node 0 and 900 on node 1, loses 10 on node 2, and
// cannot run node 3.
ModelTimings CpuAndDevice(double mixed_us) {
  return {"",
          1,
          {{"cpu", {"", 1040, 0, 0, {{"0", 20}, {"1", 1000}, {"2", 10}, {"3", 10}}}},
           {"gpu", {"", 500, 10, 20, {{"0", 10}, {"1", 100}, {"2", 20}}}}},
          mixed_us};
}

TEST(Scheduler, MovesANodeOnlyWhereThatRepaysTheTransfer) {
  EXPECT_THAT(PlaceByEarliestFinish(Internals::GraphOf(Chain()), CpuAndDevice(0)),
              ElementsAre(Pair("0", "cpu"), Pair("1", "gpu"), Pair("2", "gpu"), Pair("3", "cpu")));
}

TEST(Scheduler, MixesBackEndsOnlyIfThatWasMeasuredToBeFaster) {
  const Model model = Chain();
  const Graph& graph = Internals::GraphOf(model);
  EXPECT_EQ(Scheduled(graph, {}, CpuAndDevice(300)).placement.size(), 4);
  const CompileOptions single = Scheduled(graph, {}, CpuAndDevice(490));
  EXPECT_THAT(single.backends, ElementsAre("gpu"));
  EXPECT_THAT(single.placement, IsEmpty());
}

TEST(Scheduler, KeepsToTheUsersBackEndsAndPlacement) {
  const Model model = Chain();
  const Graph& graph = Internals::GraphOf(model);
  EXPECT_THAT(Scheduled(graph, {.backends = {"cpu"}}, CpuAndDevice(300)).backends,
              ElementsAre("cpu"));
  EXPECT_EQ(Scheduled(graph, {.placement = {{"1", "ref"}}}, CpuAndDevice(300)).placement["1"],
            "ref");
  EXPECT_EQ(Scheduled(graph, {.placement = {{"NEG", "ref"}}}, CpuAndDevice(300)).placement.size(),
            1);
}

TEST(Timings, OfVersion1StillRead) {
  const ModelTimings timings =
      ReadTimings(R"({"format": "circlet timings", "version": 1, "model": "ab",
      "threads": 2, "mixed_us": 7, "backends": {"cpu": {"device": "avx2", "whole_us": 9.5,
      "transfer_us": 0, "transfer_us_per_mib": 0, "node_us": {"0": 4, "1:2": 5.5}}}})");
  EXPECT_EQ(timings.threads, 2);
  EXPECT_THAT(timings.backends.at("cpu").node_us, ElementsAre(Pair("0", 4), Pair("1:2", 5.5)));
}

TEST(Timings, AreNamedAndRefusedWhenStaleOrDamaged) {
  const Model model = Chain();
  ModelTimings timings = MeasureModel(model, {.backends = {"ref"}}, {},
                                      [&](const CompileOptions& options, SessionUse use) {
                                        const CompiledModel compiled(model, options);
                                        Session session(compiled);
                                        use(compiled, session);
                                      });
  EXPECT_EQ(timings.backends.at("ref").node_us.size(), 4);
  const std::string path = Format("{}circlet-{}.timings", testing::TempDir(), getpid());
  const auto error = [&](const std::string& text, const Model& used, int threads = 1) {
    std::ofstream(path) << text;
    return ErrorOf([&] { Scheduled(used, {.threads = threads}, path); });
  };
  const std::string good = WriteTimings(timings);
  EXPECT_EQ(error(good, model), "no error");
  EXPECT_THAT(error(good, Chain(5)), AllOf(HasSubstr(path), HasSubstr("another model")));
  EXPECT_THAT(error(good, model, 2), HasSubstr("with 1 threads, not 2"));
  EXPECT_THAT(error(good.substr(0, 80), model), AllOf(HasSubstr(path), HasSubstr("damaged")));
  EXPECT_THAT(error(R"({"format": "circlet timings", "version": 2})", model),
              HasSubstr("version 2"));
  EXPECT_THAT(
      error(R"({"format": "circlet timings", "version": 1, "model": "", "threads": 1.5})", model),
      HasSubstr("1.5 is not a number of threads"));
  timings.backends.at("ref").device = "an abacus";
  EXPECT_THAT(error(WriteTimings(timings), model), HasSubstr("measured on an abacus"));
  std::remove(path.c_str());
}

}  // namespace
}  // namespace circlet::test
