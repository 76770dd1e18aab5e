#include <gmock/gmock.h>

#include "compiler/memory/offsets.h"
#include "core/models.h"
#include "ops/math/unary.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/join.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

size_t ArenaOf(const GraphBuilder& g) {
  return Session(CompiledModel(g.Build(), On("ref"))).arena_bytes();
}

TEST(Folding, RemovesWhatConstantsAndShapesDecide) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({2, 1}));
  const TensorId factor = g.Add(Neg{}, {g.Constant(F32({}, {3}))});
  const TensorId shape = g.Add(ShapeOf{}, {x}, Type(DataType::kInt32));
  const TensorId flat = g.Add(Reshape{{-1}}, {x});
  g.Output(g.Add(Mul{}, {g.Add(Reshape{}, {flat, shape}), factor}));
  g.Add(Square{}, {x});
  EXPECT_THAT(StepsOf(g.Build(), On("ref")), ElementsAre("ref:MUL"));
  EXPECT_THAT(RunModel(g.Build(), {F32({1, 3}, {1, 2, 3})}),
              ElementsAre(F32({1, 3}, {-3, -6, -9})));
}

TEST(Folding, LeavesAFailingNodeToTheRun) {
  GraphBuilder g;
  g.Output(g.Add(Div{}, {g.Constant(Ints({1})), g.Constant(Ints({0}))}));
  Session session{CompiledModel(g.Build())};
  EXPECT_THAT(ErrorOf([&] { session.Run(); }), HasSubstr("(DIV)"));
}

TEST(Folding, LeavesToTheRunWhatIsOutOfProportionToTheConstants) {
  GraphBuilder g;
  const TensorId zero = g.Constant(F32({}, {0}));
  TensorId x = g.Add(Fill{}, {g.Constant(Ints({1 << 20})), zero}, Floats({}));
  for (int i = 0; i < 100; ++i) x = g.Add(Neg{}, {x});
  g.Output(x);
  EXPECT_THAT(StepsOf(g.Build(), On("ref")), testing::Contains("ref:NEG"));
}

TEST(Arena, HoldsOneTensorForAChainThatWorksInPlaceAndNoneIfItEndsInAnOutput) {
  GraphBuilder g;
  TensorId x = g.Input(Floats({256}));
  for (int i = 0; i < 5; ++i) x = g.Add(Reshape{{16, 16}}, {g.Add(Neg{}, {x})});
  g.Output(g.Add(Neg{}, {x}));
  EXPECT_EQ(ArenaOf(g), 0);
  g.subgraph().outputs = {g.Add(Add{}, {x, g.Constant(Zeros(Floats({2, 1, 1})))})};
  EXPECT_EQ(ArenaOf(g), 1024);
}

TEST(Arena, DoesNotOverwriteATensorThatAViewStillShows) {
  GraphBuilder g;
  const TensorId minus = g.Add(Neg{}, {g.Input(Floats({2}))});
  const TensorId view = g.Add(Reshape{{1, 2}}, {minus});
  g.Output(g.Add(Add{}, {g.Add(Square{}, {minus}), view}));
  EXPECT_THAT(RunModel(g.Build(), {F32({2}, {3, 4})}), ElementsAre(F32({1, 2}, {6, 12})));
}

TEST(Arena, HasThePiecesOfAConcatenationMadeInPlace) {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({256}));
  g.Output(g.Add(Neg{}, {g.Add(Concatenation{}, {g.Add(Neg{}, {x}), g.Add(Square{}, {x})})}));
  EXPECT_EQ(ArenaOf(g), 2048);
  EXPECT_THAT(RunModel(g.Build(), {F32({1}, {3})}), ElementsAre(F32({2}, {3, -9})));
}

TEST(Offsets, KeepLiveBlocksApart) {
  Rng rng(1);
  for (const int count : {1, 10, 200, 2500}) {
    std::vector<Block> blocks;
    for (int i = 0; i < count; ++i) {
      const auto first = static_cast<int>(rng.Int(0, count));
      blocks.push_back({static_cast<size_t>(rng.Int(0, 50)) * 64, first,
                        first + static_cast<int>(rng.Int(0, 9))});
    }
    const size_t arena = AssignOffsets(blocks);
    EXPECT_LE(arena, MostAlive(blocks) * 3 / 2);
    std::vector<std::vector<bool>> taken(count + 10, std::vector<bool>(arena / 64));
    for (const Block& block : blocks) {
      for (int step = block.first; step <= block.last; ++step) {
        for (size_t line = block.offset / 64; line < (block.offset + block.bytes) / 64; ++line) {
          ASSERT_FALSE(taken[step].at(line)) << count << " blocks, step " << step;
          taken[step][line] = true;
        }
      }
    }
  }
}

TEST(Verify, NamesTheFault) {
  const auto error = [](FunctionRef<void(Subgraph&)> damage) {
    GraphBuilder g;
    g.Output(g.Add(Neg{}, {g.Add(Add{}, {g.Input(Floats({2})), g.Constant(F32({2}, {1, 2}))})}));
    damage(g.subgraph());
    return ErrorOf([&] { g.Build(); });
  };
  EXPECT_THAT(error([](Subgraph& s) { s.nodes[0].inputs[0] = 9; }),
              HasSubstr("tensor index 9 is out of range"));
  EXPECT_THAT(error([](Subgraph& s) { std::swap(s.nodes[0], s.nodes[1]); }),
              HasSubstr("is read before"));
  EXPECT_THAT(error([](Subgraph& s) { s.nodes[1].outputs[0] = 2; }),
              HasSubstr("already has a value"));
  EXPECT_THAT(error([](Subgraph& s) { s.tensors[1].type.shape = {3}; }),
              HasSubstr("holds 8 bytes"));
}

}  // namespace
}  // namespace circlet::test
