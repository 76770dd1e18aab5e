#pragma once

// circlet/backend.h for a back end written in C++: classes for the two lifetimes, lambdas for steps
// and exceptions for errors. It is all inline, so the plug-in still links nothing of circlet.
//
//   const CircletBackend* circlet_backend(const CircletHost* host) {
//     return circlet::plugin::Export<MyContext>(host);
//   }

#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "circlet/backend.h"
#include "circlet/error.h"

namespace circlet::plugin {

using Node = CircletNode;
using Tensor = CircletTensor;
using Buffer = const CircletBuffer*;
using Nodes = std::span<const Node* const>;

namespace detail {

__attribute__((visibility("hidden"))) inline const CircletHost* host = nullptr;

inline void Check(const CircletError* error) {
  if (error) throw Error(static_cast<ErrorCode>(error->code), error->message);
}

// For `catch (...)`.
__attribute__((visibility("hidden"))) inline const CircletError* Caught() noexcept {
  thread_local char message[4096];  // Fixed, so that reporting cannot fail. Holds a compiler's log.
  thread_local CircletError error;
  const auto report = [](ErrorCode code, std::string_view text) {
    message[text.copy(message, sizeof message - 1)] = '\0';
    error = {static_cast<int32_t>(code), message};
    return &error;
  };
  try {
    throw;
  } catch (const Error& caught) {
    return report(caught.code(), caught.what());
  } catch (const std::bad_alloc&) {
    return report(ErrorCode::kOutOfMemory, "out of memory");
  } catch (const std::exception& caught) {
    return report(ErrorCode::kRunFailed, caught.what());
  } catch (...) {
    return report(ErrorCode::kRunFailed, "an exception of unknown type");
  }
}

template <typename Action>
const CircletError* Guard(const Action& action) noexcept {
  try {
    action();
    return nullptr;
  } catch (...) {
    return Caught();
  }
}

template <typename T>
void Delete(void* object) {
  delete static_cast<T*>(object);
}

}  // namespace detail

// Declines a node, or fails a plan, unless the condition holds.
inline void Require(bool holds, std::string_view otherwise) {
  if (!holds) throw Error(ErrorCode::kUnsupported, std::string(otherwise));
}

inline bool Is(const Node& node, std::string_view op) {
  return !node.custom_kernel && node.op == op;
}
inline Nodes Consumers(const Tensor& tensor) { return {tensor.consumers, tensor.consumer_count}; }
inline std::span<const CircletTensor* const> Inputs(const Node& node) {
  return {node.inputs, node.input_count};
}
inline std::span<const CircletTensor* const> Outputs(const Node& node) {
  return {node.outputs, node.output_count};
}
inline std::span<const int64_t> Shape(const Tensor& tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.rank)};
}

// Null if it is absent or left off the end.
inline const Tensor* OptionalInput(const Node& node, size_t index) {
  return index < node.input_count ? node.inputs[index] : nullptr;
}

// The one reader of a tensor that does not escape, or null. Such a tensor may be fused away.
inline const Node* SoleConsumer(const Tensor& tensor) {
  return !tensor.escapes && tensor.consumer_count == 1 ? tensor.consumers[0] : nullptr;
}

inline bool Has(const Node& node, const char* attribute) {
  return detail::host->attribute(&node, attribute) != nullptr;
}

// Attributes. These throw if the operator has none of that name.
inline const CircletAttribute& Attribute(const Node& node, const char* name) {
  if (const CircletAttribute* attribute = detail::host->attribute(&node, name)) return *attribute;
  throw Error(ErrorCode::kUnsupported, std::string(node.op) + " has no attribute " + name);
}
inline std::span<const int64_t> Ints(const Node& node, const char* name) {
  const CircletAttribute& attribute = Attribute(node, name);
  return {attribute.ints, attribute.int_count};
}
inline std::span<const float> Floats(const Node& node, const char* name) {
  const CircletAttribute& attribute = Attribute(node, name);
  return {attribute.floats, attribute.float_count};
}
inline int64_t Int(const Node& node, const char* name) {
  const std::span<const int64_t> values = Ints(node, name);
  Require(values.size() == 1, std::string(name) + " is not one integer");
  return values[0];
}
inline float Float(const Node& node, const char* name) {
  const std::span<const float> values = Floats(node, name);
  Require(values.size() == 1, std::string(name) + " is not one float");
  return values[0];
}

