#include "compare/same_inputs.h"

#include <algorithm>

#include "base/error.h"
#include "common/arrays.h"
#include "inputs/inputs.h"

namespace circlet::cli {
namespace {

Array Converted(Array array, const TensorInfo& from, const TensorInfo& to) {
  if (from.type == to.type && from.scales == to.scales && from.zero_points == to.zero_points) {
    return array;
  }
  RequireArgument(kRealTypes.Contains(from.type), "{} cannot become {}", from.type, to.type);
  const std::vector<Real> values = RealValues(array, from);
  const size_t size = ElementSize(to.type);
  array.dtype = to.type;
  array.bytes.resize(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) {
    StoreAs(to.type, Quantized(static_cast<double>(values[i]), to), array.bytes.data() + i * size);
  }
  return array;
}

// Converters do not keep the order of inputs, so names decide if they are all the same.
std::vector<size_t> SourcesOf(const Entry& to, const Entry& from) {
  std::vector<size_t> in_order;
  std::vector<size_t> by_name;
  for (const TensorInfo& input : to.inputs()) {
    in_order.push_back(in_order.size());
    const auto same =
        std::find_if(from.inputs().begin(), from.inputs().end(),
                     [&](const TensorInfo& other) { return other.name == input.name; });
    by_name.push_back(same - from.inputs().begin());
  }
  return std::is_permutation(by_name.begin(), by_name.end(), in_order.begin()) ? by_name : in_order;
}

void CopyInputs(Runner& from, Runner& to) {
  std::vector<Array> inputs;
  for (const size_t source : SourcesOf(to.entry(), from.entry())) {
    const MutableTensorView view = from.session().input(source);
    try {
      inputs.push_back(Converted(ArrayOf({view.type, view.shape, view.bytes}),
                                 from.entry().inputs()[source],
                                 to.entry().inputs()[inputs.size()]));
    } catch (...) {
      RethrowAt(to.entry().InputName(inputs.size()));
    }
  }
  to.SetInputs(inputs);
}

}  // namespace

void SetSameInputs(Runner& baseline, Runner& candidate, const Arguments& arguments) {
  const std::vector<TensorInfo>& inputs = candidate.entry().inputs();
  RequireArgument(inputs.size() == baseline.entry().inputs().size(), "{} has {}, but {} has {}",
                  arguments.model, baseline.entry().DescribeInputs(), arguments.twin,
                  candidate.entry().DescribeInputs());
  const bool reversed =
      arguments.inputs.empty() && std::any_of(inputs.begin(), inputs.end(), IsQuantized);
  Runner& source = reversed ? candidate : baseline;
  LoadOrSeedInputs(source, arguments);
  CopyInputs(source, reversed ? baseline : candidate);
}

}  // namespace circlet::cli
