#pragma once

// Each prints one line of JSON. `input` is the file that it speaks of, or empty.

#include <string>
#include <vector>

#include "run/results.h"

namespace circlet::cli {

void PrintResultsLine(const std::string& input, const std::vector<Result>& results,
                      bool with_values);
void PrintErrorLine(const std::string& input, const std::string& error);

}  // namespace circlet::cli
