#include <gmock/gmock.h>

#include <span>
#include <vector>

#include "core/models.h"
#include "ops/math/unary.h"
#include "ops/resource/variable.h"
#include "ops/tensor/join.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"

namespace circlet::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// cache[position] = value, through reshapes and two updates, as exported language models have it.
TensorId Updated(GraphBuilder& g, TensorId cache, TensorId value, TensorId position) {
  const TensorId flat = g.Add(Reshape{{4}}, {cache});
  const TensorId once = g.Add(DynamicUpdateSlice{}, {flat, g.Add(Neg{}, {value}), position});
  return g.Add(Reshape{{2, 2}}, {g.Add(DynamicUpdateSlice{}, {once, value, position})});
}

// Inputs: cache, value, position. Outputs: the new cache, and its squares.
Model Cache() {
  GraphBuilder g;
  const TensorId cache = g.Input(Floats({2, 2}));
  const TensorId value = g.Input(Floats({1}));
  const TensorId next = Updated(g, cache, value, g.Input(Type(DataType::kInt32, {1})));
  g.Output(next);
  g.Output(g.Add(Square{}, {next}));
  return g.Build();
}

void Put(Session& session, int position, float value) {
  session.SetInput(1, F32({1}, {value}).bytes);
  session.SetInput(2, Ints({position}).bytes);
  session.Run();
}

TEST(Tie, UpdatesTheSessionsBufferInPlaceUntilAReset) {
  for (const char* backend : {"ref", "cpu"}) {
    Session session{CompiledModel(Cache(), On(backend))};
    session.Tie(0, 0);
    Put(session, 1, 3);
    Put(session, 2, 4);
    EXPECT_TRUE(session.in_place(0));
    EXPECT_THAT(session.input(0).As<float>(), ElementsAre(0, 3, 4, 0));
    EXPECT_EQ(Copy(session.output(1)), F32({2, 2}, {0, 9, 16, 0}));
    session.ResetState();
    Put(session, 0, 1);
    EXPECT_EQ(Copy(session.output(0)), F32({2, 2}, {1, 0, 0, 0}));

    session.BindOutput(0, {});
    Put(session, 3, 2);
    EXPECT_THAT(session.input(0).As<float>(), ElementsAre(1, 0, 0, 0));
    EXPECT_EQ(Copy(session.output(0)), F32({2, 2}, {1, 0, 0, 2}));
  }
}

TEST(Tie, SessionsShareTheCallersMemory) {
  const CompiledModel compiled(Cache());
  Session first(compiled), second(compiled);
  std::vector<float> cache = {1, 1, 1, 1};
  const auto memory = std::as_writable_bytes(std::span(cache));
  first.Tie(0, 0, memory);
  second.BindInput(0, memory);
  second.BindOutput(0, memory);
  Put(first, 0, 5);
  Put(second, 3, 6);
  first.ResetState();
  EXPECT_THAT(cache, ElementsAre(5, 1, 1, 6));
  EXPECT_TRUE(first.in_place(0) && second.in_place(0));
}

TEST(Tie, RefusesAnotherSizeAndFollowsAResize) {
  Session session{CompiledModel(Cache())};
  EXPECT_THAT(ErrorOf([&] { session.Tie(0, 1); }), AllOf(HasSubstr("[2,2]"), HasSubstr("input 1")));
  Session sums{CompiledModel(SumTimesSecond())};
  sums.Tie(0, 0);
  RunSession(sums, {F32({2}, {1, 2}), F32({2}, {1, 1})});
  RunSession(sums, {F32({3}, {1, 2, 3}), F32({3}, {1, 1, 1})});
  sums.Run();
  EXPECT_THAT(sums.input(0).As<float>(), ElementsAre(3, 4, 5));
}

