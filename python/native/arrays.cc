#include "arrays.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "errors.h"
#include "graph/strings.h"

namespace circlet::python {
namespace {

// Never released: they are needed for as long as the module is.
struct Numpy {
  nb::handle ndarray;
  nb::handle empty;
  nb::handle dtype_attribute;
  std::array<nb::handle, kDataTypeCount> dtypes;
} numpy;

std::string_view NumpyName(DataType type) {
  switch (type) {
    case DataType::kString:
    case DataType::kResource:
    case DataType::kOpaque:
      return "object";
    case DataType::kBFloat16:
      return "uint16";
    case DataType::kInt4:
    case DataType::kInt2:
      return "int8";
    default:
      return ElementSize(type) == 0 ? "uint8" : ToString(type);
  }
}

void RequireArrayType(DataType type) {
  const bool plain = ElementSize(type) != 0 && type != DataType::kResource;
  if (plain || type == DataType::kString) return;
  Fail(ErrorCode::kUnsupported, "NumPy cannot hold a tensor of {}", ToString(type));
}

}  // namespace

void ImportNumpy() {
  const nb::module_ module = nb::module_::import_("numpy");
  numpy.ndarray = nb::getattr(module, "ndarray").release();
  numpy.empty = nb::getattr(module, "empty").release();
  numpy.dtype_attribute = PyUnicode_InternFromString("dtype");
  for (int i = 0; i < kDataTypeCount; ++i) {
    numpy.dtypes[i] = module.attr("dtype")(Text(NumpyName(static_cast<DataType>(i)))).release();
  }
}

nb::handle DtypeOf(DataType type) { return numpy.dtypes.at(static_cast<size_t>(type)); }

nb::tuple ToTuple(std::span<const int64_t> shape) {
  nb::list sizes;
  for (const int64_t size : shape) sizes.append(size);
  return nb::tuple(sizes);
}

nb::object EmptyArray(DataType type, const nb::tuple& shape) {
  RequireArrayType(type);
  return numpy.empty(shape, DtypeOf(type));
}

nb::object CopyToArray(const TensorView& tensor) {
  nb::object array = EmptyArray(tensor.type, ToTuple(tensor.shape));
  if (tensor.type == DataType::kString) {
    const nb::object flat = array.attr("reshape")(-1);
    for (size_t i = 0; i < nb::len(flat); ++i) {
      const std::string_view text = StringAt(tensor.bytes.data(), static_cast<int64_t>(i));
      flat[nb::int_(i)] = nb::bytes(text.data(), text.size());
    }
    return array;
  }
  HeldArray held;
  held.Require(array, tensor.type);
  RequireArgument(held.bytes().size() == tensor.bytes.size(), "the tensor has no value yet");
  std::copy(tensor.bytes.begin(), tensor.bytes.end(), held.bytes().begin());
  return array;
}

bool HeldArray::Hold(nb::handle array, DataType type) {
  Release();
  RequireArrayType(type);
  if (!array.type().is(numpy.ndarray)) return false;
  if (!nb::getattr(array, numpy.dtype_attribute).equal(DtypeOf(type))) return false;
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS) != 0) {
    PyErr_Clear();
    return false;
  }
  bytes_ = {static_cast<std::byte*>(buffer_.buf), static_cast<size_t>(buffer_.len)};
  return type != DataType::kString || PackStrings();
}

void HeldArray::Require(nb::handle array, DataType type) {
  if (Hold(array, type)) return;
  Fail(ErrorCode::kInvalidArgument, "expected a row-major array of {}", ToString(type));
}

bool HeldArray::Release() {
  if (buffer_.obj == nullptr) return false;
  PyBuffer_Release(&buffer_);
  return true;
}

bool HeldArray::PackStrings() {
  const std::span items(static_cast<PyObject**>(buffer_.buf), bytes_.size() / sizeof(PyObject*));
  size_t text_bytes = 0;
  for (PyObject* item : items) {
    if (item == nullptr || !PyBytes_Check(item)) return false;
    text_bytes += PyBytes_Size(item);
  }
  strings_.resize(StringTensorBytes(std::ssize(items), text_bytes));
  StringWriter writer(strings_.data(), std::ssize(items));
  for (PyObject* item : items) {
    writer.Append({PyBytes_AsString(item), static_cast<size_t>(PyBytes_Size(item))});
  }
  bytes_ = strings_;
  return true;
}

}  // namespace circlet::python
