#pragma once

// The arithmetic of every operator that multiplies an input by weights, in each of its types. The
// operator's kernel only says which inputs meet which weights:
//
//   LoadInput
//   for each block of output channels:  SelectChannels, LoadWeights for each of them
//     for each output position:         Add for each run of inputs, then Store
//
// Loading turns the stored types into float, or into int16 with the zero point taken off. The sums
// of a block grow side by side, each in the order in which TFLite adds its terms.

#include <array>
#include <cstdint>

#include "backend_api/plan_builder.h"
#include "ops/nn/weights.h"

namespace circlet::ref {

class WeightedSums {
 public:
  // Enough independent sums to keep a processor busy, and few enough for its registers.
  static constexpr int64_t kBlock = 16;

  // Each channel has `depth` weights. The input is `rows` equal parts, which hybrid arithmetic
  // quantizes one by one. Declares all the step's buffers but the input's.
  WeightedSums(const WeightedOperands& operands, int64_t depth, int64_t rows, PlanBuilder& builder);

  // For weights whose stored form is not what their type says.
  void ReadWeightsAs(const TensorType& type) { weights_type_ = type; }

  void LoadInput(const std::byte* input);

  // The next block: at most kBlock channels from `first` on, before `end`. Returns where it ends.
  int64_t SelectChannels(int64_t first, int64_t end);
  // `count` of a selected channel's weights, from its `k`th on, are stored `stride` apart from
  // element `first` on.
  void LoadWeights(int64_t channel, int64_t k, int64_t count, int64_t first, int64_t stride);

  // Adds `count` inputs, from element `first` on, times each channel's weights from the `k`th on.
  void Add(int64_t first, int64_t k, int64_t count);
  // Adds input element first + channel / multiplier, times that channel's `k`th weight.
  void AddDepthwise(int64_t first, int64_t k, int64_t multiplier);

  // Writes the block's channels of the output's `position`th vector, whose inputs came from `row`,
  // and clears the sums.
  void Store(int64_t position, int64_t row);

 private:
  bool integer() const {
    return arithmetic_ != Arithmetic::kFloat && arithmetic_ != Arithmetic::kDecodedWeights;
  }
  // Calls `body(sums, input, weights)` with the types of this arithmetic.
  template <typename Body>
  void WithOperands(const Body& body);
  void QuantizeInput(const float* input);
  float FloatResult(int64_t lane, int64_t row) const;
  int32_t IntegerResult(int64_t lane) const;

  Arithmetic arithmetic_;
  TensorType input_type_;
  TensorType weights_type_;
  DataType bias_type_;
  DataType output_type_;
  int64_t channels_;
  int64_t rows_;
  bool asymmetric_input_;
  Range<float> float_range_;
  Requantization requantization_;
  Buffer weights_;
  Buffer bias_;
  Buffer output_;

  Buffer loaded_weights_;  // [depth][kBlock]
  Buffer loaded_input_;    // For integer arithmetic.
  Buffer quantized_row_;   // For hybrid arithmetic, as are the scales.
  Buffer row_scales_;
  const float* float_input_ = nullptr;
  int64_t first_channel_ = 0;
  int64_t lanes_ = 0;
  // One of these is in use. The integers are unsigned so that they wrap.
  std::array<float, kBlock> float_sums_{};
  std::array<uint32_t, kBlock> narrow_sums_{};
  std::array<uint64_t, kBlock> wide_sums_{};
};

}  // namespace circlet::ref
