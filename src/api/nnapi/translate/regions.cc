// Operations on boxes and regions of interest. Ours take float32, so quantized operands are
// converted.

#include "ops/nnapi/regions.h"
#include "base/error.h"
#include "translate/translator.h"

namespace circlet::nnapi {
namespace {

// Applies `op` to the first `count` inputs, of which the first `images` may be NCHW.
Results InFloats(Translator& at, const Op& op, int count, int images = 0, bool nchw = false) {
  const auto is_real = [](const TensorType& type) { return type.dtype != DataType::kInt32; };
  std::vector<TensorId> inputs = at.Ins(0, count);
  for (int i = 0; i < count; ++i) {
    inputs[i] = at.ToNhwc(inputs[i], nchw && i < images);
    if (is_real(at.TypeOf(inputs[i]))) inputs[i] = at.ToFloat(inputs[i]);
  }
  std::vector<TensorType> types = at.Outs();
  for (TensorType& type : types) {
    if (is_real(type)) type = Builder::Plain(DataType::kFloat32);
  }
  Results results = at.ApplyMany(op, inputs, types);
  for (int i = 0; i < at.output_count(); ++i) results[i] = at.Convert(results[i], at.Out(i));
  return results;
}

RoiGrid GridOf(const Translator& at) { return {at.Int(3), at.Int(4), at.Float(5), at.Float(6)}; }

Results Align(Translator& at) {
  const bool nchw = at.Bool(9);
  return at.FromNhwc(InFloats(at, RoiAlign{GridOf(at), at.Int(7), at.Int(8)}, 3, 1, nchw)[0], nchw);
}

Results Pool(Translator& at) {
  const bool nchw = at.Bool(7);
  return at.FromNhwc(InFloats(at, RoiPooling{GridOf(at)}, 3, 1, nchw)[0], nchw);
}

Results FindKeypoints(Translator& at) {
  return InFloats(at, HeatmapMaxKeypoint{}, 2, 1, at.Bool(2));
}

Results Transform(Translator& at) { return InFloats(at, BoxTransform{}, 4); }

Results Suppress(Translator& at) {
  using Kernel = BoxWithNmsLimit::Kernel;
  const int32_t kernel = at.Int(5);
  Require(kernel >= 0 && kernel <= static_cast<int>(Kernel::kLast), "there is no NMS kernel {}",
          kernel);
  const BoxWithNmsLimit op = {.score_threshold = at.Float(3),
                              .max_boxes = at.Int(4),
                              .kernel = static_cast<Kernel>(kernel),
                              .iou_threshold = at.Float(6),
                              .sigma = at.Float(7),
                              .nms_score_threshold = at.Float(8)};
  return InFloats(at, op, 3);
}

Results Propose(Translator& at) {
  const GenerateProposals op = {.stride_h = at.Float(4),
                                .stride_w = at.Float(5),
                                .max_candidates = at.Int(6),
                                .max_boxes = at.Int(7),
                                .iou_threshold = at.Float(8),
                                .min_size = at.Float(9)};
  return InFloats(at, op, 4, 2, at.Bool(10));
}

Results Detect(Translator& at) {
  const BatchedDetection op = {.scales = {at.Float(3), at.Float(4), at.Float(5), at.Float(6)},
                               .regular_nms = at.Bool(7),
                               .max_detections = at.Int(8),
                               .max_classes_per_detection = at.Int(9),
                               .max_per_class = at.Int(10),
                               .score_threshold = at.Float(11),
                               .iou_threshold = at.Float(12),
                               .background_in_labels = at.Bool(13)};
  return InFloats(at, op, 3);
}

constexpr OperationRule kRules[] = {
    {CIRCLET_OPERATION(ROI_ALIGN), kReals, "XTIiiffiib>X", Align},
    {CIRCLET_OPERATION(ROI_POOLING), kReals, "XTIiiffb>X", Pool},
    {CIRCLET_OPERATION(HEATMAP_MAX_KEYPOINT), kReals, "XTb>XT", FindKeypoints},
    {CIRCLET_OPERATION(AXIS_ALIGNED_BBOX_TRANSFORM),
     kFloats | 1 << ANEURALNETWORKS_TENSOR_QUANT16_ASYMM, "XTIX>X", Transform},
    {CIRCLET_OPERATION(BOX_WITH_NMS_LIMIT), kReals, "XTIfiif3>XTII", Suppress},
    {CIRCLET_OPERATION(GENERATE_PROPOSALS), kReals, "XXTTffiiffb>XTI", Propose},
    {CIRCLET_OPERATION(DETECTION_POSTPROCESSING), kFloats, "X3f4bi3ffb>XXII", Detect},
};

}  // namespace

std::span<const OperationRule> RegionRules() { return kRules; }

}  // namespace circlet::nnapi
