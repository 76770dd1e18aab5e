// The calls of the three headers. Each makes its checks in ONE's order, which decides the status
// when there are several faults.

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "custom_kernel.h"
#include "nnfw/nnfw_experimental.h"
#include "nnfw/nnfw_internal.h"
#include "session.h"

using namespace circlet;        // NOLINT(google-build-using-namespace): the API has no namespace.
using namespace circlet::nnfw;  // NOLINT(google-build-using-namespace)

namespace {

constexpr uint32_t kVersion = 1 << 24 | 30 << 8;  // The release of ONE whose API this is.

// ONE refuses text of these lengths.
constexpr size_t kPathLimit = 1024;
constexpr size_t kBackendsLimit = 32;
constexpr size_t kTensorNameLimit = 64;

std::string Text(const char* text, const char* name, size_t limit) {
  RequireArgument(strnlen(NotNull(text, name), limit) < limit, "{} has {} or more characters", name,
                  limit);
  return text;
}

bool CopyText(const std::string& text, char* buffer, size_t size) {
  if (text.size() >= size) return false;
  std::memcpy(buffer, text.c_str(), text.size() + 1);
  return true;
}

Model LoadFile(const std::string& path, const LoadOptions& options) {
  const Model model = Model::Load(path, options);
  const std::string extension = std::filesystem::path(path).extension();
  const auto is = [&](const char* other) { return strcasecmp(extension.c_str(), other) == 0; };
  RequireArgument(model.format() == "nnpackage" || is(".tflite") || is(".circle"),
                  "{}: a model's name must end in .tflite or .circle", path);
  return model;
}

void Count(const nnfw_session& session, Side side, uint32_t* number) {
  *NotNull(number, "number") = session.ports(side).size();
}

void GetInfo(const nnfw_session& session, Side side, uint32_t index, nnfw_tensorinfo* info) {
  NotNull(info, "tensor_info");
  *info = session.port(side, index).Info();
}

void Find(const nnfw_session& session, Side side, const char* name, uint32_t* index) {
  NotNull(index, "index");
  const std::string wanted = Text(name, "tensorname", kTensorNameLimit);
  const std::vector<Port>& ports = session.ports(side);
  const auto found = std::find_if(ports.begin(), ports.end(),
                                  [&](const Port& port) { return port.tensor->name == wanted; });
  RequireArgument(found != ports.end(), "no {} is named '{}'", side.name, wanted);
  *index = found - ports.begin();
}

BufferForm& ChangeForm(nnfw_session& session, Side side, uint32_t index) {
  RequireArgument(session.state() != kLoaded || !session.signature_configured(),
                  "this must come before nnfw_configure_signature");
  return session.ChangePort(side, index).form;
}

void SetLayout(nnfw_session& session, Side side, uint32_t index, uint32_t layout) {
  RequireArgument(layout <= NNFW_LAYOUT_CHANNELS_FIRST, "there is no layout {}", layout);
  ChangeForm(session, side, index).channels_first = layout == NNFW_LAYOUT_CHANNELS_FIRST;
}

void SetType(nnfw_session& session, Side side, uint32_t index, uint32_t type) {
  RequireArgument(type == NNFW_TYPE_TENSOR_FLOAT32, "the type is {}; only FLOAT32 is converted",
                  type);
  ChangeForm(session, side, index).floats = true;
}

void SetBuffer(nnfw_session& session, Side side, uint32_t index, NNFW_TYPE type, const void* buffer,
               size_t length) {
  RequireArgument(buffer != nullptr || length == 0, "the buffer is null, but its length is {}",
                  length);
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(buffer));
  session.ChangePort(side, index).SetBuffer(type, {bytes, length});
}

}  // namespace

NNFW_STATUS nnfw_create_session(nnfw_session** session) {
  if (session == nullptr) return NNFW_STATUS_UNEXPECTED_NULL;
  try {
    *session = new nnfw_session();
    return NNFW_STATUS_NO_ERROR;
  } catch (const std::bad_alloc&) {
    *session = nullptr;
    return NNFW_STATUS_OUT_OF_MEMORY;
  }
}

NNFW_STATUS nnfw_close_session(nnfw_session* session) {
  delete session;
  return NNFW_STATUS_NO_ERROR;
}

