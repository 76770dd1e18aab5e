#include <dlfcn.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "api/cpp/internals.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"
#include "ops/math/binary.h"
#include "runtime/backends.h"
#include "support/run.h"

namespace circlet::test {
namespace {

namespace fs = std::filesystem;
using State = BackendStatus::State;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Plugins : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "circlet-plugins-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    SearchIn(folder_.string() + ":" TEST_PLUGINS);
  }
  void TearDown() override {
    fs::current_path(start_);
    fs::remove_all(folder_);
    unsetenv("CIRCLET_BACKEND_PATH");
  }

  static void SearchIn(const std::string& path) { setenv("CIRCLET_BACKEND_PATH", path.c_str(), 1); }

  // A copy of the probe that nothing has loaded, with counters of its own.
  std::string FreshProbe() {
    static int copies = 0;
    const std::string id = Format("probe{}", ++copies);
    fs::copy(TEST_PLUGINS "/libcirclet-backend-probe.so", PathOf(id));
    return id;
  }
  fs::path PathOf(const std::string& id) {
    return folder_ / Format("libcirclet-backend-{}.so", id);
  }
  bool IsLoaded(const std::string& id) {
    return dlopen(PathOf(id).c_str(), RTLD_NOW | RTLD_NOLOAD);
  }

  const fs::path start_ = fs::current_path();
  fs::path folder_;
  BackendRegistry registry_;
};

// The input times each of the factors in turn.
Model Products(const std::vector<double>& factors) {
  GraphBuilder builder;
  TensorId x = builder.Input(Type(DataType::kFloat32, {2}));
  for (const double factor : factors)
    x = builder.Add(Mul{}, {x, builder.Constant(F32({}, {factor}))});
  builder.Output(x);
  return builder.Build();
}

std::string ReportOf(const CompiledModel& compiled) {
  return Internals::CompilationOf(compiled).backends().at(0).context->device();
}

TEST_F(Plugins, AreFoundBesideTheCore) {
  SearchIn("");
  const BackendStatus status = registry_.Open("example");
  EXPECT_EQ(status.state, State::kReady) << status.reason;
  EXPECT_EQ(status.device, "imaginary NCHW accelerator");
  EXPECT_THAT(registry_.Ids(), Contains("example"));
}

TEST_F(Plugins, AreNeverTakenFromTheCurrentFolder) {
  const std::string id = FreshProbe();
  fs::current_path(folder_);
  for (const char* path : {"", ":", ".", "::.:./"}) {
    SearchIn(path);
    EXPECT_EQ(registry_.Open(id).state, State::kBroken) << path;
    EXPECT_THAT(registry_.Ids(), Not(Contains(id))) << path;
  }
  SearchIn(folder_);
  EXPECT_EQ(registry_.Open(id).state, State::kReady);
}

TEST_F(Plugins, ThatCannotBeUsedSayWhy) {
  std::ofstream(PathOf("text")) << "not a library";
  const std::pair<const char*, const char*> cases[] = {
      {"absent", "no libcirclet-backend-absent.so in /"},
      {"../probe", "an id has only letters"},
      {"", "an id has only letters"},
      {"text", "libcirclet-backend-text.so"},
      {"no_entry", "does not export circlet_backend"},
      {"future", "built for version 3 of the plug-in interface; this is version 2"},
      {"incomplete", "leaves out a required function"}};
  for (const auto& [id, reason] : cases) {
    const BackendStatus status = registry_.Open(id);
    EXPECT_EQ(status.state, State::kBroken) << id;
    EXPECT_THAT(status.reason, HasSubstr(reason));
    EXPECT_THAT(ErrorOf([id = id] { CompiledModel(Products({2}), On(id)); }), HasSubstr(reason));
  }
}

TEST_F(Plugins, WithoutADeviceAreUnavailableButListTheirOperators) {
  const BackendStatus status = registry_.Open("no_device");
  EXPECT_EQ(status.state, State::kUnavailable);
  EXPECT_EQ(status.reason, "the device is unplugged");
  EXPECT_EQ(status.backend->Operators()[0].op, "RELU");
}

TEST_F(Plugins, WithoutADeviceAreAnErrorOnlyWhenNamedAlone) {
  EXPECT_THAT(ErrorOf([] { CompiledModel(Products({2}), On("no_device")); }),
              HasSubstr("the device is unplugged"));
  const CompiledModel compiled(Products({2}), {.backends = {"no_device", "ref"}});
  EXPECT_THAT(compiled.warnings(), ElementsAre(HasSubstr("the device is unplugged")));
  Session session(compiled);
  EXPECT_THAT(RunSession(session, {F32({2}, {1, 2})}), ElementsAre(F32({2}, {2, 4})));
}

