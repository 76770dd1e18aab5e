#pragma once

#include <map>
#include <string>
#include <vector>

namespace circlet::cli {

// Forms of a model's names that fit a column. Converters write the whole path of a layer, so the
// end is what is kept; where two names end alike, it is the end of the part in which they differ.
class ShortNames {
 public:
  explicit ShortNames(const std::vector<std::string>& names);

  // Of the `name` of each item.
  template <typename Items>
  static ShortNames Of(const Items& items) {
    std::vector<std::string> names;
    for (const auto& item : items) names.push_back(item.name);
    return ShortNames(names);
  }

  std::string operator()(const std::string& name) const;
  const std::map<std::string, std::string>& shortened() const { return shortened_; }

 private:
  std::map<std::string, std::string> shortened_;
};

}  // namespace circlet::cli
