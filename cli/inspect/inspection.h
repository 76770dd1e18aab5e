#pragma once

#include <optional>
#include <string>
#include <vector>

#include "circlet/inspect.h"
#include "common/entry.h"

namespace circlet::cli {

struct Inspection {
  std::string path;
  Model model;
  Entry entry;
  std::vector<UnsupportedReport> unsupported;
  std::optional<size_t> arena_bytes = {};  // Known if the model compiles.
  std::string error = {};                  // Why it does not, if all its operators are supported.
  std::optional<std::vector<PlanReport>> plans = {};
};

void PrintInspection(const Inspection& inspection);
void PrintInspectionJson(const Inspection& inspection);

}  // namespace circlet::cli
