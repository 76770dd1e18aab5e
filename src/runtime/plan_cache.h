#pragma once

#include <memory>
#include <vector>

#include "compiler/planner.h"
#include "runtime/arenas.h"

namespace circlet {

// The plans that a session has made for one frame: a few for each segment, the latest first.
class PlanCache {
 public:
  PlanCache(Workspace& workspace, Arenas& arenas, int subgraph);

  Frame& frame() { return frame_; }

  // The plan for the segment at `position` and what the frame holds now, ready to run: bound to
  // the arenas and with its results sized. Null as for PlanSegment.
  const Plan* Prepare(size_t position, Knowledge knowledge);

 private:
  struct Entry {
    std::unique_ptr<Plan> plan;
    uint64_t arena_generation = 0;
  };

  Entry* FindOrPlan(size_t position, Knowledge knowledge);

  Workspace& workspace_;
  Arenas& arenas_;
  Frame frame_;
  std::vector<std::vector<Entry>> segments_;  // By position.
};

}  // namespace circlet
