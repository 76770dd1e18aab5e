kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const int i = get_global_id(0) * LANES;
  const int choice = indices_load1(i / RUN % INDICES);
  if (choice < 0 || choice >= CHOICES) {
    FAULT();
    return;
  }
#ifdef WEIGHT_BITS
  const float8 values = matrix_at(weights, choice, i % RUN / 8 * 8);
  FINISH((i % 8 == 0 ? values.lo : values.hi), i)
#else
  FINISH(LOAD(input, (i / RUN / INDICES * CHOICES + choice) * RUN + i % RUN), i)
#endif
}
