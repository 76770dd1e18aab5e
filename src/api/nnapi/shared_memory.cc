#include "shared_memory.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/memory.h"
#include "compilation.h"
#include "status.h"

struct ANeuralNetworksMemoryDesc {
  std::optional<circlet::nnapi::OperandType> type;
  std::vector<uint32_t> dimensions;
  std::vector<circlet::nnapi::Role> roles;
  bool finished = false;
};

namespace circlet::nnapi {
namespace {

std::shared_ptr<Memory> MapFile(size_t size, int protect, int fd, size_t offset) {
  struct stat file = {};
  RequireArgument(fstat(fd, &file) == 0, "{} is not an open file descriptor", fd);
  RequireArgument(size > 0 && size <= PTRDIFF_MAX && offset <= PTRDIFF_MAX - size,
                  "cannot map {} bytes at offset {}", size, offset);
  // Touching a page past the end of a file would kill the process.
  RequireArgument(!S_ISREG(file.st_mode) || offset + size <= static_cast<uint64_t>(file.st_size),
                  "{} bytes at offset {} do not fit in a file of {}", size, offset, file.st_size);
  const size_t lead = offset % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t length = lead + size;
  auto memory = std::make_shared<Memory>();
  void* start = mmap(nullptr, length, protect, MAP_SHARED, fd, static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) {
    Fail(ErrorCode::kIo, "cannot map the file: {}", std::generic_category().message(errno));
  }
  memory->storage = {start, [length](void* mapping) { munmap(mapping, length); }};
  memory->bytes = {static_cast<std::byte*>(start) + lead, size};
  memory->readable = (protect & (PROT_READ | PROT_WRITE)) != 0;
  memory->writable = (protect & PROT_WRITE) != 0;
  return memory;
}

OperandType WithDimensions(OperandType type, const std::vector<uint32_t>& dimensions) {
  type.Merge(OperandType::From({type.code, static_cast<uint32_t>(dimensions.size()),
                                dimensions.data(), type.scale, type.zero_point}));
  return type;
}

void AddRole(ANeuralNetworksMemoryDesc* desc, const ANeuralNetworksCompilation* compilation,
             bool is_output, uint32_t index, float frequency) {
  RequirePointers(desc, compilation);
  RequireState(!desc->finished, "the description is finished");
  const Role role = {compilation->Finished(), is_output, index};
  RequireArgument(frequency > 0 && frequency <= 1, "frequency {} is not in (0, 1]", frequency);
  RequireArgument(std::count(desc->roles.begin(), desc->roles.end(), role) == 0,
                  "the description already has that role");
  OperandType type = role.program->model().PortType(is_output, index);
  if (desc->type) type.Merge(*desc->type);
  desc->type = WithDimensions(type, desc->dimensions);
  desc->roles.push_back(role);
}

std::shared_ptr<Memory> Allocate(const ANeuralNetworksMemoryDesc& desc) {
  RequireState(desc.finished, "the description is not finished");
  if (!desc.type->fully_known()) {
    throw Refusal(ANEURALNETWORKS_OP_FAILED, "the description leaves dimensions unknown");
  }
  const auto storage = std::make_shared<AlignedBytes>(AlignedBytes::Zeroed(desc.type->bytes()));
  auto memory = std::make_shared<Memory>();
  memory->storage = storage;
  memory->bytes = storage->span();
  memory->type = desc.type;
  memory->roles = desc.roles;
  memory->initialized = false;
  return memory;
}

void Copy(const Memory& source, Memory& target) {
  RequireArgument(source.initialized, "nothing has been written to the source");
  const size_t size = source.bytes.size();
  RequireArgument(size == target.bytes.size(), "the source has {} bytes, but the target {}", size,
                  target.bytes.size());
  if (source.type && target.type) OperandType(*source.type).Merge(*target.type);
  std::memmove(target.Range(0, size, true).data(), source.Range(0, size, false).data(), size);
  target.initialized = true;
}

}  // namespace

std::span<std::byte> Memory::Range(size_t offset, size_t length, bool for_writing) const {
  RequireArgument(offset <= bytes.size() && length <= bytes.size() - offset,
                  "{} bytes at offset {} do not fit in a memory of {}", length, offset,
                  bytes.size());
  RequireArgument(for_writing ? writable : readable, "the memory's protection forbids that use");
  return bytes.subspan(offset, length);
}

extern "C" {

int ANeuralNetworksMemory_createFromFd(size_t size, int protect, int fd, size_t offset,
                                       ANeuralNetworksMemory** memory) {
  return Guard(__func__, [&] {
    ClearResult(memory);
    *memory = new ANeuralNetworksMemory{MapFile(size, protect, fd, offset)};
  });
}

int ANeuralNetworksMemory_createFromAHardwareBuffer(const AHardwareBuffer* ahwb,
                                                    ANeuralNetworksMemory** memory) {
  return Guard(__func__, [&] {
    ClearResult(memory);
    RequirePointers(ahwb);
    throw Refusal(ANEURALNETWORKS_UNMAPPABLE, "hardware buffers are not implemented");
  });
}

int ANeuralNetworksMemory_createFromDesc(const ANeuralNetworksMemoryDesc* desc,
                                         ANeuralNetworksMemory** memory) {
  return Guard(__func__, [&] {
    ClearResult(memory);
    RequirePointers(desc);
    *memory = new ANeuralNetworksMemory{Allocate(*desc)};
  });
}

int ANeuralNetworksMemory_copy(const ANeuralNetworksMemory* src, const ANeuralNetworksMemory* dst) {
  return Guard(__func__, [&] {
    RequirePointers(src, dst);
    Copy(*src->memory, *dst->memory);
  });
}

void ANeuralNetworksMemory_free(ANeuralNetworksMemory* memory) { delete memory; }

int ANeuralNetworksMemoryDesc_create(ANeuralNetworksMemoryDesc** desc) {
  return Guard(__func__, [&] {
    ClearResult(desc);
    *desc = new ANeuralNetworksMemoryDesc();
  });
}

int ANeuralNetworksMemoryDesc_addInputRole(ANeuralNetworksMemoryDesc* desc,
                                           const ANeuralNetworksCompilation* compilation,
                                           uint32_t index, float frequency) {
  return Guard(__func__, [&] { AddRole(desc, compilation, false, index, frequency); });
}

int ANeuralNetworksMemoryDesc_addOutputRole(ANeuralNetworksMemoryDesc* desc,
                                            const ANeuralNetworksCompilation* compilation,
                                            uint32_t index, float frequency) {
  return Guard(__func__, [&] { AddRole(desc, compilation, true, index, frequency); });
}

int ANeuralNetworksMemoryDesc_setDimensions(ANeuralNetworksMemoryDesc* desc, uint32_t rank,
                                            const uint32_t* dimensions) {
  return Guard(__func__, [&] {
    RequirePointers(desc);
    RequireArray(dimensions, rank);
    RequireState(!desc->finished, "the description is finished");
    std::vector<uint32_t> given(dimensions, dimensions + rank);
    if (desc->type) desc->type = WithDimensions(*desc->type, given);
    desc->dimensions = std::move(given);
  });
}

int ANeuralNetworksMemoryDesc_finish(ANeuralNetworksMemoryDesc* desc) {
  return Guard(__func__, [&] {
    RequirePointers(desc);
    RequireState(!desc->finished, "the description is finished");
    RequireArgument(!desc->roles.empty(), "the description has no role");
    desc->finished = true;
  });
}

void ANeuralNetworksMemoryDesc_free(ANeuralNetworksMemoryDesc* desc) { delete desc; }

}  // extern "C"
}  // namespace circlet::nnapi
