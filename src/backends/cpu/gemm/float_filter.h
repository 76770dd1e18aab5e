// The weights of a float convolution or matrix product, as bytes under a plain key.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "backend_api/weight_store.h"
#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/gemm/grouped_filter.h"
#include "backends/cpu/kernels/arithmetic.h"
#include "base/memory.h"

namespace circlet::cpu::f32 {

// The real values of a constant filter of any type.
class FilterValues {
 public:
  explicit FilterValues(const Operand& filter);
  const float* data() const { return data_; }

 private:
  AlignedBytes decoded_;
  const float* data_;
};

// The Fill of a packing whose sources are a filter and an optional bias, and whose Pack takes
// floats.
template <typename Packing>
void FillFromFloats(const Packing& packing, PackingSources sources, std::byte* packed) {
  packing.Pack(FilterValues(*sources[0]).data(),
               sources[1] ? sources[1]->Values<float>().data() : nullptr,
               reinterpret_cast<float*>(packed));
}

// A packing of the filter and the optional bias. Each group has its bias and then its panels.
struct FloatFilter {
  static constexpr std::string_view kName = "float_filter";
  static constexpr int kVersion = 2;

  enum Order : Index {
    kOutputMajor,  // [output][y][x][input]
    kInputMajor,   // [y][x][input][output]
    // A transposed convolution's [output][y][x][input], all of whose phases are computed at once.
    kPhases,
  };

  // Sets the micro-kernel for constant `weights`. Large ones stay in their encoding, and with
  // `fast` both operands may be rounded to 16 bits.
  void ChooseKernel(const TensorType& weights, bool fast);

  const MicroKernel& kernel() const;
  // Whether the input is rounded to pairs of bfloat16, and whether both images are float16 pairs.
  bool narrows() const { return kernel_input == static_cast<Index>(DataType::kBFloat16); }
  bool halves() const {
    return kArchitectureHasHalves && kernel_input == static_cast<Index>(DataType::kFloat16);
  }
  Index folded_taps() const { return x_taps + (fold - 1) * fold_step; }
  // Whether some columns have zeros for some taps, in place of weights.
  bool has_gaps() const {
    return fold > 1 || y_phases.size % y_phases.stride != 0 || x_phases.size % x_phases.stride != 0;
  }
  // Where the filter has the first input's weight for a column and a tap, unless that is a gap.
  std::optional<Index> FindTap(Index col, Index y, Index x) const;
  Index input_step() const { return order == kInputMajor ? outputs : 1; }
  Gemm MakeGemm() const;  // For one group.

  uint64_t bytes() const;
  void Fill(PackingSources sources, std::byte* packed) const;
  // For any micro-kernel that does not decode. Only 16-bit ones allocate. `bias` may be null.
  void Pack(const float* filter, const float* bias, float* packed) const;

  Index isa;
  Order order;
  Index groups;
  Index inputs;   // Channels of one group.
  Index outputs;  // Of all groups.
  Index y_taps, x_taps;
  // So many neighbouring outputs, whose windows are `fold_step` apart, are the columns of one row.
  Index fold = 1, fold_step = 0;
  FilterKey::Phases y_phases = {}, x_phases = {};
  // The micro-kernel's two DataTypes.
  Index kernel_input = static_cast<Index>(DataType::kFloat32);
  Index kernel_weights = static_cast<Index>(DataType::kFloat32);

 private:
  void GatherPanel(const float* filter, Interval cols, Index width, Index tap_depth,
                   float* panel) const;
  void PackByTaps(const Gemm& gemm, const float* filter, float* panels) const;
  void PackHalves(const Gemm& gemm, const float* filter, Index group, float* panels) const;
  void PackNarrowed(const Gemm& gemm, const float* filter, float* panels) const;
  void PackEncoded(const Gemm& gemm, const Operand& filter, Index group, float* panels) const;
  float* PackBias(const Gemm& gemm, const float* bias, Index group, float* packed) const;
};

}  // namespace circlet::cpu::f32
