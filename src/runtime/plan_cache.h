#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compiler/planner.h"
#include "runtime/arenas.h"
#include "runtime/frame.h"

namespace circlet {

// Leave for a subgraph's result to be made in the memory of one of its inputs. That memory is
// writable, and no other input shows any of it.
struct TensorTie {
  TensorId result;
  TensorId input;

  auto operator<=>(const TensorTie&) const = default;
};

// The plans that a session has made for one frame: the most recently used ones of each segment.
class PlanCache {
 public:
  PlanCache(Workspace& workspace, Arenas& arenas, int subgraph);

  Frame& frame() { return frame_; }

  // `ties` are sorted. A plan follows one if the input is not needed once the result is written.
  void SetTies(std::span<const TensorTie> ties);

  // The plan for the segment at `position` and what the frame holds now, bound to the arenas. Its
  // results have their shapes and, given values, their memory. Null as for PlanSegment.
  const Plan* Prepare(size_t position, Knowledge knowledge);

 private:
  struct Entry {
    std::unique_ptr<Plan> plan;
    uint64_t last_use = 0;
    uint64_t arena_generation = 0;
    uint64_t ties_generation = 0;
    std::vector<const DynamicTensor*> hosts = {};  // By result: the input to make it in, or null.
  };
  struct Segment {
    std::vector<Entry> entries;  // In the order they were made, which a loop goes through again.
    size_t current = 0;
    size_t weight = 0;
  };

  Entry* FindOrPlan(size_t position, Knowledge knowledge);
  void Drop(Segment& segment, size_t index);
  void FindHosts(Entry& entry);
  void PlaceResults(Entry& entry);

  Workspace& workspace_;
  Arenas& arenas_;
  Frame frame_;
  std::vector<Segment> segments_;  // By position.
  std::vector<TensorTie> ties_;
  std::vector<TensorTie> variable_ties_;
  uint64_t ties_generation_ = 1;
  uint64_t uses_ = 0;
};

}  // namespace circlet
