#pragma once

#include <nanobind/nanobind.h>

namespace circlet::python {

// Adds `quantize` and `Trainer`, in a build that has them.
void DefineTraining(nanobind::module_& module);

}  // namespace circlet::python
