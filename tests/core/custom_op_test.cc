#include <gmock/gmock.h>

#include <stdexcept>
#include <thread>

#include "core/models.h"

namespace circlet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// Appends to its input a count of its runs, which starts at the first option byte.
class AppendCount : public CustomKernel {
 public:
  AppendCount(std::span<const std::byte> options, int step)
      : count_(static_cast<int>(options[0])), step_(step) {}

  void InferShapes(std::span<const TensorView> inputs,
                   std::span<std::vector<int64_t>> shapes) override {
    shapes[0] = {inputs[0].shape[0] + 1};
  }

  void Run(std::span<const TensorView> inputs,
           std::span<const MutableTensorView> outputs) override {
    if (std::this_thread::get_id() != maker_) throw std::logic_error("called on another thread");
    const auto values = inputs[0].As<float>();
    if (values[0] < 0) throw std::domain_error("negative input");
    std::copy(values.begin(), values.end(), outputs[0].As<float>().begin());
    outputs[0].As<float>().back() = static_cast<float>(count_ += step_);
  }

 private:
  int count_;
  int step_;
  std::thread::id maker_ = std::this_thread::get_id();
};

CompileOptions Counting(int step) {
  return {.custom_ops = {{"Count", [step](auto options) {
                            return std::make_unique<AppendCount>(options, step);
                          }}}};
}

Model CountModel(int branches = 1) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({1}));
  for (int i = 0; i < branches; ++i) {
    g.Output(g.AddCustom("Count", {g.Add(Add{}, {x, x})}, Floats({}), "\x0a"));
  }
  return g.Build();
}

TEST(CustomOp, InfersShapesAndKeepsStateUntilAReset) {
  Session session(CompiledModel(CountModel(), Counting(1)));
  EXPECT_THAT(RunSession(session, {F32({1}, {1})}), ElementsAre(F32({2}, {2, 11})));
  EXPECT_THAT(RunSession(session, {F32({2}, {1, 2})}), ElementsAre(F32({3}, {2, 4, 12})));
  session.ResetState();
  EXPECT_THAT(RunSession(session, {F32({1}, {1})}), ElementsAre(F32({2}, {2, 11})));
}

TEST(CustomOp, OneNameMayMeanDifferentKernels) {
  const Model model = CountModel();
  Session ones(CompiledModel(model, Counting(1)));
  Session fives(CompiledModel(model, Counting(5)));
  EXPECT_THAT(RunSession(fives, {F32({1}, {0})}), ElementsAre(F32({2}, {0, 15})));
  EXPECT_THAT(RunSession(ones, {F32({1}, {0})}), ElementsAre(F32({2}, {0, 11})));
}

TEST(CustomOp, FailsWithItsMessageAndRunsOnTheCallersThread) {
  for (const Executor executor : {Executor::kLinear, Executor::kParallel}) {
    CompileOptions options = Counting(0);
    options.executor = executor;
    Session session(CompiledModel(CountModel(8), options));
    for (int i = 0; i < 50; ++i) {
      EXPECT_THAT(ErrorOf([&] { RunSession(session, {F32({1}, {-1})}); }),
                  AllOf(HasSubstr("(Count)"), HasSubstr("negative input")));
      EXPECT_EQ(RunSession(session, {F32({1}, {1})})[7], F32({2}, {2, 10}));
    }
  }
}

TEST(CustomOp, BeatsABuiltInKernelOfTheSameName) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({1}));
  g.Output(g.Add(AddV2{}, {x, x}));
  static constexpr std::byte kStart[1] = {};
  g.subgraph().nodes[0].custom_options = kStart;
  EXPECT_THAT(RunModel(g.Build(), {F32({1}, {3})}), ElementsAre(F32({1}, {6})));
  EXPECT_THAT(RunModel(g.Build(), {F32({1}, {3})},
                       {.custom_ops = {{"AddV2", Counting(1).custom_ops["Count"]}}}),
              ElementsAre(F32({2}, {3, 1})));
}

}  // namespace
}  // namespace circlet::test
