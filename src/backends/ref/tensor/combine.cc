#include "backends/ref/tensor/combine.h"

#include "backends/ref/dispatch.h"
#include "backends/ref/math/arithmetic.h"
#include "base/half.h"

namespace circlet::ref {
namespace {

// How a type is stored, and the type that it is computed in.
template <typename T>
struct Plain {
  using Stored = T;
  static T Load(T value) { return value; }
  static T Store(T value) { return value; }
};

struct Bool {
  using Stored = uint8_t;
  static uint8_t Load(uint8_t value) { return value != 0; }
  static uint8_t Store(uint8_t value) { return value != 0; }
};

struct Half {
  using Stored = uint16_t;
  static float Load(uint16_t bits) { return HalfToFloat(bits); }
  static uint16_t Store(float value) { return FloatToHalf(value); }
};

template <Combiner kCombiner, typename T>
T Combine(T a, T b) {
  switch (kCombiner) {
    case Combiner::kAdd:
      return kPlus(a, b);
    case Combiner::kMultiply:
      return kTimes(a, b);
    case Combiner::kMinimum:
      return kSmaller(a, b);
    case Combiner::kMaximum:
      return kLarger(a, b);
    case Combiner::kReplace:
      break;
  }
  return b;
}

template <Combiner kCombiner, typename Format>
void Row(std::byte* target, const std::byte* source, int64_t source_stride, int64_t count) {
  auto* totals = reinterpret_cast<typename Format::Stored*>(target);
  const auto* values = reinterpret_cast<const typename Format::Stored*>(source);
  for (int64_t i = 0; i < count; ++i) {
    totals[i] = Format::Store(
        Combine<kCombiner>(Format::Load(totals[i]), Format::Load(values[i * source_stride])));
  }
}

template <typename Format>
CombineRow RowOf(Combiner combiner) {
  constexpr CombineRow kRows[] = {Row<Combiner::kReplace, Format>, Row<Combiner::kAdd, Format>,
                                  Row<Combiner::kMultiply, Format>, Row<Combiner::kMinimum, Format>,
                                  Row<Combiner::kMaximum, Format>};
  return kRows[static_cast<int>(combiner)];
}

}  // namespace

CombineRow SelectCombineRow(Combiner combiner, DataType type) {
  if (type == DataType::kBool) return RowOf<Bool>(combiner);
  if (type == DataType::kFloat16) return RowOf<Half>(combiner);
  CombineRow row = nullptr;
  Dispatch<float, double, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(
      type, [&]<typename T>(T) { row = RowOf<Plain<T>>(combiner); });
  return row;
}

}  // namespace circlet::ref
