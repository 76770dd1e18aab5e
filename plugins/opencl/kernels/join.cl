// Puts pieces side by side in rows of ROW values. PIECES is one of these for each.
#define PIECE(buffer, start, length) \
  if (place >= start && place < start + length) result = LOAD(buffer, row * length + place - start);

kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const int i = get_global_id(0) * LANES;
  const int row = (uint)i / ROW, place = (uint)i % ROW;
  VALUE result = 0;
  PIECES
  FINISH(result, i)
}
