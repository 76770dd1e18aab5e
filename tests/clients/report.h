#pragma once

/* What the C clients share. Each prints one JSON object, a member at a time. */

#include <stdio.h>
#include <stdlib.h>

#define CHECK(status)                                             \
  do {                                                            \
    if (status) {                                                 \
      fprintf(stderr, "line %d failed: %s\n", __LINE__, #status); \
      exit(1);                                                    \
    }                                                             \
  } while (0)

static inline void Ramp(float* values, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(float); ++i) values[i] = (float)(i % 7) - 3;
}

static inline void PrintInt(const char* key, long long value) {
  printf("\"%s\": %lld,", key, value);
}
static inline void PrintText(const char* key, const char* text) {
  printf("\"%s\": \"%s\",", key, text);
}

static inline void PrintFloats(const char* key, const float* values, size_t bytes) {
  printf("\"%s\": [", key);
  for (size_t i = 0; i < bytes / sizeof(float); ++i) printf("%s%.9g", i ? "," : "", values[i]);
  printf("],");
}

static inline int EndReport(void) {
  printf("\"ended\": true}\n");
  return 0;
}
