// Each operator's gradient against finite differences of what `ref` computes.

#include <gtest/gtest.h>

#include <cmath>

#include "api/cpp/internals.h"
#include "circlet/train.h"
#include "graph/builder.h"
#include "ops/registry.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;

// Random weights of a shape, or a given constant.
struct In {
  In(std::initializer_list<int64_t> dims, double lowest = -1) : shape(dims), low(lowest) {}
  In(Value given) : value(std::move(given)) {}
  Shape shape;
  double low = -1;
  std::optional<Value> value;
};

In Positive(std::initializer_list<int64_t> dims) { return {dims, 0.5}; }
In State(const Shape& shape) { return Value{Type(kFloat32, shape), {}}; }

struct Case {
  std::string op;
  std::vector<In> inputs;
  Attributes attributes = {};
  std::vector<DataType> outputs = {kFloat32};
};

Attribute A(const char* name, int64_t value) { return {name, {value}}; }
Attribute F(const char* name, float value) { return {name, {}, {value}}; }
Attributes Strided(int64_t stride, int64_t padding, Attributes more = {}) {
  more.insert(more.end(), {A("stride_h", stride), A("stride_w", stride), A("padding", padding)});
  return more;
}

std::vector<Case> Cases() {
  const In image = {2, 5, 6, 3};
  const In wide = {1, 4, 5, 20};
  const Attributes pool = {A("filter_height", 3), A("filter_width", 2)};
  const Attributes dilated = {A("dilation_h_factor", 2), A("dilation_w_factor", 2)};
  const Attribute relu = A("fused_activation_function", 1);
  const Attribute tanh = A("fused_activation_function", 4);
  const Value pads = I32({2, 2}, {1, 0, 1, 2});
  const Value mask = Make(Type(kBool, {2, 3}), {1, 0, 1, 0, 0, 1});
  const Value segments = Ints({1, -1, 1, 0});
  std::vector<Case> cases = {
      {"CONV_2D", {image, {4, 3, 3, 3}, {4}}, Strided(1, 0, {relu})},
      {"CONV_2D", {wide, {70, 3, 2, 20}, {70}}, Strided(2, 0)},
      {"CONV_2D", {image, {4, 2, 2, 3}}, Strided(2, 1)},
      {"CONV_2D", {wide, {35, 1, 1, 20}}, Strided(1, 0)},
      {"CONV_2D", {image, {4, 1, 1, 3}}, Strided(2, 0)},
      {"CONV_2D", {image, {4, 2, 2, 3}}, Strided(1, 0, dilated)},
      {"CONV_2D", {wide, {4, 2, 2, 10}}, Strided(1, 0)},
      {"CONV_2D", {wide, {4, 2, 2, 10}}, Strided(2, 0)},
      {"DEPTHWISE_CONV_2D",
       {wide, {1, 3, 3, 20}, {20}},
       Strided(1, 0, {A("fused_activation_function", 2)})},
      {"DEPTHWISE_CONV_2D", {wide, {1, 3, 3, 20}}, Strided(2, 0)},
      {"DEPTHWISE_CONV_2D", {image, {1, 2, 2, 6}}, Strided(1, 1, dilated)},
      {"TRANSPOSE_CONV", {Ints({2, 10, 12, 2}), {2, 3, 3, 3}, image, {2}}, Strided(2, 0)},
      {"Convolution2DTransposeBias", {image, {2, 2, 2, 3}, {2}}, Strided(2, 0)},
      {"CONV_3D", {{1, 4, 3, 3, 2}, {3, 2, 2, 2, 3}, {3}}, {A("stride_d", 2)}},
      {"CONV_3D_TRANSPOSE",
       {Ints({1, 4, 3, 3, 3}), {3, 2, 2, 3, 2}, {1, 2, 3, 3, 2}},
       {A("stride_d", 2)}},
      {"FULLY_CONNECTED", {{2, 3, 5}, {4, 5}, {4}}, {A("keep_num_dims", 1), relu}},
      {"BATCH_MATMUL", {{2, 3, 4}, {2, 4, 5}}},
      {"BATCH_MATMUL", {{2, 1, 4, 3}, {3, 5, 4}}, {A("adj_x", 1), A("adj_y", 1)}},
      {"Einsum", {{2, 3, 4}, {4, 5}}, {{"equation", {}, {}, "bij,jk->bki"}}},
      {"MAX_POOL_2D", {wide}, Strided(2, 0, pool)},
      {"AVERAGE_POOL_2D", {image}, Strided(2, 0, pool)},
      {"AVERAGE_POOL_2D", {{2, 3, 2, 3}}, Strided(1, 1, pool)},
      {"L2_POOL_2D", {image}, Strided(2, 1, pool)},
      {"RESIZE_BILINEAR", {image, Ints({7, 4})}, {A("half_pixel_centers", 1)}},
      {"RESIZE_NEAREST_NEIGHBOR", {image, Ints({7, 4})}},
      {"SOFTMAX", {image}, {F("beta", 0.7f)}},
      {"LOG_SOFTMAX", {{3, 4}}},
      {"L2_NORMALIZATION", {{3, 4}}},
      {"RMS_NORM", {image, {3}}},
      {"INSTANCE_NORM", {image, {3}, {3}}},
      {"FusedBatchNormV3", {image, {3}, {3}, {3}, Positive({3})}, {A("is_training", 0)}},
      {"LOCAL_RESPONSE_NORMALIZATION",
       {wide},
       {A("radius", 2), F("bias", 1), F("alpha", 0.5f), F("beta", 0.75f)}},
      {"ROPE", {{1, 2, 3, 4}, {1, 1, 3, 4}, {1, 1, 3, 4}}},
      {"ROPE", {{1, 2, 3, 4}, {1, 1, 3, 4}, {1, 1, 3, 4}}, {A("mode", 1)}},
      {"circlet.rotary", {{3, 2, 6}, {3, 2}, {3, 2}}},
      {"circlet.rotary", {{3, 2, 4}, {3, 2}, {3, 2}}, {A("interleaved", 1)}},
      {"circlet.gated_product", {{2, 5}, {2, 5}}},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", {{2, 3, 4}, {2, 4}, {2, 2}, {2}, State({2, 2})}, {tanh}},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM",
       {{2, 3, 4}, {3, 4}, {3, 4}, {3, 4}, {3, 4},        {3, 2},       {3, 2},
        {3, 2},    {3, 2}, {3},    {3},    {3},           {3},          {3},
        {3},       {3},    {2, 3}, {2},    State({2, 2}), State({2, 3})},
       {tanh}},
      {"GRU", {{3, 1, 4}, {6, 4}, {6}, {6, 2}, {6}, Zeros(Type(kFloat32, {1, 2}))}},
      {"GELU", {{9}}, {A("approximate", 1)}},
      {"LEAKY_RELU", {{9}}, {F("alpha", 0.2f)}},
      {"POW", {Positive({2, 3}), {3}}},
      {"DIV", {{2, 3}, Positive({2, 1})}},
      {"FLOOR_MOD", {{2, 3}, Positive({3})}},
      {"ADD_N", {{4}, {4}, {4}}},
      {"CUMSUM", {image, I32({}, {1})}, {A("exclusive", 1)}},
      {"SEGMENT_SUM", {{4, 2}, Ints({0, 0, 1, 2})}},
      {"SELECT", {mask, {2, 3}, {2, 3}}},
      {"SELECT_V2", {mask, {3}, {2, 1}}},
      {"RESHAPE", {image, Ints({6, -1})}},
      {"TRANSPOSE", {image, Ints({3, 0, 2, 1})}},
      {"BROADCAST_TO", {{3, 1}, Ints({2, 3, 4})}},
      {"CONCATENATION", {{2, 3}, {2, 1}}, {A("axis", -1)}},
      {"PACK", {{2, 3}, {2, 3}}, {A("axis", 1), A("values_count", 2)}},
      {"UNPACK", {{3, 2}}, {A("axis", 1), A("num", 2)}, {kFloat32, kFloat32}},
      {"SPLIT", {I32({}, {1}), {3, 4}}, {A("num_splits", 2)}, {kFloat32, kFloat32}},
      {"SPLIT_V", {{3, 4}, Ints({1, 3}), I32({}, {1})}, {A("num_splits", 2)}, {kFloat32, kFloat32}},
      {"SLICE", {{3, 4}, Ints({1, 1}), Ints({2, 2})}},
      {"STRIDED_SLICE",
       {{3, 4}, Ints({1, 3}), Ints({2, 0}), Ints({1, -2})},
       {A("shrink_axis_mask", 1)}},
      {"PAD", {{2, 3}, pads}},
      {"PADV2", {{2, 3}, pads, {1}}},
      {"MIRROR_PAD", {{2, 3}, pads}},
      {"TILE", {{2, 3}, Ints({2, 2})}},
      {"REVERSE_V2", {{2, 3}, Ints({1})}},
      {"SPACE_TO_DEPTH", {{1, 2, 4, 2}}, {A("block_size", 2)}},
      {"SPACE_TO_BATCH_ND", {{1, 3, 3, 2}, Ints({2, 2}), I32({2, 2}, {1, 0, 1, 2})}},
      {"GATHER", {{4, 3}, Ints({2, 0, 2})}},
      {"GATHER", {{4, 3}, Ints({2, 0, 2})}, {A("axis", 1)}},
      {"GATHER_ND", {{4, 3}, I32({2, 2}, {3, 1, 0, 2})}},
      {"EMBEDDING_LOOKUP", {Ints({2, 0, 2}), {4, 3}}},
      {"SCATTER_ND", {I32({3, 1}, {2, 0, 2}), {3, 2}, Ints({4, 2})}},
      {"DYNAMIC_UPDATE_SLICE", {{3, 4}, {1, 2}, Ints({1, 1})}},
      {"MATRIX_SET_DIAG", {{3, 3}, {3}}},
      {"TOPK_V2", {{3, 5}, I32({}, {2})}, {}, {kFloat32, kInt32}},
  };
  for (const char* op : {"ABS", "COS", "ELU", "Erf", "EXP", "GELU", "HARD_SWISH", "LOGISTIC", "NEG",
                         "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "SIN", "SQUARE", "TANH"}) {
    cases.push_back({op, {In({9}, -4)}});
  }
  for (const char* op : {"LOG", "RSQRT", "SQRT"}) cases.push_back({op, {Positive({9})}});
  for (const char* op :
       {"ADD", "ATAN2", "MAXIMUM", "MINIMUM", "MUL", "PRELU", "SQUARED_DIFFERENCE", "SUB"}) {
    cases.push_back({op, {{2, 3, 4}, {3, 1}}});
  }
  for (const char* op : {"MEAN", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "SUM"}) {
    cases.push_back({op, {{2, 3, 2}, Ints({0, -1})}});
  }
  for (const char* kind : {"MAX", "MIN", "PROD", "SUM"}) {
    cases.push_back({Format("UNSORTED_SEGMENT_{}", kind), {{4, 2}, segments, I32({}, {2})}});
  }
  return cases;
}

