// ROTATED(x, head, i, token) is value i of that head of the buffer x, with its rotary position.
// A head has DEPTH values, of which the first 2 * PAIRS turn.

#define IS_SECOND(i) (INTERLEAVED ? (i) % 2 : (i) >= PAIRS)
#define PARTNER(i) (INTERLEAVED ? (i) ^ 1 : IS_SECOND(i) ? (i) - PAIRS : (i) + PAIRS)
#define ANGLE(i, token) ((token) * PAIRS + (INTERLEAVED ? (i) / 2 : (i) % PAIRS))
#define ROTATED(x, head, i, token)                                                       \
  ((i) >= 2 * PAIRS ? x##_load1((head) * DEPTH + (i))                                    \
                    : x##_load1((head) * DEPTH + (i)) * x##_cosines_load1(ANGLE(i, token)) + \
                          x##_load1((head) * DEPTH + PARTNER(i)) * x##_sines_load1(ANGLE(i, token)) * (IS_SECOND(i) ? 1 : -1))
