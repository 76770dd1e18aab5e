#include "run/labels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "common/arrays.h"
#include "common/print.h"

namespace circlet::cli {
namespace {

constexpr size_t kTopClasses = 5;

// Ties go to the lowest index, and NaN comes last.
Ranking RankRow(std::span<const double> scores, const std::vector<std::string>& names) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](int64_t i) { return std::isnan(scores[i]) ? -INFINITY : scores[i]; };
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return key(a) > key(b); });
  order.resize(std::min(order.size(), kTopClasses));
  Ranking ranking;
  for (const int64_t index : order) ranking.push_back({index, names[index], scores[index]});
  return ranking;
}

}  // namespace

// Some classifiers end in [1,C,1,1].
size_t ClassCount(const Shape& shape) {
  return shape.rank() == 4 && shape.Product(2, 4) == 1 ? shape[1] : shape.back();
}

Labels::Labels(std::string_view text, std::string origin) : origin_(std::move(origin)) {
  try {
    for (const std::string_view line : TrimmedLines(text)) {
      lines_.emplace_back(line);
      if (!line.empty()) names_.emplace_back(line);
    }
  } catch (...) {
    RethrowAt(origin_);
  }
  while (!lines_.empty() && lines_.back().empty()) lines_.pop_back();
  RequireArgument(!names_.empty(), "{} is empty; expected one label to a line", origin_);
}

Labels Labels::Load(const std::string& path) { return {AsText(MappedFile(path).bytes()), path}; }

bool Labels::Rank(Result& result) const {
  const size_t classes = ClassCount(result.array.shape);
  const std::vector<std::string>& names = classes == lines_.size() ? lines_ : names_;
  if (classes != names.size()) return false;
  const std::vector<double> scores = RealValues(result.array, result.info);
  for (size_t row = 0; row < scores.size(); row += classes) {
    result.rankings.push_back(RankRow(std::span(scores).subspan(row, classes), names));
  }
  return true;
}

void Labels::RankFirst(std::vector<Result>& results) const {
  std::vector<std::string> shapes;
  for (Result& result : results) {
    if (result.kind != "output") continue;
    if (Rank(result)) return;
    shapes.push_back(ToString(result.array.shape));
  }
  Fail(ErrorCode::kInvalidArgument,
       "{} has {}; expected one line for each class of an output, and the model gives {}", origin_,
       Counted(names_.size(), "label"), Join(shapes));
}

void Labels::Name(Result& result) const {
  for (const double value : RealValues(result.array, result.info)) {
    const bool named = value >= 0 && value < static_cast<double>(lines_.size());
    result.labels.push_back(named ? lines_[static_cast<size_t>(value)] : Format("{}", value));
  }
}

}  // namespace circlet::cli
