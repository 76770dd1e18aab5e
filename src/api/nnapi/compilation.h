#pragma once

#include <atomic>
#include <memory>

#include "program.h"

struct ANeuralNetworksCompilation {
  std::shared_ptr<const circlet::nnapi::ModelDefinition> model;
  circlet::CompileOptions options;
  bool finish_called = false;
  std::shared_ptr<const circlet::nnapi::Program> program = {};

  // Throws unless it was finished with success.
  const std::shared_ptr<const circlet::nnapi::Program>& Finished() const;
};

struct ANeuralNetworksBurst {
  std::shared_ptr<const circlet::nnapi::Program> program;
  std::atomic<bool> busy = false;
};