// Weights of any format. CircletHost describes these.
inline void Decode(const Tensor& tensor, int64_t first, std::span<float> values) {
  detail::Check(detail::host->decode(&tensor, first, values.size(), values.data()));
}
inline std::optional<CircletCodeFormat> CodeFormat(const Tensor& tensor) {
  CircletCodeFormat format;
  return detail::host->code_format(&tensor, &format) ? std::optional(format) : std::nullopt;
}
inline void UnpackRow(const Tensor& tensor, int64_t row, int8_t* codes, float* scales,
                      float* offsets) {
  detail::Check(detail::host->unpack_row(&tensor, row, codes, scales, offsets));
}

// In a running step: calls `task(index, thread)`, which must not throw, for each index.
template <typename Task>
void ParallelFor(CircletRun* run, size_t count, const Task& task) {
  const auto call = [](const void* erased, size_t index, int32_t thread) {
    (*static_cast<const Task*>(erased))(index, thread);
  };
  detail::host->parallel_for(run, count, call, &task);
}

// The planning functions of CircletHost.
class Planner {
 public:
  explicit Planner(CircletPlanner* planner) : planner_(planner) {}

  Buffer Read(const Tensor& tensor, CircletLayout layout = CIRCLET_NHWC) {
    return Get(detail::host->read, &tensor, layout);
  }
  Buffer Write(const Tensor& tensor, CircletLayout layout = CIRCLET_NHWC) {
    return Get(detail::host->write, &tensor, layout);
  }
  Buffer Update(const Tensor& tensor) { return Get(detail::host->update, &tensor); }
  void AllowInPlace(Buffer output, Buffer input) {
    detail::Check(detail::host->allow_in_place(planner_, output, input));
  }

  Buffer Scratch(size_t bytes) { return WritePrivate(NewPrivate(bytes)); }
  Buffer NewPrivate(size_t bytes) { return Get(detail::host->new_private, bytes); }
  Buffer ReadPrivate(Buffer buffer) { return UsePrivate(buffer, false); }
  Buffer WritePrivate(Buffer buffer) { return UsePrivate(buffer, true); }

  // `step` is called with a CircletRun* on every run.
  template <typename Step>
  void AddStep(const char* kernel, Nodes nodes, Step step) {
    const auto run = [](void* state, CircletRun* context) {
      return detail::Guard([&] { (*static_cast<Step*>(state))(context); });
    };
    detail::Check(detail::host->add_step(planner_, kernel, nodes.data(), nodes.size(), run,
                                         new Step(std::move(step)), detail::Delete<Step>));
  }
  template <typename Step>
  void AddStep(const Node& node, Step step) {
    const Node* const nodes[] = {&node};
    AddStep(node.op, nodes, std::move(step));
  }
  void AddView(const Node& node) { detail::Check(detail::host->add_view(planner_, &node)); }
  void AddCustomKernel(const Node& node) {
    detail::Check(detail::host->add_custom_kernel(planner_, &node));
  }

  // What `make()` returns, made once in a compilation. Whatever it depends on, other than the
  // constant inputs of `nodes`, must go into `variant`.
  template <typename Make>
  const auto& Packed(Nodes nodes, uint64_t variant, Make make) {
    using T = decltype(make());
    static char kind;  // Its address tells apart the places that call this.
    const auto call = [](void* erased, void** made) {
      return detail::Guard([&] { *made = new T((*static_cast<Make*>(erased))()); });
    };
    const void* result = nullptr;
    detail::Check(detail::host->packed(planner_, nodes.data(), nodes.size(), &kind, variant, call,
                                       &make, detail::Delete<T>, &result));
    return *static_cast<const T*>(result);
  }

