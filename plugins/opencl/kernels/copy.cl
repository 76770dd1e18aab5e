kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const int i = get_global_id(0) * LANES;
  STORE(output, TARGET(i), LOAD(input, SOURCE(i)));
}
