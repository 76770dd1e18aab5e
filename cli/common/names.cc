#include "common/names.h"

#include <algorithm>
#include <set>
#include <string_view>

namespace circlet::cli {
namespace {

constexpr size_t kWidth = 44;
constexpr std::string_view kGap = "...";
// Of a shared end, enough to finish the word in which the names differ.
constexpr size_t kContext = 8;

size_t CharacterStart(std::string_view text, size_t position) {
  while (position < text.size() && (text[position] & 0xc0) == 0x80) ++position;
  return position;
}

std::string Shortened(std::string_view name, size_t shared_end) {
  const bool cut = shared_end > kContext + kGap.size();
  if (cut) name = name.substr(0, CharacterStart(name, name.size() - shared_end + kContext));
  const std::string text = std::string(name).append(cut ? kGap : "");
  if (text.size() <= kWidth) return text;
  return std::string(kGap) + text.substr(CharacterStart(text, text.size() - kWidth + kGap.size()));
}

size_t SharedEnd(std::string_view a, std::string_view b) {
  return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

}  // namespace

ShortNames::ShortNames(const std::vector<std::string>& names) {
  // Sorted from their ends, the name that ends most like another is next to it.
  std::set<std::string> reversed;
  for (const std::string& name : names) reversed.emplace(name.rbegin(), name.rend());
  std::vector<std::string> sorted;
  for (const std::string& name : reversed) sorted.emplace_back(name.rbegin(), name.rend());
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (sorted[i].size() <= kWidth) continue;
    const size_t shared = std::max(i > 0 ? SharedEnd(sorted[i], sorted[i - 1]) : 0,
                                   i + 1 < sorted.size() ? SharedEnd(sorted[i], sorted[i + 1]) : 0);
    shortened_[sorted[i]] = Shortened(sorted[i], shared < kWidth - kGap.size() ? 0 : shared);
  }
}

std::string ShortNames::operator()(const std::string& name) const {
  const auto found = shortened_.find(name);
  return found == shortened_.end() ? name : found->second;
}

}  // namespace circlet::cli
