// Every operator that `opencl` claims, against `ref`.

#include <gmock/gmock.h>

#include <set>

#include "ops/registry.h"
#include "ops/transformer/transformer.h"
#include "runtime/backends.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using Ids = std::vector<TensorId>;
constexpr DataType kFloat = DataType::kFloat32;
constexpr DataType kInt8 = DataType::kInt8;
constexpr DataType kUint8 = DataType::kUint8;

// A graph in one type, in which every node's result is an output.
class Case {
 public:
  explicit Case(DataType type) : type_(type) {}

  DataType type() const { return type_; }
  bool real() const { return type_ == kFloat; }

  // `spread` is about the largest real value that it can hold.
  TensorType Tensor(const Shape& shape, float spread = 1) {
    if (real()) return Type(kFloat, shape);
    return Type(type_, shape, spread * rng_.Real(0.7f, 1) / 128,
                static_cast<int32_t>(rng_.Int(-9, 9)) + Middle());
  }
  TensorId Input(const Shape& shape) { return Input(Random(Tensor(shape), rng_)); }
  TensorId Input(const Value& value) { return graph_.Input(inputs_.emplace_back(value).type); }
  TensorId Positive(const Shape& shape) { return Input(Random(Tensor(shape), rng_, 0.1, 9)); }
  TensorId Like(TensorId other, const Shape& shape) {
    return Input(Random({type_, shape, TypeOf(other).quantization}, rng_));
  }
  TensorId Constant(const Value& value) { return graph_.Constant(value); }
  TensorId List(const std::vector<int64_t>& values) { return Constant(Ints(values)); }
  TensorType TypeOf(TensorId id) { return graph_.TypeOf(id); }

  // Weights and a bias for `input`.
  Ids Layer(TensorId input, const Shape& shape, int axis = 0) {
    std::vector<float> scales(shape[axis]);
    for (float& scale : scales) scale = type_ == kInt8 ? rng_.Real(0.004f, 0.008f) : 0.006f;
    const TensorType weights = real()           ? Type(kFloat, shape)
                               : type_ == kInt8 ? PerChannel(kInt8, shape, scales, axis)
                                                : Type(kUint8, shape, scales[0], 120);
    for (float& scale : scales) scale *= TypeOf(input).scale();
    const TensorType bias = real() ? Type(kFloat, {shape[axis]})
                                   : PerChannel(DataType::kInt32, {shape[axis]}, scales, 0);
    return {input, Constant(Random(weights, rng_)), Constant(Random(bias, rng_))};
  }

  Ids Many(std::string_view op, const Ids& inputs, const Attributes& options,
           const std::vector<TensorType>& outputs) {
    const Ids ids = graph_.AddMany(Op(*OpRegistry::Get().Find(op), options), inputs, outputs);
    for (const TensorId id : ids) graph_.Output(id);
    return ids;
  }
  TensorId Add(std::string_view op, const Ids& inputs, const Attributes& options,
               const TensorType& output) {
    return Many(op, inputs, options, {output})[0];
  }
  TensorId Add(std::string_view op, const Ids& inputs, const Attributes& options = {},
               float spread = 4) {
    return Add(op, inputs, options, Tensor({}, spread));
  }
  // A result of the first input's type that is no output, so that it may be fused away.
  TensorId Inner(std::string_view op, const Ids& inputs, const Attributes& options = {}) {
    return graph_.Add(Op(*OpRegistry::Get().Find(op), options), inputs);
  }
  // For an operator that keeps its input's quantization.
  TensorId Move(std::string_view op, const Ids& inputs, const Attributes& options = {}) {
    return Add(op, inputs, options, TypeOf(inputs[0]));
  }
  TensorType Probabilities() const {
    return real() ? Type(kFloat) : Type(type_, {}, 1.0f / 256, Middle() - 128);
  }

  Model Build() const { return graph_.Build(); }
  const std::vector<Value>& inputs() const { return inputs_; }
  const std::vector<Node>& nodes() { return graph_.subgraph().nodes; }

 private:
  int32_t Middle() const { return type_ == kUint8 ? 128 : 0; }

  DataType type_;
  Rng rng_{7};
  GraphBuilder graph_;
  std::vector<Value> inputs_;
};

