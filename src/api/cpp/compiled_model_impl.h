#pragma once

#include <memory>

#include "circlet/compiled_model.h"
#include "runtime/engine.h"

namespace circlet {

struct CompiledModel::Impl {
  Impl(const Model& source, const CompileOptions& options);

  std::unique_ptr<Engine> NewEngine();

  Model model;
  std::shared_ptr<Compilation> compilation;

 private:
  // Compiling plans the model once, to check it and pack its weights. The first session gets that
  // work.
  std::unique_ptr<Engine> first_engine_;
};

}  // namespace circlet
