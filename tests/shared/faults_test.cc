// One test for each small model that once went wrong, and each configuration: Faults.flex_erf/ref.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "shared/catalog.h"
#include "shared/register.h"
#include "support/run.h"

namespace circlet::test {
namespace {

// The rules are those of the folder's README.
void ExpectClose(const std::string& name, const Value& actual, const Value& expected) {
  ASSERT_EQ(ToString(actual.type), ToString(expected.type));
  if (kIntegerTypes.Contains(expected.type.dtype) || expected.type.dtype == DataType::kBool) {
    EXPECT_EQ(actual, expected);
  } else if (name.starts_with("blockwise_")) {
    EXPECT_EQ(Difference(actual, expected, 0.03), "");
  } else {
    const double tolerance = name.starts_with("float16_") ? 1e-2 : 1e-3;
    for (int64_t i = 0; i < expected.type.elements(); ++i) {
      const double got = actual.At(i), want = expected.At(i);
      if (got == want || (std::isnan(got) && std::isnan(want))) continue;
      ASSERT_TRUE(std::isfinite(want) && std::abs(got - want) <= tolerance * (1 + std::abs(want)))
          << "element " << i << " is " << got << "; expected " << want;
    }
  }
}

void RunFault(const std::string& name, const std::string& folder, const CompileOptions& options) {
  const std::vector<Value> expected = LoadNumbered(folder + "output");
  const std::vector<Value> actual =
      RunModel(Model::Load(folder + "model.tflite"), LoadNumbered(folder + "input"), options);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) ExpectClose(name, actual[i], expected[i]);
}

}  // namespace

bool AddFaultTests() {
  const auto folders = FaultCases();
  for (const auto& folder : folders) {
    for (const Configuration& configuration : Configurations()) {
      AddTest("Faults", folder.first + "/" + configuration.name, [folder, configuration] {
        RunFault(folder.first, folder.second, configuration.options);
      });
    }
  }
  return !folders.empty();
}

}  // namespace circlet::test
