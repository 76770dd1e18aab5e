// Whole shared models: alone on the device, and with a kind of node moved to `cpu`.

#include <gmock/gmock.h>

#include "shared/catalog.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::Key;

void Check(const SharedModel& shared) {
  SCOPED_TRACE(shared.name);
  const Model model = Model::Load(shared.path);
  const CompileOptions alone = On("opencl");
  const CompileOptions mixed = {.backends = {"opencl", "cpu"},
                                .placement = {{"DEPTHWISE_CONV_2D", "cpu"}, {"3", "cpu"}},
                                .executor = Executor::kParallel};
  EXPECT_THAT(NodesByBackend(model, alone), ElementsAre(Key("opencl")));
  EXPECT_THAT(NodesByBackend(model, mixed), ElementsAre(Key("cpu"), Key("opencl")));
  for (const CompileOptions& options : {alone, mixed}) {
    const std::vector<Value> outputs = RunModel(model, LoadInputs(shared.once), options);
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(Difference(outputs[i], LoadValue(shared.once.outputs[i]), 1e-3), "")
          << "output " << i;
    }
  }
}

TEST(OpenClModels, MatchTheirStoredOutputs) {
  const std::vector<SharedModel> all = SharedModels();
  if (all.empty()) GTEST_SKIP() << "CIRCLET_SHARED_DIR is not set";
  for (const char* name : {"mlperf_resnet8_f32", "mlperf_resnet8_int8", "mlperf_kws_int8"}) {
    const auto found =
        std::find_if(all.begin(), all.end(), [&](const auto& model) { return model.name == name; });
    ASSERT_NE(found, all.end()) << name;
    Check(*found);
  }
}

}  // namespace
}  // namespace circlet::test
