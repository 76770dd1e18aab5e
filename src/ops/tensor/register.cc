#include "ops/registry.h"
#include "ops/tensor/einsum.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/join.h"
#include "ops/tensor/matrix.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/reverse_sequence.h"
#include "ops/tensor/search.h"
#include "ops/tensor/segment.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/space_batch.h"

namespace circlet {

void RegisterTensorOps(OpRegistry& registry) {
  registry.Add<Reshape, Squeeze, ExpandDims, Bitcast, Densify, ShapeOf, RankOf, BroadcastArgs>();
  registry.Add<Concatenation, Pack, Unpack, Split, SplitV>();
  registry.Add<Slice, StridedSlice, DynamicUpdateSlice>();
  registry.Add<Transpose, Tile, BroadcastTo, CustomBroadcastTo, ReverseV2>();
  registry.Add<SpaceToDepth, DepthToSpace, SpaceToBatchNd, BatchToSpaceNd>();
  registry.Add<Pad, PadV2, MirrorPad, Dilate, StablehloPad>();
  registry.Add<Gather, GatherNd, ScatterNd, SparseToDense>();
  registry.Add<EmbeddingLookup, EmbeddingLookupSparse, HashtableLookup>();
  registry.Add<Fill, ZerosLike, RangeOp, OneHot>();
  registry.Add<Where, Unique, TopKV2, Bucketize>();
  registry.Add<SegmentSum, UnsortedSegmentSum, UnsortedSegmentProd, UnsortedSegmentMin,
               UnsortedSegmentMax>();
  registry.Add<MatrixDiag, MatrixSetDiag, MatrixBandPart, Einsum, ReverseSequence>();
}

}  // namespace circlet
