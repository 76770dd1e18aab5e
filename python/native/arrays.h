#pragma once

// NumPy arrays, reached through the buffer protocol so that no version of NumPy is built in.
// Every array made here owns its memory.

#include <nanobind/nanobind.h>

#include <span>
#include <vector>

#include "circlet/tensor.h"

namespace circlet::python {

namespace nb = nanobind;

void ImportNumpy();

// Strings are objects, bfloat16 is its bits, and packed types are their bytes.
nb::handle DtypeOf(DataType type);

nb::tuple ToTuple(std::span<const int64_t> shape);
nb::object EmptyArray(DataType type, const nb::tuple& shape);
nb::object CopyToArray(const TensorView& tensor);

// Holds an array's values in a tensor's layout. They are the array's own, except for strings.
class HeldArray {
 public:
  HeldArray() = default;
  HeldArray(const HeldArray&) = delete;
  HeldArray& operator=(const HeldArray&) = delete;
  ~HeldArray() { Release(); }

  // False unless `array` is a row-major ndarray of `type`; for strings, of `bytes` objects.
  bool Hold(nb::handle array, DataType type);
  // As Hold, for an array that is known to fit.
  void Require(nb::handle array, DataType type);
  bool Release();  // False if nothing was held.

  std::span<const Py_ssize_t> shape() const {
    return {buffer_.shape, static_cast<size_t>(buffer_.ndim)};
  }
  bool writable() const { return buffer_.readonly == 0; }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  bool PackStrings();

  Py_buffer buffer_{};
  std::vector<std::byte> strings_;
  std::span<std::byte> bytes_;
};

}  // namespace circlet::python
