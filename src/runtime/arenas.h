#pragma once

#include <cstdint>
#include <vector>

#include "compiler/plan.h"
#include "runtime/workspace.h"

namespace circlet {

// A device had no memory for an arena.
class DeviceFull : public Error {
 public:
  DeviceFull(int backend, const std::string& message)
      : Error(ErrorCode::kOutOfMemory, message), backend_(backend) {}
  int backend() const { return backend_; }

 private:
  int backend_;
};

// A session's working memory: one allocation in each memory space, as large as its largest plan.
class Arenas {
 public:
  explicit Arenas(Workspace& workspace);
  Arenas(const Arenas&) = delete;
  Arenas& operator=(const Arenas&) = delete;
  ~Arenas();

  // Grows them as needed, and points the plan's buffers into them.
  void Bind(Plan& plan);
  // Changes when an arena moves, so that plans bound before must be bound again.
  uint64_t generation() const { return generation_; }
  size_t bytes() const;

 private:
  struct DeviceArena {
    void* handle = nullptr;
    size_t bytes = 0;
  };

  void Reserve(const Arena& arena);
  void Free(int space);

  Workspace& workspace_;
  AlignedBytes host_;
  std::vector<DeviceArena> devices_;  // By back end.
  uint64_t generation_ = 1;
};

}  // namespace circlet
