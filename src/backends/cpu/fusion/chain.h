// A chain as it runs. schedule.h explains the idea.
#pragma once

#include <vector>

#include "backend_api/plan_builder.h"
#include "backends/cpu/fusion/schedule.h"

namespace circlet::cpu::f32 {

struct Chain {
  // Where an image is: whole in a buffer, or as a ring in the thread's scratch memory.
  struct Place {
    Buffer buffer = {};
    Index offset = 0;  // Of the ring, or from one image of the batch to the next.
    Index pixel_stride = 0;
    Index row_stride = 0;
    Index ring_rows = 0;
    int stage = kNone;  // That fills the ring.
    Index first_channel = 0;
  };

  struct Member {
    StagePtr stage;
    Place input = {};
    Place addend = {};
    Place output = {};
    const float* packed = nullptr;  // Constant weights.
    Buffer repacked = {};           // Or computed ones, which an earlier step has packed.
    std::span<const float> upcoming = {};
    Buffer scale = {};
    Index scale_stride = 0;             // From one image to the next.
    std::vector<float> constants = {};  // The layer's, which the stage may point into.
    bool scales_by_constants = false;
    Buffer sums = {};  // Of a mean: one pixel for each task.
  };

  void operator()(StepContext& context);

  std::vector<Member> members;
  std::vector<BandSchedule> bands;  // None for a lone stage.
  Index batch = 1;
  Index parts = 1;
  Index pieces = 1;
  Sharing sharing;
  Index ring_floats = 0;  // Scratch memory holds the rings, and then what the stages need.
};

// Adds the steps of consecutive layers.
void PlanLayers(std::vector<Layer> layers, Isa isa, PlanBuilder& builder);

}  // namespace circlet::cpu::f32
