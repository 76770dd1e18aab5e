#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/random.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/registry.h"

namespace circlet {

void RegisterMathOps(OpRegistry& registry) {
  registry.Add<Add, Sub, Mul, Div, SquaredDifference, Prelu, Maximum, Minimum, FloorDiv, FloorMod,
               Pow, Atan2, BitwiseXor, RightShift, LogicalAnd, LogicalOr, AddN, AddV2>();
  registry.Add<StablehloAdd, StablehloMultiply, StablehloMaximum, StablehloMinimum, StablehloAnd,
               StablehloShiftLeft>();
  registry.Add<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, Select, SelectV2>();
  registry.Add<Abs, Neg, Square, Sign, Floor, Ceil, Round, Sqrt, Rsqrt, Exp, Log, Sin, Cos, Erf,
               LogicalNot, RealPart, ImagPart, ComplexAbs>();
  registry.Add<Relu, Relu6, ReluN1To1, Relu0To1, LeakyRelu, Elu, Logistic, Tanh, HardSwish, Gelu>();
  registry.Add<Cast, Quantize, Dequantize, FakeQuant, NumericVerify>();
  registry.Add<Mean, Sum, ReduceProd, ReduceMax, ReduceMin, ReduceAny, ReduceAll, CustomAll, ArgMax,
               ArgMin, Cumsum>();
  registry.Add<Softmax, LogSoftmax, L2Normalization, LocalResponseNormalization, InstanceNorm,
               RmsNorm, FusedBatchNorm, HadamardRotation>();
  registry.Add<RandomUniform, RandomStandardNormal, Multinomial, StatelessRandomUniform,
               RngBitGenerator>();
}

}  // namespace circlet
