// TensorFlow's operators, which a converter keeps as "Flex<name>" where its own kernel lacks a
// type, a rank or an option.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "base/error.h"
#include "compiler/passes/expansion.h"
#include "ops/registry.h"

namespace circlet {
namespace {

// clang-format off
constexpr Twin kTwins[] = {
    {"Abs", "ABS"}, {"Add", "ADD"}, {"AddN", "ADD_N"}, {"AddV2", "ADD"}, {"All", "REDUCE_ALL"},
    {"Any", "REDUCE_ANY"}, {"ArgMax", "ARG_MAX"}, {"ArgMin", "ARG_MIN"}, {"Atan2", "ATAN2"},
    {"BatchMatMul", "BATCH_MATMUL"}, {"BatchMatMulV2", "BATCH_MATMUL"},
    {"BatchMatMulV3", "BATCH_MATMUL"}, {"BatchToSpaceND", "BATCH_TO_SPACE_ND"},
    {"Bitcast", "BITCAST"}, {"BitwiseAnd", "STABLEHLO_AND"}, {"BitwiseXor", "BITWISE_XOR"},
    {"BroadcastArgs", "BROADCAST_ARGS"}, {"BroadcastTo", "BROADCAST_TO"},
    {"Bucketize", "BUCKETIZE"}, {"Cast", "CAST"}, {"Ceil", "CEIL"}, {"ComplexAbs", "COMPLEX_ABS"},
    {"Cos", "COS"}, {"Cumsum", "CUMSUM"}, {"DepthToSpace", "DEPTH_TO_SPACE"}, {"Div", "DIV"},
    {"Einsum", "Einsum"}, {"Elu", "ELU"}, {"Equal", "EQUAL"}, {"Erf", "Erf"}, {"Exp", "EXP"},
    {"ExpandDims", "EXPAND_DIMS"}, {"Fill", "FILL"}, {"Floor", "FLOOR"}, {"FloorDiv", "FLOOR_DIV"},
    {"FloorMod", "FLOOR_MOD"}, {"Gather", "GATHER"}, {"GatherNd", "GATHER_ND"},
    {"Greater", "GREATER"}, {"GreaterEqual", "GREATER_EQUAL"}, {"Imag", "IMAG"},
    {"LeakyRelu", "LEAKY_RELU"}, {"Less", "LESS"}, {"LessEqual", "LESS_EQUAL"}, {"Log", "LOG"},
    {"LogSoftmax", "LOG_SOFTMAX"}, {"LogicalAnd", "LOGICAL_AND"}, {"LogicalNot", "LOGICAL_NOT"},
    {"LogicalOr", "LOGICAL_OR"}, {"MatrixBandPart", "MatrixBandPart"},
    {"MatrixDiag", "MATRIX_DIAG"}, {"MatrixSetDiag", "MATRIX_SET_DIAG"}, {"Max", "REDUCE_MAX"},
    {"Maximum", "MAXIMUM"}, {"Mean", "MEAN"}, {"Min", "REDUCE_MIN"}, {"Minimum", "MINIMUM"},
    {"Mul", "MUL"}, {"Multinomial", "MULTINOMIAL"}, {"Neg", "NEG"}, {"NotEqual", "NOT_EQUAL"},
    {"OneHot", "ONE_HOT"}, {"Pad", "PAD"}, {"PadV2", "PADV2"}, {"Pow", "POW"},
    {"Prod", "REDUCE_PROD"}, {"RFFT2D", "RFFT2D"},
    {"RandomStandardNormal", "RANDOM_STANDARD_NORMAL"}, {"RandomUniform", "RANDOM_UNIFORM"},
    {"Range", "RANGE"}, {"Rank", "RANK"}, {"Real", "REAL"}, {"RealDiv", "DIV"}, {"Relu", "RELU"},
    {"Relu6", "RELU6"}, {"Reshape", "RESHAPE"}, {"ResizeBilinear", "RESIZE_BILINEAR"},
    {"ResizeNearestNeighbor", "RESIZE_NEAREST_NEIGHBOR"}, {"ReverseSequence", "REVERSE_SEQUENCE"},
    {"ReverseV2", "REVERSE_V2"}, {"RightShift", "RIGHT_SHIFT"}, {"Rint", "ROUND"},
    {"Round", "ROUND"}, {"Rsqrt", "RSQRT"}, {"ScatterNd", "SCATTER_ND"},
    {"SegmentSum", "SEGMENT_SUM"}, {"Select", "SELECT"}, {"SelectV2", "SELECT_V2"},
    {"Shape", "SHAPE"}, {"Sigmoid", "LOGISTIC"}, {"Sign", "SIGN"}, {"Sin", "SIN"},
    {"Slice", "SLICE"}, {"SpaceToBatchND", "SPACE_TO_BATCH_ND"}, {"SpaceToDepth", "SPACE_TO_DEPTH"},
    {"SparseToDense", "SPARSE_TO_DENSE"}, {"Sqrt", "SQRT"}, {"Square", "SQUARE"},
    {"SquaredDifference", "SQUARED_DIFFERENCE"}, {"Squeeze", "SQUEEZE"},
    {"StatelessRandomUniform", "StatelessRandomUniform"}, {"StridedSlice", "STRIDED_SLICE"},
    {"Sub", "SUB"}, {"Sum", "SUM"}, {"Tanh", "TANH"}, {"Tile", "TILE"}, {"TopKV2", "TOPK_V2"},
    {"Transpose", "TRANSPOSE"}, {"Unique", "UNIQUE"}, {"Unpack", "UNPACK"},
    {"UnsortedSegmentMax", "UNSORTED_SEGMENT_MAX"}, {"UnsortedSegmentMin", "UNSORTED_SEGMENT_MIN"},
    {"UnsortedSegmentProd", "UNSORTED_SEGMENT_PROD"},
    {"UnsortedSegmentSum", "UNSORTED_SEGMENT_SUM"}, {"Where", "WHERE"}, {"ZerosLike", "ZEROS_LIKE"}};

// The tensors state their own types and number, and the rest of these only permit or advise.
constexpr std::string_view kWithoutEffect[] = {
    "dtype", "element_dtype", "element_shape", "grad_a", "grad_b", "grad_x", "grad_y",
    "incompatible_shape_error", "index_type", "out_idx", "out_type", "output_dtype", "output_type",
    "shape_type", "sorted", "type", "use_cudnn_on_gpu", "validate_indices"};
// clang-format on

// A convolution's or a pool's input and options, with the channels moved last.
class Image {
 public:
  Image(Expansion& e, int rank) : e_(e), rank_(rank) {
    const std::string format = e.TakeText("data_format");
    channels_first_ = format.starts_with("NC");
    RequireSupported(format.empty() || std::ssize(format) == rank,
                     "data format {} is not implemented", format);
    std::vector<int64_t> order(rank);
    std::iota(order.begin(), order.end(), 0);
    input_ = channels_first_ ? e.Transposed(e.In(0), ChannelsLast(order, 1)) : e.In(0);
  }

