#include "ops/gradient/gradient.h"

#include <algorithm>
#include <cctype>

namespace circlet {
namespace {

using enum DataType;

// The entries for height and width of a list whose others must be `neutral`.
std::vector<int64_t> Spatial(const std::vector<int64_t>& list, size_t per_axis, int64_t neutral,
                             std::string_view name) {
  Require(list.size() == 4 * per_axis, "option {} is {}; expected {} values", name, list,
          4 * per_axis);
  for (size_t i = 0; i < list.size(); ++i) {
    const bool spatial = i >= per_axis && i < 3 * per_axis;
    RequireSupported(spatial ? list[i] >= neutral && list[i] <= INT32_MAX : list[i] == neutral,
                     "option {} = {} is not implemented", name, list);
  }
  const auto skipped = static_cast<ptrdiff_t>(per_axis);
  return {list.begin() + skipped, list.end() - skipped};
}

Shape ImageShapeIn(const BoundNode& node, int input) {
  const Shape shape = node.Ints(input);
  Require(shape.rank() == 4, "input {} gives the shape {}; expected rank 4", input, shape);
  return shape;
}

WindowGeometry ConvGeometry(const WindowGradient& op, const BoundNode& node, const Shape& input,
                            const Shape& filter, bool depthwise) {
  node.RequireCounts(3, 3);
  node.Output(0, kFloat32);
  const int64_t groups = depthwise ? input[3] : input[3] / std::max<int64_t>(filter[2], 1);
  const int64_t outputs = depthwise ? filter[2] * filter[3] : filter[3];
  Require(groups > 0 && filter[2] * (depthwise ? 1 : groups) == input[3] && outputs % groups == 0,
          "filter {} does not fit input {}", filter, input);
  WindowGeometry geometry =
      op.Forward(input, filter[0], filter[1], outputs, node.Input(2, kFloat32, 4));
  geometry.groups = groups;
  return geometry;
}

// A caller who passes text to classify has not named a file, so the input must say what it is for.
bool SpeaksOfFiles(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return std::ranges::any_of(
      std::initializer_list<const char*>{"path", "file", "checkpoint", "ckpt", "save", "restore"},
      [&](const char* word) { return name.find(word) != std::string::npos; });
}

void RequireCallersPath(const BoundNode& node) {
  const Operand& path = node.Input(0, kString);
  Require(path.elements() == 1, "input 0 is {}; expected one path", path);
  const Graph& graph = node.graph();
  bool from_caller = std::ranges::count(graph.subgraphs[node.subgraph()].inputs, path.id) != 0;
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& other : subgraph.nodes) {
      from_caller &= std::ranges::count(other.op.subgraphs(), node.subgraph()) == 0;
    }
  }
  RequireSupported(from_caller,
                   "its path is not an input of the model; a model may only use a "
                   "file that its caller names");
  // The caller sees a signature's names, or else the tensor's.
  bool has_signature = false;
  bool named = true;
  for (const SignatureDef& signature : graph.signatures) {
    if (signature.subgraph != node.subgraph()) continue;
    for (const SignatureDef::Alias& alias : signature.inputs) {
      if (alias.tensor != path.id) continue;
      has_signature = true;
      named &= SpeaksOfFiles(signature.key + " " + alias.name);
    }
  }
  RequireSupported(has_signature ? named : SpeaksOfFiles(node.Declaration(path).name),
                   "its path comes from input '{}', whose name does not say that it is a path",
                   node.Declaration(path).name);
}

}  // namespace

Shapes ReluGrad::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  node.Output(0, kFloat32);
  const Operand& gradient = node.Input(0, kFloat32);
  Require(node.Input(1, kFloat32).shape == gradient.shape, "gradient {} does not match {}",
          gradient, node.Input(1));
  return gradient.shape;
}

WindowGradient WindowGradient::Of(const WindowGeometry& forward) {
  const WindowAxis& y = forward.height;
  const WindowAxis& x = forward.width;
  return {{1, y.stride, x.stride, 1},
          {1, y.dilation, x.dilation, 1},
          "EXPLICIT",
          {0, 0, y.pad_before, y.pad_after(), x.pad_before, x.pad_after(), 0, 0}};
}

void WindowGradient::Fields(FieldList& field) {
  field("strides", strides);
  field("dilations", dilations);
  field("padding", padding);
  field("explicit_paddings", explicit_paddings);
  field("data_format", data_format);
}

