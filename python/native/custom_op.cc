#include "custom_op.h"

#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.h"
#include "base/error.h"
#include "errors.h"

namespace circlet::python {
namespace {

bool IsAbsent(const TensorView& input) { return input.type == DataType::kOpaque; }

template <typename Call>
void InPython(const Call& call) {
  const nb::gil_scoped_acquire gil;
  RequireValue(gil.is_valid(), "Python is exiting");
  try {
    call();
  } catch (const nb::python_error& error) {
    SetAside(error);
    Throw(ErrorCode::kRunFailed, "raised by this custom operator");
  }
}

class PythonKernel final : public CustomKernel {
 public:
  PythonKernel(nb::handle op, std::span<const std::byte> options) : op_(op), options_(options) {}

  void InferShapes(std::span<const TensorView> inputs,
                   std::span<std::vector<int64_t>> output_shapes) override {
    InPython([&] {
      nb::list given;
      for (const TensorView& input : inputs) {
        given.append(IsAbsent(input) ? nb::none() : nb::object(ToTuple(input.shape)));
      }
      nb::list declared;
      for (const std::vector<int64_t>& shape : output_shapes) declared.append(ToTuple(shape));
      const nb::object shapes = op_.attr("_infer")(given, declared);
      for (size_t i = 0; i < output_shapes.size(); ++i) {
        output_shapes[i] = nb::cast<std::vector<int64_t>>(shapes[i]);
      }
    });
  }

  // The function gets copies, which it may keep.
  void Run(std::span<const TensorView> inputs,
           std::span<const MutableTensorView> outputs) override {
    InPython([&] {
      nb::list arrays;
      for (const TensorView& input : inputs) {
        arrays.append(IsAbsent(input) ? nb::none() : CopyToArray(input));
      }
      nb::list expected;
      for (const MutableTensorView& output : outputs) {
        expected.append(nb::make_tuple(DtypeOf(output.type), ToTuple(output.shape)));
      }
      const nb::bytes options(options_.data(), options_.size());
      const nb::object results = op_.attr("_run")(arrays, options, expected);
      for (size_t i = 0; i < outputs.size(); ++i) Store(results[i], outputs[i]);
    });
  }

 private:
  static void Store(const nb::object& result, const MutableTensorView& output) {
    RequireSupported(output.type != DataType::kString, "a custom operator cannot output strings");
    HeldArray held;
    held.Require(result, output.type);
    RequireValue(held.bytes().size() == output.bytes.size(), "a result has the wrong size");
    std::copy(held.bytes().begin(), held.bytes().end(), output.bytes.begin());
  }

  nb::handle op_;
  std::span<const std::byte> options_;
};

}  // namespace

CustomKernelFactory FactoryFor(nb::handle op) {
  return [op](std::span<const std::byte> options) {
    return std::make_unique<PythonKernel>(op, options);
  };
}

}  // namespace circlet::python