  TensorId input() const { return input_; }

  // Of an option with `each` values for every axis, those of the spatial axes.
  std::vector<int64_t> Spatial(std::string_view name, int64_t otherwise, int each = 1) const {
    std::vector<int64_t> values = e_.TakeInts(name, static_cast<size_t>(rank_) * each, otherwise);
    if (channels_first_) values = ChannelsLast(values, each);
    for (int i = 0; i < each; ++i) {
      RequireSupported(values[i] == otherwise && values.end()[-1 - i] == otherwise,
                       "option {} along the batch or the channels is not implemented", name);
    }
    return {values.begin() + each, values.end() - each};
  }

  // The option "padding". Explicit padding is applied to the input.
  Attribute Padding() {
    const std::string padding = e_.TakeText("padding");
    if (padding == "EXPLICIT") {
      std::vector<int64_t> amounts = Spatial("explicit_paddings", 0, 2);
      amounts.insert(amounts.begin(), 2, 0);
      amounts.insert(amounts.end(), 2, 0);
      input_ = e_.Apply("PAD", {input_, e_.Ints(amounts, {rank_, 2})});
    }
    return Option("padding", padding == "SAME" ? 0 : 1);
  }

  Attributes WindowOptions() {
    const std::vector<int64_t> strides = Spatial("strides", 1), dilations = Spatial("dilations", 1);
    Attributes options = {Padding()};
    for (size_t i = 0; i < strides.size(); ++i) {
      const char axis = "dhw"[3 - strides.size() + i];
      options.push_back(Option(Format("stride_{}", axis), strides[i]));
      options.push_back(Option(Format("dilation_{}_factor", axis), dilations[i]));
    }
    return options;
  }

