#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "circlet/data_type.h"

namespace circlet {

// A tensor as the model declares it.
struct TensorInfo {
  int index = 0;  // The file's index for it, within its subgraph.
  std::string name;
  DataType type = DataType::kFloat32;
  std::vector<int64_t> shape;
  std::vector<int64_t> shape_signature;  // The shape, with -1 where the model expects it to vary.
  // real = scale * (value - zero_point). Empty when not quantized; several entries run along
  // `quantized_dimension`.
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  int quantized_dimension = 0;
  bool is_variable = false;         // State that an operator updates in place, as an LSTM does.
  std::span<const std::byte> data;  // A constant's values, which the model owns. Otherwise null.
};

// Row-major values that someone else owns.
template <typename Byte>
struct BasicTensorView {
  DataType type = DataType::kFloat32;
  std::span<const int64_t> shape;
  std::span<Byte> bytes;

  // The values as T, which must be the C++ type that `type` names.
  template <typename T>
  auto As() const {
    using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
    return std::span<Element>(reinterpret_cast<Element*>(bytes.data()), bytes.size() / sizeof(T));
  }
};

using TensorView = BasicTensorView<const std::byte>;
using MutableTensorView = BasicTensorView<std::byte>;

}  // namespace circlet
