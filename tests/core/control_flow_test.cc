#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "core/models.h"
#include "ops/math/unary.h"
#include "ops/tensor/join.h"
#include "ops/tensor/reshape.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Ids = std::vector<TensorId>;

Value Bool(bool value) { return Make(Type(DataType::kBool), {value ? 1.0 : 0.0}); }

// Subgraph 1 negates a vector, and subgraph 2 joins it to itself.
Model Branching(const Op& op, DataType selector) {
  GraphBuilder g;
  const TensorId choice = g.Input(Type(selector));
  g.Output(g.Add(Square{}, {g.Add(op, {choice, g.Input(Floats({2}))}, Floats({2}))}));
  g.BeginSubgraph();
  g.Output(g.Add(Neg{}, {g.Input(Floats({2}))}));
  g.BeginSubgraph();
  const TensorId x = g.Input(Floats({2}));
  g.Output(g.Add(Concatenation{}, {x, x}));
  return g.Build();
}

Model Forever() {
  return Repeat({Floats({1})}, [](GraphBuilder& g, Ids in) { return Ids{g.Add(Neg{}, in)}; });
}

TEST(If, BranchesMayGiveDifferentShapes) {
  Session session{CompiledModel(Branching(If{1, 2}, DataType::kBool))};
  const Value x = F32({2}, {2, 3});
  EXPECT_THAT(RunSession(session, {Bool(true), x}), ElementsAre(F32({2}, {4, 9})));
  EXPECT_THAT(RunSession(session, {Bool(false), x}), ElementsAre(F32({4}, {4, 9, 4, 9})));
  EXPECT_THAT(RunSession(session, {Bool(true), F32({1}, {5})}), ElementsAre(F32({1}, {25})));
}

TEST(Case, TakesTheLastBranchForAnIndexOutOfRange) {
  Session session{CompiledModel(Branching(Case{{1, 2}}, DataType::kInt32))};
  const Value x = F32({1}, {2});
  EXPECT_THAT(RunSession(session, {I32({}, {0}), x}), ElementsAre(F32({1}, {4})));
  EXPECT_THAT(RunSession(session, {I32({}, {-1}), x}), ElementsAre(F32({2}, {4, 4})));
}

TEST(While, MayGrowWhatItCarries) {
  const Model model = Repeat({Floats({1})}, [](GraphBuilder& g, Ids in) {
    return Ids{g.Add(Concatenation{}, {in[0], g.Add(Neg{}, in)})};
  });
  EXPECT_THAT(RunModel(model, {I32({}, {2}), F32({1}, {1})}, {}),
              ElementsAre(F32({4}, {1, -1, -1, 1})));
  EXPECT_THAT(RunModel(model, {I32({}, {0}), F32({1}, {1})}, {}), ElementsAre(F32({1}, {1})));
}

TEST(While, PassesValuesOnToOtherPositions) {
  const TensorType one = Floats({1});
  const Model fibonacci = Repeat({one, one, one}, [](GraphBuilder& g, Ids in) {
    return Ids{g.Add(Add{}, {in[0], in[1]}), in[0], in[2]};
  });
  EXPECT_THAT(RunModel(fibonacci, {I32({}, {5}), F32({1}, {1}), F32({1}, {1}), F32({1}, {7})}, {}),
              ElementsAre(F32({1}, {13}), F32({1}, {8}), F32({1}, {7})));
  const Model swap = Repeat({one, one}, [](GraphBuilder&, Ids in) { return Ids{in[1], in[0]}; });
  EXPECT_THAT(RunModel(swap, {I32({}, {3}), F32({1}, {1}), F32({2}, {2, 3})}, {}),
              ElementsAre(F32({2}, {2, 3}), F32({1}, {1})));
}

