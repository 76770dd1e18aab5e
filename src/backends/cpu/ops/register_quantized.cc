#include "backends/cpu/fusion/matcher.h"
#include "backends/cpu/gemm/int8_matmul.h"
#include "backends/cpu/layers/byte_function.h"
#include "backends/cpu/layers/int8_binary.h"
#include "backends/cpu/layers/int8_conversion.h"
#include "backends/cpu/layers/int8_layer.h"
#include "backends/cpu/ops/integer.h"
#include "backends/cpu/planning/registry.h"
#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"

namespace circlet::cpu {
namespace {

template <auto kBuild, typename... Ops>
void AddAll(KernelRegistry& registry, TypeSet types, KernelCondition condition) {
  (registry.Add<Ops, kBuild>(types, condition), ...);
}

template <typename... Ops>
void AddByteFunctions(KernelRegistry& registry) {
  AddAll<BuildByteFunction, Ops...>(registry, k8BitTypes, SupportsByteFunction);
  registry.AddMatcher<MatchByteFunctions, Ops...>();
}

}  // namespace

void RegisterQuantizedKernels(KernelRegistry& registry) {
  AddAll<BuildLayer, Conv2D, DepthwiseConv2D, TransposeConv, FullyConnected, BatchMatMul, MaxPool2D,
         AveragePool2D>(registry, kQuantizedTypes, SupportsQuantizedLayer);
  AddAll<BuildLayer, ResizeBilinear, ResizeNearestNeighbor>(registry, kQuantizedTypes, nullptr);
  AddAll<BuildQuantizedMatMul, BatchMatMul, FullyConnected>(registry, kQuantizedTypes,
                                                            SupportsQuantizedMatMul);

  AddByteFunctions<Abs, Add, Elu, Exp, Gelu, HardSwish, LeakyRelu, Log, Logistic, Mul, Quantize,
                   Relu, Relu0To1, Relu6, ReluN1To1, Rsqrt, Sqrt, Sub, Tanh>(registry);
  AddAll<BuildQuantizedBinary, Add, Sub, Mul, SquaredDifference>(registry, k8BitTypes,
                                                                 SupportsQuantizedBinary);
  registry.Add<Quantize, BuildQuantize>(DataType::kFloat32, SupportsByteConversion);
  registry.Add<Dequantize, BuildDequantize>(k8BitTypes, SupportsByteConversion);

  integer::RegisterReductions(registry);
  integer::RegisterSoftmax(registry);
}

}  // namespace circlet::cpu
