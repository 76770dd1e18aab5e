#pragma once

#include <optional>
#include <string>
#include <vector>

#include "circlet/model.h"
#include "common/entry.h"
#include "compiler/unsupported.h"
#include "inspect/plan_report.h"

namespace circlet::cli {

struct Inspection {
  std::string path;
  Model model;
  Entry entry;
  std::vector<UnsupportedNode> unsupported;
  std::optional<size_t> arena_bytes = {};  // Known if the model compiles.
  std::string error = {};                  // Why it does not, if all its operators are supported.
  std::optional<std::vector<PlanReport>> plans = {};
};

void PrintInspection(const Inspection& inspection);
void PrintInspectionJson(const Inspection& inspection);

}  // namespace circlet::cli
