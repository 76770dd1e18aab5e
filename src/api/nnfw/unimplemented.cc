// Calls that exist so that programs link.

#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"
#include "session.h"

namespace {

NNFW_STATUS Refuse(nnfw_session* session, const char* function, NNFW_STATUS status,
                   const char* cause) {
  return circlet::nnfw::Call(session, function, circlet::nnfw::kAnyState,
                             [&] { throw circlet::nnfw::Refusal(status, cause); });
}

NNFW_STATUS Deprecated(nnfw_session* session, const char* function) {
  if (session == nullptr) return NNFW_STATUS_DEPRECATED_API;
  return Refuse(session, function, NNFW_STATUS_DEPRECATED_API, "ONE has withdrawn this call");
}

NNFW_STATUS NoTraining(nnfw_session* session, const char* function) {
  return Refuse(session, function, NNFW_STATUS_ERROR, "training is not implemented");
}

NNFW_STATUS NoCompiler(nnfw_session* session, const char* function) {
  return Refuse(session, function, NNFW_STATUS_ERROR, "on-device compilation is not implemented");
}

}  // namespace

NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session* session, uint32_t, nnfw_tensorinfo) {
  return Deprecated(session, __func__);
}

NNFW_STATUS nnfw_set_op_backend(nnfw_session* session, const char*, const char*) {
  return Deprecated(session, __func__);
}

NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session, const char*) {
  return Deprecated(session, __func__);
}

NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void*, void*) {
  return Deprecated(session, __func__);
}

NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void*) {
  return Deprecated(session, __func__);
}

NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_prepare(nnfw_session* session) { return NoTraining(session, __func__); }

NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t, nnfw_tensorinfo*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t, nnfw_tensorinfo*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t, const void*,
                                 const nnfw_tensorinfo*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t, const void*,
                                    const nnfw_tensorinfo*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t, NNFW_TYPE, void*, size_t) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train(nnfw_session* session, bool) { return NoTraining(session, __func__); }

NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t, float*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char*) {
  return NoTraining(session, __func__);
}

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE) {
  return NoCompiler(session, __func__);
}

NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char*) {
  return NoCompiler(session, __func__);
}

NNFW_STATUS nnfw_quantize(nnfw_session* session) { return NoCompiler(session, __func__); }

NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char*) {
  return NoCompiler(session, __func__);
}

NNFW_STATUS nnfw_codegen(nnfw_session* session, const char*, NNFW_CODEGEN_PREF) {
  return NoCompiler(session, __func__);
}

NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session, int) {
  return NoCompiler(session, __func__);
}

NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session) {
  return NoCompiler(session, __func__);
}

NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char*, NNFW_CODEGEN_PREF) {
  return NoCompiler(session, __func__);
}
