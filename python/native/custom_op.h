#pragma once

#include <nanobind/nanobind.h>

#include "circlet/custom_op.h"

namespace circlet::python {

// `op` is a circlet.CustomOp. It is borrowed, so that Python's collector sees every reference to
// it: the caller keeps it alive.
CustomKernelFactory FactoryFor(nanobind::handle op);

}  // namespace circlet::python
