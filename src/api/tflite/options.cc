// The calls on an interpreter's options.

#include <algorithm>
#include <new>

#include "interpreter.h"

using circlet::tflite_c::CallbacksOf;
using Options = TfLiteInterpreterOptions;

Options* TfLiteInterpreterOptionsCreate() { return new (std::nothrow) Options(); }

Options* TfLiteInterpreterOptionsCopy(const Options* from) {
  return from ? new (std::nothrow) Options(*from) : nullptr;
}

void TfLiteInterpreterOptionsDelete(Options* options) { delete options; }

void TfLiteInterpreterOptionsSetNumThreads(Options* options, int32_t num_threads) {
  if (options) options->threads = std::max(num_threads, 1);
}

void TfLiteInterpreterOptionsSetErrorReporter(Options* options,
                                              circlet::tflite_c::Reporter::Callback reporter,
                                              void* user_data) {
  if (options) options->reporter = {reporter, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(Options* options, bool enable) {
  if (options == nullptr) return kTfLiteError;
  options->cancellable = enable;
  return kTfLiteOk;
}

void TfLiteInterpreterOptionsAddDelegate(Options* options, TfLiteOpaqueDelegate* delegate) {
  if (options && delegate) options->delegates.push_back(delegate);
}

void TfLiteInterpreterOptionsSetUseNNAPI(Options*, bool) {}
void TfLiteInterpreterOptionsSetEnableDelegateFallback(Options*, bool) {}
void TfLiteInterpreterOptionsSetTelemetryProfiler(Options*, TfLiteTelemetryProfilerStruct*) {}

void TfLiteInterpreterOptionsAddOperator(Options* options, TfLiteOperator* registration) {
  if (options == nullptr || registration == nullptr) return;
  const char* name = TfLiteOperatorGetCustomName(registration);
  const int version = TfLiteOperatorGetVersion(registration);
  options->resolver.Add(name ? kTfLiteBuiltinCustom : TfLiteOperatorGetBuiltInCode(registration),
                        name, version, version,
                        [registration] { return CallbacksOf(registration); });
}

void TfLiteInterpreterOptionsAddCustomOp(Options* options, const char* name,
                                         const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version) {
  if (options == nullptr) return;
  options->resolver.Add(kTfLiteBuiltinCustom, name, min_version, max_version,
                        [copy = CallbacksOf(registration)] { return copy; });
}

void TfLiteInterpreterOptionsAddBuiltinOp(Options* options, TfLiteBuiltinOperator op,
                                          const TfLiteRegistration* registration,
                                          int32_t min_version, int32_t max_version) {
  if (options == nullptr) return;
  options->resolver.Add(op, nullptr, min_version, max_version,
                        [copy = CallbacksOf(registration)] { return copy; });
}

void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    Options* options, TfLiteFindBuiltinOperator find_builtin_operator,
    TfLiteFindCustomOperator find_custom_operator, TfLiteFindBuiltinOp find_builtin,
    TfLiteFindCustomOp find_custom, void* user_data) {
  if (options == nullptr) return;
  options->resolver.SetFinders(
      {find_builtin_operator, find_custom_operator, find_builtin, find_custom, user_data});
}

void TfLiteInterpreterOptionsSetOpResolverExternal(Options* options,
                                                   TfLiteFindBuiltinOperator find_builtin,
                                                   TfLiteFindCustomOperator find_custom,
                                                   void* user_data) {
  if (options)
    options->resolver.SetFinders({find_builtin, find_custom, nullptr, nullptr, user_data});
}

void TfLiteInterpreterOptionsSetOpResolver(Options* options, TfLiteFindBuiltinOp find_builtin,
                                           TfLiteFindCustomOp find_custom, void* user_data) {
  if (options)
    options->resolver.SetFinders({nullptr, nullptr, find_builtin, find_custom, user_data});
}

[[gnu::alias("TfLiteInterpreterOptionsSetOpResolver")]] void
TfLiteInterpreterOptionsSetOpResolverV1(Options*, TfLiteFindBuiltinOp, TfLiteFindCustomOp, void*);
[[gnu::alias("TfLiteInterpreterOptionsSetOpResolver")]] void
TfLiteInterpreterOptionsSetOpResolverV2(Options*, TfLiteFindBuiltinOp, TfLiteFindCustomOp, void*);
[[gnu::alias("TfLiteInterpreterOptionsSetOpResolver")]] void
TfLiteInterpreterOptionsSetOpResolverV3(Options*, TfLiteFindBuiltinOp, TfLiteFindCustomOp, void*);