NNFW_STATUS nnfw_query_info_u32(nnfw_session*, NNFW_INFO_ID id, uint32_t* val) {
  if (id != NNFW_INFO_ID_VERSION || val == nullptr) return NNFW_STATUS_ERROR;
  *val = kVersion;
  return NNFW_STATUS_NO_ERROR;
}

// Its own failures do not replace the message.
NNFW_STATUS nnfw_get_last_error_message(nnfw_session* session, char* buffer, size_t length) {
  if (session == nullptr || buffer == nullptr) return NNFW_STATUS_UNEXPECTED_NULL;
  return CopyText(session->last_error, buffer, length) ? NNFW_STATUS_NO_ERROR
                                                       : NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE;
}

// Loading

NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path) {
  return Call(session, __func__, kCreated, [&] {
    const std::string name = Text(path, "path", kPathLimit);
    session->Load(LoadFile(name, {.map_file = session->config.Flag("USE_MMAPED_DATA")}), name);
  });
}

NNFW_STATUS nnfw_load_model_from_modelfile(nnfw_session* session, const char* file_path) {
  return nnfw_load_model_from_file(session, file_path);
}

NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size) {
  return Call(session, __func__, kCreated, [&] {
    session->Load(Model::FromView(std::as_bytes(std::span(NotNull(buffer, "buffer"), size))), "");
  });
}

// Configuration

NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* dir) {
  return Call(session, __func__, kAnyState, [&] {
    NotNull(dir, "dir");
    session->RequireState(kCreated);
    session->config.Set("WORKSPACE_DIR", dir);
  });
}

NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* backends) {
  return Call(session, __func__, kLoaded,
              [&] { session->config.Set("BACKENDS", Text(backends, "backends", kBackendsLimit)); });
}

NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* backend_settings) {
  return Call(session, __func__, kAnyState, [&] {
    RequireArgument(backend_settings != nullptr, "backend_settings is null");
    session->RequireState(kLoaded);
    RequireArgument(!session->joins_models(),
                    "operations have no index in a package of several models");
    ParseOperationMap(backend_settings);
    // The first entry for an operation wins, so this adds to what was set before.
    Config& config = session->config;
    config.Set("OP_BACKEND_MAP", Format("{};{}", backend_settings, config.Text("OP_BACKEND_MAP")));
  });
}

NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value) {
  return Call(session, __func__, kLoaded, [&] {
    NotNull(value, "value");
    RequireArgument(Config::IsSettable(NotNull(key, "key")), "'{}' cannot be set", key);
    session->config.Set(key, value);
  });
}

NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value,
                            size_t value_size) {
  return Call(session, __func__, kLoaded, [&] {
    NotNull(value, "value");
    const std::string name = NotNull(key, "key");
    RequireArgument(name == "BACKENDS" || name == "EXECUTOR", "'{}' cannot be read", name);
    RequireArgument(CopyText(session->config.Text(name), value, value_size),
                    "the value of {} does not fit in {} bytes", name, value_size);
  });
}

NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key, const char*) {
  return Call(session, __func__, kLoaded, [&] {
    const uint32_t option = key;
    RequireArgument(option <= NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC, "there is no option {}", option);
    const bool profile = option == NNFW_PREPARE_CONFIG_PROFILE;
    session->config.Set(profile ? "PROFILING_MODE" : "INTERNAL_OUTPUT_ALLOC", "1");
  });
}

NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session) {
  return Call(session, __func__, kLoaded, [&] { session->config.Set("PROFILING_MODE", "0"); });
}

NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key, const char*) {
  return Call(session, __func__, kReady, [&] {
    const uint32_t option = key;
    RequireArgument(option <= NNFW_RUN_CONFIG_PROFILE, "there is no option {}", option);
    if (option == NNFW_RUN_CONFIG_TRACE) session->SetTracing(true);
    if (option == NNFW_RUN_CONFIG_DUMP_MINMAX) {
      session->InWorkspace("minmax.bin");
      session->records_ranges = true;
    }
  });
}

NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session) {
  return Call(session, __func__, kReady, [&] {
    session->SetTracing(false);
    session->records_ranges = false;
  });
}

NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* id,
                                         custom_kernel_registration_info* info) {
  return Call(session, __func__, kAnyState, [&] {
    const nnfw_custom_eval eval = NotNull(NotNull(info, "info")->eval_function, "eval_function");
    session->custom_ops[NotNull(id, "id")] = KernelCalling(eval);
  });
}

// Signatures

NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* signature) {
  return Call(session, __func__, kAnyState, [&] {
    NotNull(signature, "signature");
    session->RequireState(kLoaded);
    session->ConfigureSignature(signature);
  });
}

NNFW_STATUS nnfw_set_signature_for_tensorinfo(nnfw_session* session, const char* signature) {
  return nnfw_configure_signature(session, signature);
}

NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* signature) {
  return Call(session, __func__, kAnyState, [&] {
    NotNull(signature, "signature");
    session->RequireState(kReady);
    session->SelectSignature(signature);
  });
}

// Inputs and outputs

NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* number) {
  return Call(session, __func__, kHasModel, [&] { Count(*session, kInputs, number); });
}

NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* number) {
  return Call(session, __func__, kHasModel, [&] { Count(*session, kOutputs, number); });
}

NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index,
                                  nnfw_tensorinfo* tensor_info) {
  return Call(session, __func__, kHasModel,
              [&] { GetInfo(*session, kInputs, index, tensor_info); });
}

NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index,
                                   nnfw_tensorinfo* tensor_info) {
  return Call(session, __func__, kHasModel,
              [&] { GetInfo(*session, kOutputs, index, tensor_info); });
}

NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* tensor_info) {
  return Call(session, __func__, kHasModel, [&] {
    const nnfw_tensorinfo& info = *NotNull(tensor_info, "tensor_info");
    RequireArgument(info.rank >= 0 && info.rank <= NNFW_MAX_RANK,
                    "the rank is {}; expected 0 to {}", info.rank, NNFW_MAX_RANK);
    for (const int32_t size : std::span(info.dims, info.rank)) {
      RequireArgument(size > 0, "a size is {}; expected a positive one", size);
    }
    session->ChangePort(kInputs, index).SetDims(info);
  });
}

NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* tensorname, uint32_t* index) {
  return Call(session, __func__, kHasModel, [&] { Find(*session, kInputs, tensorname, index); });
}

NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* tensorname,
                                    uint32_t* index) {
  return Call(session, __func__, kHasModel, [&] { Find(*session, kOutputs, tensorname, index); });
}

NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return Call(session, __func__, kLoaded | kReady,
              [&] { SetLayout(*session, kInputs, index, layout); });
}

NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return Call(session, __func__, kLoaded | kReady,
              [&] { SetLayout(*session, kOutputs, index, layout); });
}

NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return Call(session, __func__, kLoaded, [&] { SetType(*session, kInputs, index, type); });
}

NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return Call(session, __func__, kLoaded, [&] { SetType(*session, kOutputs, index, type); });
}

NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                           const void* buffer, size_t length) {
  return Call(session, __func__, kReady,
              [&] { SetBuffer(*session, kInputs, index, type, buffer, length); });
}

NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type, void* buffer,
                            size_t length) {
  return Call(session, __func__, kReady,
              [&] { SetBuffer(*session, kOutputs, index, type, buffer, length); });
}

NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* out_info,
                            const void** out_buffer) {
  return Call(session, __func__, kAnyState, [&] {
    NotNull(out_info, "out_info");
    NotNull(out_buffer, "out_buffer");
    session->RequireState(kFinished);
    const nnfw_tensorinfo info = session->port(kOutputs, index).Info();
    *out_buffer = session->OwnOutput(index);
    *out_info = info;
  });
}

// Running

NNFW_STATUS nnfw_prepare(nnfw_session* session) {
  return Call(session, __func__, kLoaded, [&] { session->Prepare(); });
}

NNFW_STATUS nnfw_run(nnfw_session* session) {
  return Call(session, __func__, kReady, [&] { session->Run(); });
}

NNFW_STATUS nnfw_run_async(nnfw_session* session) {
  return Call(session, __func__, kReady, [&] { session->Start(); });
}

NNFW_STATUS nnfw_await(nnfw_session* session) {
  return Call(session, __func__, kAnyState, [&] { session->Await(); });
}
