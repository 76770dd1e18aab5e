#pragma once

#include <nanobind/nanobind.h>

namespace circlet::python {

// Adds LanguageModel and Generator, for circlet.llm.
void DefineLanguageModels(nanobind::module_& module);

}  // namespace circlet::python