// Any outputs of any graph may be tied to any inputs, whichever of them can then go in place.
TEST(Tie, EqualsCopyingEachOutputBackAfterTheRun) {
  int in_place = 0, copied = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Rng rng(seed);
    GraphBuilder g;
    std::vector<TensorId> pool = {g.Input(Floats({4})), g.Input(Floats({4})), g.Input(Floats({4}))};
    const auto any = [&] { return pool[rng.Int(0, std::ssize(pool) - 1)]; };
    const auto half = [&](int64_t at) {
      return g.Add(Slice{}, {any(), g.Constant(Ints({at})), g.Constant(Ints({2}))});
    };
    for (int64_t nodes = rng.Int(1, 7); nodes > 0; --nodes) {
      const int64_t kind = rng.Int(0, 4);
      const TensorId x = any();
      pool.push_back(kind == 0   ? g.Add(Neg{}, {x})
                     : kind == 1 ? g.Add(Sub{}, {x, any()})
                     : kind == 2 ? g.Add(Reshape{{4}}, {x})
                     : kind == 3
                         ? g.Add(Concatenation{}, {half(2), half(0)})
                         : g.Add(DynamicUpdateSlice{}, {x, half(0), g.Constant(Ints({1}))}));
    }
    for (const TensorId id : {pool.back(), any(), any(), any()}) g.Output(id);
    const Model model = g.Build();
    CompileOptions options = On(seed % 2 == 0 ? "ref" : "cpu");
    if (seed % 3 == 0) options.executor = Executor::kParallel;
    Session plain{CompiledModel(model, On("ref"))}, tied{CompiledModel(model, options)};
    std::vector<Value> state = RandomInputs(model, rng);
    const size_t shift = rng.Int(0, 2);
    for (size_t i = 0; i < 3; ++i) {
      tied.SetInput(i, state[i].bytes);
      tied.Tie(i, (i + shift) % 3);
    }
    for (int run = 0; run < 2; ++run) {
      const std::vector<Value> expected = RunSession(plain, state);
      tied.Run();
      for (size_t i = 0; i < 4; ++i) ASSERT_EQ(Copy(tied.output(i)), expected[i]) << seed;
      for (size_t i = 0; i < 3; ++i) {
        state[(i + shift) % 3] = expected[i];
        ++(tied.in_place(i) ? in_place : copied);
      }
    }
  }
  EXPECT_GT(in_place, 200);
  EXPECT_GT(copied, 200);
}

// Gives a variable's old and new values, and updates it.
Model CacheInAVariable(bool initialized) {
  GraphBuilder g;
  const auto handle = [&] { return g.Add(VarHandle{"", "cache"}, {}, Type(DataType::kResource)); };
  const auto read = [&] { return g.Add(ReadVariable{}, {handle()}, Floats({2, 2})); };
  g.Input(Floats({1}));
  const TensorId value = g.Input(Floats({1}));
  const TensorId position = g.Input(Type(DataType::kInt32, {1}));
  if (initialized) g.AddMany(CallOnce{1}, {}, {});
  const TensorId old = read();
  g.AddMany(AssignVariable{}, {handle(), Updated(g, old, value, position)}, {});
  g.Output(old);
  g.Output(read());
  g.BeginSubgraph();
  g.AddMany(AssignVariable{}, {handle(), g.Constant(F32({2, 2}, {1, 1, 1, 1}))}, {});
  return g.Build();
}

TEST(Variables, AreReadAndAssignedWithoutAStep) {
  EXPECT_THAT(StepsOf(CacheInAVariable(true), On("ref")), Not(Contains(HasSubstr("VAR"))));
  Session session{CompiledModel(CacheInAVariable(true))};
  Put(session, 0, 5);
  Put(session, 3, 6);
  EXPECT_EQ(Copy(session.output(0)), F32({2, 2}, {5, 1, 1, 1}));
  EXPECT_EQ(Copy(session.output(1)), F32({2, 2}, {5, 1, 1, 6}));
  session.ResetState();
  Put(session, 1, 7);
  EXPECT_EQ(Copy(session.output(1)), F32({2, 2}, {1, 7, 1, 1}));

  Session unassigned{CompiledModel(CacheInAVariable(false))};
  EXPECT_THAT(ErrorOf([&] { Put(unassigned, 0, 5); }),
              HasSubstr("variable 'cache' is read before it is assigned"));
}

}  // namespace
}  // namespace circlet::test
