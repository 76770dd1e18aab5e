#pragma once

// Moving elements as bytes, whatever their type.

#include <array>
#include <cstddef>
#include <cstdint>

#include "backend_api/plan_builder.h"
#include "ops/tensor/strided_copy.h"

namespace circlet::ref {

// A source and a target whose elements have `size` bytes. Positions count elements.
struct Transfer {
  const std::byte* source;
  std::byte* target;
  int64_t size;

  void Run(int64_t from, int64_t to, int64_t count = 1) const;
  void Run(const StridedCopy& copy) const;
  // Repeats the source's first element.
  void Fill(int64_t count) const;
};

inline int64_t SizeOf(const TensorType& tensor) {
  return static_cast<int64_t>(ElementSize(tensor.dtype));
}

// The bytes of a tensor. Its type gives their number, except for strings.
inline std::span<const std::byte> ContentsOf(Buffer buffer, const TensorType& tensor) {
  return {buffer.data(), tensor.dtype == DataType::kString ? buffer.bytes() : tensor.bytes()};
}

// One element of any type.
using Element = std::array<std::byte, 16>;

// The stored value that stands for a real zero.
Element ZeroOf(const TensorType& tensor);

// Ends a step in which `move` fills an output of `shape` from an input. For strings, it is given
// their int32 positions to move instead.
void AddMove(const BoundNode& node, PlanBuilder& builder, int input, const Shape& shape,
             UniqueFunction<void(const Transfer&)> move);

// Makes `output` hold `string_at(i)` for each of its elements.
void WriteStrings(DynamicTensor& output, const Shape& shape,
                  FunctionRef<std::string_view(int64_t)> string_at);

}  // namespace circlet::ref
