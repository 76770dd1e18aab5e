#include "operator.h"

#include <new>

#include "opaque.h"

struct TfLiteOperator {
  TfLiteBuiltinOperator code;
  const char* name;
  int version;
  void* user_data;
  circlet::tflite_c::Callbacks plain;
  circlet::tflite_c::Callbacks with_data;
};

namespace circlet::tflite_c {
namespace {

template <typename T>
auto AsArgument(T value) {
  if constexpr (requires { Opaque(value); }) {
    return Opaque(value);
  } else {
    return value;
  }
}

// Makes `slot` call `callback` with `leading`, and then its own arguments as opaque types.
template <typename Slot, typename Callback, typename... Leading>
TfLiteStatus Set(Slot& slot, Callback* callback, Leading... leading) {
  slot = nullptr;
  if (callback != nullptr) {
    slot = [=](auto... arguments) { return callback(leading..., AsArgument(arguments)...); };
  }
  return kTfLiteOk;
}

}  // namespace

// Programs leave the later fields unset, so they are read only where the first say nothing.
Callbacks CallbacksOf(const TfLiteRegistration* registration) {
  if (registration == nullptr) return {};
  if (registration->invoke == nullptr) return CallbacksOf(registration->registration_external);
  return {registration->init, registration->free, registration->prepare, registration->invoke};
}

Callbacks CallbacksOf(const TfLiteOperator* op) {
  if (op == nullptr) return {};
  const auto pick = [&](auto field) {
    return op->with_data.*field ? op->with_data.*field : op->plain.*field;
  };
  return {pick(&Callbacks::init), pick(&Callbacks::free), pick(&Callbacks::prepare),
          pick(&Callbacks::invoke)};
}

}  // namespace circlet::tflite_c

using circlet::tflite_c::Set;
using Context = TfLiteOpaqueContext;
using Node = TfLiteOpaqueNode;

TfLiteOperator* TfLiteOperatorCreate(TfLiteBuiltinOperator builtin_code, const char* custom_name,
                                     int version, void* user_data) {
  return new (std::nothrow) TfLiteOperator{builtin_code, custom_name, version, user_data};
}

void TfLiteOperatorDelete(TfLiteOperator* op) { delete op; }

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op) {
  return op ? op->code : kTfLiteBuiltinCustom;
}

const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op) {
  return op ? op->name : nullptr;
}
int TfLiteOperatorGetVersion(const TfLiteOperator* op) { return op ? op->version : -1; }
void* TfLiteOperatorGetUserData(const TfLiteOperator* op) { return op ? op->user_data : nullptr; }

void TfLiteOperatorSetInit(TfLiteOperator* op, void* (*init)(Context*, const char*, size_t)) {
  if (op) Set(op->plain.init, init);
}

void TfLiteOperatorSetFree(TfLiteOperator* op, void (*free)(Context*, void*)) {
  if (op) Set(op->plain.free, free);
}

void TfLiteOperatorSetPrepare(TfLiteOperator* op, TfLiteStatus (*prepare)(Context*, Node*)) {
  if (op) Set(op->plain.prepare, prepare);
}

void TfLiteOperatorSetInvoke(TfLiteOperator* op, TfLiteStatus (*invoke)(Context*, Node*)) {
  if (op) Set(op->plain.invoke, invoke);
}

TfLiteStatus TfLiteOperatorSetInitWithData(TfLiteOperator* op,
                                           void* (*init)(void*, Context*, const char*, size_t)) {
  return op ? Set(op->with_data.init, init, op->user_data) : kTfLiteError;
}

TfLiteStatus TfLiteOperatorSetFreeWithData(TfLiteOperator* op,
                                           void (*free)(void*, Context*, void*)) {
  return op ? Set(op->with_data.free, free, op->user_data) : kTfLiteError;
}

TfLiteStatus TfLiteOperatorSetPrepareWithData(TfLiteOperator* op,
                                              TfLiteStatus (*prepare)(void*, Context*, Node*)) {
  return op ? Set(op->with_data.prepare, prepare, op->user_data) : kTfLiteError;
}

TfLiteStatus TfLiteOperatorSetInvokeWithData(TfLiteOperator* op,
                                             TfLiteStatus (*invoke)(void*, Context*, Node*)) {
  return op ? Set(op->with_data.invoke, invoke, op->user_data) : kTfLiteError;
}

void TfLiteOperatorSetInplaceOperator(TfLiteOperator*, uint64_t) {}
void TfLiteOperatorSetAsyncKernel(TfLiteOperator*, TfLiteAsyncKernel* (*)(Context*, Node*)) {}

TfLiteStatus TfLiteOperatorSetAsyncKernelWithData(TfLiteOperator* op,
                                                  TfLiteAsyncKernel* (*)(void*, Context*, Node*)) {
  return op ? kTfLiteOk : kTfLiteError;
}
