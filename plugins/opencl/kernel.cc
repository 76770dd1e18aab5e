#include "kernel.h"

#include <algorithm>

#include "sources.h"

namespace circlet::opencl {
namespace {

// Some drivers take a little local memory for themselves.
constexpr size_t kReservedLocalBytes = 256;

std::string_view StoredType(int32_t type) {
  switch (type) {
    case CIRCLET_FLOAT32:
      return "float";
    case CIRCLET_FLOAT16:
      return "half";
    case CIRCLET_INT32:
      return "int";
    case CIRCLET_INT64:
      return "long";
    case CIRCLET_INT16:
      return "short";
    case CIRCLET_INT8:
      return "char";
    case CIRCLET_UINT8:
    case CIRCLET_BOOL:
      return "uchar";
    default:
      throw Error(ErrorCode::kUnsupported, "no kernel for an operand's type");
  }
}

}  // namespace

std::string ValueType(int32_t type, int lanes) {
  const bool real = type == CIRCLET_FLOAT32 || type == CIRCLET_FLOAT16;
  return Cat(real ? "float" : type == CIRCLET_INT64 ? "long" : "int", lanes == 1 ? "" : "4");
}

void Kernel::Bind(const std::string& name, int32_t type, Buffer buffer, bool writes) {
  const std::string_view stored = StoredType(type);
  const std::string global = writes ? "global " : "global const ";
  parameters_ += Cat(buffers_.empty() ? "" : ", ", global, "uchar* restrict ", name,
                     "_memory, ulong ", name, "_offset");
  pointers_ += Cat(global, stored, "* ", name, " = (", global, stored, "*)(", name, "_memory + ",
                   name, "_offset); ");
  buffers_.push_back(buffer);
  if (type == CIRCLET_FLOAT16) {
    Define(name + "_load1(i)", "vload_half(i, ", name, ")");
    Define(name + "_load4(i)", "vloada_half4(0, ", name, " + (i))");
    Define(name + "_store1(i, v)", "vstore_half(v, i, ", name, ")");
    Define(name + "_store4(i, v)", "vstorea_half4(v, 0, ", name, " + (i))");
    return;
  }
  // A cast tells the compiler that the four are aligned, which vload4 would not.
  const std::string four = Cat("*(", global, stored, "4*)(", name, " + (i))");
  Define(name + "_load1(i)", "((", ValueType(type), ")", name, "[i])");
  Define(name + "_load4(i)", "convert_", ValueType(type, 4), "(", four, ")");
  Define(name + "_store1(i, v)", name, "[i] = (", stored, ")(v)");
  Define(name + "_store4(i, v)", four, " = convert_", stored, "4(v)");
}

std::string Kernel::Source() const {
  return Cat(definitions_, "#define PARAMETERS ", parameters_,
             shared_bytes_ != 0 ? ", local int4* shared" : "", "\n#define BIND_BUFFERS ", pointers_,
             "\n", source::common, source_);
}

Launch::Launch(const Kernel& kernel, const Settings& settings)
    : device_(settings.device),
      kernel_(settings.device->Compile(kernel.Source(), settings.cache)),
      max_group_size_(device_->MaxGroupSize(kernel_.get())),
      shared_bytes_(kernel.shared_bytes()),
      buffers_(kernel.buffers()),
      arguments_(buffers_.size()) {}

bool Launch::Fits(const Range& group) const {
  const size_t size = group[0] * group[1] * group[2];
  return size <= max_group_size_ &&
         size * shared_bytes_ + kReservedLocalBytes <= device_->local_bytes() &&
         group[0] <= device_->max_items(0) && group[1] <= device_->max_items(1) &&
         group[2] <= device_->max_items(2);
}

void Launch::Cover(const Range& items, Range group) {
  while (!Fits(group)) {
    size_t& largest = *std::max_element(group.begin(), group.end());
    Require(largest > 1, "the device has too little local memory");
    largest /= 2;
  }
  group_ = group;
  for (size_t i = 0; i < 3; ++i) items_[i] = (items[i] + group[i] - 1) / group[i] * group[i];
  if (shared_bytes_ == 0) return;
  Check(cl().SetKernelArg(kernel_.get(), 2 * buffers_.size(),
                          group[0] * group[1] * group[2] * shared_bytes_, nullptr),
        "reserve local memory");
}

void Launch::Enqueue(cl_command_queue queue, cl_event* event) {
  // A new allocation may have the handle of one that was released.
  if (const uint64_t allocations = device_->allocations(); allocations != allocations_) {
    std::fill(arguments_.begin(), arguments_.end(), CircletBuffer{});
    allocations_ = allocations;
  }
  for (cl_uint i = 0; i < buffers_.size(); ++i) {
    const CircletBuffer& buffer = *buffers_[i];
    if (buffer.data == arguments_[i].data && buffer.offset == arguments_[i].offset) continue;
    const cl_ulong offset = buffer.offset;
    Check(cl().SetKernelArg(kernel_.get(), 2 * i, sizeof(cl_mem), &buffer.data), "pass a buffer");
    Check(cl().SetKernelArg(kernel_.get(), 2 * i + 1, sizeof offset, &offset), "pass a buffer");
    arguments_[i] = buffer;
  }
  Check(cl().EnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, items_.data(), group_.data(), 0,
                                  nullptr, event),
        "start a kernel");
}

}  // namespace circlet::opencl
