#include "ops/math/comparison.h"

#include <cstring>

#include "backends/ref/dispatch.h"
#include "backends/ref/math/elementwise.h"
#include "backends/ref/registry.h"
#include "graph/strings.h"
#include "ops/math/quantized_binary.h"

namespace circlet::ref {
namespace {

// A comparison, as its answer for each way in which two values can be related.
struct Answers {
  bool less = false;
  bool equal = false;
  bool greater = false;
  bool unordered = false;  // One of them is NaN.

  template <typename T>
  bool operator()(T a, T b) const {
    return a < b ? less : b < a ? greater : a == b ? equal : unordered;
  }
};

void CompareStrings(Answers answer, const BoundNode& node, PlanBuilder& builder) {
  AddBinaryStep(node, builder,
                [answer](const void* a, const void* b, void* output, BroadcastWalk::Row row) {
                  for (int64_t i = 0; i < row.length; ++i) {
                    static_cast<uint8_t*>(output)[row.start + i] =
                        answer(StringAt(static_cast<const std::byte*>(a), row.Index(0, i)),
                               StringAt(static_cast<const std::byte*>(b), row.Index(1, i)));
                  }
                });
}

void Compare(Answers answer, const BoundNode& node, PlanBuilder& builder) {
  const DataType type = node.Input(0).dtype;
  if (type == DataType::kString) {
    CompareStrings(answer, node, builder);
  } else if (type == DataType::kBool) {
    Combine<uint8_t>(node, builder,
                     [answer](uint8_t a, uint8_t b) { return answer(a != 0, b != 0); });
  } else if (kQuantizedTypes.Contains(type)) {
    Dispatch<int8_t, uint8_t, int16_t>(type, [&]<typename T>(T) {
      Combine<T, uint8_t>(node, builder, [answer, scaled = QuantizedComparison(node)](T a, T b) {
        return answer(scaled.a(a), scaled.b(b));
      });
    });
  } else {
    Dispatch<float, int32_t, int64_t>(
        type, [&]<typename T>(T) { Combine<T, uint8_t>(node, builder, answer); });
  }
}

template <const Answers& kAnswers>
void BuildComparison(const BoundNode& node, PlanBuilder& builder) {
  Compare(kAnswers, node, builder);
}

constexpr Answers kEqual = {.equal = true};
constexpr Answers kNotEqual = {.less = true, .greater = true, .unordered = true};
constexpr Answers kLess = {.less = true};
constexpr Answers kLessEqual = {.less = true, .equal = true};
constexpr Answers kGreater = {.greater = true};
constexpr Answers kGreaterEqual = {.equal = true, .greater = true};

void BuildSelect(const BoundNode& node, PlanBuilder& builder) {
  const Buffer condition = builder.Read(node.Input(0));
  const std::array<Buffer, 2> values = {builder.Read(node.Input(1)), builder.Read(node.Input(2))};
  const Buffer output = builder.Write(node.Output());
  for (const int i : {0, 1}) AllowOverwriting(node, i + 1, values[i], output, builder);
  const Shape condition_shape =
      node.Is<Select>() ? Select::ConditionShape(node) : node.Input(0).shape;
  const BroadcastWalk walk(node.Output().shape,
                           {node.Input(1).shape, node.Input(2).shape, condition_shape});
  const size_t size = ElementSize(node.Output().dtype);
  builder.AddStep(node, [=](StepContext&) {
    walk.ForEachRow([&](BroadcastWalk::Row row) {
      for (int64_t i = 0; i < row.length; ++i) {
        const int pick = condition.data<uint8_t>()[row.Index(2, i)] != 0 ? 0 : 1;
        std::memmove(output.data() + (row.start + i) * size,
                     values[pick].data() + row.Index(pick, i) * size, size);
      }
    });
  });
}

}  // namespace

void RegisterComparisonKernels(KernelRegistry& registry) {
  registry.Add<Equal, BuildComparison<kEqual>>(Equal::kTypes);
  registry.Add<NotEqual, BuildComparison<kNotEqual>>(NotEqual::kTypes);
  registry.Add<Less, BuildComparison<kLess>>(Less::kTypes);
  registry.Add<LessEqual, BuildComparison<kLessEqual>>(LessEqual::kTypes);
  registry.Add<Greater, BuildComparison<kGreater>>(Greater::kTypes);
  registry.Add<GreaterEqual, BuildComparison<kGreaterEqual>>(GreaterEqual::kTypes);
  registry.Add<Select, BuildSelect>(Select::kTypes);
  registry.Add<SelectV2, BuildSelect>(SelectV2::kTypes);
}

}  // namespace circlet::ref
