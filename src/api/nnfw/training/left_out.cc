// What takes the place of this folder in a build for inference alone.

#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"
#include "session.h"

namespace {

[[noreturn]] void Refuse() {
  circlet::Throw(circlet::ErrorCode::kUnsupported, "this build leaves out training and quantizing");
}

NNFW_STATUS LeftOut(nnfw_session* session, const char* function) {
  return circlet::nnfw::Call(session, function, circlet::nnfw::kAnyState, [] { Refuse(); });
}

}  // namespace

void circlet::nnfw::RecordRanges(nnfw_session& /*session*/) { Refuse(); }

NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_prepare(nnfw_session* session) { return LeftOut(session, __func__); }

NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t, nnfw_tensorinfo*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t, nnfw_tensorinfo*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t, const void*,
                                 const nnfw_tensorinfo*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t, const void*,
                                    const nnfw_tensorinfo*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t, NNFW_TYPE, void*, size_t) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train(nnfw_session* session, bool) { return LeftOut(session, __func__); }

NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t, float*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_quantize(nnfw_session* session) { return LeftOut(session, __func__); }

NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char*) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_codegen(nnfw_session* session, const char*, NNFW_CODEGEN_PREF) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session, int) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session) {
  return LeftOut(session, __func__);
}

NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char*, NNFW_CODEGEN_PREF) {
  return LeftOut(session, __func__);
}