TEST_F(Plugins, AreInitializedOnceAcrossThreads) {
  const std::string id = FreshProbe();
  std::vector<std::string> devices(4);
  std::vector<std::thread> threads;
  for (std::string& device : devices) {
    threads.emplace_back([&, result = &device] { *result = registry_.Open(id).device; });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(devices, testing::Each("initialization 1"));
}

TEST_F(Plugins, AreLoadedOnlyWhenAskedFor) {
  const std::string id = FreshProbe();
  RunModel(Products({2}), {F32({2}, {1, 2})}, {});
  EXPECT_THAT(Backends().Ids(), Contains(id));
  EXPECT_FALSE(IsLoaded(id));
  RunModel(Products({2}), {F32({2}, {1, 2})}, On(id));
  EXPECT_TRUE(IsLoaded(id));
}

TEST_F(Plugins, PackConstantsOnceForAllSessionsAndShapes) {
  const std::string id = FreshProbe();
  {
    const CompiledModel compiled(Products({2, 3}), On(id, 2));
    Session first(compiled), second(compiled);
    EXPECT_THAT(RunSession(first, {F32({2}, {1, 2})}), ElementsAre(F32({2}, {6, 12})));
    EXPECT_THAT(RunSession(second, {F32({3}, {1, 2, 3})}), ElementsAre(F32({3}, {6, 12, 18})));
    EXPECT_EQ(ReportOf(compiled), "packed 2, alive 2");
  }
  EXPECT_EQ(ReportOf(CompiledModel(Products({2}), On(id))), "packed 3, alive 1");
}

TEST_F(Plugins, LoseOnlyTheNodeThatTheyAcceptAndCannotPlan) {
  const Model model = Products({2, -3, 4});
  const CompileOptions options = {.backends = {"probe", "ref"},
                                  .backend_options = {{"probe.fail", "plan"}}};
  EXPECT_THAT(RunModel(model, {F32({2}, {1, 2})}, options), ElementsAre(F32({2}, {-24, -48})));
  EXPECT_THAT(StepsOf(model, options), ElementsAre("probe:multiply", "probe:store", "ref:MUL",
                                                   "probe:multiply", "probe:store"));
  Session session{CompiledModel(model, options)};
  const Placement& placement = Internals::PlansOf(session)[0]->placements[1];
  EXPECT_THAT(placement.refusals.at(0).reason, HasSubstr("the compiler rejects negative factors"));
}

TEST_F(Plugins, MayThrowAnythingFromAStep) {
  Session session{CompiledModel(
      Products({2}), {.backends = {"probe"}, .backend_options = {{"probe.fail", "run"}}})};
  EXPECT_THAT(ErrorOf([&] {
                RunSession(session, {F32({2}, {-1, 2})});
              }),
              testing::AllOf(HasSubstr("node 0"), HasSubstr("an exception of unknown type")));
  EXPECT_THAT(RunSession(session, {F32({2}, {1, 2})}), ElementsAre(F32({2}, {2, 4})));
}

TEST_F(Plugins, RefuseOptionsThatTheyDoNotKnow) {
  const CompileOptions options = {.backends = {"probe"},
                                  .backend_options = {{"probe.fial", "run"}}};
  EXPECT_THAT(ErrorOf([&] { CompiledModel(Products({2}), options); }), HasSubstr("no option fial"));
}

TEST_F(Plugins, AnOptionThatNoBackEndWouldReadIsNamed) {
  const auto compile = [](const std::string& key) {
    return CompiledModel(Products({2}), {.backend_options = {{key, "1"}}});
  };
  EXPECT_THAT(ErrorOf([&] { compile("fail"); }), HasSubstr("'fail' names no back end"));
  EXPECT_THAT(ErrorOf([&] { compile("ref.fail"); }), HasSubstr("'ref' has no options"));
  EXPECT_THAT(compile("prboe.fail").warnings(), ElementsAre(HasSubstr("no back end 'prboe'")));
  EXPECT_THAT(compile("probe.fail").warnings(), ElementsAre());
}

TEST_F(Plugins, OnHostMemoryRunTheApplicationsKernels) {
  struct Swap : CustomKernel {
    void Run(std::span<const TensorView> in, std::span<const MutableTensorView> out) override {
      const auto values = in[0].As<float>();
      std::reverse_copy(values.begin(), values.end(), out[0].As<float>().begin());
    }
  };
  GraphBuilder builder;
  const TensorType pair = Type(DataType::kFloat32, {2});
  builder.Output(builder.AddCustom("Swap", {builder.Input(pair)}, pair));
  const Model model = builder.Build();
  CompileOptions options = On("probe");
  options.custom_ops["Swap"] = [](auto) { return std::make_unique<Swap>(); };

  EXPECT_THAT(RunModel(model, {F32({2}, {1, 2})}, options), ElementsAre(F32({2}, {2, 1})));
  EXPECT_EQ(NodesByBackend(model, options)["probe"], 1);
  EXPECT_THAT(ReportOf(CompiledModel(model, options)), testing::EndsWith(", Swap"));
}

}  // namespace
}  // namespace circlet::test
