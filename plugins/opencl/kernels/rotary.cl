kernel void run(PARAMETERS) {
  BIND_BUFFERS
  const int i = get_global_id(0);
  if (i >= ITEMS) return;
#ifdef ROPE  // Its tables have an entry for each value.
  const float partner = input_load1(i - i % DEPTH + PARTNER(i % DEPTH)) * sines_load1(SINE(i));
  FINISH(input_load1(i) * cosines_load1(COSINE(i)) + (IS_SECOND(i % DEPTH) ? partner : -partner), i)
#else
  FINISH(ROTATED(input, i / DEPTH, i % DEPTH, i / DEPTH / HEADS % TOKENS), i)
#endif
}
