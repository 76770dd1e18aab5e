#pragma once

/* The rest of ONE's C API. nnfw.h describes the states. */

#include <stdbool.h>

#include "nnfw.h"

#ifdef __cplusplus
#define NNFW_DEFAULT(value) = value
extern "C" {
#else
#define NNFW_DEFAULT(value)
#endif

/* In any state. The cause of the session's last failure, or "". */
NNFW_STATUS nnfw_get_last_error_message(nnfw_session* session, char* buffer, size_t length);

/* Once loaded. Finds the first input or output whose tensor has this name. */
NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* tensorname, uint32_t* index);
NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* tensorname, uint32_t* index);

/* When loaded. Back ends by the index of an operation, as in "0=cpu;1=opencl". */
NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* backend_settings);

/* When loaded. `type` must be FLOAT32: the caller's buffer holds floats, which runs convert. */
NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);
NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);

/* When loaded. Points the tensorinfo calls at a signature until prepare. Two names, one call. */
NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* signature);
NNFW_STATUS nnfw_set_signature_for_tensorinfo(nnfw_session* session, const char* signature);
/* Once prepared. Picks what runs, and drops the buffers, shapes and options set since prepare. */
NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* signature);

typedef enum {
  NNFW_PREPARE_CONFIG_PROFILE = 0,
  NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC = 1 /* Outputs are read with nnfw_get_output. */
} NNFW_PREPARE_CONFIG;

typedef enum {
  NNFW_RUN_CONFIG_DUMP_MINMAX = 0,
  NNFW_RUN_CONFIG_TRACE = 1,
  NNFW_RUN_CONFIG_PROFILE = 2
} NNFW_RUN_CONFIG;

/* When loaded, and once prepared. Setting turns an option on, whatever `value` is. */
NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key,
                                    const char* value);
NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session);
NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key, const char* value);
NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session);

/* Custom operators. Outputs have the shapes that the model declares. */

typedef struct {
  nnfw_tensorinfo type;
  void* allocation;
} nnfw_operand;

typedef struct {
  size_t ninputs;
  nnfw_operand* inputs;
  size_t noutputs;
  nnfw_operand* outputs;
} nnfw_custom_kernel_params;

/* `params` is valid during the call. `userdata` holds the node's custom options. */
typedef void (*nnfw_custom_eval)(nnfw_custom_kernel_params* params, char* userdata,
                                 size_t userdata_size);

typedef struct {
  nnfw_custom_eval eval_function;
} custom_kernel_registration_info;

/* Before prepare. `id` is the operator's custom code. */
NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* id,
                                         custom_kernel_registration_info* info);

/* These give DEPRECATED_API. */
NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session,
                                  const char* map_file_path NNFW_DEFAULT(nullptr));
NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void* inputs, void* lengths);
NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void* outputs);

/* Training and quantizing: see docs/training.md and docs/quantizing.md. nnfw_codegen gives ERROR.
 */

typedef enum {
  NNFW_TRAIN_LOSS_UNDEFINED = 0,
  NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR = 1,
  NNFW_TRAIN_LOSS_CATEGORICAL_CROSSENTROPY = 2
} NNFW_TRAIN_LOSS;

typedef enum {
  NNFW_TRAIN_LOSS_REDUCTION_UNDEFINED = 0,
  NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE = 1,
  NNFW_TRAIN_LOSS_REDUCTION_SUM = 2
} NNFW_TRAIN_LOSS_REDUCTION;

typedef enum {
  NNFW_TRAIN_OPTIMIZER_UNDEFINED = 0,
  NNFW_TRAIN_OPTIMIZER_SGD = 1,
  NNFW_TRAIN_OPTIMIZER_ADAM = 2
} NNFW_TRAIN_OPTIMIZER;

typedef enum {
  NNFW_TRAIN_TRAINABLE_INCORRECT_STATE = -2,
  NNFW_TRAIN_TRAINABLE_ALL = -1,
  NNFW_TRAIN_TRAINABLE_NONE = 0
} NNFW_TRAIN_NUM_OF_TRAINABLE_OPS_SPECIAL_VALUES;

typedef struct nnfw_loss_info {
  NNFW_TRAIN_LOSS loss;
  NNFW_TRAIN_LOSS_REDUCTION reduction_type;
} nnfw_loss_info;

typedef struct nnfw_train_info {
  float learning_rate NNFW_DEFAULT(0.001f);
  uint32_t batch_size NNFW_DEFAULT(1);
  nnfw_loss_info loss_info NNFW_DEFAULT((nnfw_loss_info{
      NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR, NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE}));
  NNFW_TRAIN_OPTIMIZER opt NNFW_DEFAULT(NNFW_TRAIN_OPTIMIZER_SGD);
  int32_t num_of_trainable_ops NNFW_DEFAULT(NNFW_TRAIN_TRAINABLE_NONE);
} nnfw_train_info;

NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info* info);
NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info* info);
NNFW_STATUS nnfw_train_prepare(nnfw_session* session);
NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t index,
                                        nnfw_tensorinfo* info);
NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t index,
                                           nnfw_tensorinfo* info);
NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t index, const void* input,
                                 const nnfw_tensorinfo* input_info);
NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t index, const void* expected,
                                    const nnfw_tensorinfo* expected_info);
NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                                  void* buffer, size_t length);
NNFW_STATUS nnfw_train(nnfw_session* session, bool update_weights);
NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t index, float* loss);
NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char* path);
NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char* path);
NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char* path);

typedef enum {
  NNFW_QUANTIZE_TYPE_NOT_SET = 0,
  NNFW_QUANTIZE_TYPE_U8_ASYM = 1,
  NNFW_QUANTIZE_TYPE_I16_SYM = 2,
  NNFW_QUANTIZE_TYPE_WO_I8_SYM = 3,
  NNFW_QUANTIZE_TYPE_WO_I16_SYM = 4
} NNFW_QUANTIZE_TYPE;

typedef enum {
  NNFW_CODEGEN_PREF_DEFAULT = 0,
  NNFW_CODEGEN_PREF_PERFORMANCE_FIRST = 1,
  NNFW_CODEGEN_PREF_MEMORY_FIRST = 2,
  NNFW_CODEGEN_PREF_COMPILE_TIME_FIRST = 3
} NNFW_CODEGEN_PREF;

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE qtype);
NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path);
NNFW_STATUS nnfw_quantize(nnfw_session* session);
NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char* path);
NNFW_STATUS nnfw_codegen(nnfw_session* session, const char* target, NNFW_CODEGEN_PREF pref);
NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session,
                                                    int minmax_records_count);
NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session);
NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char* target,
                                           NNFW_CODEGEN_PREF pref);

#ifdef __cplusplus
}
#endif
#undef NNFW_DEFAULT
