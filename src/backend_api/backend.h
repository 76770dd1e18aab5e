#pragma once

// What a back end implements: one object for each lifetime.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend_api/plan_builder.h"
#include "backend_api/sequence.h"

namespace circlet {

// The answer to "can you run this node?".
struct Support {
  std::string refusal;  // Why not, for the user to read. Empty means yes.

  static Support Yes() { return {}; }
  static Support No(std::string reason) { return {std::move(reason)}; }
  explicit operator bool() const { return refusal.empty(); }
};

// A row of a back end's kernel table.
struct OperatorTypes {
  std::string_view op;
  TypeSet types;  // Of the node's MainType.
};

// The memory of a back end that has its own. It must be usable from several threads at once.
class DeviceMemory {
 public:
  virtual size_t alignment() const = 0;      // Of offsets into an allocation. A power of two.
  virtual void* Allocate(size_t bytes) = 0;  // Returns a handle, or throws.
  virtual void Free(void* handle) noexcept = 0;

 protected:
  ~DeviceMemory() = default;
};

// One for each session: queues and kernel state. One thread at a time uses it, and it outlives
// the steps that it makes. On a device, those only have to take effect in the order they are run.
class BackendInstance {
 public:
  virtual ~BackendInstance() = default;

  // Called for each new set of shapes. If it throws, the compiler discards what it added, finds
  // the node at fault and offers that to the next back end.
  virtual void Plan(const Sequence& sequence, PlanBuilder& builder) = 0;

  // For a back end with its own memory. `source` may be reused as soon as Upload returns;
  // `target` need not be filled until Wait has.
  virtual void Upload(const void* /*source*/, const BufferSlot& /*target*/) {}
  virtual void Download(const BufferSlot& /*source*/, void* /*target*/) {}
  virtual void Wait() {}
};

// One for each compilation. Sessions on several threads may use it at once.
class BackendContext {
 public:
  virtual ~BackendContext() = default;

  // Asked about checked nodes that are in the kernel table. Only `ref` is asked about a node with
  // an empty operand, or one that is sized at run time.
  virtual Support Supports(const BoundNode& node) const = 0;
  virtual std::unique_ptr<BackendInstance> CreateInstance() = 0;
  virtual DeviceMemory* memory() { return nullptr; }  // Null for the host's.
  // What this compilation runs on, for people: an instruction set, or a device's name.
  virtual std::string device() const = 0;
};

// One for each process.
class Backend {
 public:
  virtual ~Backend() = default;

  // The registry calls it once, on first use. Returns the default device's name, or throws to say
  // why the back end is unavailable.
  virtual std::string Initialize() = 0;
  // The kernel table. A back end that runs applications' kernels lists ApplicationOp::kName.
  virtual std::span<const OperatorTypes> Operators() const = 0;
  // `options`, and with them the custom-kernel registry, outlive the context.
  virtual std::unique_ptr<BackendContext> CreateContext(const CompileOptions& options) = 0;
};

}  // namespace circlet
