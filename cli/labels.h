#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results.h"

namespace circlet::cli {

// The names of a classifier's classes.
class Labels {
 public:
  // UTF-8 text with one name to a line. `origin` names it in errors.
  Labels(std::string_view text, std::string origin);
  static Labels Load(const std::string& path);

  struct Class {
    int64_t index;
    std::string name;
    double score;  // Dequantized.
  };
  using Ranking = std::vector<Class>;  // The best first.

  // The top classes of each row of the first output that has a score for every label.
  std::vector<Ranking> Rank(const std::vector<Result>& results) const;

 private:
  std::string origin_;
  std::vector<std::string> lines_;  // A blank one may stand for a class without a name.
  std::vector<std::string> names_;  // Those that are not blank.
};

void PrintRankings(const std::vector<Labels::Ranking>& rankings);

}  // namespace circlet::cli
