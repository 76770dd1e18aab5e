#include "networks.h"

#include <cmath>

#include "graph/encoding.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/reshape.h"
#include "ops/transformer/transformer.h"
#include "support/graph_builder.h"

namespace circlet::test {
namespace {

class Network {
 public:
  Model MobileNetV2(int batch) {
    struct Stage {
      int expansion, channels, blocks, stride;
    };
    constexpr Stage kStages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                                 {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
    TensorId x = Conv(Image(batch), 32, 3, 2, Activation::kRelu6);
    for (const Stage& stage : kStages) {
      for (int block = 0; block < stage.blocks; ++block) {
        TensorId y = stage.expansion == 1
                         ? x
                         : Conv(x, Channels(x) * stage.expansion, 1, 1, Activation::kRelu6);
        y = Conv(Depthwise(y, block == 0 ? stage.stride : 1), stage.channels, 1, 1,
                 Activation::kNone);
        x = block == 0 ? y : graph_.Add(Add{}, {x, y});
      }
    }
    return Classify(Conv(x, 1280, 1, 1, Activation::kRelu6));
  }

  Model ResNet50(int batch) {
    TensorId x = Conv(Image(batch), 64, 7, 2, Activation::kRelu);
    x = graph_.Add(MaxPool2D{{.window = Stride(2), .filter_height = 3, .filter_width = 3}}, {x});
    int64_t width = 64;
    for (const int blocks : {3, 4, 6, 3}) {
      for (int block = 0; block < blocks; ++block) {
        const int stride = block == 0 && width > 64 ? 2 : 1;
        const TensorId shortcut = block == 0 ? Conv(x, 4 * width, 1, stride, Activation::kNone) : x;
        x = Conv(Conv(x, width, 1, 1, Activation::kRelu), width, 3, stride, Activation::kRelu);
        x = graph_.Add(Add{Activation::kRelu},
                       {shortcut, Conv(x, 4 * width, 1, 1, Activation::kNone)});
      }
      width *= 2;
    }
    return Classify(x);
  }

 private:
  static Window Stride(int stride) { return {.stride_h = stride, .stride_w = stride}; }
  TensorId Image(int batch) { return graph_.Input(Type(DataType::kFloat32, {batch, 224, 224, 3})); }
  int64_t Channels(TensorId x) { return graph_.TypeOf(x).shape.back(); }

  // The weights' spread keeps that of the activations.
  std::vector<TensorId> Layer(TensorId x, const Shape& shape, int64_t channels) {
    const double bound =
        std::sqrt(4.0 * static_cast<double>(channels) / static_cast<double>(shape.elements()));
    return {x, graph_.Constant(Random(Type(DataType::kFloat32, shape), rng_, -bound, bound)),
            graph_.Constant(Random(Type(DataType::kFloat32, {channels}), rng_, -0.05, 0.05))};
  }
  TensorId Conv(TensorId x, int64_t channels, int size, int stride, Activation activation) {
    Conv2D op{.window = Stride(stride)};
    op.activation = activation;
    return graph_.Add(op, Layer(x, {channels, size, size, Channels(x)}, channels));
  }
  TensorId Depthwise(TensorId x, int stride) {
    DepthwiseConv2D op{.window = Stride(stride)};
    op.activation = Activation::kRelu6;
    return graph_.Add(op, Layer(x, {1, 3, 3, Channels(x)}, Channels(x)));
  }
  Model Classify(TensorId x) {
    x = graph_.Add(Mean{}, {x, graph_.Constant(Ints({1, 2}))});
    graph_.Output(graph_.Add(FullyConnected{}, Layer(x, {1000, Channels(x)}, 1000)));
    return graph_.Build();
  }

  Rng rng_{1};
  GraphBuilder graph_;
};

class Decoder {
 public:
  Model Build() {
    const TensorId token = graph_.Input(Type(DataType::kInt32, {1}));
    position_ = graph_.Input(Type(DataType::kInt32, {1}));
    cosines_ = graph_.Input(Type(kFloat, {1, kDepth / 2}));
    sines_ = graph_.Input(Type(kFloat, {1, kDepth / 2}));
    const TensorId embeddings = Matrix(kVocabulary, kHidden);
    TensorId x = graph_.Add(Gather{}, {embeddings, token}, Type(kFloat));
    std::vector<TensorId> caches(kLayers);
    for (TensorId& cache : caches) {
      x = graph_.Add(Add{}, {x, Attend(Norm(x), cache)});
      const TensorId normed = Norm(x);
      const TensorId gated =
          graph_.Add(GatedProduct{}, {Linear(normed, kInner), Linear(normed, kInner)});
      x = graph_.Add(Add{}, {x, Linear(gated, kHidden)});
    }
    graph_.Output(graph_.Add(FullyConnected{}, {Norm(x), embeddings}));
    for (const TensorId cache : caches) graph_.Output(cache);
    return graph_.Build();
  }

 private:
  static constexpr DataType kFloat = DataType::kFloat32;
  static constexpr int64_t kVocabulary = 49152, kHidden = 960, kInner = 2560, kLayers = 32;
  static constexpr int64_t kHeads = 15, kKeyHeads = 5, kDepth = 64, kContext = 512;

  TensorId Matrix(int64_t rows, int64_t columns) {
    const double bound = std::sqrt(3.0 / static_cast<double>(columns));
    const std::vector<float> values =
        Random(Type(kFloat, {rows, columns}), rng_, -bound, bound).As<float>();
    Value blocks = Zeros(Type(DataType::kGgmlQ8, {rows, columns}));
    EncodeBlocks(DataType::kGgmlQ8, values, blocks.bytes.data());
    return graph_.Constant(blocks);
  }
  TensorId Linear(TensorId x, int64_t size) {
    return graph_.Add(FullyConnected{}, {x, Matrix(size, graph_.TypeOf(x).shape.back())});
  }
  TensorId Norm(TensorId x) {
    return graph_.Add(RmsNorm{1e-5f},
                      {x, graph_.Constant(Random(Type(kFloat, {kHidden}), rng_, 0.5, 1))});
  }
  TensorId Heads(TensorId x, int64_t heads) {
    return graph_.Add(Reshape{{1, heads, kDepth}}, {Linear(x, heads * kDepth)});
  }
  TensorId Attend(TensorId x, TensorId& updated_cache) {
    const TensorType cache =
        Type(DataType::kFloat16, CachedAttention::CacheShape(kContext, kKeyHeads, kDepth));
    const TensorId q = Heads(x, kHeads), k = Heads(x, kKeyHeads), v = Heads(x, kKeyHeads);
    const auto turned = [&](TensorId heads) {
      return graph_.Add(Rotary{}, {heads, cosines_, sines_});
    };
    const std::vector<TensorId> results = graph_.AddMany(
        CachedAttention{.scale = 0.125f}, {turned(q), turned(k), v, position_, graph_.Input(cache)},
        {Type(kFloat), cache});
    updated_cache = results[1];
    return Linear(graph_.Add(Reshape{{1, kHidden}}, {results[0]}), kHidden);
  }

  Rng rng_{1};
  GraphBuilder graph_;
  TensorId position_ = kAbsent, cosines_ = kAbsent, sines_ = kAbsent;
};

}  // namespace

Model MobileNetV2(int batch) { return Network().MobileNetV2(batch); }
Model ResNet50(int batch) { return Network().ResNet50(batch); }
Model SmolLm2() { return Decoder().Build(); }

}  // namespace circlet::test
