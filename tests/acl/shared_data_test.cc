// Whole models and the operator cases, from CIRCLET_SHARED_DIR.

#include <gtest/gtest.h>

#include <iostream>
#include <map>
#include <string>

#include "acl/cases.h"
#include "acl/on_acl.h"
#include "api/cpp/internals.h"
#include "ops/unknown.h"
#include "shared/catalog.h"

namespace circlet::test {
namespace {

// The rounding of each layer adds up. On this model's logits XNNPACK is up to 5 steps from TFLite's
// reference kernels, as the data's index records.
constexpr int kModelSteps = 5;

struct CountedCopy : CustomKernel {
  explicit CountedCopy(int& runs) : runs(runs) {}
  void Run(std::span<const TensorView> in, std::span<const MutableTensorView> out) override {
    std::copy(in[0].bytes.begin(), in[0].bytes.end(), out[0].bytes.begin());
    ++runs;
  }
  int& runs;
};

// Passes the output of the middle convolution through the custom operator "Copy".
Model WithCustomNode(const Model& model) {
  Graph graph = Internals::GraphOf(model);
  Subgraph& main = graph.subgraphs[0];
  auto node = main.nodes.begin() + main.nodes.size() / 2;
  while (node->op_name() != "CONV_2D") ++node;
  const TensorId output = node->outputs[0];
  const TensorId between = node->outputs[0] = main.AddTensor(main.tensors[output]);
  main.nodes.insert(node + 1, {.op = UnknownOp{},
                               .inputs = {between},
                               .outputs = {output},
                               .index = static_cast<int>(main.nodes.size()),
                               .code = "Copy",
                               .custom = true});
  return Internals::ModelOf(std::move(graph));
}

class WholeModel : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const std::vector<SharedModel> models = SharedModels();
    if (models.empty()) GTEST_SKIP() << "CIRCLET_SHARED_DIR is not set";
    for (const SharedModel& model : models) {
      if (model.name == GetParam()) shared_ = model;
    }
  }

  AclShare ExpectGoldenResults(const Model& model, CompileOptions options) {
    for (const auto& [tensor, path] : shared_.once.probes) options.keep_tensors.push_back(tensor);
    Session session(CompiledModel(model, options));
    const std::vector<Value> outputs = RunSession(session, LoadInputs(shared_.once));
    double distance = 0;
    const auto compare = [&](const Value& actual, const std::string& path) {
      EXPECT_EQ(Difference(actual, LoadValue(path), 1e-3, kModelSteps), "") << path;
      distance = std::max(distance, Distance(actual, LoadValue(path)));
    };
    for (size_t i = 0; i < outputs.size(); ++i) compare(outputs[i], shared_.once.outputs.at(i));
    for (const auto& [tensor, path] : shared_.once.probes)
      compare(Copy(session.tensor(tensor)), path);
    std::cout << "[ DISTANCE ] " << shared_.name << ": " << distance << "\n";
    return ShareOf(session);
  }

  SharedModel shared_;
};

TEST_P(WholeModel, RunsPreferredMixedAndBesideACustomOperator) {
  const Model model = Model::Load(shared_.path);
  for (const Executor executor : {Executor::kLinear, Executor::kParallel}) {
    CompileOptions options = OnAcl();
    options.executor = executor;
    const AclShare alone = ExpectGoldenResults(model, options);
    EXPECT_EQ(alone.nodes_elsewhere, 0) << alone.refusals;

    int runs = 0;
    options.custom_ops["Copy"] = [&](auto) { return std::make_unique<CountedCopy>(runs); };
    const AclShare beside = ExpectGoldenResults(WithCustomNode(model), options);
    EXPECT_EQ(beside.nodes_on_acl, alone.nodes_on_acl);
    EXPECT_EQ(runs, 1);

    for (const Node& node : Internals::GraphOf(model).subgraphs[0].nodes) {
      if (node.index % 3 == 1) options.placement[std::to_string(node.index)] = "cpu";
    }
    const AclShare mixed = ExpectGoldenResults(model, options);
    EXPECT_GT(mixed.nodes_on_acl, alone.nodes_on_acl / 2);
    EXPECT_LT(mixed.nodes_on_acl, alone.nodes_on_acl);
  }
}

INSTANTIATE_TEST_SUITE_P(Acl, WholeModel,
                         testing::Values("mlperf_vww_f32", "mlperf_resnet8_int8",
                                         "mediapipe_blazeface_f16"),
                         [](const auto& info) { return info.param; });

