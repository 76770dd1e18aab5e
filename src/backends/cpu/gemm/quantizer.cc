#include "backends/cpu/gemm/quantizer.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::hybrid {
namespace {

constexpr double kElementCycles = 0.4;

}  // namespace

void QuantizeToBytes(const QuantizeKernels& kernels, const RowQuantization& chosen,
                     const float* values, Index count, uint8_t* bytes) {
  if (std::isfinite(chosen.scale) && std::isfinite(chosen.inverse_scale)) {
    return kernels.quantize(values, count, chosen.inverse_scale, chosen.zero_point + 128, bytes);
  }
  for (Index i = 0; i < count; ++i) bytes[i] = chosen.Quantize(values[i]) + 128;
}

Quantizer::Quantizer(const WeightedOperands& operands, Index rows, Isa isa, PlanBuilder& builder)
    : kernels_(SimdKernels<QuantizeKernels>(isa)),
      asymmetric_(operands.asymmetric_input),
      length_(operands.input.elements() / rows),
      row_pieces_(DivideUp(Tasks(builder, length_, kElementCycles).size(), rows)),
      tasks_(builder, rows * row_pieces_, kElementCycles * length_ / row_pieces_),
      input_(builder.Read(operands.input)),
      bytes_(builder.Scratch(rows * length_)),
      scales_(builder.Scratch(rows * sizeof(float))),
      zero_points_(builder.Scratch(rows * sizeof(int32_t))) {
  if (row_pieces_ > 1) ranges_ = builder.Scratch(rows * row_pieces_ * sizeof(Range<float>));
}

Interval Quantizer::Piece(Index piece) const {
  if (row_pieces_ == 1) return {piece * length_, (piece + 1) * length_};
  const Index row = piece / row_pieces_;
  return Interval{row * length_, (row + 1) * length_}.Part(piece % row_pieces_, row_pieces_);
}

// `range` is that of the piece's whole row.
void Quantizer::Quantize(Index piece, Range<float> range) const {
  const RowQuantization chosen = ChooseRowQuantization(range, asymmetric_);
  const Interval mine = Piece(piece);
  QuantizeToBytes(kernels_, chosen, input_.data<float>() + mine.begin, mine.size(),
                  bytes_.data<uint8_t>() + mine.begin);
  if (piece % row_pieces_ != 0) return;
  scales()[piece / row_pieces_] = chosen.scale;
  zero_points()[piece / row_pieces_] = chosen.zero_point + 128;
}

void Quantizer::Run(StepContext& context) const {
  auto* const ranges = ranges_.data<Range<float>>();
  tasks_.Run(context, [&](Interval pieces, Index) {
    // The ranges of several rows come first, so that their divisions overlap.
    constexpr Index kBatch = 4;
    for (Index first = pieces.begin; first < pieces.end; first += kBatch) {
      const Index count = std::min(kBatch, pieces.end - first);
      Range<float> own[kBatch];
      Range<float>* found = row_pieces_ > 1 ? ranges + first : own;
      for (Index i = 0; i < count; ++i) {
        const Interval mine = Piece(first + i);
        found[i] = kernels_.range(input_.data<float>() + mine.begin, mine.size());
      }
      for (Index i = 0; row_pieces_ == 1 && i < count; ++i) Quantize(first + i, found[i]);
    }
  });
  if (row_pieces_ == 1) return;
  tasks_.Run(context, [&](Interval pieces, Index) {
    for (Index piece = pieces.begin; piece < pieces.end; ++piece) {
      Range<float> range = {0, 0};
      for (Index i = 0; i < row_pieces_; ++i) {
        const Range<float> part = ranges[piece - piece % row_pieces_ + i];
        range = {std::min(range.min, part.min), std::max(range.max, part.max)};
      }
      Quantize(piece, range);
    }
  });
}

}  // namespace circlet::cpu::hybrid
