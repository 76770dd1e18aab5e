kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const int i = get_global_id(0) * LANES;
  const long choice = indices_load1(i / RUN % INDICES);
  if (choice < 0 || choice >= CHOICES) {
    FAULT();
    return;
  }
  FINISH(LOAD(input, (i / RUN / INDICES * CHOICES + (int)choice) * RUN + i % RUN), i)
}
