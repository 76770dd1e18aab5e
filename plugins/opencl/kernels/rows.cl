// Softmax and norms. A work group has one row, and its size is a power of two.

// The sum or the maximum of what each work item passes.
static VALUE over_group(VALUE value, bool sum, local VALUE* parts) {
  const int member = get_local_id(1);
  barrier(CLK_LOCAL_MEM_FENCE);
  parts[member] = value;
  for (int half_size = get_local_size(1) / 2; half_size > 0; half_size /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < half_size) {
      const VALUE other = parts[member + half_size];
      parts[member] = value = sum ? value + other : other > value ? other : value;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return parts[0];
}

static int saturating_shift_left(int x, int bits) {
  return x > INT_MAX >> bits ? INT_MAX : x < INT_MIN >> bits ? INT_MIN : x * (1 << bits);
}

// 1 / (1 + fraction) in Q0.31, by the three Newton steps that define the quantized SOFTMAX.
static int one_over_one_plus(int fraction) {
  const int half_divisor = (as_uint(fraction) + 0x80000000u) / 2;
  int x = 1515870810 + doubling_high_mul(half_divisor, -1010580540);  // 48/17 - 32/17 d, in Q2.29.
  for (int step = 0; step < 3; ++step) {
    x += saturating_shift_left(doubling_high_mul(x, (1 << 29) - doubling_high_mul(half_divisor, x)), 2);
  }
  return saturating_shift_left(x, 1);
}

#define FOR_ROW for (int j = get_local_id(1); j < LENGTH; j += get_local_size(1))
#define X input_load1(start + j)

kernel void run(PARAMETERS) {
  BIND_BUFFERS
  const int start = get_global_id(0) * LENGTH;
  local VALUE* parts = (local VALUE*)shared;
  VALUE sum = 0;
#if defined(SOFTMAX) || defined(LOG_SOFTMAX)
  VALUE largest = LOWEST;
  FOR_ROW largest = X > largest ? X : largest;
  largest = over_group(largest, false, parts);
#if QUANTIZED
  FOR_ROW sum += rounding_shift_right(exponentials[largest - X], 12);
  sum = over_group(sum, true, parts);
  const int zeros = clz(sum);
  const int reciprocal = one_over_one_plus(as_int(as_uint(sum) << zeros) & INT_MAX);
  FOR_ROW FINISH(REQUANTIZE(exponentials[largest - X], reciprocal, zeros - 35), start + j)
#else
  FOR_ROW sum += exp((X - largest) * BETA);
  sum = over_group(sum, true, parts);
#ifdef SOFTMAX
  FOR_ROW FINISH(exp((X - largest) * BETA) / sum, start + j)
#else
  FOR_ROW FINISH(X - largest - log(sum), start + j)
#endif
#endif
#elif defined(NORM)
  float mean = 0;
#if CENTERED
  FOR_ROW mean += X;
  mean = over_group(mean, true, parts) / LENGTH;
#endif
  FOR_ROW sum += (X - mean) * (X - mean);
  const float deviation = sqrt(over_group(sum, true, parts) / LENGTH + EPSILON);
  FOR_ROW FINISH((X - mean) / deviation * factors[2 * j] + factors[2 * j + 1], start + j)
#else
  FOR_ROW sum += X * X;
  sum = over_group(sum, true, parts);
#ifdef RMS_NORM
  FOR_ROW FINISH(gain_load1(j % GAINS) * X / sqrt(sum / LENGTH + EPSILON), start + j)
#else
  FOR_ROW FINISH(BOUNDED(X / bound(sqrt(sum), 1e-6f, INFINITY)), start + j)
#endif
#endif
}
