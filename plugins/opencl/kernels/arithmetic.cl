// Comes before each kernel that DefineArithmetic was called for.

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
#define WEIGHTED(sum, lane) BOUNDED(requantize(sum, weights_TABLE(int4)[channel + lane], OUTPUT_ZERO))
#define LOWEST INT_MIN
#define REQUANTIZE(sum, mantissa, shift) BOUNDED(requantize(sum, (int4)(0, mantissa, shift, 0), OUTPUT_ZERO))
// To nearest, ties away from zero.
static int average(int sum, int count) { return (sum + (sum > 0 ? count : -count) / 2) / count; }
#else
#define MULTIPLY_ADD(a, b, c) FMA(a, b, c)
#define BOUNDED(x) bound(x, BOUNDS)
#ifdef weights_TABLE
#define WEIGHTED(sum, lane) BOUNDED(sum + weights_TABLE(float)[channel + lane])
#else
#define WEIGHTED(sum, lane) BOUNDED(sum)
#endif
#define LOWEST (-INFINITY)
static float average(float sum, int count) { return sum / count; }
#endif
