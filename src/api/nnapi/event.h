#pragma once

#include <future>
#include <memory>

// The end of a run, or a fence. Copies wait for the same thing.
struct ANeuralNetworksEvent {
  std::shared_future<int> result;
  std::shared_ptr<const int> fence;  // A descriptor, closed with the last copy.

  int Wait() const;  // Returns a result code.
};
