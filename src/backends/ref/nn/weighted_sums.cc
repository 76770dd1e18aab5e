#include "backends/ref/nn/weighted_sums.h"

#include <algorithm>

#include "backends/ref/dispatch.h"
#include "ops/nn/hybrid.h"

namespace circlet::ref {
namespace {

constexpr int64_t kBlock = WeightedSums::kBlock;

template <typename Sum, typename T>
void AddProducts(std::array<Sum, kBlock>& sums, const T* input, const T* weights, int64_t count) {
  std::array<Sum, kBlock> local = sums;  // No operand can alias these, so they stay in registers.
  for (int64_t k = 0; k < count; ++k) {
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < kBlock; ++lane) {
      local[lane] += static_cast<Sum>(input[k] * weights[k * kBlock + lane]);
    }
  }
  sums = local;
}

void DecodeLane(const TensorType& type, const std::byte* data, int64_t count, int64_t first,
                int64_t stride, float* lane) {
  std::array<float, 64> values;
  const int64_t longest_run = stride == 1 ? std::ssize(values) : 1;
  for (int64_t i = 0; i < count; i += longest_run) {
    const int64_t run = std::min(longest_run, count - i);
    DecodeWeights(type, data, first + i * stride, std::span(values).first(run));
    for (int64_t j = 0; j < run; ++j) lane[(i + j) * kBlock] = values[j];
  }
}

}  // namespace

WeightedSums::WeightedSums(const WeightedOperands& operands, int64_t depth, int64_t rows,
                           PlanBuilder& builder)
    : arithmetic_(operands.arithmetic()),
      input_type_(operands.input),
      weights_type_(operands.weights),
      bias_type_(operands.bias != nullptr ? operands.bias->dtype : DataType::kOpaque),
      output_type_(operands.output.dtype),
      channels_(operands.channels()),
      rows_(rows),
      asymmetric_input_(operands.asymmetric_input),
      float_range_(FloatRange(operands.activation)),
      weights_(builder.Read(operands.weights)),
      bias_(builder.Read(operands.bias)),
      output_(builder.Write(operands.output)),
      loaded_weights_(
          builder.Scratch(depth * kBlock * (integer() ? sizeof(int16_t) : sizeof(float)))) {
  if (integer()) loaded_input_ = builder.Scratch(input_type_.elements() * sizeof(int16_t));
  if (arithmetic_ == Arithmetic::kQuantized) {
    requantization_ = RequantizationOf(operands);
  } else if (arithmetic_ == Arithmetic::kRawIntegers) {
    input_type_.quantization = weights_type_.quantization = nullptr;
  } else if (arithmetic_ == Arithmetic::kHybrid) {
    if (weights_type_.dtype == DataType::kUint8) weights_type_.dtype = DataType::kInt8;
    quantized_row_ = builder.Scratch(input_type_.elements() / rows);
    row_scales_ = builder.Scratch(rows * sizeof(float));
  }
}

void WeightedSums::LoadInput(const std::byte* input) {
  // The lanes that a short block leaves unused are multiplied too.
  std::fill_n(loaded_weights_.data(), loaded_weights_.bytes(), std::byte{0});
  if (input_type_.dtype == DataType::kFloat32) {
    float_input_ = reinterpret_cast<const float*>(input);
    if (arithmetic_ == Arithmetic::kHybrid) QuantizeInput(float_input_);
    return;
  }
  Dispatch<int8_t, uint8_t, int16_t>(input_type_.dtype, [&]<typename T>(T) {
    const auto* values = reinterpret_cast<const T*>(input);
    const int32_t zero_point = input_type_.zero_point();
    std::transform(values, values + input_type_.elements(), loaded_input_.data<int16_t>(),
                   [&](T value) { return static_cast<int16_t>(value - zero_point); });
  });
}

void WeightedSums::QuantizeInput(const float* input) {
  const int64_t size = input_type_.elements() / rows_;
  auto* quantized = quantized_row_.data<int8_t>();
  for (int64_t row = 0; row < rows_; ++row) {
    const RowQuantization quantization =
        QuantizeRow({input + row * size, input + (row + 1) * size}, asymmetric_input_, quantized);
    row_scales_.data<float>()[row] = quantization.scale;
    std::transform(
        quantized, quantized + size, loaded_input_.data<int16_t>() + row * size,
        [&](int8_t value) { return static_cast<int16_t>(value - quantization.zero_point); });
  }
}

