#include "delegate.h"

#include <map>
#include <mutex>
#include <new>
#include <string>
#include <tuple>

#include "base/error.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "xnnpack_options.h"

namespace circlet::tflite_c {

// Sessions of one compiled model share its packed weights, which is what XNNPACK's cache is for.
class SharedModels {
 public:
  CompiledModel Get(const Model& model, const CompileOptions& options) {
    const std::lock_guard lock(mutex_);
    // Copies of a model share its list of inputs, which the compiled model keeps at its address.
    const Key key{&model.inputs(), options.threads, options.precision};
    return models_.try_emplace(key, model, options).first->second;
  }

 private:
  using Key = std::tuple<const void*, int, Precision>;
  std::mutex mutex_;
  std::map<Key, CompiledModel> models_;
};

}  // namespace circlet::tflite_c

struct TfLiteXNNPackDelegateWeightsCache {
  std::shared_ptr<circlet::tflite_c::SharedModels> models =
      std::make_shared<circlet::tflite_c::SharedModels>();
};

namespace circlet::tflite_c {
namespace {

// Its address marks our delegates. Only another runtime would call it.
TfLiteStatus XnnpackPrepare(TfLiteContext*, TfLiteDelegate*) { return kTfLiteDelegateError; }

struct Xnnpack {
  explicit Xnnpack(const TfLiteXNNPackDelegateOptions& given)
      : options(given),
        cache_path(given.weight_cache_file_path ? given.weight_cache_file_path : ""),
        shared(given.weights_cache ? given.weights_cache->models : nullptr) {
    if (given.weight_cache_file_path) options.weight_cache_file_path = cache_path.c_str();
  }

  TfLiteDelegate delegate{.data_ = this, .Prepare = XnnpackPrepare};
  TfLiteXNNPackDelegateOptions options;
  std::string cache_path;
  std::shared_ptr<SharedModels> shared;
};

Xnnpack* AsXnnpack(const TfLiteDelegate* delegate) {
  return delegate && delegate->Prepare == XnnpackPrepare ? static_cast<Xnnpack*>(delegate->data_)
                                                         : nullptr;
}

}  // namespace

bool CompileSettings::Apply(const TfLiteDelegate& delegate) {
  const Xnnpack* xnnpack = AsXnnpack(&delegate);
  RequireSupported(xnnpack != nullptr,
                   "circlet applies no delegate but XNNPACK's; its accelerators are back ends");
  const auto state = [&] {
    return std::tuple(options.threads, options.precision, options.cache_dir, shared);
  };
  const auto before = state();
  ApplyXnnpackOptions(xnnpack->options.num_threads, xnnpack->options.flags, xnnpack->cache_path,
                      options);
  if (xnnpack->shared) shared = xnnpack->shared;
  return state() != before;
}

CompiledModel CompileSettings::Compile(const Model& model) const {
  // Custom kernels belong to one interpreter.
  return shared && options.custom_ops.empty() ? shared->Get(model, options)
                                              : CompiledModel(model, options);
}

}  // namespace circlet::tflite_c

using circlet::tflite_c::AsXnnpack;
using Cache = TfLiteXNNPackDelegateWeightsCache;

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault() {
  return {.flags = TFLITE_XNNPACK_DELEGATE_FLAG_QS8 | TFLITE_XNNPACK_DELEGATE_FLAG_QU8};
}

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options) try {
  return &(new circlet::tflite_c::Xnnpack(options ? *options
                                                  : TfLiteXNNPackDelegateOptionsDefault()))
              ->delegate;
} catch (const std::bad_alloc&) {
  return nullptr;
}

TfLiteDelegate* TfLiteXNNPackDelegateCreateWithThreadpool(
    const TfLiteXNNPackDelegateOptions* options, TfLiteContext*) {
  return TfLiteXNNPackDelegateCreate(options);
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) { delete AsXnnpack(delegate); }

const TfLiteXNNPackDelegateOptions* TfLiteXNNPackDelegateGetOptions(TfLiteDelegate* delegate) {
  return AsXnnpack(delegate) ? &AsXnnpack(delegate)->options : nullptr;
}

int TfLiteXNNPackDelegateGetFlags(TfLiteDelegate* delegate) {
  return AsXnnpack(delegate) ? static_cast<int>(AsXnnpack(delegate)->options.flags) : 0;
}

void* TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate*) { return nullptr; }

Cache* TfLiteXNNPackDelegateWeightsCacheCreate() try {
  return new Cache();
} catch (const std::bad_alloc&) {
  return nullptr;
}

Cache* TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t) {
  return TfLiteXNNPackDelegateWeightsCacheCreate();
}

bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(Cache* cache) { return cache != nullptr; }
bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(Cache* cache) { return cache != nullptr; }
void TfLiteXNNPackDelegateWeightsCacheDelete(Cache* cache) { delete cache; }

TfLiteOpaqueDelegate* TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder* builder) {
  return builder ? new (std::nothrow)
                       TfLiteDelegate{.data_ = builder->data, .flags = builder->flags}
                 : nullptr;
}

void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate* delegate) { delete delegate; }

void* TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate* delegate) {
  return delegate ? delegate->data_ : nullptr;
}
