// Replays the conformance vectors in CIRCLET_SHARED_DIR through the C API.

#include "vectors.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>
#include <set>

#include "handles.h"

namespace circlet::test {
namespace {

using Bytes = std::vector<uint8_t>;

struct CallFailed : std::runtime_error {
  explicit CallFailed(int code) : std::runtime_error("result code " + std::to_string(code)) {}
};

void Check(int code) {
  if (code != ANEURALNETWORKS_NO_ERROR) throw CallFailed(code);
}

// Calls `use` with a value of the C type that an OperandCode stands for.
template <typename Use>
auto WithElement(int32_t type, const Use& use) {
  switch (type) {
    case ANEURALNETWORKS_FLOAT32:
    case ANEURALNETWORKS_TENSOR_FLOAT32:
      return use(float{});
    case ANEURALNETWORKS_INT32:
    case ANEURALNETWORKS_TENSOR_INT32:
      return use(int32_t{});
    case ANEURALNETWORKS_TENSOR_QUANT16_SYMM:
      return use(int16_t{});
    case ANEURALNETWORKS_TENSOR_QUANT16_ASYMM:
      return use(uint16_t{});
    case ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL:
    case ANEURALNETWORKS_TENSOR_QUANT8_SYMM:
    case ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED:
      return use(int8_t{});
    default:
      return use(uint8_t{});
  }
}

Bytes Encode(int32_t type, const std::vector<double>& values) {
  return WithElement(type, [&](auto element) {
    const std::vector<decltype(element)> typed(values.begin(), values.end());
    const auto* first = reinterpret_cast<const uint8_t*>(typed.data());
    return Bytes(first, first + typed.size() * sizeof(element));
  });
}

std::vector<double> Decode(int32_t type, const Bytes& bytes) {
  return WithElement(type, [&](auto element) {
    const auto* first = reinterpret_cast<const decltype(element)*>(bytes.data());
    return std::vector<double>(first, first + bytes.size() / sizeof(element));
  });
}

// The suite's own, except that int32 must be exact.
double Tolerance(const VectorOperand& operand, double expected) {
  const int32_t type = operand.type;
  if (type == ANEURALNETWORKS_TENSOR_FLOAT32) return 1e-5 + 5 * 0x1p-23 * std::abs(expected);
  return type != ANEURALNETWORKS_TENSOR_INT32 && operand.scale != 0 ? 1 : 0;
}

// One pass through a case. With `dynamic`, the outputs' dimensions are declared as unknown.
class Replay {
 public:
  Replay(const VectorCase& test, bool dynamic) : test_(test), dynamic_(dynamic) {}

  // Returns what is wrong, or nothing. Throws if a call fails.
  std::string Run() {
    Check(ANeuralNetworksCompilation_create(Build(test_.main, dynamic_), compilation_.out()));
    Check(ANeuralNetworksCompilation_setPreference(compilation_, ANEURALNETWORKS_PREFER_LOW_POWER));
    Check(ANeuralNetworksCompilation_finish(compilation_));
    Check(ANeuralNetworksExecution_create(compilation_, execution_.out()));
    SetBuffers();
    Check(ANeuralNetworksExecution_compute(execution_));
    if (test_.expect_failure) return "it ran, but must fail";
    if (test_.multinomial_tolerance != 0) return CompareFrequencies();
    for (int i = 0; i < std::ssize(outputs_); ++i) {
      const std::string fault = test_.outputs[i] ? Compare(i) : "";
      if (!fault.empty()) return "output " + std::to_string(i) + ": " + fault;
    }
    return "";
  }

 private:
  void SetFromMemory(ANeuralNetworksModel* model, int index, const Bytes& bytes) {
    const int file = memfd_create("constant", 0);
    ASSERT_EQ(write(file, bytes.data(), bytes.size()), std::ssize(bytes));
    MemoryHandle memory;
    const int code =
        ANeuralNetworksMemory_createFromFd(bytes.size(), PROT_READ, file, 0, memory.out());
    close(file);
    Check(code);
    Check(ANeuralNetworksModel_setOperandValueFromMemory(model, index, memory, 0, bytes.size()));
  }

  void SetValue(ANeuralNetworksModel* model, int index, const VectorOperand& operand) {
    if (!operand.channel_scales.empty()) {
      const ANeuralNetworksSymmPerChannelQuantParams params = {
          operand.channel_dim, Count(operand.channel_scales), operand.channel_scales.data()};
      Check(ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(model, index, &params));
    }
    if (operand.kind == "no_value") {
      Check(ANeuralNetworksModel_setOperandValue(model, index, nullptr, 0));
    } else if (operand.kind == "subgraph") {
      Check(ANeuralNetworksModel_setOperandValueFromModel(
          model, index, Build(test_.subgraphs.at(operand.subgraph), false)));
    } else if (operand.kind == "constant") {
      const Bytes& bytes = kept_.emplace_back(Encode(operand.type, operand.value.value()));
      if (operand.from_memory) return SetFromMemory(model, index, bytes);
      Check(ANeuralNetworksModel_setOperandValue(model, index, bytes.data(), bytes.size()));
    }
  }

