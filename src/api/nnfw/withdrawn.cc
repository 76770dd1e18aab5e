// Calls that ONE has withdrawn. They exist so that programs link.

#include "nnfw/nnfw_experimental.h"
#include "session.h"

namespace {

NNFW_STATUS Deprecated(nnfw_session* session, const char* function) {
  if (session == nullptr) return NNFW_STATUS_DEPRECATED_API;
  return circlet::nnfw::Call(session, function, circlet::nnfw::kAnyState, [] {
    throw circlet::nnfw::Refusal(NNFW_STATUS_DEPRECATED_API, "ONE has withdrawn this call");
  });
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
