#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "run/results.h"

namespace circlet::cli {

// The names of a classifier's classes.
class Labels {
 public:
  // UTF-8 text with one name to a line. `origin` names it in errors.
  Labels(std::string_view text, std::string origin);
  static Labels Load(const std::string& path);

  // Gives the result the top classes of each row, if it has a score for every label.
  bool Rank(Result& result) const;
  // Does so for the first output that has, and throws if there is none.
  void RankFirst(std::vector<Result>& results) const;
  // Gives each of the result's values the name on the line of that number.
  void Name(Result& result) const;

 private:
  std::string origin_;
  std::vector<std::string> lines_;  // A blank one may stand for a class without a name.
  std::vector<std::string> names_;  // Those that are not blank.
};

}  // namespace circlet::cli