void ExpectCaseWithinAStep(const OperatorCase& test, const char* layout, int& accepted) {
  SCOPED_TRACE(Format("{} in {}", test.name, layout));
  Session session(CompiledModel(Model::Load(test.model), OnAcl(layout)));
  const std::vector<Value> actual = RunSession(session, LoadNumbered(test.folder + "input"));
  if (ShareOf(session).nodes_on_acl == 0) return;
  ++accepted;
  const std::vector<Value> expected = LoadNumbered(test.folder + "output");
  for (size_t i = 0; i < expected.size(); ++i) {
    const int steps = k8BitTypes.Contains(expected[i].type.dtype);
    EXPECT_EQ(Difference(actual.at(i), expected[i], 1e-4, steps), "")
        << "off by up to " << Distance(actual[i], expected[i]);
  }
}

// How many of each operator's cases, counted once in each layout, acl_neon accepts with ACL 24.11.
// The others have types, ranks or options that ACL lacks.
// clang-format off
const std::map<std::string, int, std::less<>> kAccepted = {
    {"ABS", 18}, {"ADD", 84}, {"ARG_MAX", 16}, {"ARG_MIN", 20}, {"AVERAGE_POOL_2D", 66},
    {"BATCH_TO_SPACE_ND", 18}, {"CAST", 36}, {"CONCATENATION", 24}, {"CONV_2D", 120},
    {"DEPTHWISE_CONV_2D", 132}, {"DEPTH_TO_SPACE", 18}, {"DEQUANTIZE", 30}, {"DIV", 24},
    {"EMBEDDING_LOOKUP", 12}, {"EQUAL", 30}, {"EXP", 18}, {"EXPAND_DIMS", 22}, {"FLOOR", 12},
    {"FULLY_CONNECTED", 102}, {"GATHER", 22}, {"GREATER", 30}, {"GREATER_EQUAL", 30},
    {"HARD_SWISH", 24}, {"L2_NORMALIZATION", 18}, {"L2_POOL_2D", 12}, {"LEAKY_RELU", 24},
    {"LESS", 30}, {"LESS_EQUAL", 30}, {"LOCAL_RESPONSE_NORMALIZATION", 6}, {"LOGICAL_AND", 18},
    {"LOGICAL_NOT", 12}, {"LOGICAL_OR", 18}, {"LOGISTIC", 30}, {"LSTM", 48}, {"MAXIMUM", 42},
    {"MAX_POOL_2D", 60}, {"MEAN", 66}, {"MINIMUM", 42}, {"MUL", 84}, {"NEG", 12}, {"NOT_EQUAL", 30},
    {"PACK", 16}, {"PAD", 36}, {"PADV2", 10}, {"PRELU", 36}, {"QUANTIZE", 36}, {"REDUCE_MAX", 36},
    {"REDUCE_MIN", 36}, {"RELU", 24}, {"RELU6", 24}, {"RELU_N1_TO_1", 24}, {"RESHAPE", 24},
    {"RESIZE_BILINEAR", 66}, {"RESIZE_NEAREST_NEIGHBOR", 66}, {"REVERSE_V2", 24}, {"RNN", 6},
    {"RSQRT", 12}, {"SLICE", 24}, {"SOFTMAX", 48}, {"SPACE_TO_BATCH_ND", 18},
    {"SPACE_TO_DEPTH", 18}, {"SPLIT", 18}, {"SPLIT_V", 24}, {"SQRT", 12},
    {"SQUARED_DIFFERENCE", 24}, {"SQUEEZE", 18}, {"STRIDED_SLICE", 90}, {"SUB", 72}, {"SUM", 48},
    {"TANH", 30}, {"TRANSPOSE", 24}, {"TRANSPOSE_CONV", 30}, {"UNPACK", 18}};
// clang-format on

class SharedCases : public testing::TestWithParam<int> {};

TEST_P(SharedCases, AreWithinAStepWhereTheyAreAccepted) {
  static const auto folders = OperatorCases();
  if (folders.empty()) GTEST_SKIP() << "CIRCLET_SHARED_DIR is not set";
  const auto folder = folders.find(AclCases()[GetParam()].op);
  if (folder == folders.end()) GTEST_SKIP() << "there are none for this operator";
  int accepted = 0;
  for (const OperatorCase& test : folder->second) {
    for (const char* layout : kLayouts) ExpectCaseWithinAStep(test, layout, accepted);
  }
  EXPECT_GE(accepted, kAccepted.at(folder->first)) << "of " << 2 * folder->second.size();
}

INSTANTIATE_TEST_SUITE_P(Acl, SharedCases, testing::Range<int>(0, AclCases().size()),
                         [](const auto& info) { return AclCases()[info.param].op; });

}  // namespace
}  // namespace circlet::test
