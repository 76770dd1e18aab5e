// Causal attention over a paged cache of halves, as CachedAttention describes it. With STORES it
// puts the NEW keys and values there, and with ATTENDS a work group of GROUP items answers one head
// of one query. It does both only for one token, whose key and value it then takes from its inputs.

#define PAGE_START(at, key_head) (((at) / PAGE * KEY_HEADS + (key_head)) * (2 * PAGE * DEPTH))
#define KEY_PLACE(at, key_head, i) (PAGE_START(at, key_head) + (i) * PAGE + (at) % PAGE)
#define VALUE_PLACE(at, key_head, i) (PAGE_START(at, key_head) + (PAGE + (at) % PAGE) * DEPTH + (i))

#if ROTATES
#define HEAD_VALUE(x, head, i) ROTATED(x, head, i, 0)
#else
#define HEAD_VALUE(x, head, i) x##_load1((head) * DEPTH + (i))
#endif

#define QUADS (DEPTH / 4)
#define PARTS (GROUP / QUADS)  // Teams that each sum some of the values.

static float as_cached(float x) {
  ushort bits;
  vstore_half(x, 0, (private half*)&bits);
  return vload_half(0, (private half*)&bits);
}

static float score_of(float product) {
  return LOGIT_CAP == 0 ? product * SCALE : LOGIT_CAP * tanh(product * SCALE / LOGIT_CAP);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void run(PARAMETERS) {
  BIND_BUFFERS
  const int item = get_local_id(0);
  const int start = position_load1(0);
  const bool fits = start >= 0 && start <= CAPACITY - NEW;
  if (!fits) FAULT();
#if !ATTENDS
  const int i = get_global_id(0) % DEPTH, row = get_global_id(0) / DEPTH;
  if (!fits || row >= NEW * KEY_HEADS) return;
  cache_store1(KEY_PLACE(start + row / KEY_HEADS, row % KEY_HEADS, i), keys_load1(row * DEPTH + i));
  cache_store1(VALUE_PLACE(start + row / KEY_HEADS, row % KEY_HEADS, i), values_load1(row * DEPTH + i));
#else
  const int row = get_group_id(0), key_head = row % HEADS / (HEADS / KEY_HEADS);
  const int own = fits ? start + NEW - TOKENS + row / HEADS : -1;
  const int first = WINDOW == 0 ? 0 : max(own + 1 - WINDOW, 0);
  const int end = own + !STORES;  // Of the positions to read from the cache.
  local float query[DEPTH], scores[GROUP], largest_of[GROUP / 16];
  local float4 parts[GROUP];

  if (item < DEPTH) query[item] = HEAD_VALUE(queries, row, item);
#if STORES
  local float new_value[DEPTH];
  if (item < DEPTH) {
    const float key = as_cached(HEAD_VALUE(keys, key_head, item));
    new_value[item] = as_cached(values_load1(key_head * DEPTH + item));
    scores[item] = query[item] * key;
    if (fits && row % (HEADS / KEY_HEADS) == 0) {
      cache_store1(KEY_PLACE(own, key_head, item), key);
      cache_store1(VALUE_PLACE(own, key_head, item), new_value[item]);
    }
  }
#endif
  barrier(CLK_LOCAL_MEM_FENCE);

  // The softmax is kept relative to the largest score so far.
  const int quad = item % QUADS * 4, part = item / QUADS;
  float largest = -INFINITY, total = 0;
  float4 sum = 0;
#if STORES
  float product = 0;
  for (int i = 0; i < DEPTH; ++i) product += scores[i];
  largest = score_of(product);
  if (part == 0) {
    total = 1;
    sum = vload4(0, new_value + quad);
  }
#endif
  for (int base = first; base < end; base += GROUP) {
    const int at = min(base + item, end - 1);
    float product = 0;
#pragma unroll 32
    for (int i = 0; i < DEPTH; ++i) product = FMA(query[i], cache_load1(KEY_PLACE(at, key_head, i)), product);
    barrier(CLK_LOCAL_MEM_FENCE);
    scores[item] = score_of(product);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < GROUP / 16) {
      float most = -INFINITY;
      for (int i = 0; i < 16; ++i) most = fmax(most, scores[i * (GROUP / 16) + item]);
      largest_of[item] = most;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const float before = largest;
    for (int i = 0; i < GROUP / 16; ++i) largest = fmax(largest, largest_of[i]);
    const float shrink = exp(before - largest);
    total *= shrink;
    sum *= shrink;
#pragma unroll 16
    for (int turn = 0; turn < CEIL_DIV(GROUP, PARTS); ++turn) {
      const int j = min(turn * PARTS + part, GROUP - 1);
      const float4 value = cache_load4(VALUE_PLACE(min(base + j, end - 1), key_head, quad));
      const float weight = exp(scores[j] - largest);
      if (part < PARTS && turn * PARTS + part < min(GROUP, end - base)) {
        total += weight;
        sum = FMA((float4)weight, value, sum);
      }
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  parts[item] = sum;
  scores[item] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (part != 0) return;
  for (int other = 1; other < PARTS; ++other) {
    sum += parts[other * QUADS + item];
    total += scores[other * QUADS];
  }
  output_store4(row * DEPTH + quad, sum / total);
#endif
}
