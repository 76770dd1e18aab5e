#pragma once

// What the shared test data holds, and how the environment asks for it to be run:
//   CIRCLET_SHARED_DIR     holds models/, faults/ and operator-cases.tar.xz; without it, the tests
//   skip CIRCLET_CASES_DIR      the unpacked cases, if not where ctest puts them
//   CIRCLET_TEST_BACKENDS  an order of preference such as "opencl,cpu", to test that alone

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "circlet/options.h"
#include "support/tensors.h"

namespace circlet::test {

struct OperatorCase {
  std::string name;
  std::string folder;
  std::string model;
  std::string compare;  // "exact", "float" or "one_step".
};

struct StoredInput {
  std::string path;
  // If set, the file holds uint8 codes for the float32 values `code * scale + offset`.
  std::optional<float> scale = {};
  float offset = 0;
};

// One run, or a sequence of them stacked along a new first axis.
struct Golden {
  std::vector<StoredInput> inputs;
  std::vector<std::string> outputs;
  std::map<int, std::string> probes;  // By tensor.
};

struct SharedModel {
  std::string name;
  std::string path;
  std::string precision;
  Golden once;
  std::optional<Golden> sequence;
};

// By the folder that they are in. Empty without the data; they throw if it is named but missing.
std::map<std::string, std::vector<OperatorCase>> OperatorCases();
std::vector<SharedModel> SharedModels();
// The folders of small models that once went wrong, by name.
std::map<std::string, std::string> FaultCases();

struct Configuration {
  std::string name;
  CompileOptions options;
};

// `ref` alone and the default back ends, or else what CIRCLET_TEST_BACKENDS names.
std::vector<Configuration> Configurations();

Value LoadValue(const std::string& path);
// The files <prefix>_0.npy, <prefix>_1.npy and so on.
std::vector<Value> LoadNumbered(const std::string& prefix);
std::vector<Value> LoadInputs(const Golden& golden);

}  // namespace circlet::test
