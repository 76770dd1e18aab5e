// NNAPI's operators on boxes.

#include "ops/nnapi/regions.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/run.h"

namespace circlet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const TensorType kFloats = Type(DataType::kFloat32);
const TensorType kInts = Type(DataType::kInt32);

Value Ramp() { return F32({1, 4, 4, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}); }

constexpr RoiGrid kTwoByTwo = {.height = 2, .width = 2, .stride_h = 1, .stride_w = 1};

TEST(RoiAlign, SamplesTheMiddleOfEachBin) {
  EXPECT_EQ(Eval(RoiAlign{kTwoByTwo, 1, 1}, {Ramp(), F32({1, 4}, {0, 0, 2, 2}), Ints({0})}),
            F32({1, 2, 2, 1}, {2.5, 3.5, 6.5, 7.5}));
}

TEST(RoiPooling, TakesTheLargestPixelOfEachBin) {
  EXPECT_EQ(Eval(RoiPooling{kTwoByTwo}, {Ramp(), F32({1, 4}, {0, 0, 3, 3}), Ints({0})}),
            F32({1, 2, 2, 1}, {5, 7, 13, 15}));
}

TEST(RoiPooling, RefusesABoxOutsideTheImages) {
  const auto error = [](const std::vector<double>& box, int image) {
    return ErrorOf([&] { Eval(RoiPooling{kTwoByTwo}, {Ramp(), F32({1, 4}, box), Ints({image})}); });
  };
  EXPECT_THAT(error({0, 0, 5, 3}, 0), HasSubstr("reaches outside its image"));
  EXPECT_THAT(error({0, 0, 3, 3}, 1), HasSubstr("there is no image 1"));
  EXPECT_THAT(error({0, NAN, 3, 3}, 0), HasSubstr("has a negative size"));
}

TEST(HeatmapMaxKeypoint, PlacesThePeakInItsBox) {
  EXPECT_THAT(EvalMany(HeatmapMaxKeypoint{},
                       {F32({1, 2, 2, 1}, {0, 4, 0, 0}), F32({1, 4}, {10, 20, 18, 28})},
                       {kFloats, kFloats}),
              ElementsAre(F32({1, 1}, {4}), F32({1, 1, 2}, {16, 22})));
}

TEST(BoxTransform, MovesABoxAndClipsItToItsImage) {
  EXPECT_EQ(Eval(BoxTransform{}, {F32({1, 4}, {2, 2, 6, 6}), F32({1, 4}, {0.5, -1, 0, 0}),
                                  Ints({0}), F32({1, 2}, {10, 7})}),
            F32({1, 4}, {4, 0, 7, 2}));
}

TEST(BoxWithNmsLimit, DropsTheWorseOfTwoOverlappingBoxes) {
  const BoxWithNmsLimit op = {.max_boxes = -1, .iou_threshold = 0.5, .nms_score_threshold = 0.1f};
  const Value boxes = F32({3, 8}, {0, 0, 0, 0, 0, 0, 4, 4,  //
                                   0, 0, 0, 0, 0, 0, 4, 5,  //
                                   0, 0, 0, 0, 6, 6, 8, 8});
  EXPECT_THAT(EvalMany(op, {F32({3, 2}, {9, 2, 9, 3, 9, 1}), boxes, Ints({0, 0, 0})},
                       {kFloats, kFloats, kInts, kInts}),
              ElementsAre(F32({2}, {3, 1}), F32({2, 4}, {0, 0, 4, 5, 6, 6, 8, 8}), Ints({1, 1}),
                          Ints({0, 0})));
}

TEST(GenerateProposals, PutsAnAnchorOnEachPixelAndKeepsTheBest) {
  const GenerateProposals op = {.stride_h = 4, .stride_w = 4, .max_boxes = 2, .iou_threshold = 0.5};
  EXPECT_THAT(EvalMany(op,
                       {F32({1, 1, 3, 1}, {2, 1, 3}), Zeros(Type(DataType::kFloat32, {1, 1, 3, 4})),
                        F32({1, 4}, {0, 0, 2, 2}), F32({1, 2}, {4, 12})},
                       {kFloats, kFloats, kInts}),
              ElementsAre(F32({2}, {3, 2}), F32({2, 4}, {8, 0, 10, 2, 0, 0, 2, 2}), Ints({0, 0})));
}

TEST(BatchedDetection, SuppressesWithinAClassOrAcrossClasses) {
  BatchedDetection op = {.scales = {1, 1, 1, 1},
                         .max_detections = 2,
                         .max_classes_per_detection = 1,
                         .max_per_class = 1,
                         .iou_threshold = 0.5};
  const auto detect = [&] {
    return EvalMany(op,
                    {F32({1, 2, 3}, {9, 2, 0, 9, 0, 3}), Zeros(Type(DataType::kFloat32, {1, 2, 4})),
                     F32({2, 4}, {2, 2, 2, 4, 2, 2, 2, 4})},
                    {kFloats, kFloats, kInts, kInts});
  };
  EXPECT_THAT(detect(), ElementsAre(F32({1, 2}, {3, 0}), F32({1, 2, 4}, {1, 0, 3, 4, 0, 0, 0, 0}),
                                    I32({1, 2}, {1, 0}), Ints({1})));
  op.regular_nms = true;
  EXPECT_THAT(detect(), ElementsAre(F32({1, 2}, {3, 2}), F32({1, 2, 4}, {1, 0, 3, 4, 1, 0, 3, 4}),
                                    I32({1, 2}, {1, 0}), Ints({2})));
}

}  // namespace
}  // namespace circlet::test
