#include "api/cpp/internals.h"
#include "circlet/error.h"
#include "commands.h"
#include "common/print.h"
#include "inspect/inspection.h"
#include "inspect/survey.h"

namespace circlet::cli {
namespace {

void PrintKernelList(const std::vector<std::string>& paths) {
  std::set<std::string> names;
  for (const std::string& path : paths)
    AddKernelNames(Internals::GraphOf(Model::Load(path)), names);
  PrintLine("# circlet kernel list, version 1. Build with -DCIRCLET_KERNELS=<this file>.");
  for (const std::string& name : names) PrintLine(name);
}

void Compile(const Arguments& arguments, Inspection& inspection) {
  Runner runner(inspection.model, arguments);
  runner.Resize(runner.entry().ShapesFrom(arguments.shapes));
  std::vector<PlanReport> plans = ReportPlans(runner);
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
                         code == ErrorCode::kBackendUnavailable || !arguments.shapes.empty();
    if (mistake) throw;
    inspection.error = error.what();
  }
}

}  // namespace

void Inspect(const Arguments& arguments) {
  if (arguments.kernels) return PrintKernelList(arguments.models);
  if (arguments.models.size() > 1) throw UsageError("only --kernels takes more than one model");
  const Model model = Model::Load(arguments.models[0]);
  Inspection inspection{arguments.models[0], model, Entry(model, arguments.signature),
                        Unsupported(Internals::GraphOf(model), CompileOptionsOf(arguments))};
  if (arguments.plan || arguments.dot) {
    Compile(arguments, inspection);
  } else if (inspection.unsupported.empty()) {
    TryToCompile(arguments, inspection);
  }
  if (arguments.dot) return PrintDot(*inspection.plans);
  arguments.json ? PrintInspectionJson(inspection) : PrintInspection(inspection);
}

}  // namespace circlet::cli
