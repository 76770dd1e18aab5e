#include <gmock/gmock.h>

#include "acl/cases.h"
#include "acl/on_acl.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/tensor/gather.h"
#include "runtime/backends.h"

namespace circlet::test {
namespace {

using testing::HasSubstr;

std::map<std::string, TypeSet> ClaimedOperators() {
  const BackendStatus status = Backends().Open(kAcl);
  RequireValue(status.reason.empty(), "{}", status.reason);
  std::map<std::string, TypeSet> claimed;
  for (const OperatorTypes& row : status.backend->Operators())
    claimed[std::string(row.op)] = row.types;
  return claimed;
}

// Two runs, so that recurrent state counts.
void ExpectMatchOfRef(const Sketch& sketch, const Model& model, const char* layout, int steps) {
  Session reference(CompiledModel(model, On("ref")));
  Session session(CompiledModel(model, OnAcl(layout)));
  const AclShare share = ShareOf(session);
  EXPECT_EQ(share.nodes_elsewhere, 0) << share.refusals;
  for (int run = 0; run < 2; ++run) {
    const std::vector<Value> expected = RunSession(reference, sketch.inputs());
    const std::vector<Value> actual = RunSession(session, sketch.inputs());
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_EQ(Difference(actual[i], expected[i], 1e-4, steps), "")
          << "output " << i << " is off by up to " << Distance(actual[i], expected[i]);
    }
  }
}

class Operator : public testing::TestWithParam<int> {};

TEST_P(Operator, MatchesRefForEveryClaimedTypeInBothLayouts) {
  const AclCase& test = AclCases()[GetParam()];
  const TypeSet claimed = ClaimedOperators().at(test.op);
  for (int index = 0; index < kDataTypeCount; ++index) {
    const auto type = static_cast<DataType>(index);
    if (!claimed.Contains(type)) continue;
    Sketch sketch(type);
    test.draw(sketch);
    for (const char* layout : kLayouts) {
      SCOPED_TRACE(Format("{} in {}", type, layout));
      ExpectMatchOfRef(sketch, sketch.graph().Build(), layout, test.steps);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Acl, Operator, testing::Range<int>(0, AclCases().size()),
                         [](const auto& info) { return AclCases()[info.param].op; });

TEST(Acl, ClaimsOnlyOperatorsThatHaveACase) {
  std::map<std::string, TypeSet> untested = ClaimedOperators();
  for (const AclCase& test : AclCases()) untested.erase(test.op);
  for (const auto& [op, types] : untested) ADD_FAILURE() << op;
}

std::string RefusalsOf(Sketch& sketch) {
  Session session(CompiledModel(sketch.graph().Build(), OnAcl()));
  return ShareOf(session).refusals;
}

TEST(Acl, DeclinesWithTheLibrarysOwnReason) {
  Sketch sketch(DataType::kInt8);
  sketch.Out(Tanh{}, {sketch.In()});  // ACL wants an output scale of 1/128.
  EXPECT_THAT(RefusalsOf(sketch), HasSubstr("ACL: in validate"));
}

TEST(Acl, DeclinesFloatsWithInt8Weights) {
  Sketch sketch(DataType::kFloat32);
  const TensorId weights = sketch.Fixed(PerChannel(DataType::kInt8, {2, 1, 1, 4}, {0.1f, 0.2f}, 0));
  sketch.Out(Conv2D{}, {sketch.In(), weights, sketch.Fixed(sketch.Typed({2}))});
  EXPECT_THAT(RefusalsOf(sketch), HasSubstr("differ in type"));
}

TEST(Acl, ReconfiguresForANewShape) {
  Sketch sketch(DataType::kFloat32);
  const auto [weights, bias] = sketch.WeightsAndBias({3, 1, 1, 4}, 0);
  sketch.Out(Relu{}, {sketch.graph().Add(Conv2D{}, {sketch.In(), weights, bias})});
  const Model model = sketch.graph().Build();
  Session reference(CompiledModel(model, On("ref")));
  Session session(CompiledModel(model, OnAcl()));
  for (const Shape& shape : {Shape{2, 5, 6, 4}, Shape{1, 3, 2, 4}, Shape{2, 5, 6, 4}}) {
    const Value input = Random(sketch.Typed(shape), sketch.rng());
    EXPECT_EQ(Difference(RunSession(session, {input})[0], RunSession(reference, {input})[0], 1e-4),
              "");
    EXPECT_EQ(ShareOf(session).nodes_on_acl, 2);
  }
}

TEST(Acl, FailsARunWithAnIndexOutOfRange) {
  Sketch sketch(DataType::kFloat32);
  sketch.Out(Gather{.axis = 1}, {sketch.In(), sketch.In(Ints({0, 1, 5, 2}))});
  EXPECT_THAT(ErrorOf([&] { RunModel(sketch.graph().Build(), sketch.inputs(), OnAcl()); }),
              HasSubstr("index 5 is outside [0, 5)"));
}

TEST(Acl, RefusesAnUnknownLayout) {
  Sketch sketch(DataType::kFloat32);
  sketch.Out(Relu{}, {sketch.In()});
  EXPECT_THAT(ErrorOf([&] { CompiledModel(sketch.graph().Build(), OnAcl("chwn")); }),
              HasSubstr("unknown option layout=chwn"));
}

TEST(Acl, WithoutADriverIsUnavailableAndSilent) {
  if (kAcl != "acl_cl") GTEST_SKIP() << "NEON needs no driver";
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has loaded no driver.
  const auto open = [] {
    setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
    unsetenv("OCL_ICD_FILENAMES");
    std::fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const BackendStatus status = Backends().Open(kAcl);
    std::cerr << status.reason;
    std::exit(status.state == BackendStatus::State::kUnavailable ? 0 : 1);
  };
  EXPECT_EXIT(open(), testing::ExitedWithCode(0), "^no OpenCL driver offers a device$");
}

}  // namespace
}  // namespace circlet::test