int64_t WeightedSums::SelectChannels(int64_t first, int64_t end) {
  first_channel_ = first;
  lanes_ = std::min(kBlock, end - first);
  return first + lanes_;
}

void WeightedSums::LoadWeights(int64_t channel, int64_t k, int64_t count, int64_t first,
                               int64_t stride) {
  const int64_t place = k * kBlock + channel - first_channel_;
  if (!integer()) {
    float* lane = loaded_weights_.data<float>() + place;
    if (arithmetic_ == Arithmetic::kDecodedWeights) {
      return DecodeLane(weights_type_, weights_.data(), count, first, stride, lane);
    }
    for (int64_t i = 0; i < count; ++i)
      lane[i * kBlock] = weights_.data<float>()[first + i * stride];
    return;
  }
  int16_t* lane = loaded_weights_.data<int16_t>() + place;
  const int32_t zero_point = weights_type_.zero_point(channel);
  const auto load = [&](const auto& weight_at) {
    for (int64_t i = 0; i < count; ++i) {
      lane[i * kBlock] = static_cast<int16_t>(weight_at(first + i * stride) - zero_point);
    }
  };
  if (weights_type_.dtype == DataType::kInt4) {
    return load([&](int64_t index) { return Int4At(weights_.data(), index); });
  }
  Dispatch<int8_t, uint8_t, int16_t>(weights_type_.dtype, [&]<typename T>(T) {
    load([&](int64_t index) { return weights_.data<T>()[index]; });
  });
}

template <typename Body>
void WeightedSums::WithOperands(const Body& body) {
  if (!integer()) return body(float_sums_, float_input_, loaded_weights_.data<const float>());
  const auto* input = loaded_input_.data<const int16_t>();
  const auto* weights = loaded_weights_.data<const int16_t>();
  requantization_.wide ? body(wide_sums_, input, weights) : body(narrow_sums_, input, weights);
}

void WeightedSums::Add(int64_t first, int64_t k, int64_t count) {
  WithOperands([&](auto& sums, const auto* input, const auto* weights) {
    AddProducts(sums, input + first, weights + k * kBlock, count);
  });
}

void WeightedSums::AddDepthwise(int64_t first, int64_t k, int64_t multiplier) {
  WithOperands(
      [&]<typename Sum>(std::array<Sum, kBlock>& sums, const auto* input, const auto* weights) {
        for (int64_t lane = 0; lane < lanes_; ++lane) {
          const int64_t channel = first_channel_ + lane;
          const int64_t source = multiplier == 1 ? channel : channel / multiplier;
          sums[lane] += static_cast<Sum>(input[first + source] * weights[k * kBlock + lane]);
        }
      });
}

float WeightedSums::FloatResult(int64_t lane, int64_t row) const {
  const int64_t channel = first_channel_ + lane;
  float sum = float_sums_[lane];
  if (arithmetic_ == Arithmetic::kHybrid) {
    const float scale = row_scales_.data<float>()[row] * weights_type_.scale(channel);
    sum = static_cast<float>(static_cast<int32_t>(narrow_sums_[lane])) * scale;
  }
  return float_range_.Clamp(bias_ ? sum + bias_.data<float>()[channel] : sum);
}

int32_t WeightedSums::IntegerResult(int64_t lane) const {
  const int64_t channel = first_channel_ + lane;
  uint64_t sum = requantization_.wide ? wide_sums_[lane] : narrow_sums_[lane];
  if (arithmetic_ == Arithmetic::kRawIntegers) return static_cast<int32_t>(sum);
  if (bias_type_ == DataType::kInt32) sum += bias_.data<int32_t>()[channel];
  if (bias_type_ == DataType::kInt64) sum += bias_.data<int64_t>()[channel];
  return requantization_.Apply(static_cast<int64_t>(sum), channel);
}

void WeightedSums::Store(int64_t position, int64_t row) {
  Dispatch<float, int8_t, uint8_t, int16_t, int32_t>(output_type_, [&]<typename T>(T) {
    T* output = output_.data<T>() + position * channels_ + first_channel_;
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      if constexpr (std::is_same_v<T, float>) {
        output[lane] = FloatResult(lane, row);
      } else {
        output[lane] = static_cast<T>(IntegerResult(lane));
      }
    }
  });
  WithOperands([](auto& sums, const auto*, const auto*) { sums = {}; });
}

}  // namespace circlet::ref
