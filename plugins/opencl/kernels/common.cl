// Comes before every kernel, and after the definitions that specialise it.
//
// A kernel is `kernel void run(PARAMETERS)` and starts with BIND_BUFFERS. For each buffer X it then
// has X_load1(i) and X_load4(i), which give floats or ints from element i on, whatever is stored,
// and X_store1(i, v) and X_store4(i, v). FINISH(value, i) ends the node: see Builder::Finish.

// A multiply and an add are fused only where a kernel says fma.
#pragma OPENCL FP_CONTRACT OFF

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define LOAD(buffer, i) JOIN(buffer##_load, LANES)(i)
#define STORE(buffer, i, v) JOIN(buffer##_store, LANES)(i, v)

// Unlike clamp, it lets NaN through.
float bound(float x, float lowest, float highest) {
  return x < lowest ? lowest : x > highest ? highest : x;
}

// The larger or the smaller of two scalars or vectors, and NaN if either is.
#define LARGER(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

float gelu(float x) { return x == -INFINITY ? 0 : 0.5f * x * erfc(-x * M_SQRT1_2_F); }

// (1 + tanh u) / 2 is written as a logistic, since a device's tanh need not reach -1.
float gelu_tanh(float x) {
  const float u = M_2_SQRTPI_F * M_SQRT1_2_F * (x + 0.044715f * x * x * x);
  return u < -40 ? 0 : x / (1 + exp(-2 * u));
}

// These three are the arithmetic of src/ops/fixed_point.h.
int doubling_high_mul(int a, int b) { return convert_int_sat(((long)a * b + (1L << 30)) >> 31); }

int rounding_shift_right(int x, int bits) {
  return bits == 0 ? x : (int)(((long)x + (1L << (bits - 1)) - (x < 0)) >> bits);
}

int rescale(int x, int mantissa, int shift) {
  const int left = max(shift, 0);
  return rounding_shift_right(doubling_high_mul(as_int(as_uint(x) << left), mantissa), left - shift);
}

#ifdef VALUE
// EACH(f, v) applies the macro f(scalar, lane) to the lanes of a VALUE.
#if LANES == 4
#define EACH(f, v) (VALUE)(f((v).s0, 0), f((v).s1, 1), f((v).s2, 2), f((v).s3, 3))
#else
#define EACH(f, v) f(v, 0)
#endif

#if QUANTIZED
#define MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#define BOUNDED(x) clamp(x, BOUNDS)
// From a sum of products to the output in channel `channel + lane`.
#define WEIGHTED(sum, lane) \
  requantize_channel(sum + bias[channel + lane], multipliers + 2 * (channel + lane))
#define LOWEST INT_MIN
int requantize(int sum, int mantissa, int shift) {
  return BOUNDED(as_int(as_uint(rescale(sum, mantissa, shift)) + as_uint(OUTPUT_ZERO)));
}
int requantize_channel(int sum, global const int* pair) { return requantize(sum, pair[0], pair[1]); }
// To nearest, ties away from zero.
int average(int sum, int count) { return (sum + (sum > 0 ? count : -count) / 2) / count; }
#else
#define MULTIPLY_ADD(a, b, c) fma(a, b, c)
#define BOUNDED(x) bound(x, BOUNDS)
#define WEIGHTED(sum, lane) BOUNDED(sum + bias[channel + lane])
#define LOWEST (-INFINITY)
float average(float sum, int count) { return sum / count; }
#endif
#endif
