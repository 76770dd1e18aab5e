#include "run/results.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/output_files.h"
#include "common/arrays.h"
#include "common/print.h"
#include "graph/strings.h"
#include "graph/tensor_type.h"

namespace circlet::cli {
namespace {

constexpr int64_t kMaxListed = 12;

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

std::string Number(double value) {
  constexpr double kLargestExactInteger = 0x1p53;
  const bool whole = std::abs(value) <= kLargestExactInteger && value == std::trunc(value);
  return whole ? Format("{:.0f}", value) : Format("{:.6g}", value);
}

std::string DescribeNumbers(std::vector<double> values) {
  if (std::ssize(values) <= kMaxListed) {
    std::vector<std::string> list;
    for (const double value : values) list.push_back(Number(value));
    return Join(list, " ");
  }
  const size_t nans = std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return "all NaN";
  double sum = 0;
  for (const double value : values) sum += value;
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return Format("min {}, max {}, mean {}{}", Number(*least), Number(*most),
                Number(sum / static_cast<double>(values.size())),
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

}  // namespace

void PrintResult(const Result& result) {
  if (!result.rankings.empty()) return PrintRankings(result.rankings);
  const Array& array = result.array;
  const std::string values = array.dtype == DataType::kString
                                 ? ListStrings(array)
                                 : DescribeNumbers(RealValues(array, result.info));
  const std::string_view separator = IsQuantized(result.info) ? ", dequantized: " : ": ";
  Print("{} {} '{}' {}{}{}{}", result.kind, result.number, result.info.name, array.dtype,
        array.shape, values.empty() ? "" : separator, values);
  if (result.labels.empty()) return;
  const auto shown =
      std::span(result.labels).first(std::min(std::ssize(result.labels), kMaxListed));
  Print("  {}{}", Join(shown), shown.size() < result.labels.size() ? ", ..." : "");
}

void WriteResults(const std::vector<Result>& results, const std::string& folder) {
  OutputFiles files;
  for (const Result& result : results) {
    const Array& array = result.array;
    files.Add(std::filesystem::path(folder) / Format("{}_{}.npy", result.kind, result.number),
              EncodeNpy(array.dtype, array.shape, array.bytes));
  }
  files.Commit();
}

}  // namespace circlet::cli
