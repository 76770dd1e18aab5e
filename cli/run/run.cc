#include <algorithm>

#include "commands.h"
#include "common/files.h"
#include "inputs/inputs.h"
#include "run/batch.h"
#include "run/job.h"
#include "run/results_json.h"

namespace circlet::cli {

void Run(const Arguments& arguments) {
  Job job(arguments);
  const std::vector<std::string> paths = InputPaths(job.entry(), arguments);
  if (std::any_of(paths.begin(), paths.end(), IsFolder)) {
    return RunBatch(job, paths, arguments.output_dir);
  }
  const std::vector<Result> results = job.Run(paths);
  if (!arguments.output_dir.empty()) job.Write(results, arguments.output_dir);
  if (arguments.json) {
    return PrintResultsLine(paths.empty() ? "" : paths[0], results, arguments.output_dir.empty());
  }
  for (const Result& result : results) PrintResult(result);
}

}  // namespace circlet::cli
