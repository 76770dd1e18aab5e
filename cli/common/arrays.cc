#include "common/arrays.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "base/half.h"
#include "graph/bound_node.h"
#include "graph/strings.h"

namespace circlet::cli {
namespace {

template <typename T>
T At(const Array& array, int64_t index) {
  return reinterpret_cast<const T*>(array.bytes.data())[index];
}

Real StoredValue(const Array& array, int64_t index) {
  switch (array.dtype) {
    case DataType::kFloat16:
      return HalfToFloat(At<uint16_t>(array, index));
    case DataType::kBFloat16:
      return BFloat16ToFloat(At<uint16_t>(array, index));
    case DataType::kFloat32:
      return At<float>(array, index);
    case DataType::kFloat64:
      return At<double>(array, index);
    case DataType::kBool:
      return At<uint8_t>(array, index) != 0;
    case DataType::kUint64:
      return static_cast<Real>(At<uint64_t>(array, index));
    default:
      return static_cast<Real>(IntegerAt(array.bytes.data(), array.dtype, index));
  }
}

void AppendStrings(const Array& array, int64_t begin, int64_t count,
                   std::vector<std::string_view>& strings) {
  for (int64_t i = begin; i < begin + count; ++i)
    strings.push_back(StringAt(array.bytes.data(), i));
}

template <typename T>
void Store(T value, std::byte* target) {
  std::memcpy(target, &value, sizeof(value));
}

template <typename T>
void StoreInteger(double value, std::byte* target) {
  using Limits = std::numeric_limits<T>;
  const double rounded = std::fmin(std::fmax(std::round(value), Limits::min()), Limits::max());
  Store(static_cast<T>(rounded), target);
}

}  // namespace

std::variant<int64_t, uint64_t> WholeValue(const Array& array, int64_t index) {
  if (array.dtype == DataType::kUint64) return At<uint64_t>(array, index);
  return IntegerAt(array.bytes.data(), array.dtype, index);
}

Array ArrayOf(const TensorView& view) {
  return {view.type, Shape(view.shape), {view.bytes.begin(), view.bytes.end()}};
}

Array StringArray(const Shape& shape, const std::vector<std::string_view>& strings) {
  uint64_t text_bytes = 0;
  for (const std::string_view text : strings) text_bytes += text.size();
  Array array{DataType::kString, shape};
  array.bytes.resize(StringTensorBytes(shape.elements(), text_bytes));
  StringWriter writer(array.bytes.data(), shape.elements());
  for (const std::string_view text : strings) writer.Append(text);
  return array;
}

Array StepOf(const Array& stacked, int64_t step) {
  const Shape shape = stacked.shape.Without(0);
  if (stacked.dtype == DataType::kString) {
    std::vector<std::string_view> strings;
    AppendStrings(stacked, step * shape.elements(), shape.elements(), strings);
    return StringArray(shape, strings);
  }
  const auto size = static_cast<int64_t>(ByteSize(stacked.dtype, shape.elements()));
  const auto begin = stacked.bytes.begin() + step * size;
  return {stacked.dtype, shape, {begin, begin + size}};
}

Array Stack(const std::vector<Array>& steps) {
  const Array& first = steps[0];
  const bool text = first.dtype == DataType::kString;
  RequireSupported(text || ElementSize(first.dtype) != 0, "{} steps cannot be stacked",
                   first.dtype);
  Array stacked{first.dtype, first.shape.Inserting(0, std::ssize(steps))};
  std::vector<std::string_view> strings;
  for (const Array& step : steps) {
    RequireValue(step.shape == first.shape, "steps of shapes {} and {} cannot be stacked",
                 first.shape, step.shape);
    if (text) {
      AppendStrings(step, 0, step.shape.elements(), strings);
    } else {
      stacked.bytes.insert(stacked.bytes.end(), step.bytes.begin(), step.bytes.end());
    }
  }
  return text ? StringArray(stacked.shape, strings) : stacked;
}

std::vector<Real> RealValues(const Array& array, const TensorInfo& tensor) {
  if (!kRealTypes.Contains(array.dtype)) return {};
  const int64_t channels = kIntegerTypes.Contains(array.dtype) ? std::ssize(tensor.scales) : 0;
  int64_t run = 1;  // How many consecutive values share a scale.
  if (channels > 1) {
    const Shape declared = tensor.shape;
    run = std::max<int64_t>(1, declared.Product(tensor.quantized_dimension + 1, declared.rank()));
  }
  std::vector<Real> values(array.shape.elements());
  for (int64_t i = 0; i < array.shape.elements(); ++i) {
    values[i] = StoredValue(array, i);
    if (channels == 0) continue;
    const int64_t channel = i / run % channels;
    values[i] = (values[i] - tensor.zero_points[channel]) * tensor.scales[channel];
  }
  return values;
}

double ScaleOf(const TensorInfo& input) {
  RequireSupported(input.scales.size() == 1 && input.scales[0] > 0,
                   "the input must have one positive scale");
  return input.scales[0];
}

double Quantized(double real, const TensorInfo& input) {
  return IsQuantized(input) ? std::round(real / ScaleOf(input)) + input.zero_points[0] : real;
}

void StoreAs(DataType type, double value, std::byte* target) {
  switch (type) {
    case DataType::kFloat32:
      return Store(static_cast<float>(value), target);
    case DataType::kFloat16:
      return Store(FloatToHalf(static_cast<float>(value)), target);
    case DataType::kUint8:
      return StoreInteger<uint8_t>(value, target);
    case DataType::kInt8:
      return StoreInteger<int8_t>(value, target);
    case DataType::kInt16:
      return StoreInteger<int16_t>(value, target);
    case DataType::kUint16:
      return StoreInteger<uint16_t>(value, target);
    case DataType::kInt32:
      return StoreInteger<int32_t>(value, target);
    default:
      Fail(ErrorCode::kInvalidArgument, "a picture or converted values cannot feed an input of {}",
           type);
  }
}

}  // namespace circlet::cli
