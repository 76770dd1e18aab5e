#pragma once

#include "circlet/custom_op.h"
#include "nnfw/nnfw_experimental.h"

namespace circlet::nnfw {

CustomKernelFactory KernelCalling(nnfw_custom_eval eval);

}  // namespace circlet::nnfw
