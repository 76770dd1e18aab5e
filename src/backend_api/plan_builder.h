#pragma once

// A back end turns a sequence into steps by repeating this: Read, Write and Scratch to get the
// buffers of one step, then AddStep. A step may touch only the buffers declared since the step
// before it. From those declarations the compiler derives copies between back ends, the order of
// steps and the arena. A tensor that is never written is never allocated.

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "backend_api/buffer.h"
#include "backend_api/step.h"
#include "graph/bound_node.h"

namespace circlet {

struct CompileOptions;
class WeightStore;

using NodeList = std::span<const BoundNode* const>;

// Something that kernels keep in a session from run to run, whatever the shapes.
class SessionState {
 public:
  virtual ~SessionState() = default;
  virtual void Reset() = 0;  // To how it was before the first run.
};

// Memory for one step alone, in parts that start at kAlignment and have undefined contents.
class ThreadScratch {
 public:
  ThreadScratch() = default;
  ThreadScratch(Buffer buffer, size_t parts, size_t offset)
      : buffer_(buffer), parts_(parts), offset_(offset) {}

  template <typename T = std::byte>
  T* For(size_t part) const {
    const size_t start = part == 0 ? 0 : buffer_.bytes() / parts_ * part;
    return reinterpret_cast<T*>(buffer_.data() + start + offset_);
  }

 private:
  Buffer buffer_;
  size_t parts_ = 1;
  size_t offset_ = 0;
};

class PlanBuilder {
 public:
  virtual int threads() const = 0;
  virtual const CompileOptions& options() const = 0;

  // A tensor in this back end's memory, permuted and copied there first if it must be.
  // For a constant that happens once in a compilation.
  virtual Buffer Read(const Operand& tensor, Layout layout = Layout::kNhwc) = 0;
  Buffer Read(const Operand* optional) { return optional ? Read(*optional) : Buffer(); }

  // Several steps may each write a part of one tensor.
  virtual Buffer Write(const Operand& tensor, Layout layout = Layout::kNhwc) = 0;
  // Says that the step is still right if `output` has the address of `input`. It gets that address
  // where the sizes match and nothing else needs the input, which is also how state that a caller
  // ties is updated without a copy.
  virtual void AllowInPlace(Buffer output, Buffer input) = 0;
  // An output of a node whose Infer gave Shapes::AtRunTime. The step must size it. Host only.
  virtual DynamicTensor& WriteDynamic(const Operand& tensor) = 0;
  // An input that the step changes in place: recurrent state or a cache. Host only.
  virtual Buffer Update(const Operand& tensor) = 0;

  // Memory for this step alone, at kAlignment, with undefined contents.
  Buffer Scratch(uint64_t bytes) { return WritePrivate(NewPrivate(bytes)); }
  // The same for each of `parts` threads, or tasks if there are no more of those than threads.
  // Where it can, the planner gives part i of every step one place, which then stays in the cache
  // of thread i.
  virtual ThreadScratch ScratchForThreads(size_t parts, uint64_t bytes) = 0;
  // Such memory for several steps, as for a tensor in a private layout. Each step declares its use.
  virtual Buffer NewPrivate(uint64_t bytes) = 0;
  virtual Buffer ReadPrivate(Buffer buffer) = 0;
  virtual Buffer WritePrivate(Buffer buffer) = 0;

  // Ends a step that does the work of `nodes`. `kernel` names it in profiles.
  virtual void AddStep(std::string_view kernel, NodeList nodes, StepFunction run) = 0;
  void AddStep(const BoundNode& node, StepFunction run) {
    const BoundNode* const nodes[] = {&node};
    AddStep(node.node().op_name(), nodes, std::move(run));
  }

  // In place of a step: the node's output is the bytes of its first input, under another shape.
  virtual void AddView(const BoundNode& node) = 0;
  // In place of a step: the output is the inputs' bytes end to end. Where it can, the memory
  // planner has them produced there. Host only.
  virtual void AddConcatenation(const BoundNode& node) = 0;
  // The step for an ApplicationOp. Host only.
  virtual void AddCustomKernel(const BoundNode& node) = 0;

  // Packs weights.
  virtual WeightStore& weights() = 0;

  // What `make` derives from the constant inputs of `nodes`, where that is small or is not plain
  // bytes: a table, or a plug-in's object. It is made once for each `variant`, shared by all
  // sessions and shapes, and outlives the step. So whatever else it depends on, shapes included,
  // must go into `variant`. The file's pages of those constants are then given back.
  template <typename Make>
  const auto& Packed(NodeList nodes, uint64_t variant, const Make& make) {
    using T = decltype(make());
    static const char kind = 0;  // Its address tells apart the places that call this.
    return *static_cast<const T*>(FindOrPack(nodes, &kind, variant, [&]() -> Erased {
      return {new T(make()), [](void* packed) { delete static_cast<T*>(packed); }};
    }));
  }
  template <typename Make>
  const auto& Packed(const BoundNode& node, uint64_t variant, const Make& make) {
    const BoundNode* const nodes[] = {&node};
    return Packed(NodeList(nodes), variant, make);
  }

  // The session's T for this node, or with null the one that all its nodes share. T derives from
  // SessionState, and names itself in `static constexpr std::string_view kName`.
  template <typename T>
  T& State(const BoundNode* node) {
    return static_cast<T&>(
        FindOrMakeState(node, T::kName, []() -> SessionState* { return new T(); }));
  }

  using Erased = std::unique_ptr<void, void (*)(void*)>;
  virtual const void* FindOrPack(NodeList nodes, const void* kind, uint64_t variant,
                                 FunctionRef<Erased()> make) = 0;
  virtual SessionState& FindOrMakeState(const BoundNode* node, std::string_view name,
                                        SessionState* (*make)()) = 0;

 protected:
  ~PlanBuilder() = default;
};

}  // namespace circlet
