#include "backends/cpu/fusion/halves.h"

#include <unordered_map>
#include <utility>

#include "backends/cpu/kernels/arithmetic.h"

namespace circlet::cpu {
namespace {

// A float16 sum of more values than this would lose too many of its 11 bits.
constexpr Index kMostPooledPixels = 16;
constexpr Index kMostDepthwiseTaps = 81;

Extent InPairs(Extent extent) {
  extent.channels = DivideUp(extent.channels, 2);
  return extent;
}

bool HasHalfKernels(const Layer& layer) {
  const auto& [input, output, y, x] = layer.geometry;
  if (!layer.is_float() || layer.quantizes_input || input.channels == 1) return false;
  const Index multiple = layer.kind == Layer::kConv ? 2 * layer.groups : 2;
  const bool pads_input = layer.kind == Layer::kConv && layer.groups == 1;
  if (output.channels % multiple != 0 || (!pads_input && input.channels % multiple != 0))
    return false;
  // Integer weights would take more room as float16.
  if (layer.filter && (!layer.has_constant_weights() || layer.filter->quantized())) return false;
  switch (layer.kind) {
    case Layer::kDepthwise:
      return input.channels == output.channels && y.size * x.size <= kMostDepthwiseTaps;
    case Layer::kTransposeConv:  // The gaps in other filters need a test for NaN.
      return y.size % y.stride == 0 && x.size % x.stride == 0;
    case Layer::kAveragePool:
      return y.size * x.size <= kMostPooledPixels;
    case Layer::kSlice:
      return layer.first_input_channel % 2 == 0;
    default:
      return layer.kind != Layer::kMean;
  }
}

// Leaves its operands and its slopes as they are.
void CountInPairs(Layer& layer) {
  layer.halves = true;
  layer.odd_input = layer.geometry.input.channels % 2 != 0;
  layer.first_input_channel /= 2;
  layer.tail.addend_channels /= 2;
  for (Geometry* geometry :
       {&layer.geometry, layer.addend_sampling ? &*layer.addend_sampling : nullptr}) {
    if (geometry == nullptr) continue;
    geometry->input = InPairs(geometry->input);
    geometry->output = InPairs(geometry->output);
  }
}

class HalvesRewriter {
 public:
  HalvesRewriter(Isa isa, std::deque<Operand>& images, FunctionRef<double(const Layer&)> cycles)
      : isa_(isa), images_(images), cycles_(cycles) {}

  void Add(Layer layer) {
    if (HasHalfKernels(layer) && Gains(layer)) return AddInHalves(std::move(layer));
    Append(std::move(layer));
  }

  // Drops the conversions whose floats nothing reads.
  std::vector<Layer> Finish() {
    std::erase_if(layers_, [&](const Layer& layer) {
      const auto twin = twins_.find(layer.output);
      if (layer.kind != Layer::kConversion || twin == twins_.end() ||
          twin->second.image != layer.input || twin->second.floats_are_read ||
          twin->second.reads != layer.output->readers) {
        return false;
      }
      --twin->second.image->readers;
      return true;
    });
    return std::move(layers_);
  }

 private:
  // A tensor's image in float16.
  struct Twin {
    Operand* image;
    Extent extent;  // In floats.
    int reads = 0;  // Of the tensor's readers, those that take this instead.
    bool floats_are_read = false;
  };

  Twin* FindTwin(const Operand* tensor, const Extent& extent) {
    const auto found = twins_.find(tensor);
    return found != twins_.end() && found->second.extent == extent ? &found->second : nullptr;
  }

  Operand* NewImage() {
    images_.emplace_back().dtype = DataType::kFloat32;
    return &images_.back();
  }

  const Operand* Read(Twin& twin, bool rereads) {
    twin.reads += rereads ? 0 : 1;
    ++twin.image->readers;
    return twin.image;
  }

  bool AddendIsHalf(const Layer& layer) {
    return layer.tail.addend_channels % 2 == 0 && FindTwin(layer.addend, layer.addend_extent());
  }

  bool Gains(const Layer& layer) {
    const bool half_input = FindTwin(layer.input, layer.geometry.input) != nullptr;
    if (layer.filter == nullptr) return half_input && (!layer.addend || AddendIsHalf(layer));
    Layer half = layer;
    CountInPairs(half);
    const auto conversion = [&](const Extent& extent) {
      return kCallCycles + 1.0 * extent.elements() * kFloatBytes / VectorBytes(isa_);
    };
    // The output's readers may or may not want floats.
    return cycles_(half) + conversion(layer.geometry.output) / 2 <
           cycles_(layer) + (half_input ? 1 : -1) * conversion(layer.geometry.input);
  }

  void Append(Layer layer) {
    for (const Operand* read : {layer.input, layer.addend, layer.scale, layer.filter, layer.bias}) {
      if (const auto twin = twins_.find(read); twin != twins_.end())
        twin->second.floats_are_read = true;
    }
    layers_.push_back(std::move(layer));
  }

  static Layer Conversion(const Layer& beside, const Operand* input, const Operand* output,
                          const Geometry& geometry) {
    return {.kind = Layer::kConversion,
            .head = beside.head,
            .batch = beside.batch,
            .geometry = geometry,
            .input = input,
            .output = output};
  }

  const Operand* HalfInput(const Layer& layer) {
    const Extent& extent = layer.geometry.input;
    if (Twin* twin = FindTwin(layer.input, extent)) return Read(*twin, layer.rereads);
    Twin twin = {NewImage(), extent};
    Append(Conversion(layer, layer.input, twin.image, {extent, InPairs(extent)}));
    twins_.try_emplace(layer.input, twin);
    return Read(twin, false);
  }

  void AddInHalves(Layer layer) {
    const Extent extent = layer.geometry.output;
    layer.input = HalfInput(layer);
    layer.rereads = false;
    Operand* const output = NewImage();
    output->readers = 1;
    Layer widening = Conversion(layer, output, layer.output, {InPairs(extent), extent});
    widening.first_channel = std::exchange(layer.first_channel, -1);
    if (layer.addend && !AddendIsHalf(layer)) {
      // So the residuals of a transformer keep their range and their precision.
      std::swap(widening.tail, layer.tail);
      std::swap(widening.addend, layer.addend);
      std::swap(widening.addend_sampling, layer.addend_sampling);
      std::swap(widening.constants, layer.constants);
    } else {
      if (layer.addend) layer.addend = Read(*FindTwin(layer.addend, layer.addend_extent()), false);
      if (widening.first_channel < 0) twins_.try_emplace(layer.output, Twin{output, extent});
    }
    if (layer.tail.activation.slopes != nullptr)
      f32::NarrowToHalves(isa_, layer.constants.data(), extent.channels, layer.constants.data());
    layer.output = output;
    CountInPairs(layer);
    Append(std::move(layer));
    Append(std::move(widening));
  }

  const Isa isa_;
  std::deque<Operand>& images_;
  const FunctionRef<double(const Layer&)> cycles_;
  std::vector<Layer> layers_;
  std::unordered_map<const Operand*, Twin> twins_;
};

}  // namespace

void ComputeInHalves(std::vector<Layer>& layers, Isa isa, std::deque<Operand>& images,
                     FunctionRef<double(const Layer&)> cycles) {
  HalvesRewriter rewriter(isa, images, cycles);
  for (Layer& layer : layers) rewriter.Add(std::move(layer));
  layers = rewriter.Finish();
}

}  // namespace circlet::cpu
