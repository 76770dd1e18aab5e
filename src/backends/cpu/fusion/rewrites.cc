#include "backends/cpu/fusion/rewrites.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "backends/cpu/gemm/operands.h"

namespace circlet::cpu {
namespace {

// The layers that take each tensor as their input or addend.
class Readers {
 public:
  explicit Readers(std::span<Layer> layers) {
    for (Layer& layer : layers) {
      readers_[layer.input].push_back(&layer);
      if (layer.addend) readers_[layer.addend].push_back(&layer);
    }
  }

  // Empty unless `writer` makes all of its output, which only layers that `suit` need.
  template <typename Suit>
  std::span<Layer* const> Of(const Layer& writer, const Suit& suit) {
    const std::vector<Layer*>& readers = readers_[writer.output];
    const bool all = writer.first_channel < 0 && std::ssize(readers) == writer.output->readers &&
                     std::all_of(readers.begin(), readers.end(), suit);
    return all ? std::span(readers) : std::span<Layer* const>();
  }

 private:
  std::unordered_map<const Operand*, std::vector<Layer*>> readers_;
};

// Whether the layer reads only every so many pixels of the writer's, from the first to the end.
bool Samples(const Layer& layer, const Layer& writer) {
  const auto& [input, output, y, x] = layer.geometry;
  const auto samples = [](const Slide& slide) {
    return slide.size == 1 && slide.pad_before == 0 && slide.stride <= slide.input &&
           slide.output == DivideUp(slide.input, slide.stride);
  };
  return layer.kind == Layer::kConv && layer.addend != writer.output &&
         input == writer.geometry.output && y.stride * x.stride > 1 && samples(y) && samples(x);
}

// Makes only the pixels that `reader` takes.
void KeepSampledPixels(Layer& layer, const Geometry& reader) {
  auto [input, output, y, x] = layer.geometry;
  const Extent kept = {reader.output.height, reader.output.width, output.channels};
  if (layer.addend) {
    Geometry& sampling = layer.addend_sampling.emplace(output, kept, reader.y, reader.x);
    sampling.input.channels = sampling.output.channels = layer.tail.addend_channels;
  }
  y.stride *= reader.y.stride;
  x.stride *= reader.x.stride;
  layer.geometry = {input, kept, y, x};
}

}  // namespace

void SkipUnreadPixels(std::span<Layer> layers) {
  Readers all(layers);
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (layer->kind != Layer::kConv && layer->kind != Layer::kDepthwise) continue;
    const auto readers =
        all.Of(*layer, [&](const Layer* reader) { return Samples(*reader, *layer); });
    const auto differ = [](const Layer* a, const Layer* b) {
      return a->geometry.y.stride != b->geometry.y.stride ||
             a->geometry.x.stride != b->geometry.x.stride;
    };
    if (readers.empty() ||
        std::adjacent_find(readers.begin(), readers.end(), differ) != readers.end())
      continue;
    KeepSampledPixels(*layer, readers.front()->geometry);
    for (Layer* reader : readers)
      reader->geometry = {layer->geometry.output, reader->geometry.output};
  }
}

void FlipInnerBytes(std::span<Layer> layers, Isa isa) {
  const DotLayout layout = DotLayoutOf(isa);
  if (layout.group != 4) return;
  Readers all(layers);
  for (Layer& layer : layers) {
    const Operand* output = layer.output;
    if (!Is8Bit(*output) || layout.Flip(FormatOf(*output).is_signed) == 0 ||
        (layer.filter == nullptr && layer.byte_tail.empty())) {
      continue;
    }
    const auto readers = all.Of(layer, [&](const Layer* reader) {
      return reader->input != output || reader->filter != nullptr;
    });
    if (readers.empty()) continue;
    if (layer.byte_tail.empty()) {
      layer.flipped_output = true;
    } else {
      layer.byte_tail.Flip();
    }
    for (Layer* reader : readers) {
      reader->flipped_input |= reader->input == output;
      if (reader->addend == output)
        reader->byte_tail.constants.inputs[reader->byte_tail.other] = FormatOf(*output).Flipped();
    }
  }
}

}  // namespace circlet::cpu
