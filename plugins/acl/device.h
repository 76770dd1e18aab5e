#pragma once

// All that differs between acl_cl and acl_neon, other than the names of ACL's classes.

#include <circlet/plugin.h>

#include <functional>
#include <string>

#include "acl.h"

namespace circlet::acl {

// Sets up ACL's scheduler and returns the device's name. Throws if there is none.
std::string OpenDevice();

// ACL's scheduler is global, so every use of ACL is an `action` of this. `run` is null in planning.
void WithDevice(int threads, CircletRun* run, const std::function<void()>& action);

bool CanMultiplyInt8();

// Waits for the tensor, and makes its buffer() an address on the host until Unmap.
void Map(AclTensor& tensor);
void Unmap(AclTensor& tensor);

// Gives `tensor` the memory of `owner`.
arm::Status Share(AclTensor& owner, AclTensor& tensor);

}  // namespace circlet::acl
