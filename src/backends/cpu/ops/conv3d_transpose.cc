// CONV_3D_TRANSPOSE. A matrix product gives what each input pixel adds to the window around it in
// one output plane. Threads share out the output planes, so no two add to the same place.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

#include "backend_api/weight_store.h"
#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "ops/nn/conv3d.h"

namespace circlet::cpu::general {
namespace {

// For each tap in depth, the panels of a matrix [input channels, (y, x, output channel)].
struct PlaneFilters {
  static constexpr std::string_view kName = "conv3d_transpose_planes";
  static constexpr int kVersion = 1;
  Index isa, planes, inputs, cols;

  f32::Gemm MakeGemm() const { return {static_cast<Isa>(isa), inputs, cols}; }
  uint64_t bytes() const { return planes * MakeGemm().packed_floats() * sizeof(float); }

  void Fill(PackingSources sources, std::byte* packed) const {
    const f32::Gemm gemm = MakeGemm();
    for (Index plane = 0; plane < planes; ++plane) {
      gemm.Pack(sources[0]->Values<float>().data() + plane * cols * inputs, 1, inputs,
                reinterpret_cast<float*>(packed) + plane * gemm.packed_floats(), gemm.panels());
    }
  }
};

class Conv3DTransposeStep {
 public:
  Conv3DTransposeStep(const Conv3DTranspose& op, const BoundNode& node, Isa isa,
                      PlanBuilder& builder)
      : g_(op.Geometry(node)),
        filters_{static_cast<Index>(isa), g_.depth.size, g_.input_channels,
                 g_.height.size * g_.width.size * g_.output_channels},
        gemm_(filters_.MakeGemm()),
        packed_(builder.weights().Pack(filters_, {&node.Input(1)})),
        range_(FloatRange(op.activation)),
        input_(builder.Read(node.Input(2))),
        bias_(builder.Read(node.OptionalInput(3))),
        output_(builder.Write(node.Output())),
        planes_(builder, g_.batches * g_.depth.output,
                0.5 * g_.height.input * g_.width.input * gemm_.packed_floats() / gemm_.lanes()),
        products_(builder, planes_.size(), kPixels * gemm_.cols() * sizeof(float)) {}

  void operator()(StepContext& context) const {
    planes_.Run(context, [&](Interval planes, Index task) {
      for (Index plane = planes.begin; plane < planes.end; ++plane) {
        MakePlane(plane, products_.For<float>(task));
      }
    });
  }

 private:
  static constexpr Index kPixels = 48;  // In one product: whole tiles of every micro-kernel.

  void MakePlane(Index plane, float* products) const {
    const Index channels = g_.output_channels, size = g_.height.output * g_.width.output * channels;
    const Index pixels = g_.height.input * g_.width.input;
    float* const out = output_.data<float>() + plane * size;
    if (!bias_) std::fill_n(out, size, 0.0f);
    for (Index i = 0; bias_ && i < size; i += channels)
      std::copy_n(bias_.data<float>(), channels, out + i);
    for (Index tap = 0; tap < g_.depth.size; ++tap) {
      const Index reach = plane % g_.depth.output - g_.depth.Position(0, tap);
      const Index z = reach / g_.depth.stride;
      if (reach < 0 || reach % g_.depth.stride != 0 || z >= g_.depth.input) continue;
      const float* in = input_.data<float>() +
                        (plane / g_.depth.output * g_.depth.input + z) * pixels * g_.input_channels;
      for (Index first = 0; first < pixels; first += kPixels) {
        const Index count = std::min(kPixels, pixels - first);
        gemm_.Run(
            {.rows = count,
             .a = {.data = in + first * g_.input_channels, .stride = g_.input_channels},
             .b = reinterpret_cast<const float*>(packed_.data()) + tap * gemm_.packed_floats(),
             .c = products,
             .c_stride = gemm_.cols()});
        for (Index i = 0; i < count; ++i) Spread(products + i * gemm_.cols(), first + i, out);
      }
    }
    for (Index i = 0; i < size; ++i) out[i] = range_.Clamp(out[i]);
  }

  void Spread(const float* window, Index pixel, float* plane) const {
    const Index y = pixel / g_.width.input, x = pixel % g_.width.input;
    const Index channels = g_.output_channels;
    const Taps rows = g_.height.TapsWithin(y, g_.height.output);
    const Taps columns = g_.width.TapsWithin(x, g_.width.output);
    // Without dilation, the taps along a row are one run.
    const Index run = g_.width.dilation == 1 ? columns.count() : 1;
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index column = columns.begin; column < columns.end; column += run) {
        const float* from = window + (row * g_.width.size + column) * channels;
        float* to =
            plane + (g_.height.Position(y, row) * g_.width.output + g_.width.Position(x, column)) *
                        channels;
        for (Index i = 0; i < run * channels; ++i) to[i] += from[i];
      }
    }
  }

  VolumeGeometry g_;
  PlaneFilters filters_;
  f32::Gemm gemm_;
  std::span<const std::byte> packed_;
  Range<float> range_;
  Buffer input_, bias_, output_;
  Tasks planes_;
  TaskScratch products_;
};

Support SupportsConv3DTranspose(const BoundNode& node, Isa) {
  return node.Input(1).constant() ? Support::Yes() : Support::No("the weights are not constant");
}

void BuildConv3DTranspose(const Conv3DTranspose& op, const BoundNode& node, Planner& planner) {
  planner.builder().AddStep(node, Conv3DTransposeStep(op, node, planner.isa(), planner.builder()));
}

}  // namespace

void RegisterConv3DTranspose(KernelRegistry& registry) {
  registry.Add<Conv3DTranspose, BuildConv3DTranspose>(DataType::kFloat32, SupportsConv3DTranspose);
}

}  // namespace circlet::cpu::general
