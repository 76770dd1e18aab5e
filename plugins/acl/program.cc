#include "program.h"

#include <arm_compute/runtime/BlobLifetimeManager.h>
#include <arm_compute/runtime/MemoryManagerOnDemand.h>
#include <arm_compute/runtime/PoolManager.h>

#include <cstring>

#include "device.h"

namespace circlet::acl {
namespace {

// Calls `copy(address in the tensor, dense offset, bytes)` for each stretch without padding.
template <typename Copy>
void ForEachStretch(AclTensor& tensor, const Copy& copy) {
  const arm::ITensorInfo& info = *tensor.info();
  const arm::TensorShape& shape = info.tensor_shape();
  const size_t length = info.has_padding() ? shape[0] : shape.total_size();
  Map(tensor);
  for (size_t first = 0; first < shape.total_size(); first += length) {
    copy(tensor.ptr_to_element(arm::index2coords(shape, static_cast<int>(first))),
         first * info.element_size(), length * info.element_size());
  }
  Unmap(tensor);
}

std::shared_ptr<arm::IMemoryManager> NewMemoryManager() {
  return std::make_shared<arm::MemoryManagerOnDemand>(std::make_shared<arm::BlobLifetimeManager>(),
                                                      std::make_shared<arm::PoolManager>());
}

class IndexCheck : public arm::IFunction {
 public:
  IndexCheck(AclTensor& indices, int64_t limit)
      : indices_(indices), limit_(limit), copy_(indices.info()->tensor_shape().total_size()) {}

  void run() override {
    Download(indices_, copy_.data());
    for (const int32_t index : copy_) {
      if (index >= 0 && index < limit_) continue;
      throw Error(ErrorCode::kRunFailed, "index " + std::to_string(index) + " is outside [0, " +
                                             std::to_string(limit_) + ")");
    }
  }

 private:
  AclTensor& indices_;
  int64_t limit_;
  std::vector<int32_t> copy_;
};

}  // namespace

void CheckStatus(const arm::Status& status) {
  if (!status) throw Error(ErrorCode::kUnsupported, "ACL: " + status.error_description());
}

void Upload(const void* source, AclTensor& target) {
  ForEachStretch(target, [&](uint8_t* stretch, size_t offset, size_t bytes) {
    std::memcpy(stretch, static_cast<const uint8_t*>(source) + offset, bytes);
  });
}

void Download(AclTensor& source, void* target) {
  ForEachStretch(source, [&](const uint8_t* stretch, size_t offset, size_t bytes) {
    std::memcpy(static_cast<uint8_t*>(target) + offset, stretch, bytes);
  });
}

Program::Program()
    : workspace_(NewMemoryManager()), intermediates_(NewMemoryManager()), group_(intermediates_) {}

Value* Program::NewValue(const arm::TensorInfo& info) {
  Value& value = values_.emplace_back();
  value.tensor.allocator()->init(info);
  return &value;
}

void Program::AddIndexCheck(Value* indices, int64_t limit) {
  Use(indices);
  makers_.push_back([=] { return std::make_unique<IndexCheck>(indices->tensor, limit); });
}

// ACL learns a shared value's lifetime from the order of these calls: `manage` before its producer
// is configured, and `allocate` after its last consumer, when its padding is final.
void Program::Configure(const std::function<void()>& fill_constants) {
  for (int i = 0; i < std::ssize(makers_); ++i) {
    for (Value& value : values_) {
      if (!value.pinned && value.first_use == i) group_.manage(&value.tensor);
    }
    functions_.push_back(makers_[i]());
    for (Value& value : values_) {
      if (!value.pinned && value.last_use == i) value.tensor.allocator()->allocate();
    }
  }
  makers_.clear();
  fill_constants();
  for (Value& value : values_) {
    if (value.pinned && value.info().is_resizable()) value.tensor.allocator()->allocate();
  }
  workspace_->populate(allocator_, 1);
  intermediates_->populate(allocator_, 1);
  group_.acquire();
  for (const auto& function : functions_) function->prepare();
}

void Program::Run() {
  for (const auto& function : functions_) function->run();
}

std::vector<const arm::ITensorInfo*> Program::InfoOf(const ValueList& values) {
  std::vector<const arm::ITensorInfo*> infos;
  for (Value* value : values) infos.push_back(InfoOf(value));
  return infos;
}

std::vector<const AclTensorBase*> Program::TensorOf(const ValueList& values) {
  std::vector<const AclTensorBase*> tensors;
  for (Value* value : values) tensors.push_back(TensorOf(value));
  return tensors;
}

void Program::Use(Value* value) {
  if (!value) return;
  value->last_use = static_cast<int>(makers_.size());
  if (value->first_use < 0) value->first_use = value->last_use;
}

void Program::Use(const ValueList& values) {
  for (Value* value : values) Use(value);
}

}  // namespace circlet::acl
