#pragma once

// A plan runs one segment of a subgraph for one set of shapes. A subgraph is a single segment
// unless it has control flow or a shape that depends on data; then what follows is planned when it
// is reached. Tensors that cross segments are DynamicTensors, so all plans share one arena.

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend_api/buffer.h"
#include "backend_api/step.h"
#include "graph/graph.h"

namespace circlet {

// Back ends are known by their index in Compilation::backends(). So are memory spaces, where a
// back end has its own.
inline constexpr int kHostSpace = -1;
inline constexpr int kNoBackend = -1;

enum class Storage {
  kConstant,
  kPlanned,  // In the arena of its space, or inside a result of the plan.
  kDynamic,  // Outside it: inputs, outputs, state and whatever crosses segments.
};

struct PlanBuffer {
  Storage storage = Storage::kPlanned;
  int space = kHostSpace;
  TensorId tensor = kAbsent;  // kAbsent for scratch and private memory.
  Layout layout = Layout::kNhwc;
  size_t bytes = 0;
  Buffer handle;

  // The rest is for planned buffers.
  BufferSlot slot;
  size_t offset = 0;
  bool in_result = false;  // Then the offset is from that result.
  int first_step = -1;     // -1 if no step uses it.
  int last_step = -1;
  int shares_with = -1;  // The buffer that it was merged into, in place or as a part of it.
};

struct Step {
  enum class Kind { kKernel, kPermute, kCopy };

  StepFunction run;
  Kind kind = Kind::kKernel;
  std::string kernel;
  int backend = kNoBackend;        // kNoBackend for the permutes and copies that the host does.
  std::vector<const Node*> nodes;  // Of Compilation::graph(). None for a permute or copy.
  std::vector<int> reads;          // Indices into Plan::buffers.
  std::vector<int> writes;
  bool on_caller = false;  // Must run on the thread that called Run.

  // For the parallel executor.
  std::vector<int> successors;
  int predecessors = 0;
};

struct Placement {
  struct Refusal {
    int backend;
    std::string reason;
  };
  const Node* node;
  int backend = kNoBackend;  // kNoBackend: folded, without effect, or control flow.
  std::vector<Refusal> refusals = {};
  std::vector<Shape> input_shapes = {};  // A scalar for an absent input.
  std::vector<Shape> output_shapes = {};
};

struct Arena {
  int space = kHostSpace;
  size_t bytes = 0;
  size_t most_alive = 0;  // The largest total alive at one step, which no plan can go below.
};

struct Plan {
  // A plan holds for as long as the tensors that enter it have these shapes, and these values.
  struct Guard {
    const DynamicTensor* tensor;
    Shape shape;
    std::span<const std::byte> value = {};  // Null unless planning used it.
  };
  // A tensor that leaves the plan, to be sized before the steps run.
  struct Result {
    DynamicTensor* tensor;
    Shape shape;
    size_t bytes;
    int buffer;                    // Its index in `buffers`.
    std::vector<int> inside = {};  // Planned buffers that lie in it, and not in the arena.
    // It may take the memory of a tensor that enters the plan if that is last read before this
    // time, or is one of these.
    int first_write = 0;
    std::vector<TensorId> overwrites = {};
  };

  // Whether the steps are still right if `result` has the address of `entering`, of its size.
  bool MayShare(const Result& result, TensorId entering) const {
    const auto read = last_reads.find(entering);
    return read == last_reads.end() || read->second < result.first_write ||
           std::count(result.overwrites.begin(), result.overwrites.end(), entering) != 0;
  }

  int subgraph = 0;
  size_t begin = 0;  // Positions in the subgraph's nodes.
  size_t end = 0;
  const Node* control_flow = nullptr;  // If set, the whole segment. It has no steps.
  bool sized_at_run_time = false;      // Its last step gives outputs their shapes.

  std::vector<Guard> guards;
  std::vector<Result> results;
  // Of the tensors outside the arena. Time counts steps, or stretches where there are some.
  std::unordered_map<TensorId, int> last_reads;
  std::vector<DynamicTensor*> updated;  // Changed in place, so they must not be borrowed.
  std::vector<Placement> placements;
  std::deque<PlanBuffer> buffers;  // A deque, because steps point into it.
  std::vector<Arena> arenas;
  std::vector<std::shared_ptr<const void>> constants;  // Made for this plan alone.
  std::vector<Step> steps;
  // For the parallel executor: the ends of stretches of steps that must finish before any later
  // step starts. The steps within a stretch wait only for their predecessors.
  std::vector<int> stretch_ends;
};

}  // namespace circlet