WindowGeometry WindowGradient::Forward(const Shape& input, int64_t height, int64_t width,
                                       int64_t channels, const Operand& gradient) const {
  RequireSupported(data_format == "NHWC", "data format {} is not implemented", data_format);
  Require(padding == "SAME" || padding == "VALID" || padding == "EXPLICIT",
          "there is no padding '{}'", padding);
  const std::vector<int64_t> stride = Spatial(strides, 1, 1, "strides");
  const std::vector<int64_t> dilation = Spatial(dilations, 1, 1, "dilations");
  Window window = {padding == "SAME" ? Padding::kSame : Padding::kValid,
                   static_cast<int32_t>(stride[0]), static_cast<int32_t>(stride[1]),
                   static_cast<int32_t>(dilation[0]), static_cast<int32_t>(dilation[1])};
  if (padding == "EXPLICIT") {
    window.explicit_padding = Spatial(explicit_paddings, 2, 0, "explicit_paddings");
  }
  WindowGeometry geometry = window.Slide(input, height, width);
  geometry.output_channels = channels;
  Require(gradient.shape == geometry.OutputShape(), "the gradient is {}; expected shape {}",
          gradient, geometry.OutputShape());
  return geometry;
}

WindowGeometry Conv2DBackpropFilter::Geometry(const BoundNode& node) const {
  return ConvGeometry(*this, node, node.Input(0, kFloat32, 4).shape, ImageShapeIn(node, 1), false);
}

Shapes Conv2DBackpropFilter::Infer(const BoundNode& node) const {
  Geometry(node);
  return ImageShapeIn(node, 1);
}

WindowGeometry DepthwiseBackpropFilter::Geometry(const BoundNode& node) const {
  return ConvGeometry(*this, node, node.Input(0, kFloat32, 4).shape, ImageShapeIn(node, 1), true);
}

Shapes DepthwiseBackpropFilter::Infer(const BoundNode& node) const {
  Geometry(node);
  return ImageShapeIn(node, 1);
}

WindowGeometry Conv2DBackpropInput::Geometry(const BoundNode& node) const {
  return ConvGeometry(*this, node, ImageShapeIn(node, 0), node.Input(1, kFloat32, 4).shape, false);
}

Shapes Conv2DBackpropInput::Infer(const BoundNode& node) const {
  Geometry(node);
  return ImageShapeIn(node, 0);
}

WindowGeometry DepthwiseBackpropInput::Geometry(const BoundNode& node) const {
  return ConvGeometry(*this, node, ImageShapeIn(node, 0), node.Input(1, kFloat32, 4).shape, true);
}

Shapes DepthwiseBackpropInput::Infer(const BoundNode& node) const {
  Geometry(node);
  return ImageShapeIn(node, 0);
}

void PoolGradient::Fields(FieldList& field) {
  WindowGradient::Fields(field);
  field("ksize", ksize);
}

WindowGeometry PoolGradient::Forward(const Shape& input, const Operand& gradient) const {
  const std::vector<int64_t> size = Spatial(ksize, 1, 1, "ksize");
  return WindowGradient::Forward(input, size[0], size[1], input[3], gradient);
}

WindowGeometry MaxPoolGrad::Geometry(const BoundNode& node) const {
  return Forward(node.Input(0, kFloat32, 4).shape, node.Input(2, kFloat32));
}

Shapes MaxPoolGrad::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  node.Output(0, kFloat32);
  Require(node.Input(1, kFloat32).shape == Geometry(node).OutputShape(),
          "the pool's output {} does not match its gradient {}", node.Input(1), node.Input(2));
  return node.Input(0).shape;
}

WindowGeometry AvgPoolGrad::Geometry(const BoundNode& node) const {
  return Forward(ImageShapeIn(node, 0), node.Input(1, kFloat32));
}

Shapes AvgPoolGrad::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  node.Output(0, kFloat32);
  Geometry(node);
  return ImageShapeIn(node, 0);
}

std::vector<int64_t> BroadcastGradientArgs::Axes(const BoundNode& node, int which) {
  const Shape shapes[] = {node.Ints(0), node.Ints(1)};
  const int rank = Broadcast(shapes[0], shapes[1]).rank();
  std::vector<int64_t> axes;
  // As in TensorFlow, an axis that is 1 in both is listed for both, unless the shapes are equal.
  for (int axis = 0; axis < rank && shapes[0] != shapes[1]; ++axis) {
    if (shapes[which].PaddedTo(rank)[axis] == 1) axes.push_back(axis);
  }
  return axes;
}

Shapes BroadcastGradientArgs::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2, 2);
  std::vector<Shape> shapes;
  for (const int which : {0, 1}) {
    node.Input(which, kIndexTypes, 1);
    node.Output(which, kIndexTypes);
    shapes.push_back({std::ssize(Axes(node, which))});
  }
  return shapes;
}

Shapes SaveTensors::Infer(const BoundNode& node) const {
  node.RequireCounts(2, BoundNode::kUnlimited, 0);
  RequireCallersPath(node);
  Require(node.Input(1, kString).elements() == node.input_count() - 2,
          "it has {} names for {} tensors", node.Input(1).elements(), node.input_count() - 2);
  for (int i = 2; i < node.input_count(); ++i) node.Input(i, kPlainTypes);
  return {};
}

Shapes RestoreTensor::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  RequireCallersPath(node);
  Require(node.Input(1, kString).elements() == 1, "input 1 is {}; expected one name",
          node.Input(1));
  node.Output(0, kPlainTypes);
  return Shapes::AtRunTime();
}

}  // namespace circlet
