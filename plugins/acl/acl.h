#pragma once

// ACL's OpenCL and NEON halves have the same classes under the prefixes CL and NE. This picks one.

#ifdef CIRCLET_ACL_CL
#define ARM_COMPUTE_CL
#include <arm_compute/runtime/CL/CLBufferAllocator.h>
#include <arm_compute/runtime/CL/CLFunctions.h>
#include <arm_compute/runtime/CL/CLTensor.h>
#define ACL(name) arm_compute::CL##name
#else
#include <arm_compute/runtime/Allocator.h>
#include <arm_compute/runtime/NEON/NEFunctions.h>
#include <arm_compute/runtime/Tensor.h>
#define ACL(name) arm_compute::NE##name
#endif

namespace circlet::acl {

namespace arm = arm_compute;

#ifdef CIRCLET_ACL_CL
using AclTensor = arm::CLTensor;
using AclTensorBase = arm::ICLTensor;
using Allocator = arm::CLBufferAllocator;
using Comparison = arm::CLComparison;
using Division = arm::CLArithmeticDivision;
#else
using AclTensor = arm::Tensor;
using AclTensorBase = arm::ITensor;
using Allocator = arm::Allocator;
using Comparison = arm::NEElementwiseComparison;
using Division = arm::NEElementwiseDivision;
#endif

}  // namespace circlet::acl
