#include "run/labels.h"

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "common/arrays.h"
#include "common/print.h"

namespace circlet::cli {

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
  result.rankings = TopClasses(result);
  for (Ranking& ranking : result.rankings) {
    for (RankedClass& entry : ranking) entry.name = names[entry.index];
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
  for (const Real value : RealValues(result.array, result.info)) {
    const bool named = value >= 0 && value < static_cast<Real>(lines_.size());
    result.labels.push_back(named ? lines_[static_cast<size_t>(value)]
                                  : Format("{}", static_cast<double>(value)));
  }
}

}  // namespace circlet::cli