 private:
  template <typename Function, typename... Args>
  Buffer Get(Function function, Args... arguments) {
    Buffer buffer = nullptr;
    detail::Check(function(planner_, arguments..., &buffer));
    return buffer;
  }
  Buffer UsePrivate(Buffer buffer, bool writes) {
    detail::Check(detail::host->use_private(planner_, buffer, writes));
    return buffer;
  }

  CircletPlanner* planner_;
};

// One for each session. CircletBackend describes these functions; they fail by throwing.
class Instance {
 public:
  virtual ~Instance() = default;
  virtual void Plan(Nodes nodes, Planner& planner) = 0;

  virtual void Upload(const void* /*source*/, const CircletBuffer& /*target*/) {}
  virtual void Download(const CircletBuffer& /*source*/, void* /*target*/) {}
  virtual void Wait() {}
};

// One for each compilation. A derived class also has:
//   explicit Derived(const CircletOptions& options);
//   static std::string Initialize();                       returns the default device's name
//   static std::span<const CircletOperator> Operators();
class Context {
 public:
  virtual ~Context() = default;
  virtual const char* device() const = 0;
  virtual void Check(const Node& node) const = 0;  // Throws to decline the node.
  virtual std::unique_ptr<Instance> CreateInstance() = 0;

  virtual size_t memory_alignment() const { return 0; }
  virtual void* Allocate(size_t /*bytes*/) { return nullptr; }
  virtual void Release(void* /*handle*/) noexcept {}
};

template <typename Derived>
const CircletBackend* Export(const CircletHost* host) {
  using detail::Guard;
  using C = Context*;
  using I = Instance*;
  static const CircletBackend table = {
      .version = CIRCLET_BACKEND_VERSION,
      .initialize =
          [](const char** device) {
            static std::string name;
            return Guard([&] { *device = (name = Derived::Initialize()).c_str(); });
          },
      .operators =
          [](size_t* count) {
            const std::span<const CircletOperator> rows = Derived::Operators();
            *count = rows.size();
            return rows.data();
          },
      .create_context =
          [](const CircletOptions* options, void** context) {
            return Guard([&] { *context = static_cast<C>(new Derived(*options)); });
          },
      .destroy_context = detail::Delete<Context>,
      .device = [](void* context) { return static_cast<C>(context)->device(); },
      .supports =
          [](void* context, const Node* node) {
            return Guard([&] { static_cast<C>(context)->Check(*node); });
          },
      .create_instance =
          [](void* context, void** instance) {
            return Guard([&] { *instance = static_cast<C>(context)->CreateInstance().release(); });
          },
      .destroy_instance = detail::Delete<Instance>,
      .plan =
          [](void* instance, const Node* const* nodes, size_t count, CircletPlanner* handle) {
            Planner planner(handle);
            return Guard([&] { static_cast<I>(instance)->Plan({nodes, count}, planner); });
          },
      .memory_alignment = [](void* context) { return static_cast<C>(context)->memory_alignment(); },
      .allocate =
          [](void* context, size_t bytes, void** handle) {
            return Guard([&] { *handle = static_cast<C>(context)->Allocate(bytes); });
          },
      .release = [](void* context, void* handle) { static_cast<C>(context)->Release(handle); },
      .upload =
          [](void* instance, const void* source, Buffer target) {
            return Guard([&] { static_cast<I>(instance)->Upload(source, *target); });
          },
      .download =
          [](void* instance, Buffer source, void* target) {
            return Guard([&] { static_cast<I>(instance)->Download(*source, target); });
          },
      .wait = [](void* instance) { return Guard([&] { static_cast<I>(instance)->Wait(); }); },
  };
  detail::host = host;
  return &table;
}

}  // namespace circlet::plugin
