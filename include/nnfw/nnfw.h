#pragma once

/* The C API of Samsung ONE's runtime, as circlet implements it in libonert.so and libnnfw-dev.so.
 *
 * A session goes through these states, and a call made in the wrong one gives INVALID_STATE:
 *   created --load--> loaded --prepare--> prepared --run, or run_async and await--> finished
 * A failed call leaves the state and its output parameters as they were, and prints the cause to
 * stderr. One thread at a time may use a session. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NNFW_MAX_RANK (6)

typedef struct nnfw_session nnfw_session;

typedef enum {
  NNFW_TYPE_TENSOR_FLOAT32 = 0,
  NNFW_TYPE_TENSOR_INT32 = 1,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM = 2, /* uint8 */
  NNFW_TYPE_TENSOR_BOOL = 3,
  NNFW_TYPE_TENSOR_UINT8 = 4, /* uint8 that a CAST reads or writes */
  NNFW_TYPE_TENSOR_INT64 = 5,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED = 6, /* int8 */
  NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED = 7  /* int16 */
} NNFW_TYPE;

typedef enum {
  NNFW_STATUS_NO_ERROR = 0,
  NNFW_STATUS_ERROR = 1,
  NNFW_STATUS_UNEXPECTED_NULL = 2,
  NNFW_STATUS_INVALID_STATE = 3,
  NNFW_STATUS_OUT_OF_MEMORY = 4,
  NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE = 5,
  NNFW_STATUS_DEPRECATED_API = 6,
  NNFW_STATUS_UNSUPPORTED_DATA_TYPE = 7 /* Never returned. */
} NNFW_STATUS;

typedef enum {
  NNFW_LAYOUT_NONE = 0,
  NNFW_LAYOUT_CHANNELS_LAST = 1,
  NNFW_LAYOUT_CHANNELS_FIRST = 2
} NNFW_LAYOUT;

typedef enum {
  NNFW_INFO_ID_VERSION = 0 /* Of ONE's API: major << 24 | minor << 8 | patch. */
} NNFW_INFO_ID;

typedef struct nnfw_tensorinfo {
  NNFW_TYPE dtype;
  int32_t rank;
  int32_t dims[NNFW_MAX_RANK]; /* -1 where the model leaves a size open. */
} nnfw_tensorinfo;

/* In any state. Closing waits for a run in progress; closing or querying takes a null session. */
NNFW_STATUS nnfw_create_session(nnfw_session** session);
NNFW_STATUS nnfw_close_session(nnfw_session* session);
NNFW_STATUS nnfw_query_info_u32(nnfw_session* session, NNFW_INFO_ID id, uint32_t* val);

/* When created. The workspace receives traces and graph dumps; "" is none. */
NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* dir);
/* When created. A .tflite or .circle file, or an nnpackage as a folder or a zip archive. */
NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path);

/* When loaded. Names in order of preference, as in "opencl;cpu". Missing ones are skipped. */
NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* backends);
NNFW_STATUS nnfw_prepare(nnfw_session* session);

/* Once loaded. An output's shape is the model's, then the one that prepare found, then the last
 * run's. A new input shape takes effect at the next prepare or run; its dtype is ignored. */
NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* number);
NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* number);
NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index,
                                  nnfw_tensorinfo* tensor_info);
NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index,
                                   nnfw_tensorinfo* tensor_info);
NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* tensor_info);

/* Once loaded. The layout of the caller's buffer for a tensor of rank 4. If it is set before
 * prepare, then after prepare that tensor's dims are in the same order. */
NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);
NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);

/* Once prepared. Every later run uses the buffer, which may be longer than needed. `type` matters
 * only as FLOAT32 for a quantized tensor, with room for floats: the values are then converted. */
NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                           const void* buffer, size_t length);
NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type, void* buffer,
                            size_t length);

/* Once prepared. A short output buffer gives INSUFFICIENT_OUTPUT_SIZE if prepare could not have
 * known its size, and otherwise ERROR. nnfw_await returns the status of the run that it ends. */
NNFW_STATUS nnfw_run(nnfw_session* session);
NNFW_STATUS nnfw_run_async(nnfw_session* session);
NNFW_STATUS nnfw_await(nnfw_session* session);

/* These give DEPRECATED_API. */
NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session* session, uint32_t index,
                                  nnfw_tensorinfo tensor_info);
NNFW_STATUS nnfw_set_op_backend(nnfw_session* session, const char* op, const char* backend);

#ifdef __cplusplus
}
#endif
