#include <cstdio>

#include "circlet/error.h"
#include "commands.h"
#include "common/files.h"
#include "common/print.h"
#include "common/runner.h"
#include "inspect/inspection.h"

namespace circlet::cli {
namespace {

void PrintKernelList(const Arguments& arguments) {
  std::set<std::string> names;
  for (const std::string& path : arguments.models)
    names.merge(KernelsNeeded(LoadModel(path, arguments)));
  PrintLine("# circlet kernel list, version 1. Build with -DCIRCLET_KERNELS=<this file>.");
  for (const std::string& name : names) PrintLine(name);
}

void Compile(const Arguments& arguments, Inspection& inspection) {
  Runner runner(inspection.model, arguments);
  runner.Resize(runner.entry().ShapesFrom(arguments.shapes));
  std::vector<PlanReport> plans = ReportPlans(runner.session());
  if (arguments.plan || arguments.dot) inspection.plans = std::move(plans);
  inspection.arena_bytes = runner.session().arena_bytes();
  runner.PrintWarnings();
}

// A model that cannot run can still be described. Mistakes in the options stay errors.
void TryToCompile(const Arguments& arguments, Inspection& inspection) {
  try {
    Compile(arguments, inspection);
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    const bool mistake = code == ErrorCode::kInvalidArgument ||
                         code == ErrorCode::kBackendUnavailable || code == ErrorCode::kTimedOut ||
                         !arguments.shapes.empty();
    if (mistake) throw;
    inspection.error = error.what();
  }
}

}  // namespace

void Inspect(const Arguments& arguments) {
  if (arguments.kernels) return PrintKernelList(arguments);
  if (arguments.models.size() > 1) throw UsageError("only --kernels takes more than one model");
  const Model model = LoadModel(arguments.models[0], arguments);
  Inspection inspection{arguments.models[0], model, Entry(model, arguments.signature),
                        ReportUnsupported(model, CompileOptionsOf(arguments))};
  if (arguments.plan || arguments.dot) {
    Compile(arguments, inspection);
  } else if (inspection.unsupported.empty()) {
    TryToCompile(arguments, inspection);
  }
  if (arguments.dot) {
    std::fputs(DotOf(*inspection.plans).c_str(), stdout);
  } else {
    arguments.json ? PrintInspectionJson(inspection) : PrintInspection(inspection);
  }
}

}  // namespace circlet::cli