  ANeuralNetworksModel* Build(const VectorModel& source, bool hide_outputs) {
    ModelHandle& model = models_.emplace_back();
    Check(ANeuralNetworksModel_create(model.out()));
    int index = 0;
    for (const VectorOperand& operand : source.operands) {
      std::vector<uint32_t> dims = operand.dims;
      if (hide_outputs && operand.kind == "output") dims.assign(dims.size(), 0);
      const ANeuralNetworksOperandType type = {operand.type, Count(dims), dims.data(),
                                               operand.scale, operand.zero_point};
      Check(ANeuralNetworksModel_addOperand(model, &type));
      SetValue(model, index++, operand);
    }
    for (const auto& [type, inputs, outputs] : source.operations) {
      Check(ANeuralNetworksModel_addOperation(model, type, Count(inputs), inputs.data(),
                                              Count(outputs), outputs.data()));
    }
    Check(ANeuralNetworksModel_identifyInputsAndOutputs(model, Count(source.inputs),
                                                        source.inputs.data(), Count(source.outputs),
                                                        source.outputs.data()));
    Check(ANeuralNetworksModel_finish(model));
    return model;
  }

  void SetBuffers() {
    for (int i = 0; i < std::ssize(test_.inputs); ++i) {
      const int32_t type = test_.main.operands[test_.main.inputs[i]].type;
      const Bytes& bytes =
          kept_.emplace_back(test_.inputs[i] ? Encode(type, *test_.inputs[i]) : Bytes());
      Check(ANeuralNetworksExecution_setInput(execution_, i, nullptr, bytes.data(), bytes.size()));
    }
    for (int i = 0; i < std::ssize(test_.outputs); ++i) {
      size_t size = WithElement(Output(i).type, [](auto element) { return sizeof(element); });
      for (const uint32_t dim : Output(i).dims) size *= dim;
      // Not zeros, which an output that was never written could match.
      Bytes& bytes = outputs_.emplace_back(std::max<size_t>(size, 1), 0x5a);
      Check(ANeuralNetworksExecution_setOutput(execution_, i, nullptr, bytes.data(), bytes.size()));
    }
  }

  std::string Compare(int index) const {
    const VectorOperand& operand = Output(index);
    uint32_t rank = 0;
    Check(ANeuralNetworksExecution_getOutputOperandRank(execution_, index, &rank));
    std::vector<uint32_t> dims(rank);
    if (rank > 0) {
      Check(ANeuralNetworksExecution_getOutputOperandDimensions(execution_, index, dims.data()));
    }
    if (dims != operand.dims) return "the shape is " + testing::PrintToString(dims);
    const std::vector<double> actual = Decode(operand.type, outputs_[index]);
    const std::vector<double>& expected = *test_.outputs[index];
    for (size_t i = 0; i < expected.size(); ++i) {
      if (std::abs(actual.at(i) - expected[i]) <= Tolerance(operand, expected[i])) continue;
      return (testing::Message() << "element " << i << " is " << actual[i] << ", not "
                                 << expected[i])
          .GetString();
    }
    return "";
  }

  // Against the softmax of the logits, which are one row.
  std::string CompareFrequencies() const {
    const std::vector<double> samples = Decode(Output(0).type, outputs_[0]);
    std::vector<double> odds = *test_.inputs[0];
    for (double& logit : odds) logit = std::exp(logit);
    const double total = std::accumulate(odds.begin(), odds.end(), 0.0);
    for (size_t i = 0; i < odds.size(); ++i) {
      const auto hits = static_cast<double>(std::count(samples.begin(), samples.end(), i));
      const double frequency = hits / static_cast<double>(samples.size());
      if (std::abs(frequency - odds[i] / total) > test_.multinomial_tolerance) {
        return "class " + std::to_string(i) + " has frequency " + std::to_string(frequency);
      }
    }
    return "";
  }

  template <typename T>
  static uint32_t Count(const std::vector<T>& list) {
    return static_cast<uint32_t>(list.size());
  }

  const VectorOperand& Output(int i) const { return test_.main.operands[test_.main.outputs[i]]; }

  const VectorCase& test_;
  bool dynamic_;
  std::deque<Bytes> kept_, outputs_;
  std::deque<ModelHandle> models_;
  CompilationHandle compilation_;
  ExecutionHandle execution_;
};

std::string FaultOf(const VectorCase& test, bool dynamic) {
  try {
    return Replay(test, dynamic).Run();
  } catch (const CallFailed& failure) {
    return test.expect_failure ? "" : failure.what();
  }
}

TEST(Vectors, AllPassWithKnownAndUnknownOutputShapes) {
  const char* shared = std::getenv("CIRCLET_SHARED_DIR");
  if (shared == nullptr || *shared == '\0') GTEST_SKIP() << "CIRCLET_SHARED_DIR is not set";
  int cases = 0, dynamic_cases = 0;
  std::set<int32_t> operations;
  ForEachCase(std::string(shared) + "/nnapi-vectors/cases.jsonl.xz", [&](const VectorCase& test) {
    ++cases;
    for (const VectorOperation& operation : test.main.operations) operations.insert(operation.type);
    EXPECT_EQ(FaultOf(test, false), "") << test.name;
    if (!test.dynamic_output_shape) return;
    ++dynamic_cases;
    EXPECT_EQ(FaultOf(test, true), "") << test.name << ", with unknown output shapes";
  });
  EXPECT_GE(operations.size(), 102u);
  std::printf("%d cases, %d of them also with unknown output shapes\n", cases, dynamic_cases);
}

}  // namespace
}  // namespace circlet::test
