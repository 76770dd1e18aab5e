// Operators on images, which ACL has in either layout.

#include "lowering.h"

namespace circlet::acl {
namespace {

arm::PadStrideInfo PadsAndStrides(const Node& node) {
  const std::span<const int64_t> pads = Ints(node, ".pads");
  Require(pads[1] >= 0 && pads[3] >= 0, "the output reaches past the last window");
  return arm::PadStrideInfo(Int(node, "stride_w"), Int(node, "stride_h"), pads[2], pads[3], pads[0],
                            pads[1], arm::DimensionRoundingType::FLOOR);
}

arm::Size2D Dilation(const Node& node) {
  return arm::Size2D(Int(node, "dilation_w_factor"), Int(node, "dilation_h_factor"));
}

void LowerConvolution(const Node& node, Lowering& acl) {
  const Tensor& input = *node.inputs[0];
  RequireOneType(input, *node.inputs[1], *node.outputs[0]);
  Require(node.inputs[1]->shape[3] == input.shape[3], "it is a grouped convolution");
  acl.Add<ACL(ConvolutionLayer)>(acl.In(input), acl.Weights(node.inputs[1], acl.LayoutOf(input)),
                                 acl.Weights(OptionalInput(node, 2), kRowMajor),
                                 acl.Out(*node.outputs[0]), PadsAndStrides(node),
                                 arm::WeightsInfo(), Dilation(node), FusedActivation(node));
}

void LowerDepthwise(const Node& node, Lowering& acl) {
  const Tensor& input = *node.inputs[0];
  RequireOneType(input, *node.inputs[1], *node.outputs[0]);
  const unsigned multiplier = node.outputs[0]->shape[3] / input.shape[3];
  acl.Add<ACL(DepthwiseConvolutionLayer)>(
      acl.In(input), acl.Weights(node.inputs[1], acl.LayoutOf(input)),
      acl.Weights(OptionalInput(node, 2), kRowMajor), acl.Out(*node.outputs[0]),
      PadsAndStrides(node), multiplier, FusedActivation(node), Dilation(node));
}

void LowerTransposeConvolution(const Node& node, Lowering& acl) {
  const Tensor& output = *node.outputs[0];
  const Layout layout = acl.LayoutOf(output);
  RequireOneType(*node.inputs[2], *node.inputs[1], output);
  Value* sums = acl.New(output, layout);
  Value* bias = acl.Weights(OptionalInput(node, 3), kRowMajor);
  if (bias) bias->tensor.info()->set_data_layout(sums->info().data_layout());  // ACL compares them.
  acl.Add<ACL(DeconvolutionLayer)>(acl.In(*node.inputs[2]), acl.Weights(node.inputs[1], layout),
                                   bias, sums, PadsAndStrides(node));
  acl.Define(output, acl.Activated(sums, FusedActivation(node)), layout);
}

template <arm::PoolingType kType>
void LowerPool(const Node& node, Lowering& acl) {
  const Tensor& output = *node.outputs[0];
  const Layout layout = acl.LayoutOf(output);
  Value* pooled = acl.New(output, layout);
  const arm::Size2D window(Int(node, "filter_width"), Int(node, "filter_height"));
  acl.Add<ACL(PoolingLayer)>(acl.In(*node.inputs[0]), pooled,
                             arm::PoolingLayerInfo(kType, window, pooled->info().data_layout(),
                                                   PadsAndStrides(node), /*exclude_padding=*/true));
  acl.Define(output, acl.Activated(pooled, FusedActivation(node)), layout);
}

template <arm::InterpolationPolicy kPolicy>
void LowerResize(const Node& node, Lowering& acl) {
  RequireSameQuantization(*node.inputs[0], *node.outputs[0]);
  const auto sampling =
      Int(node, "half_pixel_centers") ? arm::SamplingPolicy::CENTER : arm::SamplingPolicy::TOP_LEFT;
  acl.Add<ACL(Scale)>(acl.In(*node.inputs[0]), acl.Out(*node.outputs[0]),
                      arm::ScaleKernelInfo(kPolicy, arm::BorderMode::REPLICATE, {}, sampling,
                                           /*use_padding=*/false, Int(node, "align_corners")));
}

template <typename Function>
void LowerBlocks(const Node& node, Lowering& acl) {
  RequireSameQuantization(*node.inputs[0], *node.outputs[0]);
  acl.Add<Function>(acl.In(*node.inputs[0]), acl.Out(*node.outputs[0]),
                    static_cast<int32_t>(Int(node, "block_size")));
}

void LowerBatchBlocks(const Node& node, Lowering& acl) {
  const std::vector<int64_t> block = ConstantInts(*node.inputs[1]);
  const std::vector<int64_t> edges = ConstantInts(*node.inputs[2]);  // Top, bottom, left, right.
  Require(node.inputs[0]->rank == 4 && block.size() == 2, "the input is not an image");
  RequireSameQuantization(*node.inputs[0], *node.outputs[0]);
  Value* input = acl.In(*node.inputs[0]);
  Value* output = acl.Out(*node.outputs[0]);
  const int32_t height = block[0], width = block[1];
  if (Is(node, "SPACE_TO_BATCH_ND")) {
    acl.Add<ACL(SpaceToBatchLayer)>(input, width, height, arm::Size2D(edges[2], edges[0]),
                                    arm::Size2D(edges[3], edges[1]), output);
  } else {
    acl.Add<ACL(BatchToSpaceLayer)>(input, width, height, output,
                                    arm::CropInfo(edges[2], edges[3], edges[0], edges[1]));
  }
}

void LowerLocalResponse(const Node& node, Lowering& acl) {
  Require(node.inputs[0]->rank == 4, "the input is not an image");
  const uint32_t span = 2 * std::min(Int(node, "radius"), node.inputs[0]->shape[3]) + 1;
  acl.Add<ACL(NormalizationLayer)>(
      acl.In(*node.inputs[0]), acl.Out(*node.outputs[0]),
      arm::NormalizationLayerInfo(arm::NormType::CROSS_MAP, span, Float(node, "alpha"),
                                  Float(node, "beta"), Float(node, "bias"), /*is_scaled=*/false));
}

// ACL's gamma and beta are scalars, so ours take a multiplication and an addition.
void LowerInstanceNorm(const Node& node, Lowering& acl) {
  const Tensor& output = *node.outputs[0];
  Require(output.rank == 4, "the input is not an image");
  const Layout layout = acl.LayoutOf(output);
  constexpr float kUnstatedEpsilon = 1e-5f;
  const float epsilon = Float(node, "epsilon") == 0 ? kUnstatedEpsilon : Float(node, "epsilon");
  Value* normal = acl.New(output, layout);
  acl.Add<ACL(InstanceNormalizationLayer)>(acl.In(*node.inputs[0]), normal, 1.0f, 0.0f, epsilon);
  Value* scaled = acl.Product(normal, acl.Weights(node.inputs[1], layout));
  Value* shifted = acl.Sum(scaled, acl.Weights(node.inputs[2], layout));
  acl.Define(output, acl.Activated(shifted, FusedActivation(node)), layout);
}

}  // namespace

std::vector<Rule> ImageRules() {
  using arm::InterpolationPolicy, arm::PoolingType;
  return {
      {"CONV_2D", kReals, LowerConvolution},
      {"DEPTHWISE_CONV_2D", kReals, LowerDepthwise},
      {"TRANSPOSE_CONV", kReals, LowerTransposeConvolution},
      {"AVERAGE_POOL_2D", kReals, LowerPool<PoolingType::AVG>},
      {"MAX_POOL_2D", kReals, LowerPool<PoolingType::MAX>},
      {"L2_POOL_2D", kFloat, LowerPool<PoolingType::L2>},
      {"RESIZE_BILINEAR", kReals, LowerResize<InterpolationPolicy::BILINEAR>},
      {"RESIZE_NEAREST_NEIGHBOR", kReals, LowerResize<InterpolationPolicy::NEAREST_NEIGHBOR>},
      {"SPACE_TO_DEPTH", kReals, LowerBlocks<ACL(SpaceToDepthLayer)>},
      {"DEPTH_TO_SPACE", kReals, LowerBlocks<ACL(DepthToSpaceLayer)>},
      {"SPACE_TO_BATCH_ND", kReals, LowerBatchBlocks},
      {"BATCH_TO_SPACE_ND", kReals, LowerBatchBlocks},
      {"LOCAL_RESPONSE_NORMALIZATION", kFloat, LowerLocalResponse},
      {"INSTANCE_NORM", kFloat, LowerInstanceNorm},
  };
}

}  // namespace circlet::acl
