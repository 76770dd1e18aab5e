// StableHLO's operators that converters leave where TFLite has no kernel.

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "compiler/passes/expansion.h"

namespace circlet {
namespace {

using List = std::vector<int64_t>;

// clang-format off
constexpr Twin kTwins[] = {
    {"ABS", "ABS"}, {"CONVERT", "CAST"}, {"COSINE", "COS"}, {"DIVIDE", "DIV"},
    {"EXPONENTIAL", "EXP"}, {"FLOOR", "FLOOR"}, {"LOG", "LOG"}, {"LOGISTIC", "LOGISTIC"},
    {"NEGATE", "NEG"}, {"POWER", "POW"}, {"RSQRT", "RSQRT"}, {"SELECT", "SELECT_V2"},
    {"SUBTRACT", "SUB"}, {"TANH", "TANH"}};
// clang-format on

// The axes of an operand in the order first, spatial ones, last.
List Order(Expansion& e, std::string_view first, std::string_view spatial, std::string_view last) {
  List order = e.Take(spatial).ints;
  order.insert(order.begin(), e.TakeInt(first));
  order.push_back(e.TakeInt(last));
  return order;
}

// Of the spatial axes, with `edge` for the batch and the channels.
List Framed(List values, int64_t edge) {
  values.insert(values.begin(), edge);
  values.push_back(edge);
  return values;
}

// Of each spatial axis.
struct Steps {
  List strides;
  List dilations;
  bool spreads = false;  // The strides are those of a transposed convolution.

