#include "kernel.h"

#include <algorithm>

namespace circlet::opencl {
namespace {

// Some drivers take a little local memory for themselves.
constexpr size_t kReservedLocalBytes = 256;
constexpr size_t kMostSizes = 48;  // As in common.cl.

std::string_view StoredType(int32_t type) {
  switch (type) {
    case CIRCLET_FLOAT32:
      return "float";
    case CIRCLET_FLOAT16:
      return "half";
    case CIRCLET_INT32:
      return "int";
    case CIRCLET_INT64:
      return "int2";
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
  return Cat(real ? "float" : "int", lanes == 1 ? "" : "4");
}

std::string Kernel::Argument(int64_t value) {
  if (sizes_.size() == kMostSizes) return Cat("(", value, ")");
  sizes_.push_back(static_cast<cl_int>(value));
  return Cat("sizes.at[", sizes_.size() - 1, "]");
}

void Kernel::Bind(const std::string& name, int32_t type, Buffer buffer, bool writes,
                  const std::string& place, bool fours) {
  const std::string_view stored = StoredType(type);
  const std::string global = writes ? "global " : "global const ";
  parameters_ += Cat(buffers_.empty() ? "" : ", ", global, "uchar* restrict ", name,
                     "_memory, uint ", name, "_offset");
  pointers_ += Cat(global, stored, "* ", name, " = (", global, stored, "*)(", name, "_memory + ",
                   name, "_offset); ");
  buffers_.push_back(buffer);
  Define(name + "_at(i)", place);
  const std::string address = Cat("(", name, " + ", name, "_at(i))");
  if (type == CIRCLET_INT64) return Define(name + "_load1(i)", "narrow_index(*", address, ")");
  const bool is_half = type == CIRCLET_FLOAT16;
  // A cast tells the compiler that the four are aligned, which vload4 would not.
  const std::string four = Cat("*(", global, stored, "4*)", address);
  const std::string one = name + "_load1";
  if (is_half) Define(name + "_IS_HALF", 1);
  Define(one + "(i)", is_half ? Cat("vload_half(0, ", address, ")")
                              : Cat("((", ValueType(type), ")*", address, ")"));
  Define(name + "_load4(i)", !fours    ? Cat("((", ValueType(type, 4), ")(", one, "(i), ", one,
                                             "((i) + 1), ", one, "((i) + 2), ", one, "((i) + 3)))")
                             : is_half ? Cat("vloada_half4(0, ", address, ")")
                                       : Cat("convert_", ValueType(type, 4), "(", four, ")"));
  if (!writes) return;
  Define(name + "_store1(i, v)", is_half ? Cat("vstore_half(v, 0, ", address, ")")
                                         : Cat("*", address, " = (", stored, ")(v)"));
  Define(name + "_store4(i, v)", is_half ? Cat("vstorea_half4(v, 0, ", address, ")")
                                         : Cat(four, " = convert_", stored, "4(v)"));
}

// The kernel's functions get names of their own, and its macros end with it.
KernelSource Kernel::Source() const {
  std::string body = Cat(definitions_, "#define PARAMETERS ", parameters_, ", const Sizes sizes",
                         shared_bytes_ != 0 ? ", local int4* shared" : "",
                         "\n#define BIND_BUFFERS ", pointers_, "\n");
  for (const char* part : includes_) body += part;
  body += source_;
  const std::string suffix = Cat("_", std::to_string(Hash(body)));
  std::string renames = Cat("#define run run", suffix, "\n");
  std::string ends = "#undef run\n";
  for (size_t start = 0, end = 0; (end = body.find('\n', start)) != body.npos; start = end + 1) {
    const std::string_view line = std::string_view(body).substr(start, end - start);
    const bool is_function = line.starts_with("static ");
    if (!is_function && !line.starts_with("#define ")) continue;
    const size_t name_end = line.find_first_of(is_function ? "(" : " (", sizeof "#define");
    const std::string_view head = line.substr(0, name_end);
    const std::string_view name = head.substr(head.rfind(' ') + 1);
    if (is_function) renames += Cat("#define ", name, " ", name, suffix, "\n");
    ends += Cat("#undef ", name, "\n");
  }
  return {"run" + suffix, renames + body + ends};
}

Launch::Launch(const Kernel& kernel, const BuiltKernel& built, const Device& device)
    : device_(&device),
      kernel_(built.Instantiate()),
      max_group_size_(device_->MaxGroupSize(kernel_.get())),
      shared_bytes_(kernel.shared_bytes()),
      group_is_fixed_(kernel.group_is_fixed()),
      buffers_(kernel.buffers()),
      arguments_(buffers_.size()) {
  std::vector<cl_int> sizes = kernel.sizes();
  sizes.resize(kMostSizes);
  Check(cl().SetKernelArg(kernel_.get(), 2 * buffers_.size(), kMostSizes * sizeof(cl_int),
                          sizes.data()),
        "pass the sizes");
}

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
    Require(!group_is_fixed_, "the device cannot run the kernel's work group");
    Require(largest > 1, "the device has too little local memory");
    largest /= 2;
  }
  group_ = group;
  for (size_t i = 0; i < 3; ++i) items_[i] = (items[i] + group[i] - 1) / group[i] * group[i];
  if (shared_bytes_ == 0) return;
  Check(cl().SetKernelArg(kernel_.get(), 2 * buffers_.size() + 1,
                          group[0] * group[1] * group[2] * shared_bytes_, nullptr),
        "reserve local memory");
}

void Launch::Enqueue(cl_command_queue queue, cl_event* event) {
  // A new allocation may have the handle of one that was released.
  if (const uint64_t allocations = device_->allocations(); allocations != allocations_) {
    std::fill(arguments_.begin(), arguments_.end(), Place());
    allocations_ = allocations;
  }
  for (cl_uint i = 0; i < buffers_.size(); ++i) {
    const Place place = Memory::PlaceOf(*buffers_[i]);
    if (place == arguments_[i]) continue;
    Check(cl().SetKernelArg(kernel_.get(), 2 * i, sizeof(cl_mem), &place.memory), "pass a buffer");
    Check(cl().SetKernelArg(kernel_.get(), 2 * i + 1, sizeof(cl_uint), &place.offset),
          "pass a buffer");
    arguments_[i] = place;
  }
  Check(cl().EnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, items_.data(), group_.data(), 0,
                                  nullptr, event),
        "start a kernel");
}

}  // namespace circlet::opencl
