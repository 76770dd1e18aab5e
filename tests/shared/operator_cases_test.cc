// One test for each folder of operator cases and each configuration: Cases.CONV_2D/ref.

#include <algorithm>
#include <cmath>
#include <complex>
#include <iostream>

#include "base/format.h"
#include "shared/catalog.h"
#include "shared/register.h"
#include "support/run.h"

namespace circlet::test {
namespace {

constexpr TypeSet kComplexTypes = {DataType::kComplex64, DataType::kComplex128};
constexpr TypeSet kInexactTypes = {kComplexTypes, DataType::kFloat16, DataType::kFloat32,
                                   DataType::kFloat64};

std::complex<double> NumberAt(const Value& value, int64_t index) {
  if (!kComplexTypes.Contains(value.type.dtype)) return value.At(index);
  return {value.At(2 * index), value.At(2 * index + 1)};
}

// The cases' own rule for floats, which is relative to each element.
std::string FloatDifference(const Value& actual, const Value& expected) {
  for (int64_t i = 0; i < expected.type.elements(); ++i) {
    const std::complex<double> got = NumberAt(actual, i);
    const std::complex<double> want = NumberAt(expected, i);
    const double size = std::abs(want);
    if (got == want || (std::isnan(size) && std::isnan(std::abs(got)))) continue;
    if (std::isfinite(size) && std::abs(got - want) <= 1e-5 + 1e-4 * size) continue;
    return Format("element {} of {} is {}; expected {}", i, expected.type,
                  testing::PrintToString(got), testing::PrintToString(want));
  }
  return "";
}

std::string CaseDifference(const Value& actual, const Value& expected, const std::string& rule) {
  const bool same_type =
      actual.type.dtype == expected.type.dtype && actual.type.shape == expected.type.shape;
  if (same_type && rule != "exact" && kInexactTypes.Contains(expected.type.dtype)) {
    return FloatDifference(actual, expected);
  }
  return Difference(actual, expected, 0, rule == "one_step" ? 1 : 0);
}

// TFLite skips the RELU that these cases declare, so their stored outputs are what precedes it.
constexpr std::string_view kWithoutTheirRelu[] = {"SVDF/int8_0", "SVDF/int8_1", "SVDF/int8_2"};

Value AfterRelu(const Value& value, int32_t zero_point) {
  std::vector<double> values(value.type.elements());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = std::max<double>(value.At(i), zero_point);
  return Make(value.type, values);
}

// TFLite's steps of 1/127 of the largest input move an output by up to this share of the largest.
constexpr double kDynamicRangeRounding = 2e-2;

// `cpu` rounds the input of these dynamic-range products more finely than TFLite, whose rounding
// the cases include. tests/cpu holds it to float arithmetic.
bool IsRequantized(const OperatorCase& test, const CompileOptions& options) {
  const auto has = [&](const char* word) { return test.folder.find(word) != std::string::npos; };
  return options.backends != On("ref").backends && has("hybrid") &&
         (has("CONV") || has("FULLY_CONNECTED") || has("BATCH_MATMUL"));
}

// What is wrong, or empty.
std::string RunCase(const OperatorCase& test, const CompileOptions& options) {
  const Model model = Model::Load(test.model);
  std::vector<Value> expected = LoadNumbered(test.folder + "output");
  if (std::ranges::count(kWithoutTheirRelu, test.name) != 0) {
    expected[0] = AfterRelu(expected[0], model.outputs()[0].zero_points.at(0));
  }
  const std::vector<Value> actual = RunModel(model, LoadNumbered(test.folder + "input"), options);
  if (actual.size() != expected.size()) {
    return Format("has {} outputs; expected {}", actual.size(), expected.size());
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::string difference = IsRequantized(test, options)
                                       ? Difference(actual[i], expected[i], kDynamicRangeRounding)
                                       : CaseDifference(actual[i], expected[i], test.compare);
    if (!difference.empty()) return Format("output {}: {}", i, difference);
  }
  if (test.compare == "one_step" && actual != expected) {
    std::cout << "[ ONE STEP ] " << test.name << " is within a step, but not equal\n";
  }
  return "";
}

void RunCases(const std::vector<OperatorCase>& cases, const CompileOptions& options) {
  std::vector<std::string> failures;
  for (const OperatorCase& test : cases) {
    std::string failure;
    try {
      failure = RunCase(test, options);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (!failure.empty()) failures.push_back(Format("  {}: {}", test.name, failure));
  }
  if (failures.empty()) return;
  ADD_FAILURE() << failures.size() << " of " << cases.size() << " cases:\n" << Join(failures, "\n");
}

}  // namespace

bool AddOperatorCaseTests() {
  const auto folders = OperatorCases();
  for (const auto& folder : folders) {
    for (const Configuration& configuration : Configurations()) {
      AddTest("Cases", folder.first + "/" + configuration.name,
              [cases = folder.second, configuration] { RunCases(cases, configuration.options); });
    }
  }
  return !folders.empty();
}

}  // namespace circlet::test
