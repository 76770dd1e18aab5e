#include "backends/cpu/layers/outliers.h"

#include <algorithm>
#include <numeric>

namespace circlet::cpu::f32 {

Index OutlierFloats(const Geometry& geometry, Index rows, Index columns) {
  return geometry.x.Span(columns) + geometry.y.Span(rows) * columns;
}

bool HasOutlier(const PixelKernels& kernels, const Geometry& geometry, const FloatImage& input,
                Interval rows, Interval columns, float total, float* scratch) {
  const auto& [from, to, y, x] = geometry;
  columns.end = std::min(columns.end, to.width);
  const Interval under = x.Under(columns), inside = x.Inputs(columns), all_rows = y.Under(rows);
  float* const pixels = scratch;
  float* const sums = scratch + under.size();  // Across each window, as [column][input row].
  const Index height = all_rows.size();
  std::fill_n(scratch, under.size() + columns.size() * height, 0.0f);
  const Interval present = inside.empty() ? Interval() : y.Inputs(rows);
  for (Index row = present.begin; row < present.end; ++row) {
    kernels.energies(input.Row(row) + inside.begin * input.pixel_stride, input.pixel_stride,
                     inside.size(), from.channels, pixels + inside.begin - under.begin);
    for (Index tap = 0; tap < x.size; ++tap) {
      for (Index i = 0; i < columns.size(); ++i)
        sums[i * height + row - all_rows.begin] += pixels[i * x.stride + tap * x.dilation];
    }
  }
  const Index windows = std::min(rows.end, to.height) - rows.begin;
  for (const float* column = sums; column != sums + columns.size() * height; column += height) {
    const float all = total + std::accumulate(column, column + height, 0.0f);
    for (const float* top = column; top != column + windows; ++top) {
      if (!WithinEnergyRatio(all, std::accumulate(top, top + y.size, 0.0f))) return true;
    }
  }
  return false;
}

}  // namespace circlet::cpu::f32
