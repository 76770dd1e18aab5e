#include "circlet/fit.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/error.h"

namespace circlet {
namespace {

using Dims = std::vector<int64_t>;

std::string Mismatch(size_t index, const TensorInfo& input, const Dims& given) {
  return Format("input {} '{}' has shape {}, but the model expects {}", index, input.name, given,
                input.shape_signature);
}

[[noreturn]] void Refuse(const std::string& mismatch, std::string_view cause = "") {
  Fail(ErrorCode::kInvalidArgument, "{}{}", mismatch, cause);
}

bool FitsPastTheFirst(const Dims& given, const Dims& signature) {
  const auto fits = [](int64_t size, int64_t fixed) { return fixed < 0 || size == fixed; };
  return given.size() == signature.size() &&
         (given.empty() || std::equal(given.begin() + 1, given.end(), signature.begin() + 1, fits));
}

// None if they depend on the data.
std::optional<std::vector<Dims>> OutputShapesFor(Session& session, std::span<const Dims> inputs) {
  session.ResizeInputs(inputs);
  if (!session.output_shapes_known()) return std::nullopt;
  std::vector<Dims> shapes;
  for (size_t i = 0; i < session.output_count(); ++i) {
    shapes.emplace_back(session.output_shape(i).begin(), session.output_shape(i).end());
  }
  return shapes;
}

bool Follows(const Dims& before, const Dims& after, int64_t old_batch, int64_t new_batch) {
  return !before.empty() && FitsPastTheFirst(after, before) &&
         after[0] * old_batch == before[0] * new_batch;
}

// `unbatched` is `shapes` with the first sizes that the model declares.
void RequireBatch(Session& session, std::span<const Dims> unbatched, std::span<const Dims> shapes,
                  size_t input) {
  const auto before = OutputShapesFor(session, unbatched);
  const auto after = OutputShapesFor(session, shapes);
  RequireArgument(before && after, "the outputs' shapes depend on the data");
  for (size_t i = 0; i < after->size(); ++i) {
    RequireArgument(Follows((*before)[i], (*after)[i], unbatched[input][0], shapes[input][0]),
                    "output {} would go from {} to {}", i, (*before)[i], (*after)[i]);
  }
}

}  // namespace

void FitInputs(Session& session, std::span<const TensorInfo> expected,
               std::span<const Dims> shapes) {
  RequireArgument(shapes.size() == expected.size(),
                  "{} shapes were given, but the model has {} inputs", shapes.size(),
                  expected.size());
  std::vector<Dims> unbatched(shapes.begin(), shapes.end());
  std::optional<size_t> batched;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Dims& signature = expected[i].shape_signature;
    if (!FitsPastTheFirst(shapes[i], signature)) Refuse(Mismatch(i, expected[i], shapes[i]));
    if (signature.empty() || signature[0] < 0 || signature[0] == shapes[i][0]) continue;
    unbatched[i][0] = signature[0];
    if (!batched) batched = i;
    if (shapes[i][0] * unbatched[*batched][0] != shapes[*batched][0] * signature[0]) {
      Refuse(Mismatch(i, expected[i], shapes[i]), Format("; input {} has another batch", *batched));
    }
  }
  if (!batched) return session.ResizeInputs(shapes);
  try {
    RequireBatch(session, unbatched, shapes, *batched);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument && error.code() != ErrorCode::kInvalidModel) {
      throw;
    }
    Refuse(Mismatch(*batched, expected[*batched], shapes[*batched]),
           Format("; it is not a batch that the outputs follow: {}", error.what()));
  }
}

}  // namespace circlet
