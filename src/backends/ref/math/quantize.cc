#include "backends/ref/dispatch.h"
#include "backends/ref/math/elementwise.h"
#include "backends/ref/registry.h"
#include "base/half.h"
#include "ops/math/conversion.h"
#include "ops/math/quantized_unary.h"
#include "ops/packed.h"

namespace circlet::ref {
namespace {

// Calls convert(input, output, i, scale, zero point), in order, with element i's own in
// `quantized`.
template <typename Convert>
UnaryLoop WithScales(const TensorType& quantized, Convert convert) {
  return [convert, run = ScaleRun(quantized), quantization = quantized.quantization](
             const void* input, void* output, int64_t count) {
    for (int64_t first = 0; first < count; first += run) {
      const size_t index = first / run % quantization->scales.size();
      const float scale = quantization->scales[index];
      const int32_t zero_point = quantization->zero_points[index];
      for (int64_t i = first; i < first + run; ++i) convert(input, output, i, scale, zero_point);
    }
  };
}

// `store(value, output, i)` sets an element.
template <typename Store>
UnaryLoop Quantizing(const TensorType& type, Store store) {
  return WithScales(type, [store, range = RangeOf(type.dtype)](const void* input, void* output,
                                                               int64_t i, float scale,
                                                               int32_t zero_point) {
    store(QuantizeValue(static_cast<const float*>(input)[i], scale, zero_point, range), output, i);
  });
}

void BuildQuantize(const BoundNode& node, PlanBuilder& builder) {
  const Operand& output = node.Output();
  if (kPackedTypes.Contains(output.dtype)) {
    const auto append = [type = output.dtype](int32_t value, void* data, int64_t i) {
      AppendPacked(value, data, type, i);
    };
    return AddUnaryStep(node, builder, Quantizing(output, append));
  }
  Dispatch<int8_t, uint8_t, int16_t, int32_t>(output.dtype, [&]<typename Out>(Out) {
    if (node.Input(0).dtype != DataType::kFloat32) {
      return Dispatch<int8_t, uint8_t, int16_t, int32_t>(node.Input(0).dtype, [&]<typename In>(In) {
        Map<In, Out>(node, builder, QuantizedUnary(node));
      });
    }
    const auto store = [](int32_t value, void* data, int64_t i) {
      static_cast<Out*>(data)[i] = static_cast<Out>(value);
    };
    AddUnaryStep(node, builder, Quantizing(output, store));
  });
}

template <typename T>
T ElementAt(const void* data, int64_t index) {
  return static_cast<const T*>(data)[index];
}

template <DataType kType>
int32_t PackedElementAt(const void* data, int64_t index) {
  return PackedAt(data, kType, index);
}

template <auto kRead>
UnaryLoop Dequantizing(const TensorType& type) {
  return WithScales(
      type, [](const void* input, void* output, int64_t i, float scale, int32_t zero_point) {
        static_cast<float*>(output)[i] =
            static_cast<float>(scale * (static_cast<double>(kRead(input, i)) - zero_point));
      });
}

template <float (*kWiden)(uint16_t)>
void Widening(const void* input, void* output, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<float*>(output)[i] = kWiden(ElementAt<uint16_t>(input, i));
}

UnaryLoop DequantizeLoop(const TensorType& input) {
  switch (input.dtype) {
    case DataType::kFloat16:
      return &Widening<HalfToFloat>;
    case DataType::kBFloat16:
      return &Widening<BFloat16ToFloat>;
    case DataType::kInt2:
      return Dequantizing<PackedElementAt<DataType::kInt2>>(input);
    case DataType::kInt4:
      return Dequantizing<PackedElementAt<DataType::kInt4>>(input);
    case DataType::kUint4:
      return Dequantizing<PackedElementAt<DataType::kUint4>>(input);
    case DataType::kInt8:
      return Dequantizing<ElementAt<int8_t>>(input);
    case DataType::kUint8:
      return Dequantizing<ElementAt<uint8_t>>(input);
    case DataType::kInt16:
      return Dequantizing<ElementAt<int16_t>>(input);
    case DataType::kInt32:
      return Dequantizing<ElementAt<int32_t>>(input);
    default:
      return Dequantizing<ElementAt<int64_t>>(input);
  }
}

void BuildDequantize(const BoundNode& node, PlanBuilder& builder) {
  if (node.Input(0).dtype == DataType::kFloat32) return builder.AddView(node);
  AddUnaryStep(node, builder, DequantizeLoop(node.Input(0)));
}

void BuildFakeQuant(const FakeQuant& op, const BoundNode& node, PlanBuilder& builder) {
  const Range<float> steps = {op.narrow_range ? 1.0f : 0.0f,
                              static_cast<float>((1 << op.num_bits) - 1)};
  const float scale = (op.max - op.min) / (steps.max - steps.min);
  const float zero_point = std::round(steps.Clamp(steps.min - op.min / scale));
  const Range<float> range = {(steps.min - zero_point) * scale, (steps.max - zero_point) * scale};
  Map<float>(node, builder, [range, scale](float x) {
    return std::round((range.Clamp(x) - range.min) * (1 / scale)) * scale + range.min;
  });
}

void BuildNumericVerify(const NumericVerify& op, const BoundNode& node, PlanBuilder& builder) {
  constexpr float kLeastTolerance =
      0.1f;  // TFLite takes a smaller one as a request for statistics.
  const Operand& quantized = node.Input(0);
  const bool enforced = op.log_if_failed && op.tolerance >= kLeastTolerance;
  const float limit = enforced ? op.tolerance * quantized.scale() : INFINITY;
  const Buffer input = builder.Read(quantized);
  const Buffer reference = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, count = quantized.elements(),
                         dequantize = DequantizeLoop(quantized)](StepContext&) {
    dequantize(input.data(), output.data(), count);
    for (int64_t i = 0; i < count; ++i) {
      const float difference = output.data<float>()[i] -= reference.data<float>()[i];
      RequireValue(!(std::abs(difference) > limit),
                   "element {} is {} from its reference; the tolerance is {}", i, difference,
                   limit);
    }
  });
}

}  // namespace

void RegisterQuantizeKernels(KernelRegistry& registry) {
  registry.Add<Quantize, BuildQuantize>(Quantize::kTypes);
  registry.Add<Dequantize, BuildDequantize>(Dequantize::kTypes);
  registry.Add<FakeQuant, BuildFakeQuant>(FakeQuant::kTypes);
  registry.Add<NumericVerify, BuildNumericVerify>(NumericVerify::kTypes);
}

}  // namespace circlet::ref
