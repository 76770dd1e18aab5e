#include <gmock/gmock.h>

#include <vector>

#include "core/models.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/join.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A recurrent layer as TensorFlow's converter writes it: for t below `turns`,
// h = W x[t] - h + scale^2, and sequence[t] = h. Inputs: x, scale, turns, the empty sequence.
Model Recurrence() {
  GraphBuilder g;
  const TensorType index = Type(DataType::kInt32);
  enum { kT, kH, kSequence, kX, kScale, kTurns, kWeights };
  const std::vector<TensorType> types = {
      index,       Floats({1, 1}), Floats({3, 1, 1}), Floats({3, 1, 2}),
      Floats({1}), index,          Floats({1, 2})};
  const auto inputs = [&] {
    std::vector<TensorId> ids;
    ids.reserve(types.size());
    for (const TensorType& type : types) ids.push_back(g.Input(type));
    return ids;
  };
  const auto ints = [&](const std::vector<int64_t>& values) { return g.Constant(Ints(values)); };
  const TensorId x = g.Input(types[kX]), scale = g.Input(types[kScale]), turns = g.Input(index);
  const std::vector<TensorId> first = {g.Constant(I32({}, {0})),
                                       g.Constant(F32({1, 1}, {0})),
                                       g.Input(types[kSequence]),
                                       x,
                                       scale,
                                       turns,
                                       g.Constant(F32({1, 2}, {10, 1}))};
  g.Output(g.AddMany(While{1, 2}, first, types)[kSequence]);

  g.BeginSubgraph();
  std::vector<TensorId> v = inputs();
  g.Output(g.Add(Less{}, {v[kT], v[kTurns]}, Type(DataType::kBool)));

  g.BeginSubgraph();
  v = inputs();
  const TensorId next = g.Add(Add{}, {v[kT], g.Constant(I32({}, {1}))});
  const TensorId product = g.Add(FullyConnected{}, {g.Add(Gather{}, {v[kX], v[kT]}), v[kWeights]});
  v[kH] = g.Add(Add{}, {g.Add(Sub{}, {product, v[kH]}), g.Add(Square{}, {v[kScale]})});
  const auto leading = [&](TensorId scalar, int64_t rest) {
    return g.Add(Concatenation{}, {g.Add(Reshape{}, {scalar, ints({1})}), ints({rest, rest})});
  };
  const TensorId head = g.Add(Slice{}, {v[kSequence], ints({0, 0, 0}), leading(v[kT], -1)});
  const TensorId tail = g.Add(Slice{}, {v[kSequence], leading(next, 0), ints({-1, -1, -1})});
  const TensorId row = g.Add(Reshape{}, {v[kH], ints({1, 1, 1})});
  v[kSequence] = g.Add(Concatenation{}, {head, row, tail});
  v[kT] = next;
  for (const TensorId id : v) g.Output(id);
  return g.Build();
}

TEST(Recurrence, MultipliesAllRowsBeforeTheLoopAndWritesEachResultInPlace) {
  EXPECT_THAT(StepsOf(Recurrence(), On("ref")),
              ElementsAre("ref:FULLY_CONNECTED", "ref:SQUARE", "ref:LESS", "ref:ADD", "ref:GATHER",
                          "ref:SUB", "ref:ADD", "ref:GATHER", "ref:DYNAMIC_UPDATE_SLICE"));
}

TEST(Recurrence, TakesAnyNumberOfTurnsThatTheSequenceHasRoomFor) {
  for (const char* backend : {"ref", "cpu"}) {
    Session session{CompiledModel(Recurrence(), On(backend))};
    const auto run = [&](double turns, const Value& sequence) {
      const Value x = F32({4, 1, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
      return RunSession(session, {x, F32({1}, {10}), I32({}, {turns}), sequence})[0];
    };
    const Value three = F32({3, 1, 1}, {-1, -1, -1});
    EXPECT_EQ(run(3, three), F32({3, 1, 1}, {112, 22, 134}));
    EXPECT_EQ(run(1, three), F32({3, 1, 1}, {112, -1, -1}));
    EXPECT_EQ(run(-5, three), three);
    EXPECT_THAT(ErrorOf([&] { run(4, three); }), HasSubstr("index 3"));
    EXPECT_EQ(run(4, Zeros(Floats({4, 1, 1}))), F32({4, 1, 1}, {112, 22, 134, 44}));
  }
}

}  // namespace
}  // namespace circlet::test
