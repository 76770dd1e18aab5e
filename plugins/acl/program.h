#pragma once

// A list of ACL functions and the tensors between them. Adding a function only validates it, which
// is all that is needed to accept or decline a node. Configure then builds the lot.

#include <arm_compute/runtime/MemoryGroup.h>

#include <deque>
#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

#include "acl.h"

namespace circlet::acl {

struct Value {
  AclTensor tensor;
  // Whether its contents matter before the first function or after the last. Others share memory.
  bool pinned = false;
  int first_use = -1;
  int last_use = -1;

  const arm::ITensorInfo& info() const { return *tensor.info(); }
};

using ValueList = std::vector<Value*>;

// Throws ACL's message if `status` is an error.
void CheckStatus(const arm::Status& status);

// Between dense values on the host and a tensor that ACL may have padded.
void Upload(const void* source, AclTensor& target);
void Download(AclTensor& source, void* target);

class Program {
 public:
  Program();

  Value* NewValue(const arm::TensorInfo& info);

  // The arguments are those of Function::configure, with a Value* or a ValueList for the tensors.
  // Throws with ACL's reason if it cannot do that.
  template <typename Function, typename... Args>
  void Add(Args... arguments) {
    CheckStatus(Function::validate(InfoOf(arguments)...));
    (Use(arguments), ...);
    makers_.push_back([=, this] {
      auto function = New<Function>();
      [&](auto... tensors) { function->configure(tensors...); }(TensorOf(arguments)...);
      return function;
    });
  }

  // Fails the run unless every int32 of `indices` is in [0, limit). It waits for the device.
  void AddIndexCheck(Value* indices, int64_t limit);

  // `fill_constants` must allocate the pinned values that hold constants, and set them.
  void Configure(const std::function<void()>& fill_constants);
  void Run();

 private:
  template <typename Function>
  std::unique_ptr<Function> New() {
    // Their workspaces are large, so they share one.
    if constexpr (std::is_same_v<Function, ACL(ConvolutionLayer)> ||
                  std::is_same_v<Function, ACL(DepthwiseConvolutionLayer)>) {
      return std::make_unique<Function>(workspace_);
    } else {
      return std::make_unique<Function>();
    }
  }

  // What each kind of argument is to validate, to configure, and to the lifetimes.
  static auto InfoOf(auto other) { return other; }
  static arm::ITensorInfo* InfoOf(Value* value) { return value ? value->tensor.info() : nullptr; }
  static std::vector<const arm::ITensorInfo*> InfoOf(const ValueList& values);
  static auto TensorOf(auto other) { return other; }
  static AclTensor* TensorOf(Value* value) { return value ? &value->tensor : nullptr; }
  static std::vector<const AclTensorBase*> TensorOf(const ValueList& values);
  void Use(auto) {}
  void Use(Value* value);
  void Use(const ValueList& values);

  Allocator allocator_;
  std::shared_ptr<arm::IMemoryManager> workspace_;
  std::shared_ptr<arm::IMemoryManager> intermediates_;
  arm::MemoryGroup group_;
  std::deque<Value> values_;
  std::vector<std::function<std::unique_ptr<arm::IFunction>()>> makers_;
  std::vector<std::unique_ptr<arm::IFunction>> functions_;
};

}  // namespace circlet::acl
