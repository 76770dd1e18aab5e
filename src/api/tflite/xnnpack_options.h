#pragma once

// What XNNPACK's options mean here, whether they come through TFLite's API or LiteRT's.

#include <algorithm>
#include <cstdint>
#include <string>

#include "circlet/options.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

namespace circlet::tflite_c {

inline void ApplyXnnpackOptions(int threads, uint32_t flags, const std::string& cache_path,
                                CompileOptions& options) {
  options.threads = std::max(options.threads, threads);
  if (flags & TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16) options.precision = Precision::kFast;
  // The path itself may hold XNNPACK's file. ":memory" is its name for no file.
  if (!cache_path.empty() && cache_path != ":memory") options.cache_dir = cache_path + ".circlet";
}

}  // namespace circlet::tflite_c
