#pragma once

#include "base/function.h"
#include "circlet/session.h"
#include "scheduler/timings.h"

namespace circlet {

using SessionUse = FunctionRef<void(const CompiledModel&, Session&)>;
// Compiles the model with these options, gives a session its inputs, and passes both to `use`.
using WithSession = FunctionRef<void(const CompileOptions& options, SessionUse use)>;

// Times the back ends that `options` names, or else all that are ready but `ref`.
ModelTimings MeasureModel(const Model& model, const CompileOptions& options, const RunOptions& run,
                          WithSession with_session);

}  // namespace circlet