Attributes Window(int64_t stride, bool valid, Attributes more = {}) {
  more.insert(more.end(), {{"stride_h", {stride}}, {"stride_w", {stride}}, {"padding", {valid}}});
  return more;
}

const Attribute kRelu = {"fused_activation_function", {1}};

void Convolutions(Case& c) {
  const TensorId stem =
      c.Add("CONV_2D", c.Layer(c.Input({2, 9, 8, 3}), {8, 3, 3, 3}), Window(2, false, {kRelu}));
  c.Add("CONV_2D", c.Layer(stem, {5, 2, 3, 8}), Window(1, false, {{"dilation_w_factor", {2}}}), 16);
  const TensorId wide = c.Input({1, 5, 7, 40});
  c.Add("ADD", {wide, c.Add("CONV_2D", c.Layer(wide, {40, 1, 1, 40}), Window(1, true))}, {kRelu});
  c.Add("FULLY_CONNECTED", c.Layer(wide, {7, 280}), {}, 16);
  c.Add("DEPTHWISE_CONV_2D", c.Layer(wide, {1, 3, 3, 40}, 3), Window(2, false, {kRelu}));
  c.Add("DEPTHWISE_CONV_2D", c.Layer(c.Input({2, 6, 6, 3}), {1, 2, 3, 6}, 3),
        Window(1, true, {{"depth_multiplier", {2}}, {"dilation_h_factor", {2}}}));
  if (c.type() != kUint8) {  // Grouped.
    c.Add("CONV_2D", c.Layer(wide, {16, 1, 3, 20}), Window(1, false, {{"dilation_w_factor", {2}}}),
          16);
    c.Add("CONV_2D", c.Layer(wide, {24, 2, 2, 5}), Window(2, false), 16);
  }
  c.Add("CONV_2D", c.Layer(wide, {72, 3, 3, 40}), Window(1, false), 32);
  const Ids layer = c.Layer(c.Input({1, 3, 4, 4}), {6, 3, 3, 4});
  c.Add("TRANSPOSE_CONV", {c.List({1, 6, 8, 6}), layer[1], layer[0], layer[2]},
        Window(2, false, {kRelu}));
  if (c.real()) c.Add("Convolution2DTransposeBias", layer, Window(2, true));
}

void Products(Case& c) {
  if (c.type() == kUint8) return;
  c.Add("BATCH_MATMUL", {c.Input({2, 1, 5, 6}), c.Input({3, 6, 8})});
  c.Add("BATCH_MATMUL", {c.Input({2, 7, 3}), c.Input({2, 5, 7})}, {{"adj_x", {1}}, {"adj_y", {1}}});
}

void Reductions(Case& c) {
  const TensorId image = c.Input({2, 5, 6, 8});
  const auto filter = [](int64_t height, int64_t width) {
    return Attributes{{"filter_height", {height}}, {"filter_width", {width}}};
  };
  c.Move("AVERAGE_POOL_2D", {image}, Window(2, false, filter(3, 3)));
  c.Move("AVERAGE_POOL_2D", {image}, Window(1, true, filter(5, 6)));
  c.Move("MAX_POOL_2D", {c.Input({1, 5, 5, 3})}, Window(2, false, filter(2, 3)));
  c.Add("MEAN", {image, c.List({1, 2})}, {}, 0.5f);
  c.Add("SOFTMAX", {c.Input({3, 37})}, {{"beta", {}, {3}}}, c.Probabilities());
  if (!c.real()) return;
  c.Add("SUM", {image, c.List({-1, 0})}, {{"keep_dims", {1}}});
  c.Add("REDUCE_MAX", {image, c.List({1})});
  c.Add("REDUCE_MIN", {image, c.List({3})});
  c.Add("LOG_SOFTMAX", {image});
  c.Add("L2_NORMALIZATION", {image});
  c.Add("RMS_NORM", {image, c.Input({8})});
}

