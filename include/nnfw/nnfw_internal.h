#pragma once

// The calls that ONE exports with C++ linkage. nnfw.h describes the states.

#include "nnfw.h"

// When created. The buffer is not copied, so it must outlive the session.
NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size);
// An earlier name of nnfw_load_model_from_file.
NNFW_STATUS nnfw_load_model_from_modelfile(nnfw_session* session, const char* file_path);

// When loaded. BACKENDS and EXECUTOR can be read; docs/migrating.md lists what can be set.
NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value);
NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t value_size);

// When finished, with NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC. The buffer is valid until the next run.
NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* out_info,
                            const void** out_buffer);

// Writes the trained model, with its training settings as metadata.
NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* file_path);
