static int mirror(int at, int size) {
  return at < 0 ? -at - REPEATS_EDGE : at >= size ? 2 * size - 2 + REPEATS_EDGE - at : at;
}

// AXES is one of these for each axis.
#define AXIS(size, stride, before, input_size, input_stride) \
  place = i / stride % size - before;                        \
  place = MIRRORS ? mirror(place, input_size) : place;       \
  inside = inside && place >= 0 && place < input_size;       \
  source += place * input_stride;

kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const int i = get_global_id(0) * LANES;
  int place;
  int source = 0;
  bool inside = true;
  AXES
  VALUE result = FILLER;
  if (inside) result = LOAD(input, source);
  FINISH(result, i)
}
