#pragma once

#include <memory>
#include <string>
#include <vector>

#include "circlet/model.h"
#include "circlet/options.h"

namespace circlet {

// A model placed on back ends, with its weights packed. Copies share it, and any number of
// sessions on any threads may use it at once.
class CompiledModel {
 public:
  explicit CompiledModel(const Model& model, const CompileOptions& options = {});

  const Model& model() const;
  const CompileOptions& options() const;  // With the defaults filled in.

  // What did not go as the options asked, such as a preferred back end that found no device.
  std::vector<std::string> warnings() const;

 private:
  friend struct Internals;
  friend class Session;
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace circlet
