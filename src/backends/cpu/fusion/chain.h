// A chain as it runs. schedule.h explains the idea.
#pragma once

#include <vector>

#include "backend_api/plan_builder.h"
#include "backends/cpu/fusion/schedule.h"

namespace circlet::cpu {

struct Chain {
  // Where an image is: whole in a buffer, or as a few rows in the thread's scratch memory. Float
  // stages take those as a ring. The others need consecutive rows, so the ones that are still
  // needed move to the front before more are made. All distances are in bytes.
  struct Place {
    Buffer buffer = {};
    Index offset = 0;        // In the buffer or the scratch memory.
    Index image_stride = 0;  // From one image of the batch to the next.
    Index pixel_stride = 0;
    Index row_stride = 0;
    Index ring_rows = 0;
    int stage = kNone;  // That makes it in scratch memory.
  };

  struct Member {
    StagePtr stage;
    Place input = {};
    Place addend = {};
    Place output = {};
    const uint8_t* packed = nullptr;  // Constant weights.
    Buffer repacked = {};             // Or computed ones, which an earlier step has packed.
    std::span<const uint8_t> upcoming = {};
    Buffer scale = {};
    Index scale_stride = 0;             // From one image to the next.
    std::vector<float> constants = {};  // The layer's, which the stage may point into.
    bool scales_by_constants = false;
    Buffer totals = {};  // Of a mean: one pixel for each task.

    // With a spare vector, as integer kernels want.
    Index totals_bytes() const {
      return RoundUp(stage->geometry().input.channels * kTotalBytes, kAlignment) +
             Index{kAlignment};
    }
  };

  void operator()(StepContext& context);

  std::vector<Member> members;
  std::vector<BandSchedule> bands;  // None for a lone stage.
  Index batch = 1;
  Index parts = 1;
  Index pieces = 1;
  Sharing sharing;
  bool floats = true;
  // Scratch memory holds the row at the front of each stage's output, then these rows, and from
  // here on what the stages need.
  Index stage_scratch = RoundUp(kMaxChainLinks * sizeof(Index), kAlignment);
};

// Adds the steps of consecutive layers.
void PlanLayers(std::vector<Layer> layers, Planner& planner);

}  // namespace circlet::cpu
