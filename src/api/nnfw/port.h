#pragma once

#include <span>
#include <string>
#include <vector>

#include "circlet/model.h"
#include "nnfw/nnfw.h"

namespace circlet::nnfw {

// Throws if the API has no such type or rank.
nnfw_tensorinfo InfoOf(DataType type, std::span<const int64_t> dims);

// How the caller's buffer differs from the model's tensor.
struct BufferForm {
  bool channels_first = false;
  bool floats = false;

  bool operator==(const BufferForm&) const = default;
};

// An input or output as the caller sees it.
struct Port {
  const TensorInfo* tensor = nullptr;
  bool touches_cast = false;
  std::vector<int64_t> dims;  // In the model's order, with -1 for a size that is still open.
  BufferForm form;
  BufferForm shown;  // What tensorinfo reflects: the form that was asked for before prepare.
  std::span<std::byte> buffer;
  bool said_floats = false;  // Whether the buffer was given as FLOAT32 for a quantized tensor.

  nnfw_tensorinfo Info() const;
  void SetDims(const nnfw_tensorinfo& info);
  void SetBuffer(NNFW_TYPE type, std::span<std::byte> bytes);

  // Whether the buffer holds floats at this shape, which the length must settle if `said_floats`.
  void SettleType(std::span<const int64_t> shape, bool is_output);

  // `dims`, with the model's own value for each open size.
  std::vector<int64_t> RunDims() const;
  // `form`, less what makes no difference for this tensor.
  BufferForm FormAt(size_t rank) const;
  size_t BufferBytes(std::span<const int64_t> shape) const;
};

// Those of one subgraph.
struct Ports {
  Ports() = default;
  Ports(const SubgraphInfo& subgraph, std::string signature_key);

  std::string signature;  // Selects the subgraph in a Session.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// The axes of one layout in the other's.
inline constexpr int32_t kToChannelsFirst[] = {0, 3, 1, 2};
inline constexpr int32_t kToChannelsLast[] = {0, 2, 3, 1};

// Leaves any rank but 4 as it is.
std::vector<int64_t> Permuted(std::span<const int64_t> dims, std::span<const int32_t, 4> axes);

}  // namespace circlet::nnfw
