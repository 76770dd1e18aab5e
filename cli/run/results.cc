#include "run/results.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/arrays.h"
#include "common/print.h"
#include "graph/strings.h"
#include "graph/tensor_type.h"

namespace circlet::cli {
namespace {

constexpr int64_t kMaxListed = 12;
constexpr size_t kTopClasses = 5;

// Ties go to the lowest index, and NaN comes last.
Ranking RankRow(std::span<const Real> scores) {
  std::vector<int64_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](int64_t i) { return std::isnan(scores[i]) ? -INFINITY : scores[i]; };
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return key(a) > key(b); });
  order.resize(std::min(order.size(), kTopClasses));
  Ranking ranking;
  for (const int64_t index : order)
    ranking.push_back({index, "", static_cast<double>(scores[index])});
  return ranking;
}

std::string ListStrings(const Array& array) {
  constexpr size_t kMaxLength = 60;
  std::vector<std::string> list;
  for (int64_t i = 0; i < std::min(array.shape.elements(), kMaxListed); ++i) {
    const std::string_view text = StringAt(array.bytes.data(), i);
    list.push_back(
        Format("'{}{}'", text.substr(0, kMaxLength), text.size() > kMaxLength ? "..." : ""));
  }
  if (array.shape.elements() > kMaxListed) list.push_back("...");
  return Join(list, " ");
}

std::string Number(Real value) {
  if (value != std::trunc(value) || value < INT64_MIN || value > UINT64_MAX) {
    return Format("{:.6g}", static_cast<double>(value));
  }
  return value < 0 ? Format("{}", static_cast<int64_t>(value))
                   : Format("{}", static_cast<uint64_t>(value));
}

std::string DescribeNumbers(const Result& result) {
  std::vector<Real> values = RealValues(result.array, result.info);
  if (std::ssize(values) <= kMaxListed) {
    std::vector<std::string> list;
    const auto exactly = [](auto value) { return Format("{}", value); };
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      list.push_back(IsWhole(result.array, result.info)
                         ? std::visit(exactly, WholeValue(result.array, i))
                         : Number(values[i]));
    }
    return Join(list, " ");
  }
  const size_t nans = std::erase_if(values, [](Real value) { return std::isnan(value); });
  if (values.empty()) return "all NaN";
  Real sum = 0;
  for (const Real value : values) sum += value;
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return Format("min {}, max {}, mean {}{}", Number(*least), Number(*most),
                Number(sum / static_cast<Real>(values.size())),
                nans == 0 ? "" : Format(", {} NaN", nans));
}

void PrintRankings(const std::vector<Ranking>& rankings) {
  for (size_t row = 0; row < rankings.size(); ++row) {
    Table table;
    for (const RankedClass& entry : rankings[row]) {
      table.push_back({entry.name, Format("{:.4f}", entry.score), Format("class {}", entry.index)});
    }
    if (rankings.size() > 1) Print("row {}", row);
    PrintTable(table, rankings.size() > 1 ? "  " : "");
  }
}

// Scores are floats or quantized, and the best of a few can be seen among the values.
void PrintTopIndices(const Result& result) {
  const Shape& shape = result.array.shape;
  const bool scores = IsQuantized(result.info) || !kIntegerTypes.Contains(result.array.dtype);
  if (result.kind != "output" || !scores || result.array.dtype == DataType::kBool ||
      shape.rank() == 0 || !IsClassifier(shape) || ClassCount(shape) <= kTopClasses ||
      shape.elements() > kMaxListed * static_cast<int64_t>(ClassCount(shape))) {
    return;
  }
  for (const Ranking& ranking : TopClasses(result)) {
    std::vector<std::string> list;
    for (const RankedClass& entry : ranking) {
      list.push_back(Format("{} ({:.4g})", entry.index, entry.score));
    }
    Print("  top indices: {}", Join(list));
  }
}

}  // namespace

// Some classifiers end in [1,C,1,1].
size_t ClassCount(const Shape& shape) {
  return shape.rank() == 4 && shape.Product(2, 4) == 1 ? shape[1] : shape.back();
}

bool IsClassifier(const Shape& shape) {
  const auto classes = static_cast<int64_t>(ClassCount(shape));
  return shape.elements() == classes || shape.elements() == classes * shape[0];
}

std::vector<Ranking> TopClasses(const Result& result) {
  const size_t classes = ClassCount(result.array.shape);
  const std::vector<Real> scores = RealValues(result.array, result.info);
  std::vector<Ranking> rankings;
  for (size_t row = 0; row < scores.size(); row += classes) {
    rankings.push_back(RankRow(std::span(scores).subspan(row, classes)));
  }
  return rankings;
}

void PrintResult(const Result& result) {
  if (!result.rankings.empty()) return PrintRankings(result.rankings);
  const Array& array = result.array;
  const std::string values =
      array.dtype == DataType::kString ? ListStrings(array) : DescribeNumbers(result);
  const std::string_view separator = IsQuantized(result.info) ? ", dequantized: " : ": ";
  Print("{} {} '{}' {}{}{}{}", result.kind, result.number, result.info.name, array.dtype,
        array.shape, values.empty() ? "" : separator, values);
  if (result.labels.empty()) return PrintTopIndices(result);
  const auto shown =
      std::span(result.labels).first(std::min<int64_t>(std::ssize(result.labels), kMaxListed));
  Print("  {}{}", Join(shown), shown.size() < result.labels.size() ? ", ..." : "");
}

}  // namespace circlet::cli