  void Finish(TensorId result) const {
    std::vector<int64_t> order = {0, rank_ - 1};
    for (int axis = 1; axis < rank_ - 1; ++axis) order.push_back(axis);
    e_.FinishWith(channels_first_ ? e_.Transposed(result, order) : result);
  }

 private:
  static std::vector<int64_t> ChannelsLast(std::vector<int64_t> values, ptrdiff_t each) {
    std::rotate(values.begin() + each, values.begin() + 2 * each, values.end());
    return values;
  }

  Expansion& e_;
  int rank_;
  bool channels_first_ = false;
  TensorId input_ = kAbsent;
};

void Conv2D(Expansion& e) {
  Image image(e, 4);
  const Attributes options = image.WindowOptions();
  image.Finish(e.Apply("CONV_2D", {image.input(), e.Transposed(e.In(1), {3, 0, 1, 2})}, options));
}

void DepthwiseConv2D(Expansion& e) {
  Image image(e, 4);
  const Attributes options = image.WindowOptions();
  const TensorId filter = e.In(1);  // [H, W, C, multiplier]
  const TensorId weights =
      e.Reshaped(filter, {e.Ints({1}), e.SizeOf(filter, 0), e.SizeOf(filter, 1), e.Ints({-1})});
  image.Finish(e.Apply("DEPTHWISE_CONV_2D", {image.input(), weights}, options));
}

void Conv3D(Expansion& e) {
  Image image(e, 5);
  const Attributes options = image.WindowOptions();
  image.Finish(e.Apply("CONV_3D", {image.input(), e.In(1)}, options));
}

// A pool over three axes is one over each plane, and then one across the planes.
template <bool kMaximum, int kRank>
void Pool(Expansion& e) {
  Image image(e, kRank);
  const std::vector<int64_t> sizes = image.Spatial("ksize", 1),
                             strides = image.Spatial("strides", 1);
  const std::string padding = e.TakeText("padding");
  RequireSupported(padding != "EXPLICIT", "explicit padding is not implemented");
  const auto pool = [&](TensorId x, size_t height_axis, int64_t width, int64_t stride_w) {
    return e.Apply(kMaximum ? "MAX_POOL_2D" : "AVERAGE_POOL_2D", {x},
                   {Option("padding", padding == "SAME" ? 0 : 1),
                    Option("filter_height", sizes[height_axis]), Option("filter_width", width),
                    Option("stride_h", strides[height_axis]), Option("stride_w", stride_w)});
  };
  const TensorId x = image.input();
  if (kRank == 4) return image.Finish(pool(x, 0, sizes[1], strides[1]));
  const TensorId any = e.Ints({-1}), batch = e.SizeOf(x, 0), channels = e.SizeOf(x, 4);
  const TensorId planes = pool(e.Reshaped(x, {any, e.SizeOf(x, 2), e.SizeOf(x, 3), channels}), 1,
                               sizes.back(), strides.back());
  const TensorId pooled = pool(e.Reshaped(planes, {batch, e.SizeOf(x, 1), any, channels}), 0, 1, 1);
  image.Finish(
      e.Reshaped(pooled, {batch, any, e.SizeOf(planes, 1), e.SizeOf(planes, 2), channels}));
}

void BiasAdd(Expansion& e) {
  TensorId bias = e.In(1);
  if (e.TakeText("data_format").starts_with("NC")) {
    RequireSupported(e.Rank(e.In(0)) >= 2, "the rank of its input is not known");
    std::vector<int64_t> shape(e.Rank(e.In(0)) - 1, 1);
    shape[0] = -1;
    bias = e.Apply("RESHAPE", {bias, e.Ints(shape)});
  }
  e.Finish("ADD", {e.In(0), bias});
}

void Concat(Expansion& e) {
  e.In(1);
  std::vector<TensorId> pieces = e.node().inputs;
  pieces.pop_back();
  e.Finish("CONCATENATION", pieces,
           {Option("axis", e.ConstantIn(static_cast<int>(pieces.size())))});
}

void Pack(Expansion& e) {
  e.Finish(
      "PACK", e.node().inputs,
      {Option("values_count", std::ssize(e.node().inputs)), Option("axis", e.TakeInt("axis"))});
}

void Split(Expansion& e) {
  e.Finish(e.node().inputs.size() == 2 ? "SPLIT" : "SPLIT_V", e.node().inputs,
           {Option("num_splits", e.TakeInt("num_split"))});
}

void Gather(Expansion& e) {
  e.Finish("GATHER", {e.In(0), e.In(1)},
           {Option("axis", e.ConstantIn(2)), Option("batch_dims", e.TakeInt("batch_dims"))});
}

void MatMul(Expansion& e) {
  e.Finish("BATCH_MATMUL", {e.In(0), e.In(1)},
           {Option("adj_x", e.TakeInt("transpose_a")), Option("adj_y", e.TakeInt("transpose_b"))});
}

void MirrorPad(Expansion& e) {
  e.Finish("MIRROR_PAD", e.node().inputs, {Option("mode", e.TakeText("mode") == "SYMMETRIC")});
}

void Softmax(Expansion& e) { e.Finish("SOFTMAX", {e.In(0)}, {{.name = "beta", .floats = {1}}}); }

void Identity(Expansion& e) {
  e.Finish("RESHAPE", {e.In(0), e.Apply("SHAPE", {e.In(0)}, {}, DataType::kInt32)});
}

void Size(Expansion& e) {
  e.Finish("REDUCE_PROD", {e.Apply("SHAPE", {e.In(0)}, {}, e.TypeOf(e.Out()).dtype), e.Ints({0})});
}

void ClipByValue(Expansion& e) {
  e.Finish("MAXIMUM", {e.Apply("MINIMUM", {e.In(0), e.In(2)}), e.In(1)});
}

void IsNan(Expansion& e) { e.Finish("NOT_EQUAL", {e.In(0), e.In(0)}); }

template <bool kFinite>
void ComparedWithInfinity(Expansion& e) {
  e.Finish(kFinite ? "LESS" : "EQUAL",
           {e.Apply("ABS", {e.In(0)}), e.ScalarLike(e.In(0), INFINITY)});
}

void Reciprocal(Expansion& e) { e.Finish("DIV", {e.ScalarLike(e.In(0), 1), e.In(0)}); }

void Atan(Expansion& e) { e.Finish("ATAN2", {e.In(0), e.ScalarLike(e.In(0), 1)}); }

void Tan(Expansion& e) { e.Finish("DIV", {e.Apply("SIN", {e.In(0)}), e.Apply("COS", {e.In(0)})}); }

// Updates that are out of range are dropped, as on TensorFlow's GPUs.
void TensorScatter(Expansion& e) {
  const std::string_view kind = e.node().op_name().substr(std::size("FlexTensorScatter") - 1);
  const TensorId indices = e.In(1);
  const int batch_axes = e.Rank(indices) - 1;
  const int64_t depth = e.Dims(indices).back();
  const Tensor& declared = e.tensor(indices);
  RequireSupported(batch_axes >= 0 && depth <= e.Rank(e.In(0)) &&
                       (declared.shape_signature.empty() || declared.shape_signature.back() >= 0),
                   "the ranks of its inputs are not known");
  std::vector<int64_t> addressed(depth), window(e.Rank(e.In(0)) - depth);
  std::iota(addressed.begin(), addressed.end(), 0);
  std::iota(window.begin(), window.end(), batch_axes);

  const Node none = {e.node().op};
  Expansion body(e.graph(), SubgraphBuilder(e.graph()).index(), none, {});
  const TensorType scalar = {e.TypeOf(e.In(0)).dtype};
  const TensorId old = body.Input("old", scalar), update = body.Input("update", scalar);
  const char* combiner = kind == "Max" ? "MAXIMUM" : kind == "Min" ? "MINIMUM" : "ADD";
  body.Output(kind == "Update" ? update : body.Apply(combiner, {old, update}));

  e.Finish("STABLEHLO_SCATTER",
           {e.In(0), indices, kind == "Sub" ? e.Apply("NEG", {e.In(2)}) : e.In(2)},
           {{"update_window_dims", window},
            {"inserted_window_dims", addressed},
            {"scatter_dims_to_operand_dims", addressed},
            Option("index_vector_dim", batch_axes),
            Option("update_computation_subgraph_index", body.index())});
}

// clang-format off
constexpr Recipe kRecipes[] = {
    {"Atan", Atan}, {"AvgPool", Pool<false, 4>}, {"AvgPool3D", Pool<false, 5>}, {"BiasAdd", BiasAdd},
    {"ClipByValue", ClipByValue}, {"ConcatV2", Concat}, {"Conv2D", Conv2D}, {"Conv3D", Conv3D},
    {"DepthwiseConv2dNative", DepthwiseConv2D}, {"GatherV2", Gather}, {"Identity", Identity},
    {"Inv", Reciprocal}, {"IsFinite", ComparedWithInfinity<true>},
    {"IsInf", ComparedWithInfinity<false>}, {"IsNan", IsNan}, {"MatMul", MatMul},
    {"MaxPool", Pool<true, 4>}, {"MaxPool3D", Pool<true, 5>}, {"MirrorPad", MirrorPad},
    {"Pack", Pack}, {"Reciprocal", Reciprocal}, {"Size", Size}, {"Snapshot", Identity},
    {"Softmax", Softmax}, {"Split", Split}, {"SplitV", Split}, {"StopGradient", Identity},
    {"Tan", Tan}, {"TensorScatterAdd", TensorScatter}, {"TensorScatterMax", TensorScatter},
    {"TensorScatterMin", TensorScatter}, {"TensorScatterSub", TensorScatter},
    {"TensorScatterUpdate", TensorScatter}};
// clang-format on

}  // namespace

bool ExpandFlex(Expansion& expansion) {
  std::string_view op = expansion.node().op_name();
  if (!op.starts_with("Flex")) return false;
  op.remove_prefix(4);
  expansion.Ignore([](std::string_view name) {
    // TensorFlow capitalizes the names of types and counts, and one other.
    const bool is_type = !name.empty() && name[0] >= 'A' && name[0] <= 'Z' && name != "Truncate";
    return is_type || std::ranges::count(kWithoutEffect, name) != 0;
  });
  if (op == "SpaceToDepth" || op == "DepthToSpace") {
    const std::string format = expansion.TakeText("data_format");
    RequireSupported(!format.starts_with("NC"), "data format {} is not implemented", format);
  }
  // Converters also write the tensor lists without the prefix, as custom operators.
  if (op.find("TensorList") != std::string_view::npos && OpRegistry::Get().Find(op) != nullptr) {
    const Twin itself[] = {{op, op}};
    return Expand(op, itself, {}, expansion);
  }
  return Expand(op, kTwins, kRecipes, expansion);
}

}  // namespace circlet
