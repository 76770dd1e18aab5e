// Every row of the micro-kernel list, on one vector and on a transformer's matrix.
#include <benchmark/benchmark.h>

#include <string>

#include "cpu/micro_kernel_product.h"

namespace circlet::cpu {
namespace {

void Measure(benchmark::State& state, const MicroKernel* kernel) {
  test::MicroKernelProduct product(SelectIsa(), *kernel, state.range(0), state.range(1),
                                   state.range(2));
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(product.Run().data());
  state.counters["MAC/s"] = {1.0 * state.range(0) * state.range(1) * state.range(2),
                             benchmark::Counter::kIsIterationInvariantRate};
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const MicroKernel* kernel : MicroKernels(SelectIsa())) {
    benchmark::RegisterBenchmark(("MicroKernel/" + std::string(kernel->name)).c_str(), Measure,
                                 kernel)
        ->ArgNames({"rows", "depth", "columns"})
        ->Args({1, 4096, 4096})
        ->Args({8, 768, 3072})
        ->Args({192, 768, 3072});
  }
  return true;
}();

}  // namespace
}  // namespace circlet::cpu
