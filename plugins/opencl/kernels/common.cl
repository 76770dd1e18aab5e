// Begins every program. It depends on no kernel's definitions, and uses no 64-bit integer, which
// the embedded profile may lack.
//
// A kernel is `kernel void run(PARAMETERS)` and starts with BIND_BUFFERS. For each buffer X it then
// has X_load1(i) and X_load4(i), which give floats or ints from element i on, whatever is stored,
// and X_store1(i, v) and X_store4(i, v). FINISH(value, i) ends the node: see Builder::Finish.
// Its other functions start a line with `static`, so that Kernel::Source can rename them.

// A multiply and an add are fused only where a kernel says FMA, and the device has an instruction.
#pragma OPENCL FP_CONTRACT OFF
#if DEVICE_HAS_FMA
#define FMA(a, b, c) fma(a, b, c)
#else
#define FMA(a, b, c) ((a) * (b) + (c))
#endif

// The argument `sizes`, which holds what Kernel::Size leaves to the run.
typedef struct {
  int at[48];
} Sizes;

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define LOAD(buffer, i) JOIN(buffer##_load, LANES)(i)
#define STORE(buffer, i, v) JOIN(buffer##_store, LANES)(i, v)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

// Unlike clamp, it lets NaN through.
static float bound(float x, float lowest, float highest) {
  return x < lowest ? lowest : x > highest ? highest : x;
}

// The larger or the smaller of two scalars or vectors, and NaN if either is.
#define LARGER(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

static float gelu(float x) { return x == -INFINITY ? 0 : 0.5f * x * erfc(-x * M_SQRT1_2_F); }

// (1 + tanh u) / 2 is written as a logistic, since a device's tanh need not reach -1.
static float gelu_tanh(float x) {
  const float u = M_2_SQRTPI_F * M_SQRT1_2_F * (x + 0.044715f * x * x * x);
  return u < -40 ? 0 : x / (1 + exp(-2 * u));
}

static float dot_add(float4 a, float4 b, float sum) {
  return FMA(a.w, b.w, FMA(a.z, b.z, FMA(a.y, b.y, FMA(a.x, b.x, sum))));
}

// These three are the arithmetic of src/ops/fixed_point.h.
static int doubling_high_mul(int a, int b) {
  const uint low = as_uint(a) * as_uint(b) + (1u << 30);
  const uint high = as_uint(mul_hi(a, b)) + (low < 1u << 30);
  return a == INT_MIN && b == INT_MIN ? INT_MAX : as_int(high << 1 | low >> 31);
}

static int rounding_shift_right(int x, int bits) {
  if (bits > 31) return -(bits == 32 && x == INT_MIN);
  const int mask = (1u << bits) - 1;
  return (x >> bits) + ((x & mask) > (mask >> 1) + (x < 0));
}

static int rescale(int x, int mantissa, int shift) {
  const int left = max(shift, 0);
  return rounding_shift_right(doubling_high_mul(as_int(as_uint(x) << left), mantissa), left - shift);
}

// `channel` is a bias, a mantissa and a shift.
static int requantize(int sum, int4 channel, int zero_point) {
  return as_int(as_uint(rescale(sum + channel.x, channel.y, channel.z)) + as_uint(zero_point));
}

// An int64 that is used as an index: -1 unless it fits.
static int narrow_index(int2 words) { return words.y == 0 ? words.x : -1; }
