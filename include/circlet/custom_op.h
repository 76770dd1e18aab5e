#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "circlet/tensor.h"

namespace circlet {

// An application's kernel for a custom operator. Each session makes one for each node, so members
// may carry state from run to run; Session::ResetState makes a new one. Calls come on the thread
// that calls the session. To fail, throw any std::exception: its message reaches the caller.
// An absent optional input has the type kOpaque and no bytes.
class CustomKernel {
 public:
  virtual ~CustomKernel() = default;

  // Called for each new set of input shapes. `output_shapes` arrives holding the shapes that the
  // model declares. Only constant inputs have bytes.
  virtual void InferShapes(std::span<const TensorView> /*inputs*/,
                           std::span<std::vector<int64_t>> /*output_shapes*/) {}

  // The views are valid during the call.
  virtual void Run(std::span<const TensorView> inputs,
                   std::span<const MutableTensorView> outputs) = 0;
};

// A kernel that needs more than its operands' types and shapes, or whose outputs are strings or
// have sizes that only a run tells.
class GeneralCustomKernel : public CustomKernel {
 public:
  // Called once, before InferShapes. An absent optional input has the index -1.
  virtual void Describe(std::span<const TensorInfo> inputs,
                        std::span<const TensorInfo> outputs) = 0;

  // Asked after InferShapes. If true, Run gets no outputs: the kernel leaves them in memory of its
  // own, and `result` is asked for each.
  virtual bool sizes_outputs() const = 0;
  virtual TensorView result(size_t index) = 0;
};

// Receives the node's `custom_options`, which last as long as the model.
using CustomKernelFactory =
    std::function<std::unique_ptr<CustomKernel>(std::span<const std::byte> options)>;

// Keyed by the operator's `custom_code`. An entry beats a built-in kernel of the same name.
using CustomOps = std::map<std::string, CustomKernelFactory>;

}  // namespace circlet

// What a library for `circlet --custom-ops` exports. It adds its kernels to `ops`.
extern "C" __attribute__((visibility("default"))) void circlet_register_custom_ops_v1(
    circlet::CustomOps& ops);
