#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/runner.h"
#include "run/labels.h"

namespace circlet::cli {

// From input files to labelled results, any number of times.
class Job {
 public:
  explicit Job(const Arguments& arguments);

  const Entry& entry() const { return entry_; }

  // The first run does it, if nobody has.
  Runner& Compile();

  // Takes a file for each input, and starts from the model's first state. Gives the outputs, then
  // the tensors that `--tensor` names.
  std::vector<Result> Run(const std::vector<std::string>& paths);

  // As `<folder>/<kind>_<number>.npy`: all of them, or none. They take the place of all the results
  // that the folder held.
  void Write(const std::vector<Result>& results, const std::string& folder) const;

 private:
  struct PackedLabels {
    size_t output;
    bool scores;  // The output has a score for each label, and not the labels' numbers.
    Labels labels;
  };

  void ReadPackedLabels();
  void Label(std::vector<Result>& results);

  const Arguments& arguments_;
  Model model_;
  Entry entry_;
  SubgraphMetadata metadata_;
  std::set<int> tensors_;
  std::optional<Labels> labels_;
  std::vector<PackedLabels> packed_labels_;
  std::optional<Runner> runner_;
};

}  // namespace circlet::cli
