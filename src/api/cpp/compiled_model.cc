#include "api/cpp/boundary.h"
#include "api/cpp/compiled_model_impl.h"
#include "api/cpp/internals.h"
#include "base/fork.h"
#include "runtime/backends.h"

namespace circlet {

CompiledModel::Impl::Impl(const Model& source, const CompileOptions& options)
    : model(source),
      compilation(std::make_shared<Compilation>(
          std::shared_ptr<const Graph>(std::make_shared<Model>(source),
                                       &Internals::GraphOf(source)),
          options, Backends())),
      first_engine_(std::make_unique<Engine>(compilation)) {}

std::unique_ptr<Engine> CompiledModel::Impl::NewEngine() {
  if (const ForkBarrier alone; first_engine_) return std::move(first_engine_);
  return std::make_unique<Engine>(compilation);
}

CompiledModel::CompiledModel(const Model& model, const CompileOptions& options)
    : impl_(AtBoundary([&] { return std::make_shared<Impl>(model, options); })) {}

const Model& CompiledModel::model() const { return impl_->model; }

const CompileOptions& CompiledModel::options() const { return impl_->compilation->options(); }

std::vector<std::string> CompiledModel::warnings() const { return impl_->compilation->warnings(); }

const Compilation& Internals::CompilationOf(const CompiledModel& model) {
  return *model.impl_->compilation;
}

}  // namespace circlet
