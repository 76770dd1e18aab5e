kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) < ITEMS) FINISH(0, get_global_id(0) * LANES)
}
