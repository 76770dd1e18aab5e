#include "api/cpp/internals.h"
#include "ops/math/binary.h"
#include "scheduler/schedule.h"
#include "support/graph_builder.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace circlet;
  static const Model model = [] {
    test::GraphBuilder g;
    const TensorId x = g.Input(test::Type(DataType::kFloat32, {4}));
    g.Output(g.Add(Mul{}, {g.Add(Add{}, {x, x}), x}));
    return g.Build();
  }();
  try {
    Scheduled(Internals::GraphOf(model), {},
              ReadTimings({reinterpret_cast<const char*>(data), size}));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