// Each is fused into the one before it, and so the device compiles few kernels.
void Elementwise(Case& c) {
  const TensorId x = c.Add("ADD", {c.Input({2, 3, 8}), c.Input({3, 1})}, {}, 2);
  const TensorId y = c.Input({8});
  for (const char* op : {"SUB", "MUL"}) c.Add(op, {y, x}, {kRelu});
  for (const char* op : {"MAXIMUM", "MINIMUM"}) c.Move(op, {x, c.Like(x, {8})});
  for (const char* op : {"RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "GELU"})
    c.Add(op, {x});
  c.Add("LEAKY_RELU", {x}, {{"alpha", {}, {0.3f}}});
  c.Add("LOGISTIC", {x}, {}, c.Probabilities());
  if (c.type() != kUint8) {
    for (const char* op : {"ABS", "EXP", "ELU"}) c.Add(op, {x});
  }
  const TensorId bytes = c.Add("QUANTIZE", {x}, {}, Type(kInt8, {}, 0.011f, 3));
  c.Add("DEQUANTIZE", {bytes}, {}, Type(kFloat));
  if (!c.real()) return;
  for (const char* op : {"TANH", "NEG", "SQUARE", "SIN", "COS", "FLOOR", "CEIL", "ROUND"})
    c.Add(op, {x});
  for (const char* op : {"DIV", "SQUARED_DIFFERENCE", "PRELU"}) c.Add(op, {x, y});
  const TensorId positive = c.Add("ABS", {c.Positive({5})});
  for (const char* op : {"SQRT", "RSQRT", "LOG"}) c.Add(op, {positive});
  c.Add("POW", {positive, positive});
  const TensorId other = c.Positive({5});
  for (const char* op : {"EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER"})
    c.Add(op, {positive, other}, {}, Type(DataType::kBool));
  const TensorId mask = c.Add("GREATER_EQUAL", {positive, other}, {}, Type(DataType::kBool));
  c.Add("CAST", {mask});
  c.Add("SELECT_V2", {mask, other, positive});
  const TensorId extreme = c.Add("NEG", {c.Input(F32({5}, {1500, -1500, -1e10, NAN, 0}))});
  for (const char* op : {"GELU", "COS", "LOGISTIC", "TANH", "RELU6"}) c.Add(op, {extreme});
}

void Movement(Case& c) {
  const TensorId x = c.Input({1, 4, 6, 4});
  c.Move("RESIZE_BILINEAR", {x, c.List({7, 9})}, {{"half_pixel_centers", {1}}});
  c.Move("PAD", {x, c.Constant(I32({4, 2}, {0, 0, 1, 2, 0, 1, 0, 0}))});
  c.Move("CONCATENATION", {x, c.Like(x, {1, 4, 6, 3})}, {{"axis", {-1}}});
  c.Move("TRANSPOSE", {x, c.List({0, 3, 1, 2})});
  if (!c.real()) return;  // The rest are the same kernels.
  c.Move("RESIZE_NEAREST_NEIGHBOR", {x, c.List({3, 13})}, {{"align_corners", {1}}});
  const TensorId amounts = c.Constant(I32({4, 2}, {0, 0, 2, 1, 0, 3, 1, 0}));
  c.Move("PADV2", {x, amounts, c.Constant(F32({}, {2.5}))});
  for (const int64_t mode : {0, 1}) c.Move("MIRROR_PAD", {x, amounts}, {{"mode", {mode}}});
  const TensorId flat = c.Move("RESHAPE", {c.Move("SQUEEZE", {x}), c.List({12, 8})});
  c.Move("TILE", {flat, c.List({2, 3})});
  c.Move("BROADCAST_TO", {c.Move("EXPAND_DIMS", {flat, c.List({1})}), c.List({12, 2, 8})});
  c.Move("REVERSE_V2", {flat, c.List({1})});
  c.Move("DEPTH_TO_SPACE", {c.Move("SPACE_TO_DEPTH", {x}, {{"block_size", {2}}})},
         {{"block_size", {4}}});
  c.Move("SLICE", {flat, c.List({1, 4}), c.List({5, 4})});
  c.Move("STRIDED_SLICE", {flat, c.List({9, 1}), c.List({0, 8}), c.List({-2, 3})});
  const TensorId packed = c.Move("PACK", {flat, flat}, {{"axis", {1}}, {"values_count", {2}}});
  const std::vector<TensorType> two(2, c.TypeOf(x));
  c.Many("UNPACK", {packed}, {{"axis", {1}}, {"num", {2}}}, two);
  c.Many("SPLIT", {c.List({1}), flat}, {{"num_splits", {2}}}, two);
  c.Many("SPLIT_V", {flat, c.List({5, -1}), c.List({0})}, {{"num_splits", {2}}}, two);
  c.Move("GATHER", {x, c.Input(I32({3}, {5, 0, 5}))}, {{"axis", {2}}});
}

// Several tokens and one, which take different kernels.
void Transformers(Case& c) {
  if (!c.real()) return;
  const TensorType cache = Type(DataType::kFloat16, CachedAttention::CacheShape(320, 2, 24));
  Rng rng(3);
  for (const int64_t tokens : {1, 5}) {
    const TensorId cosines = c.Input({tokens, 8}), sines = c.Input({tokens, 8});
    const auto heads = [&](int64_t count) {
      return c.Inner("circlet.rotary", {c.Input({tokens, count, 24}), cosines, sines},
                     {{"interleaved", {tokens == 1}}});
    };
    c.Many("circlet.cached_attention",
           {heads(6), heads(2), c.Input({tokens, 2, 24}), c.Input(Ints({300})),
            c.Input(Random(cache, rng))},
           {{"scale", {}, {0.7f}},
            {"window", {tokens == 1 ? 0 : 290}},
            {"logit_cap", {}, {tokens == 1 ? 0.0f : 3.0f}}},
           {Type(kFloat), cache});
    const TensorId x = c.Inner("RMS_NORM", {c.Input({tokens, 72}), c.Input({72})});
    const auto linear = [&] { return c.Inner("FULLY_CONNECTED", c.Layer(x, {11, 72})); };
    c.Add("circlet.gated_product", {linear(), linear()}, {{"activation", {tokens == 1 ? 0 : 2}}});
    for (const int64_t channels : {70, 3, 90}) c.Add("FULLY_CONNECTED", c.Layer(x, {channels, 72}));
  }
  c.Add("ROPE", {c.Input({1, 2, 3, 8}), c.Input({1, 1, 3, 8}), c.Input({1, 1, 3, 8})});
  c.Add("EMBEDDING_LOOKUP", {c.Input(Ints({2, 0})), c.Input({3, 5})});
}

struct Family {
  const char* name;
  void (*build)(Case&);
};
constexpr Family kFamilies[] = {{"convolutions", Convolutions}, {"products", Products},
                                {"reductions", Reductions},     {"element-wise", Elementwise},
                                {"movement", Movement},         {"transformers", Transformers}};

class OpenClOperators : public testing::TestWithParam<DataType> {};

TEST_P(OpenClOperators, RunOnTheDeviceAndAgreeWithRef) {
  for (const Family& family : kFamilies) {
    SCOPED_TRACE(family.name);
    Case c(GetParam());
    family.build(c);
    if (c.nodes().empty()) continue;
    EXPECT_THAT(NodesByBackend(c.Build(), On("opencl")),
                testing::ElementsAre(testing::Pair("opencl", c.nodes().size())));
    EXPECT_EQ(DifferenceFromRef(c.Build(), c.inputs(), On("opencl")), "");
  }
}

INSTANTIATE_TEST_SUITE_P(, OpenClOperators, testing::Values(kFloat, kInt8, kUint8),
                         [](const auto& info) { return std::string(ToString(info.param)); });

TEST(OpenClFloats, KeepNanAndReachTheirLimitsAsRefDoes) {
  Case c(kFloat);
  const TensorId x = c.Input(F32({1, 2, 2, 4}, {NAN, 1, 2, 3, 4, NAN, -INFINITY, 5,  //
                                                -100, -1500, -1e6, -1e20, 6, 7, 8, NAN}));
  const TensorId zero = c.Constant(F32({1}, {0}));
  c.Add("MAXIMUM", {x, zero});
  c.Add("MINIMUM", {c.Add("MAXIMUM", {zero, x}), zero});
  c.Add("REDUCE_MAX", {x, c.List({3})});
  c.Add("REDUCE_MIN", {x, c.List({1})});
  c.Add("MAX_POOL_2D", {x}, Window(1, true, {{"filter_height", {2}}, {"filter_width", {1}}}));
  for (const int64_t approximate : {0, 1}) c.Add("GELU", {x}, {{"approximate", {approximate}}});
  EXPECT_THAT(NodesByBackend(c.Build(), On("opencl")),
              testing::ElementsAre(testing::Key("opencl")));
  EXPECT_EQ(DifferenceFromRef(c.Build(), c.inputs(), On("opencl")), "");
}

TEST(OpenClFloats, TakeALayerNormAndAnAttentionWhole) {
  Case c(kFloat);
  const TensorId x = c.Input({2, 270, 12});
  const auto mean = [&](TensorId of) {
    return c.Inner("MEAN", {of, c.List({2})}, {{"keep_dims", {1}}});
  };
  const TensorId centered = c.Inner("SUB", {x, mean(x)});
  const TensorId variance = mean(c.Inner("MUL", {centered, centered}));
  const TensorId keys = c.Inner(
      "MUL",
      {centered, c.Inner("RSQRT", {c.Inner("ADD", {variance, c.Constant(F32({}, {1e-5}))})})});
  const TensorId scores = c.Inner("BATCH_MATMUL", {c.Input({2, 11, 12}), keys}, {{"adj_y", {1}}});
  const TensorId masked = c.Inner("ADD", {scores, c.Input({1, 11, 270})});
  c.Add("BATCH_MATMUL", {c.Inner("SOFTMAX", {masked}, {{"beta", {}, {1}}}), c.Input({2, 270, 20})});
  EXPECT_THAT(StepsOf(c.Build(), On("opencl")),
              testing::IsSupersetOf({"opencl:circlet.norm", "opencl:circlet.masked_attention"}));
  EXPECT_EQ(DifferenceFromRef(c.Build(), c.inputs(), On("opencl")), "");
}

TEST_P(OpenClOperators, CompileLargeLayersForTheirShapes) {
  Case c(GetParam());
  const TensorId x = c.Input({1, 66, 66, 248});
  c.Add("DEPTHWISE_CONV_2D", c.Layer(x, {1, 3, 3, 248}, 3), Window(1, false));
  c.Add("CONV_2D", c.Layer(x, {112, 3, 3, 248}), Window(2, false), 64);
  EXPECT_EQ(DifferenceFromRef(c.Build(), c.inputs(), On("opencl")), "");
}

TEST_P(OpenClOperators, ReadThroughCopiesAndPadding) {
  Case c(GetParam());
  const TensorId x = c.Input({1, 6, 5, 32});
  const TensorId turned = c.Inner("TRANSPOSE", {x, c.List({0, 2, 1, 3})});
  const TensorId part = c.Inner("SLICE", {turned, c.List({0, 1, 0, 8}), c.List({1, 4, 6, 16})});
  c.Add("CONV_2D", c.Layer(part, {8, 3, 3, 16}), Window(1, false), 16);
  const TensorId padded = c.Inner("PAD", {x, c.Constant(I32({4, 2}, {0, 0, 1, 2, 3, 0, 0, 0}))});
  c.Add("CONV_2D", c.Layer(padded, {8, 3, 3, 32}), Window(2, true), 16);
  const TensorId flat =
      c.Inner("RESHAPE", {c.Inner("TRANSPOSE", {x, c.List({0, 3, 1, 2})}), c.List({40, 24})});
  c.Move("CONCATENATION", {flat, c.Like(x, {40, 4})}, {{"axis", {1}}});
  std::vector<std::string> kernels = StepsOf(c.Build(), On("opencl"));
  std::erase_if(kernels, [](const std::string& step) { return step.ends_with("load"); });
  EXPECT_THAT(kernels, testing::UnorderedElementsAre("opencl:CONV_2D", "opencl:CONV_2D",
                                                     "opencl:CONCATENATION"));
  EXPECT_EQ(DifferenceFromRef(c.Build(), c.inputs(), On("opencl")), "");
}

TEST(OpenClTable, HasNoOperatorWithoutACase) {
  std::set<std::string_view> tested = {"circlet.norm",
                                       "circlet.masked_attention"};  // Raised, above.
  for (const Family& family : kFamilies) {
    Case c(kFloat);
    family.build(c);
    for (const Node& node : c.nodes()) tested.insert(node.op.name());
  }
  for (const OperatorTypes& row : Backends().Open("opencl").backend->Operators())
    EXPECT_TRUE(tested.contains(row.op)) << row.op;
}

}  // namespace
}  // namespace circlet::test
