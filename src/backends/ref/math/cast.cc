// Values pass through int64_t, uint64_t or double, which hold them exactly. So there is one loop to
// read each type and three to write it, not one for every pair of types.

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/ref/dispatch.h"
#include "backends/ref/math/elementwise.h"
#include "backends/ref/registry.h"
#include "base/half.h"
#include "ops/math/conversion.h"
#include "ops/packed.h"

namespace circlet::ref {
namespace {

struct Bool {
  uint8_t byte;
};
struct Half {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};
template <typename T>
struct Complex {
  T real;
  T imag;
};

template <typename Body>
void DispatchPlain(DataType type, const Body& body) {
  switch (type) {
    case DataType::kBool:
      return body(Bool{});
    case DataType::kFloat16:
      return body(Half{});
    case DataType::kBFloat16:
      return body(BFloat16{});
    case DataType::kComplex64:
      return body(Complex<float>{});
    case DataType::kComplex128:
      return body(Complex<double>{});
    default:
      return Dispatch<float, double, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t,
                      uint64_t>(type, body);
  }
}

template <typename T>
auto Widen(T x) {
  if constexpr (std::is_same_v<T, Bool>) {
    return int64_t{x.byte != 0};
  } else if constexpr (std::is_same_v<T, Half>) {
    return double{HalfToFloat(x.bits)};
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return double{BFloat16ToFloat(x.bits)};
  } else if constexpr (requires { x.real; }) {
    return double{x.real};
  } else if constexpr (std::is_floating_point_v<T>) {
    return double{x};
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return x;
  } else {
    return int64_t{x};
  }
}

// NaN gives 0.
template <typename T>
T TruncateSaturating(double x) {
  using Limits = std::numeric_limits<T>;
  if (x >= static_cast<double>(Limits::max())) return Limits::max();
  if (x <= static_cast<double>(Limits::min())) return Limits::min();
  return std::isnan(x) ? 0 : static_cast<T>(x);
}

template <typename T, typename Wide>
T Narrow(Wide x) {
  if constexpr (std::is_same_v<T, Bool>) {
    return {x != 0};
  } else if constexpr (std::is_same_v<T, Half>) {
    return {FloatToHalf(static_cast<float>(x))};
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return {FloatToBFloat16(static_cast<float>(x))};
  } else if constexpr (requires { T::real; }) {
    return {static_cast<decltype(T::real)>(x), 0};
  } else if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Wide>) {
    // Processors convert to 32 bits and keep the low ones.
    return static_cast<T>(TruncateSaturating<std::conditional_t<(sizeof(T) < 4), int32_t, T>>(x));
  } else {
    return static_cast<T>(x);
  }
}

template <typename Wide>
using Reader = void (*)(const void* tensor, int64_t first, int64_t count, Wide* values);

template <typename Wide>
void CastThrough(Reader<Wide> read, const BoundNode& node, PlanBuilder& builder) {
  void (*write)(const Wide* values, int64_t first, int64_t count, void* tensor) = nullptr;
  DispatchPlain(node.Output().dtype, [&]<typename T>(T) {
    write = [](const Wide* values, int64_t first, int64_t count, void* tensor) {
      for (int64_t i = 0; i < count; ++i) static_cast<T*>(tensor)[first + i] = Narrow<T>(values[i]);
    };
  });
  AddUnaryStep(node, builder, [read, write](const void* input, void* output, int64_t count) {
    constexpr int64_t kChunk = 256;
    Wide values[kChunk];
    for (int64_t first = 0; first < count; first += kChunk) {
      read(input, first, std::min(kChunk, count - first), values);
      write(values, first, std::min(kChunk, count - first), output);
    }
  });
}

template <typename From, typename To>
void CastComplex(const BoundNode& node, PlanBuilder& builder) {
  Map<Complex<From>, Complex<To>>(node, builder, [](Complex<From> z) {
    return Complex<To>{static_cast<To>(z.real), static_cast<To>(z.imag)};
  });
}

template <DataType kType>
void ReadPacked(const void* tensor, int64_t first, int64_t count, int64_t* values) {
  for (int64_t i = 0; i < count; ++i) values[i] = PackedAt(tensor, kType, first + i);
}

void BuildCast(const BoundNode& node, PlanBuilder& builder) {
  const DataType from = node.Input(0).dtype;
  const DataType to = node.Output().dtype;
  if (from == to) return builder.AddView(node);
  if (from == DataType::kInt2)
    return CastThrough<int64_t>(ReadPacked<DataType::kInt2>, node, builder);
  if (from == DataType::kInt4)
    return CastThrough<int64_t>(ReadPacked<DataType::kInt4>, node, builder);
  if (from == DataType::kUint4)
    return CastThrough<int64_t>(ReadPacked<DataType::kUint4>, node, builder);
  if (from == DataType::kComplex64 && to == DataType::kComplex128)
    return CastComplex<float, double>(node, builder);
  if (from == DataType::kComplex128 && to == DataType::kComplex64)
    return CastComplex<double, float>(node, builder);
  DispatchPlain(from, [&]<typename T>(T) {
    using Wide = decltype(Widen(T{}));
    const Reader<Wide> read = [](const void* tensor, int64_t first, int64_t count, Wide* values) {
      for (int64_t i = 0; i < count; ++i)
        values[i] = Widen(static_cast<const T*>(tensor)[first + i]);
    };
    CastThrough<Wide>(read, node, builder);
  });
}

}  // namespace

void RegisterCastKernel(KernelRegistry& registry) { registry.Add<Cast, BuildCast>(Cast::kTypes); }

}  // namespace circlet::ref
