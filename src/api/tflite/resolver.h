#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kernel.h"
#include "tensorflow/lite/c/c_api_experimental.h"

namespace circlet::tflite_c {

// The kernels that a program offers, in all the ways that it can.
class Resolver {
 public:
  struct Finders {
    TfLiteFindBuiltinOperator builtin_operator = nullptr;
    TfLiteFindCustomOperator custom_operator = nullptr;
    TfLiteFindBuiltinOp builtin = nullptr;
    TfLiteFindCustomOp custom = nullptr;
    void* user_data = nullptr;

    bool operator==(const Finders&) const = default;
  };

  // `name` counts only for kTfLiteBuiltinCustom. A later kernel beats an earlier one. Its callbacks
  // are asked for late, since an operator's may be set after it is added.
  void Add(TfLiteBuiltinOperator code, const char* name, int min_version, int max_version,
           std::function<Callbacks()> callbacks);
  void SetFinders(const Finders& finders) { finders_ = finders; }

  // Those for the model's custom operators. Throws if one would replace a built-in operator.
  CustomOps KernelsFor(const KernelHost& host) const;

 private:
  struct Offer {
    TfLiteBuiltinOperator code;
    std::string name;
    int min_version;
    int max_version;
    std::function<Callbacks()> callbacks;
  };

  Callbacks Find(const NodeInfo& node) const;

  std::vector<Offer> offers_;
  Finders finders_;
};

}  // namespace circlet::tflite_c
