#include "base/output_files.h"
#include "commands.h"
#include "common/files.h"
#include "common/print.h"
#include "common/runner.h"
#include "inputs/inputs.h"
#include "scheduler/measure.h"

namespace circlet::cli {

void Tune(const Arguments& arguments) {
  const Model model = LoadModel(arguments.model, arguments);
  Arguments trial = arguments;
  trial.timings.clear();
  RequireSafeToWrite({arguments.timings}, model, trial);
  const auto with_session = [&](const CompileOptions& options, SessionUse use) {
    trial.compile = options;
    Runner runner(model, trial);
    LoadOrSeedInputs(runner, arguments);
    use(runner.compiled(), runner.session());
  };
  const ModelTimings timings = MeasureModel(model, arguments.compile, arguments.run, with_session);

  WriteWholeFile(arguments.timings, WriteTimings(timings));
  Table table;
  for (const auto& [id, backend] : timings.backends) {
    table.push_back({id, Format("{:.4f} ms", backend.whole_us / 1000), backend.device});
  }
  if (timings.mixed_us > 0)
    table.push_back({"mixed", Format("{:.4f} ms", timings.mixed_us / 1000), ""});
  PrintTable(table);
}

}  // namespace circlet::cli
