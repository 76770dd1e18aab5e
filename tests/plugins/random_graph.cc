#include "plugins/random_graph.h"

#include "ops/control/control_flow.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/nn/pool.h"
#include "ops/tensor/join.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"

namespace circlet::test {
namespace {

constexpr int64_t kChannels = 3;
constexpr int kDeepestNesting = 2;

// Every block turns images into an image of the same type and shape, so any may follow any other.
class Generator {
 public:
  explicit Generator(Rng& rng) : rng_(rng), quantized_(rng.Chance(0.4)) {
    const Shape shape = {1, 4, 5, kChannels};
    image_ = quantized_ ? Type(DataType::kInt8, shape, 0.05f, -3) : Type(DataType::kFloat32, shape);
  }

  Model Build() {
    Scope scope = {{builder_.Input(image_)}, builder_.Input(flag_), 0, 0};
    AddBlocks(scope, rng_.Int(3, 12));
    builder_.Output(scope.images.back());
    // Others may be read again later, or be the input itself.
    for (size_t i = 0; i + 1 < scope.images.size(); ++i) {
      if (rng_.Chance(0.15)) builder_.Output(scope.images[i]);
    }
    return builder_.Build();
  }

 private:
  struct Scope {
    std::vector<TensorId> images;
    TensorId flag;
    int subgraph;
    int depth;
  };

  TensorId Pick(const Scope& scope) {
    if (rng_.Chance(0.6)) return scope.images.back();
    return scope.images[rng_.Int(0, std::ssize(scope.images) - 1)];
  }

  TensorId AddBlocks(Scope& scope, int64_t count) {
    while (count-- > 0) scope.images.push_back(Block(scope));
    return scope.images.back();
  }

  TensorId Block(const Scope& scope) {
    const TensorId x = Pick(scope), y = Pick(scope);
    switch (rng_.Int(0, scope.depth < kDeepestNesting ? 11 : 9)) {
      case 0:
      case 1:
        return Convolution(x, kChannels);
      case 2:
      case 3:
        return builder_.Add(Add{}, {x, y});
      case 4:
        return builder_.Add(Relu{}, {x});
      case 5:
        return builder_.Add(LeakyRelu{.alpha = 0.5f}, {x});
      case 6:
        return builder_.Add(MaxPool2D{{.filter_height = 2, .filter_width = 2}}, {x});
      case 7:
        return Convolution(builder_.Add(Concatenation{.axis = 3}, {x, y}), 2 * kChannels);
      case 8:
        return SwapAxes(builder_.Add(Relu{}, {SwapAxes(x)}));
      case 9:
        return Flattened(x);
      case 10:
        return Branch(scope, x, y);
      default:
        return Loop(scope, x);
    }
  }

  TensorId Convolution(TensorId x, int64_t channels) {
    const int64_t size = rng_.Int(1, 3);
    const Shape shape = {kChannels, size, size, channels};
    const Value weights = quantized_
                              ? Random(Type(DataType::kInt8, shape, 0.003f, 0), rng_, -127, 127)
                              : Random(Type(DataType::kFloat32, shape), rng_, -0.4, 0.4);
    const Value bias = Random(quantized_ ? Type(DataType::kInt32, {kChannels}, 0.05f * 0.003f, 0)
                                         : Type(DataType::kFloat32, {kChannels}),
                              rng_);
    const Conv2D op = {.activation = rng_.Pick({Activation::kNone, Activation::kRelu6})};
    return builder_.Add(op, {x, builder_.Constant(weights), builder_.Constant(bias)});
  }

  TensorId SwapAxes(TensorId x) {
    return builder_.Add(Transpose{}, {x, builder_.Constant(Ints({0, 2, 1, 3}))});
  }

  // Through a rank that has no layout, and back.
  TensorId Flattened(TensorId x) {
    const TensorId rows = builder_.Add(Reshape{.new_shape = {-1, kChannels}}, {x});
    const TensorId shape = builder_.Add(ShapeOf{}, {x}, Type(DataType::kInt32, {4}));
    return builder_.Add(Reshape{}, {builder_.Add(Relu{}, {rows}), shape}, image_);
  }

  // Begins a subgraph whose first inputs are a flag and `images` images.
  Scope Nested(const Scope& outer, int images) {
    Scope scope = {.subgraph = builder_.BeginSubgraph(), .depth = outer.depth + 1};
    scope.flag = builder_.Input(flag_);
    while (images-- > 0) scope.images.push_back(builder_.Input(image_));
    return scope;
  }

  TensorId Branch(const Scope& outer, TensorId x, TensorId y) {
    int branches[2];
    for (int& branch : branches) {
      Scope scope = Nested(outer, 2);
      builder_.Output(AddBlocks(scope, rng_.Int(0, 3)));
      branch = scope.subgraph;
    }
    builder_.Resume(outer.subgraph);
    return builder_.Add(If{branches[0], branches[1]}, {outer.flag, outer.flag, x, y}, image_);
  }

  TensorId Loop(const Scope& outer, TensorId x) {
    const TensorType counter = Type(DataType::kInt32);
    const auto constant = [&](int64_t value) {
      return builder_.Constant(I32({}, {double(value)}));
    };

    const Scope condition = Nested(outer, 1);
    builder_.Output(
        builder_.Add(Less{}, {builder_.Input(counter), constant(rng_.Int(0, 3))}, flag_));

    Scope body = Nested(outer, 1);
    const TensorId next = builder_.Add(Add{}, {builder_.Input(counter), constant(1)});
    for (const TensorId result : {body.flag, AddBlocks(body, rng_.Int(1, 3)), next}) {
      builder_.Output(result);
    }

    builder_.Resume(outer.subgraph);
    return builder_.AddMany(While{condition.subgraph, body.subgraph}, {outer.flag, x, constant(0)},
                            {flag_, image_, counter})[1];
  }

  Rng& rng_;
  bool quantized_;
  TensorType image_;
  const TensorType flag_ = Type(DataType::kBool);
  GraphBuilder builder_;
};

}  // namespace

Model RandomImageModel(Rng& rng) { return Generator(rng).Build(); }

}  // namespace circlet::test
