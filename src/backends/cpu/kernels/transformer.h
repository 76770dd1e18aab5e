// Kernels for the operators of ops/transformer.
//
// Attention goes over the cache in segments. A row's result for one segment is a partial softmax,
// and partials are merged in order. No row's arithmetic depends on the rows beside it or on who
// took which segment, so a token gets the same bits alone, in a batch and on any number of threads.
#pragma once

#include <cstdint>

#include "backends/cpu/machine/index.h"
#include "ops/transformer/transformer.h"

namespace circlet::cpu {

inline constexpr Index kAttentionSegment = 4 * CachedAttention::kPage;
inline constexpr int kAttentionRows = 6;
inline constexpr Index kAttentionGranule = 16;  // Of a head's depth.

// One key head's part of the cache.
template <typename T>
struct HeadPages {
  T* data;
  Index page_stride;
  Index depth;
};
using CacheHead = HeadPages<uint16_t>;

// A partial is `depth` weighted sums of values, then the largest score and the sum of the weights.
constexpr Index PartialFloats(Index depth) { return depth + kAttentionGranule; }

struct AttentionTile {
  int rows;
  const float* queries[kAttentionRows];
  Interval visible[kAttentionRows];  // Positions, within one segment. May be empty.
  float scale;
  float logit_cap;
  bool prefetch_next_segment;
  float* widened;   // What `widen` made of the visible positions, or null.
  float* partials;  // One for each row.
};

// How heads of `depth` values turn. The second value of pair i takes its angle from i + `second`.
struct Rotation {
  bool interleaved;
  Index depth;
  Index pairs;
  Index second;
  const float* cosines;
  const float* sines;
};

struct TransformerKernels {
  void (*store)(const CacheHead& cache, Index position, const float* key, const float* value);
  // Copies positions of one segment as floats, to be shared by several tiles. There is room for
  // 2 * kAttentionSegment * depth. It is null where tiles lose nothing by reading halves.
  void (*widen)(const CacheHead& cache, Interval positions, float* widened);
  void (*attend)(const CacheHead& cache, const AttentionTile& tile);
  // Adds a later partial to `total`, which starts as zeros.
  void (*merge)(const float* partial, Index depth, float* total);
  void (*normalize)(const float* total, Index depth, float* output);
  // `output` may be `input`.
  void (*rotate)(const Rotation& rotation, const float* input, Index heads, float* output);
  void (*gate)(const GatedProduct& op, const float* gate, const float* up, Index count,
               float* output);
};

}  // namespace circlet::cpu