TEST(While, StopsAtTheDeadlineAndTheSessionGoesOn) {
  Session session{CompiledModel(Forever())};
  session.SetInput(0, I32({}, {-1}).bytes);
  EXPECT_THAT(ErrorOf([&] { session.Run({.timeout = std::chrono::milliseconds(10)}); }),
              HasSubstr("timed out"));
  EXPECT_THAT(ErrorOf([&] { session.Run({.should_stop = [] { return true; }}); }),
              HasSubstr("cancelled"));
  EXPECT_THAT(RunSession(session, {I32({}, {1}), F32({1}, {4})}), ElementsAre(F32({1}, {-4})));
}

TEST(While, IsCancelledFromAnotherThread) {
  Session session{CompiledModel(Forever())};
  session.SetInput(0, I32({}, {-1}).bytes);
  std::atomic<bool> ended = false;
  std::thread canceller([&] {
    while (!ended) session.Cancel();
  });
  EXPECT_THAT(ErrorOf([&] { session.Run(); }), HasSubstr("cancelled"));
  ended = true;
  canceller.join();
  EXPECT_THAT(RunSession(session, {I32({}, {1}), F32({1}, {4})}), ElementsAre(F32({1}, {-4})));
}

Model Calling(bool passes_input_on) {
  GraphBuilder g;
  g.Output(g.Add(Square{}, {g.Add(Composite{{1}}, {g.Input(Floats({1}))})}));
  g.BeginSubgraph();
  const TensorId x = g.Input(Floats({1}));
  g.Output(passes_input_on ? x : g.Add(Add{}, {x, x}));
  return g.Build();
}

TEST(Call, GivesTheResultOfItsSubgraph) {
  GraphBuilder g;
  g.Output(g.Add(Call{1}, {g.Input(Floats({1}))}));
  g.BeginSubgraph();
  g.Output(g.Add(Square{}, {g.Input(Floats({1}))}));
  EXPECT_THAT(RunModel(g.Build(), {F32({1}, {3})}), ElementsAre(F32({1}, {9})));
}

TEST(Call, IsInlinedUnlessItOnlyPassesATensorOn) {
  EXPECT_THAT(StepsOf(Calling(false), On("ref")), ElementsAre("ref:ADD", "ref:SQUARE"));
  EXPECT_THAT(RunModel(Calling(false), {F32({1}, {3})}), ElementsAre(F32({1}, {36})));
  EXPECT_THAT(RunModel(Calling(true), {F32({1}, {3})}), ElementsAre(F32({1}, {9})));
}

TEST(Call, MayNotRecurseOrNestWithoutEnd) {
  const auto chain = [](int length, bool closed) {
    GraphBuilder g;
    for (int i = 1; i < length; ++i, g.BeginSubgraph()) g.AddMany(Call{i}, {}, {});
    if (closed) g.AddMany(Call{0}, {}, {});
    return ErrorOf([&] { CompiledModel{g.Build()}; });
  };
  EXPECT_EQ(chain(64, false), "no error");
  EXPECT_THAT(chain(65, false), HasSubstr("nest deeper than the limit of 64"));
  EXPECT_THAT(chain(2, true), HasSubstr("calls itself"));
}

TEST(DynamicShapes, FollowAComputedShape) {
  GraphBuilder g;
  const TensorId x = g.Add(Neg{}, {g.Input(Floats({4}))});
  const TensorId shape = g.Add(Neg{}, {g.Input(Type(DataType::kInt32, {2}))});
  g.Output(g.Add(Square{}, {g.Add(Reshape{}, {x, shape})}));
  Session session{CompiledModel(g.Build())};
  const Value values = F32({4}, {1, 2, 3, 4});
  EXPECT_THAT(RunSession(session, {values, Ints({-2, -2})}),
              ElementsAre(F32({2, 2}, {1, 4, 9, 16})));
  EXPECT_THAT(ErrorOf([&] {
                RunSession(session, {values, Ints({-3, -2})});
              }),
              HasSubstr("(RESHAPE)"));
  EXPECT_THAT(RunSession(session, {values, Ints({-4, -1})}),
              ElementsAre(F32({4, 1}, {1, 4, 9, 16})));
}

}  // namespace
}  // namespace circlet::test
