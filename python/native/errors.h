#pragma once

// circlet's errors become Python's built-in exceptions. A Python exception that arises below the
// core, in a custom operator or a signal handler, is set aside and raised when the core has failed.

#include <nanobind/nanobind.h>

#include <string_view>

namespace circlet::python {

namespace nb = nanobind;

// Names in a model need not be UTF-8.
nb::str Text(std::string_view text);

void TranslateErrors();

void SetAside(const nb::python_error& error);

// For RunOptions::should_stop: runs Python's signal handlers, and tells whether one raised.
bool SignalRaised();

}  // namespace circlet::python
