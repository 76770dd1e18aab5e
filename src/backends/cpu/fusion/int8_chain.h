// One step that runs consecutive layers depth first.
//
// Each task makes a range of the last layer's rows, a strip at a time. The images in between exist
// only as the few rows that a strip needs, in the thread's own cache. The price is that
// neighbouring tasks both compute the rows that their windows share.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend_api/plan_builder.h"
#include "backends/cpu/kernels/int8_pointwise.h"
#include "backends/cpu/layers/row_layer.h"
#include "backends/cpu/machine/sharing.h"
#include "ops/math/quantized_unary.h"

namespace circlet::cpu {

// An element-wise operation on a layer's output, done in place while that is in the cache.
struct Finish {
  PointwiseKernels::Binary binary = nullptr;  // Null for a table.
  BinaryConstants constants = {};
  Buffer other;  // Shaped like the output before any sampling.
  bool other_is_first = false;
  ByteTable table = {};
};

struct ChainLink {
  std::unique_ptr<RowLayer> layer;
  std::vector<Finish> finishes;
  Sampling sampling = {};
};

inline constexpr size_t kMaxChainLinks = 8;

// How a chain's work is divided. Only a single layer is split by channels.
struct ChainSchedule {
  Index row_parts = 1;
  Index block_parts = 1;
  Index strip_rows = 1;
  Index pieces = 1;               // Of each part: see sharing.h.
  bool pieces_by_blocks = false;  // Otherwise by rows.
  double cycles = 0;              // A rough estimate of the time that it takes.
};

ChainSchedule ScheduleChain(std::span<const LayerPlan> layers, Index batches, int threads);

class Chain {
 public:
  Chain(Isa isa, std::vector<ChainLink> links, Index batches, int threads);

  // Declares its scratch memory, and gives the step that runs it.
  StepFunction ToStep(Buffer input, Buffer output, PlanBuilder& builder) &&;

 private:
  struct Pass;

  void RunPiece(Index part, Piece piece, const uint8_t* input, uint8_t* output,
                std::byte* scratch) const;
  void RunRows(Pass& pass, Interval rows, uint8_t* output) const;
  void Produce(Pass& pass, size_t link, Interval rows, uint8_t* output) const;
  InputRows Supply(Pass& pass, size_t link, Interval rows) const;
  void Combine(const Finish& finish, const Sampling& sampling, const LayerPlan& plan, Index image,
               Interval rows, Interval channels, uint8_t* output) const;
  void RunFinishes(const Pass& pass, size_t link, Interval rows, uint8_t* output) const;

  const PointwiseKernels& kernels_;
  std::vector<ChainLink> links_;
  std::vector<LayerPlan> plans_;
  Index batches_;
  ChainSchedule schedule_;
  std::vector<size_t> strip_offsets_;  // Of each inner link's output in a thread's scratch.
  size_t pass_offset_;                 // Of the Pass, with which a following piece goes on.
};

}  // namespace circlet::cpu
