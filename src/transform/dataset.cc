#include "circlet/dataset.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"
#include "graph/shape.h"

namespace circlet {
namespace {

// How an array divides into samples.
struct Division {
  TensorView array;
  std::vector<int64_t> shape;  // Of one.
  size_t count = 1;
};

Division Divide(const TensorView& array, const TensorInfo& tensor) {
  const Shape given = array.shape;
  const Shape one = tensor.shape;
  Division division{array, given.ToVector()};
  if (given == one || given.rank() == 0 || array.type == DataType::kString) return division;
  if (given.Inserting(0, 1) == one) return {array, tensor.shape};
  division.count = given[0];
  if (given.rank() == one.rank() && one[0] > 0 && given[0] % one[0] == 0) {
    division.count /= one[0];
    division.shape[0] = one[0];
  } else if (given.rank() == one.rank() + 1) {
    division.shape = given.Without(0).ToVector();
  } else {
    // Axes of size 1 may be left out, as the channel of grey pictures often is.
    const auto squeezed = [](std::vector<int64_t> dims) {
      std::erase(dims, 1);
      return dims;
    };
    RequireArgument(squeezed(given.Without(0).ToVector()) == squeezed(tensor.shape),
                    "the array for '{}' has shape {}; expected samples of {} along its first axis",
                    tensor.name, given, one);
    division.shape = tensor.shape;
  }
  return division;
}

}  // namespace

Dataset SamplesIn(const std::vector<std::vector<TensorView>>& groups,
                  const std::vector<TensorInfo>& tensors) {
  const auto divisions = std::make_shared<std::vector<std::vector<Division>>>();
  std::vector<size_t> ends;
  for (const std::vector<TensorView>& arrays : groups) {
    RequireArgument(arrays.size() == tensors.size() && !arrays.empty(),
                    "{} arrays are given; expected {}", arrays.size(), tensors.size());
    std::vector<Division>& group = divisions->emplace_back();
    for (size_t i = 0; i < arrays.size(); ++i) {
      group.push_back(Divide(arrays[i], tensors[i]));
      RequireArgument(group[i].count == group[0].count,
                      "the array for '{}' has {} samples, but that for '{}' has {}",
                      tensors[i].name, group[i].count, tensors[0].name, group[0].count);
    }
    ends.push_back((ends.empty() ? 0 : ends.back()) + group[0].count);
  }
  return {ends.empty() ? 0 : ends.back(), [divisions, ends](size_t index) {
            const size_t group = std::ranges::upper_bound(ends, index) - ends.begin();
            if (group > 0) index -= ends[group - 1];
            std::vector<TensorView> sample;
            for (const Division& part : divisions->at(group)) {
              const size_t size = part.array.bytes.size() / part.count;
              sample.push_back(
                  {part.array.type, part.shape, part.array.bytes.subspan(index * size, size)});
            }
            return sample;
          }};
}

}  // namespace circlet