  Attributes Options() const {
    Attributes options = {Option("padding", 1)};
    for (size_t i = 0; i < strides.size(); ++i) {
      const char axis = "dhw"[3 - strides.size() + i];
      options.push_back(Option(Format("stride_{}", axis), strides[i]));
      options.push_back(Option(Format("dilation_{}_factor", axis), dilations[i]));
    }
    return options;
  }
};

// These two take input [N, spatial..., C] and weights [O, spatial..., C], and do not pad.
TensorId Convolve3D(Expansion& e, TensorId x, TensorId weights, const Steps& steps) {
  if (!steps.spreads) {
    return e.Apply("CONV_3D", {x, e.Transposed(weights, {1, 2, 3, 4, 0})}, steps.Options());
  }
  const auto span = [&](TensorId of, const List& factors) {  // (size - 1) * factor, for each axis.
    const TensorId sizes = e.Apply("SHAPE", {of}, {}, DataType::kInt32);
    return e.Apply("MUL", {e.Apply("SUB", {sizes, e.Int(1)}), e.Ints(factors)});
  };
  const TensorId filter = e.Apply("REVERSE_V2", {weights, e.Ints({1, 2, 3})});
  const TensorId window = e.Apply(
      "GATHER", {span(weights, {1, steps.dilations[0], steps.dilations[1], steps.dilations[2], 0}),
                 e.Ints({4, 1, 2, 3, 0})});
  const TensorId starts = span(x, {1, steps.strides[0], steps.strides[1], steps.strides[2], 0});
  const TensorId shape = e.Apply("ADD", {e.Apply("ADD", {starts, window}), e.Int(1)});
  return e.Apply("CONV_3D_TRANSPOSE", {shape, e.Transposed(filter, {1, 2, 3, 0, 4}), x},
                 steps.Options());
}

TensorId Convolve(Expansion& e, TensorId x, TensorId weights, const Steps& steps, int64_t groups) {
  if (steps.strides.size() == 1) {
    const TensorId height = e.Ints({1});
    const TensorId rows =
        Convolve(e, e.Apply("EXPAND_DIMS", {x, height}), e.Apply("EXPAND_DIMS", {weights, height}),
                 {{1, steps.strides[0]}, {1, steps.dilations[0]}}, groups);
    return e.Apply("SQUEEZE", {rows}, {Option("squeeze_dims", 1)});
  }
  if (steps.strides.size() == 2) return e.Apply("CONV_2D", {x, weights}, steps.Options());
  if (groups == 1) return Convolve3D(e, x, weights, steps);
  const auto split = [&](TensorId whole, int axis) {
    return e.ApplyMany("SPLIT", {e.Int(axis), whole}, {Option("num_splits", groups)},
                       std::vector<TensorType>(groups, {e.TypeOf(whole).dtype}));
  };
  std::vector<TensorId> results = split(x, 4);
  const std::vector<TensorId> filters = split(weights, 0);
  for (int64_t i = 0; i < groups; ++i) results[i] = Convolve3D(e, results[i], filters[i], steps);
  return e.Apply("CONCATENATION", results, {Option("axis", 4)});
}

// Negative padding crops.
TensorId Padded(Expansion& e, TensorId x, const List& low, const List& high, const List& interior) {
  return e.Apply("STABLEHLO_PAD", {x, e.ScalarLike(x, 0)},
                 {{"edge_padding_low", Framed(low, 0)},
                  {"edge_padding_high", Framed(high, 0)},
                  {"interior_padding", Framed(interior, 0)}});
}

void Convolution(Expansion& e) {
  constexpr int64_t kMostGroups = 4096;  // Each one of a 3-D convolution becomes a node.
  const List input_order =
      Order(e, "input_batch_dimension", "input_spatial_dimensions", "input_feature_dimension");
  const List kernel_order = Order(e, "kernel_output_feature_dimension", "kernel_spatial_dimensions",
                                  "kernel_input_feature_dimension");
  const List output_order =
      Order(e, "output_batch_dimension", "output_spatial_dimensions", "output_feature_dimension");
  const size_t axes = input_order.size() - 2;
  const int64_t groups = e.TakeInt("feature_group_count");
  RequireSupported(axes >= 1 && axes <= 3, "{} spatial axes are not implemented", axes);
  RequireSupported(e.TakeInt("batch_group_count") <= 1, "groups of batches are not implemented");
  RequireSupported(groups >= 1 && (axes < 3 || groups <= kMostGroups),
                   "{} groups are not implemented", groups);
  RequireSupported(!e.TypeOf(e.In(0)).quantized(), "quantized operands are not implemented");
  e.Take("precision_config");

  const List padding = e.TakeInts("padding", 2 * axes, 0);
  const List spacing = e.TakeInts("lhs_dilation", axes, 1);
  const List reversal = e.TakeInts("window_reversal", axes, 0);
  Steps steps = {e.TakeInts("window_strides", axes, 1), e.TakeInts("rhs_dilation", axes, 1)};
  // A transposed convolution spares the products with the zeros between the input's elements. Its
  // result is that for padding by a window less one.
  const List ones(axes, 1);
  steps.spreads =
      axes == 3 && steps.strides == ones && spacing != ones && e.tensor(e.In(1)).constant();
  if (steps.spreads) steps.strides = spacing;
  TensorId weights = e.Transposed(e.In(1), kernel_order);
  Require(!steps.spreads || e.Rank(weights) == std::ssize(input_order), "the kernel's axes are {}",
          kernel_order);
  List low, high, interior, reversed;
  for (size_t i = 0; i < axes; ++i) {
    const int axis = static_cast<int>(i) + 1;
    for (const int64_t size :
         {spacing[i], steps.dilations[i], padding[2 * i], padding[2 * i + 1]}) {
      Require(size >= -kMaxElements && size <= kMaxElements, "{} is out of range", size);
    }
    const int64_t given = steps.spreads ? (e.Dims(weights)[axis] - 1) * steps.dilations[i] : 0;
    low.push_back(padding[2 * i] - given);
    high.push_back(padding[2 * i + 1] - given);
    interior.push_back(steps.spreads ? 0 : spacing[i] - 1);
    if (reversal[i] != 0) reversed.push_back(axis);
  }
  if (!reversed.empty()) weights = e.Apply("REVERSE_V2", {weights, e.Ints(reversed)});
  const TensorId x = e.Transposed(e.In(0), input_order);
  const TensorId result =
      steps.spreads ? Padded(e, Convolve(e, x, weights, steps, groups), low, high, interior)
                    : Convolve(e, Padded(e, x, low, high, interior), weights, steps, groups);

  List back(axes + 2);  // The inverse of output_order.
  std::iota(back.begin(), back.end(), 0);
  Require(std::ranges::is_permutation(output_order, back), "the output's axes are {}",
          output_order);
  for (size_t i = 0; i < back.size(); ++i) back[output_order[i]] = static_cast<int64_t>(i);
  e.FinishWith(e.Transposed(result, back));
}

void Concatenate(Expansion& e) {
  e.Finish("CONCATENATION", e.node().inputs, {Option("axis", e.TakeInt("dimension"))});
}

void Transpose(Expansion& e) { e.FinishWith(e.Transposed(e.In(0), e.Take("permutation").ints)); }

void Clamp(Expansion& e) { e.Finish("MINIMUM", {e.Apply("MAXIMUM", {e.In(1), e.In(0)}), e.In(2)}); }

void Or(Expansion& e) {
  const TensorId a = e.In(0), b = e.In(1);
  if (e.TypeOf(a).dtype == DataType::kBool) return e.Finish("LOGICAL_OR", {a, b});
  e.Finish("BITWISE_XOR", {e.Apply("BITWISE_XOR", {a, b}), e.Apply("STABLEHLO_AND", {a, b})});
}

constexpr Recipe kRecipes[] = {{"CLAMP", Clamp},
                               {"CONCATENATE", Concatenate},
                               {"CONVOLUTION", Convolution},
                               {"OR", Or},
                               {"TRANSPOSE", Transpose}};

}  // namespace

bool ExpandStablehlo(Expansion& expansion) {
  constexpr std::string_view kPrefix = "STABLEHLO_";
  const std::string_view op = expansion.node().op_name();
  return !expansion.node().custom && op.starts_with(kPrefix) &&
         Expand(op.substr(kPrefix.size()), kTwins, kRecipes, expansion);
}

}  // namespace circlet
