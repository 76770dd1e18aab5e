#pragma once

#include <chrono>
#include <memory>
#include <unordered_set>
#include <vector>

#include "backend_api/backend.h"

namespace circlet {

// Runs single nodes on constants, with the kernels of the back end that it is handed.
class Evaluator {
 public:
  Evaluator(const Backend& backend, BackendContext& context);

  // Fills `values` with the outputs of a checked node whose inputs are constants. False if there is
  // no kernel, or it fails or takes long, or too much has been folded: the node is then left to the
  // run.
  bool Evaluate(const BoundNode& node, std::vector<AlignedBytes>& values);

 private:
  bool Afford(const BoundNode& node);

  const Backend& backend_;
  std::unique_ptr<BackendInstance> instance_;
  std::chrono::steady_clock::time_point deadline_;
  uint64_t allowance_;                         // Bytes that nodes may still read and write.
  std::unordered_set<const std::byte*> seen_;  // Constants that have added to it, and results.
};

}  // namespace circlet
