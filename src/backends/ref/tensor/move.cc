#include "backends/ref/tensor/move.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "graph/strings.h"

namespace circlet::ref {
namespace {

// With a constant size, the copy of one element compiles to a load and a store.
void RunElements(const StridedCopy::Loop& loop, const std::byte* source, std::byte* target,
                 auto size) {
  for (int64_t i = 0; i < loop.count; ++i) {
    std::memcpy(target + i * loop.target_stride * size, source + i * loop.source_stride * size,
                size);
  }
}

void RunLoops(const Transfer& transfer, std::span<const StridedCopy::Loop> loops, int64_t from,
              int64_t to) {
  if (loops.empty()) return transfer.Run(from, to);
  const StridedCopy::Loop loop = loops.front();
  if (loops.size() > 1) {
    for (int64_t i = 0; i < loop.count; ++i) {
      RunLoops(transfer, loops.subspan(1), from + i * loop.source_stride,
               to + i * loop.target_stride);
    }
    return;
  }
  if (loop.source_stride == 1 && loop.target_stride == 1) return transfer.Run(from, to, loop.count);
  const std::byte* source = transfer.source + from * transfer.size;
  std::byte* target = transfer.target + to * transfer.size;
  switch (transfer.size) {
    case 1:
      return RunElements(loop, source, target, std::integral_constant<int64_t, 1>());
    case 4:
      return RunElements(loop, source, target, std::integral_constant<int64_t, 4>());
    default:
      return RunElements(loop, source, target, transfer.size);
  }
}

void AddStringMove(const BoundNode& node, PlanBuilder& builder, const Operand& input,
                   const Shape& shape, UniqueFunction<void(const Transfer&)> move) {
  const Buffer strings = builder.Read(input);
  const int64_t count = input.elements();
  const Buffer scratch = builder.Scratch((count + shape.elements()) * sizeof(int32_t));
  DynamicTensor* output = &builder.WriteDynamic(node.Output());
  builder.AddStep(node, [=, move = std::move(move)](StepContext&) {
    auto* positions = scratch.data<int32_t>();
    int32_t* moved = positions + count;
    std::iota(positions, moved, 0);
    if (shape.elements() > 0)
      move({scratch.data(), reinterpret_cast<std::byte*>(moved), sizeof(int32_t)});
    WriteStrings(*output, shape, [&](int64_t i) { return StringAt(strings.data(), moved[i]); });
  });
}

}  // namespace

void Transfer::Run(int64_t from, int64_t to, int64_t count) const {
  if (count > 0) std::memmove(target + to * size, source + from * size, count * size);
}

void Transfer::Run(const StridedCopy& copy) const {
  if (copy.elements() == 0) return;
  RunLoops(*this, std::span(copy.loops).first(copy.depth), copy.source_offset, copy.target_offset);
}

void Transfer::Fill(int64_t count) const {
  Run(0, 0, std::min<int64_t>(count, 1));
  const Transfer doubling{target, target, size};
  for (int64_t done = 1; done < count; done *= 2)
    doubling.Run(0, done, std::min(done, count - done));
}

Element ZeroOf(const TensorType& tensor) {
  // Little-endian, so the leading bytes are the same number in a narrower type.
  const int32_t zero = kQuantizedTypes.Contains(tensor.dtype) ? tensor.zero_point() : 0;
  Element element{};
  std::memcpy(element.data(), &zero, sizeof(zero));
  return element;
}

void AddMove(const BoundNode& node, PlanBuilder& builder, int input, const Shape& shape,
             UniqueFunction<void(const Transfer&)> move) {
  const Operand& data = node.Input(input);
  if (data.dtype == DataType::kString) {
    return AddStringMove(node, builder, data, shape, std::move(move));
  }
  const Buffer source = builder.Read(data);
  const Buffer target = builder.Write(node.Output());
  builder.AddStep(node, [=, size = SizeOf(data), move = std::move(move)](StepContext&) {
    move({source.data(), target.data(), size});
  });
}

void WriteStrings(DynamicTensor& output, const Shape& shape,
                  FunctionRef<std::string_view(int64_t)> string_at) {
  const int64_t count = shape.elements();
  uint64_t text_bytes = 0;
  for (int64_t i = 0; i < count; ++i) text_bytes += string_at(i).size();
  StringWriter writer(output.Resize(shape, StringTensorBytes(count, text_bytes)), count);
  for (int64_t i = 0; i < count; ++i) writer.Append(string_at(i));
}

}  // namespace circlet::ref
