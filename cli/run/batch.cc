#include "run/batch.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "common/files.h"
#include "common/print.h"
#include "run/progress.h"
#include "run/results_json.h"

namespace circlet::cli {
namespace {

namespace fs = std::filesystem;

// Relative to the folder. A subfolder that cannot be listed, or a link to one, stands as a file,
// so that it is reported.
void AddNames(const fs::path& folder, const fs::path& inner, std::set<fs::path>& names) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / inner, error)) {
    const fs::path name = entry.path().filename();
    if (name.string().starts_with('.')) continue;
    std::error_code ignored;
    if (fs::is_directory(entry.symlink_status(ignored))) {
      AddNames(folder, inner / name, names);
    } else {
      names.insert(inner / name);
    }
  }
  if (!error) return;
  if (inner.empty()) Fail(ErrorCode::kIo, "cannot list {}: {}", folder.string(), error.message());
  names.insert(inner);
}

}  // namespace

std::vector<std::string> FilesFor(const fs::path& name, std::vector<std::string> paths) {
  for (std::string& path : paths) {
    if (!IsFolder(path)) continue;
    path = fs::path(path) / name;
    // Opening a pipe could wait for ever.
    std::error_code ignored;
    RequireArgument(!fs::is_other(path, ignored), "{} is not a regular file", path);
  }
  return paths;
}

std::set<fs::path> NamesUnder(const std::vector<std::string>& paths) {
  const fs::path first = *std::find_if(paths.begin(), paths.end(), IsFolder);
  std::set<fs::path> names;
  for (const std::string& path : paths) {
    if (IsFolder(path)) AddNames(path, "", names);
  }
  RequireArgument(!names.empty(), "the folder {} has no files", first.string());
  return names;
}

void RunBatch(Job& job, const std::vector<std::string>& paths, const std::string& output_dir) {
  const fs::path first = *std::find_if(paths.begin(), paths.end(), IsFolder);
  const std::set<fs::path> names = NamesUnder(paths);
  job.Compile();

  size_t failures = 0;
  ProgressBar progress(names.size());
  for (const fs::path& name : names) {
    try {
      const std::vector<Result> results = job.Run(FilesFor(name, paths));
      if (!output_dir.empty()) job.Write(results, output_dir / name);
      progress.MakeRoomForOutput();
      PrintResultsLine(first / name, results, output_dir.empty());
    } catch (const Error& error) {
      ++failures;
      if (!output_dir.empty()) job.Write({}, output_dir / name);  // An older result is not its own.
      progress.Erase();
      PrintErrorLine(first / name, error.what());
      PrintError(error.what());
    }
    if (std::fflush(stdout) != 0) Fail(ErrorCode::kIo, "cannot write to standard output");
    progress.Advance();
  }
  RequireValue(failures == 0, "{} of {} failed", failures, Counted(names.size(), "file"));
}

}  // namespace circlet::cli