// The node on constants, with its first result added to the model's one input.
Graph GraphOf(const Case& one, Rng& rng, std::vector<std::string>& weights) {
  Graph graph;
  SubgraphBuilder b(graph);
  std::vector<TensorId> inputs;
  for (const In& in : one.inputs) {
    const Value value = in.value
                            ? *in.value
                            : Random(Type(kFloat32, in.shape), rng, in.low, std::abs(in.low) + 0.5);
    if (value.bytes.empty()) {
      inputs.push_back(b.subgraph().AddTensor({.type = value.type, .is_variable = true}));
    } else {
      inputs.push_back(b.Constant(value.type, value.bytes));
      if (!in.value) weights.push_back(b.tensor(inputs.back()).name);
    }
  }
  std::vector<TensorType> types;
  for (const DataType type : one.outputs) types.push_back(Type(type));
  const TensorId result =
      b.AddMany(Op(*OpRegistry::Get().Find(one.op), one.attributes), inputs, types)[0];
  b.Output(b.Add(Op(*OpRegistry::Get().Find("ADD"), Attributes()),
                 {result, b.Input("x", Type(kFloat32, {1}))}));
  return graph;
}

void ExpectRightGradients(const Case& one, const CompileOptions& options) {
  Rng rng(7);
  TrainOptions settings{.loss = Loss::kMeanSquaredError, .batch_size = 1, .compile = options};
  const Graph graph = GraphOf(one, rng, settings.trainable);
  Trainer trainer(Internals::ModelOf(graph), settings);
  const Value x = F32({1}, {0});
  const Value target = Random(Type(kFloat32, trainer.targets()[0].shape), rng);
  const auto loss_of = [&](const Graph& changed) {
    Session session(CompiledModel(Internals::ModelOf(changed), On("ref")));
    const Value y = RunSession(session, {x})[0];
    double sum = 0;
    for (int64_t i = 0; i < y.type.elements(); ++i) sum += std::pow(y.At(i) - target.At(i), 2);
    return sum / static_cast<double>(y.type.elements());
  };
  const TensorView batch[] = {{kFloat32, {}, x.bytes}, {kFloat32, {}, target.bytes}};
  const double loss = loss_of(graph);
  ASSERT_NEAR(trainer.Step(batch), loss, 1e-4 * loss);
  ASSERT_EQ(trainer.parameters().size(), settings.trainable.size());

  for (const Parameter& parameter : trainer.parameters()) {
    // Along a random direction, so that every element counts. The step is short enough to cross few
    // kinks, and long enough to stand out of float32's rounding.
    constexpr double kStep = 3e-4;
    const Value direction = Random(Type(kFloat32, parameter.shape), rng);
    const auto loss_at = [&](double step) {
      Graph changed = graph;
      Tensor& tensor = changed.subgraphs[0].tensors[parameter.tensor];
      std::vector<float> values =
          Value{tensor.type, {tensor.data.begin(), tensor.data.end()}}.As<float>();
      for (size_t i = 0; i < values.size(); ++i)
        values[i] += static_cast<float>(step * direction.At(i));
      tensor.data = std::as_bytes(std::span(values));
      return loss_of(changed);
    };
    double slope = 0;
    double size = 0;
    for (size_t i = 0; i < parameter.gradient.size(); ++i) {
      slope += parameter.gradient[i] * direction.At(i);
      size += std::pow(parameter.gradient[i], 2);
    }
    EXPECT_NEAR(slope, (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep),
                0.01 * std::sqrt(size) + 3e-4 * loss)
        << parameter.name;
  }
}

TEST(Gradients, MatchFiniteDifferences) {
  int number = 0;
  for (const Case& one : Cases()) {
    SCOPED_TRACE(Format("case {}: {}", number++, one.op));
    for (const char* backend : {"ref", "cpu"}) {
      EXPECT_EQ(ErrorOf([&] { ExpectRightGradients(one, On(backend, 2)); }), "no error") << backend;
    }
  }
}

}  // namespace
}  // namespace circlet::test
