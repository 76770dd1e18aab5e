#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "circlet/custom_op.h"

namespace circlet {

enum class Executor {
  kLinear,    // One step after another, each using all the threads.
  kParallel,  // Independent branches and different back ends at once.
};

enum class Precision {
  kExact,  // Floats are float32 throughout.
  kFast,   // Float layers may round to 16 bits: their operands, and on Arm their sums too.
};

struct CompileOptions {
  // Back ends in order of preference. A node that all of them decline goes to `cpu`, then `ref`.
  std::vector<std::string> backends;
  // Overrides of that order. A key is an operator ("CONV_2D"), a node of the main subgraph ("12")
  // or of another ("1:12"); a node's entry beats its operator's.
  std::map<std::string, std::string> placement;
  // Settings that back ends read, keyed "<back end>.<name>".
  std::map<std::string, std::string> backend_options;
  // Threads for each session, the caller's included. 0 is every core that the process may use.
  int threads = 1;
  Executor executor = Executor::kLinear;
  // Tensors of the main subgraph, by the file's index, that Session::tensor can read after a run.
  std::vector<int> keep_tensors;
  CustomOps custom_ops;
  // Bytes that the compiled model and any one session may allocate together. 0 is the machine's
  // memory, or the container's where that is less.
  size_t memory_limit = 0;
  Precision precision = Precision::kExact;
  // A folder that keeps packed weights for the next start. It is made if missing. Empty is none.
  std::string cache_dir;
};

struct RunOptions {
  // The run fails with kTimedOut after this long. Zero is no limit.
  std::chrono::nanoseconds timeout{0};
  // Polled on the calling thread, at most every few milliseconds. True cancels the run.
  std::function<bool()> should_stop;
};

}  // namespace circlet
