#include "backend_api/plugin_backend.h"

#include <dlfcn.h>

#include <bit>

#include "backend_api/plugin_graph.h"
#include "backend_api/plugin_host.h"
#include "circlet/options.h"

namespace circlet {
namespace {

using Owned = std::unique_ptr<void, void (*)(void*)>;

std::string Text(const char* text) { return text ? text : ""; }

class PluginInstance : public BackendInstance {
 public:
  PluginInstance(const CircletBackend& table, void* context)
      : table_(table), instance_(nullptr, table.destroy_instance) {
    void* made = nullptr;
    CheckPlugin(table.create_instance(context, &made));
    instance_.reset(made);
  }

  void Plan(const Sequence& sequence, PlanBuilder& builder) override {
    const PluginGraph graph(sequence);
    CheckPlugin(table_.plan(instance_.get(), graph.nodes().data(), graph.nodes().size(),
                            ToPlugin(builder)));
  }
  void Upload(const void* source, const BufferSlot& target) override {
    CheckPlugin(table_.upload(instance_.get(), source, ToPlugin(target)));
  }
  void Download(const BufferSlot& source, void* target) override {
    CheckPlugin(table_.download(instance_.get(), ToPlugin(source), target));
  }
  void Wait() override {
    if (table_.wait) CheckPlugin(table_.wait(instance_.get()));
  }

 private:
  const CircletBackend& table_;
  Owned instance_;
};

// Points into the CompileOptions.
class PluginOptions : public CircletOptions {
 public:
  PluginOptions(const std::string& id, const CompileOptions& options) {
    const std::string prefix = id + ".";
    for (const auto& [key, value] : options.backend_options) {
      if (!key.starts_with(prefix)) continue;
      keys_.push_back(key.c_str() + prefix.size());
      values_.push_back(value.c_str());
    }
    for (const auto& [code, factory] : options.custom_ops) codes_.push_back(code.c_str());
    static_cast<CircletOptions&>(*this) = {keys_.size(),
                                           keys_.data(),
                                           values_.data(),
                                           options.threads,
                                           codes_.size(),
                                           codes_.data(),
                                           options.precision == Precision::kFast};
  }

 private:
  std::vector<const char*> keys_;
  std::vector<const char*> values_;
  std::vector<const char*> codes_;
};

class PluginContext final : public BackendContext, DeviceMemory {
 public:
  PluginContext(const CircletBackend& table, const std::string& id, const CompileOptions& options)
      : table_(table), options_(id, options), context_(nullptr, table.destroy_context) {
    void* made = nullptr;
    CheckPlugin(table.create_context(&options_, &made));
    context_.reset(made);
    alignment_ = table.memory_alignment ? table.memory_alignment(made) : 0;
    const bool complete = table.allocate && table.release && table.upload && table.download;
    if (alignment_ != 0 && !(complete && std::has_single_bit(alignment_))) {
      Fail(ErrorCode::kBackendUnavailable,
           "its own memory lacks a function, or an alignment that is a power of two");
    }
  }

  Support Supports(const BoundNode& node) const override {
    const PluginGraph graph(Sequence({&node, 1}));
    try {
      CheckPlugin(table_.supports(context_.get(), graph.nodes()[0]));
      return Support::Yes();
    } catch (const Error& error) {
      return Support::No(error.what());
    }
  }
  std::unique_ptr<BackendInstance> CreateInstance() override {
    return std::make_unique<PluginInstance>(table_, context_.get());
  }
  DeviceMemory* memory() override { return alignment_ != 0 ? this : nullptr; }
  std::string device() const override { return Text(table_.device(context_.get())); }

 private:
  size_t alignment() const override { return alignment_; }
  void* Allocate(size_t bytes) override {
    void* handle = nullptr;
    CheckPlugin(table_.allocate(context_.get(), bytes, &handle));
    return handle;
  }
  void Free(void* handle) noexcept override { table_.release(context_.get(), handle); }

  const CircletBackend& table_;
  const PluginOptions options_;
  Owned context_;
  size_t alignment_ = 0;
};

TypeSet TypesOf(uint32_t bits) {
  TypeSet types;
  for (int type = 0; type < std::min(kDataTypeCount, 32); ++type) {
    if (bits >> type & 1) types = {types, static_cast<DataType>(type)};
  }
  return types;
}

class PluginBackend : public Backend {
 public:
  PluginBackend(const std::string& id, const CircletBackend& table) : id_(id), table_(table) {
    size_t count = 0;
    const CircletOperator* rows = table.operators(&count);
    for (size_t i = 0; i < count; ++i) operators_.push_back({rows[i].op, TypesOf(rows[i].types)});
  }

  std::string Initialize() override {
    const char* device = nullptr;
    CheckPlugin(table_.initialize(&device));
    return Text(device);
  }
  std::span<const OperatorTypes> Operators() const override { return operators_; }
  std::unique_ptr<BackendContext> CreateContext(const CompileOptions& options) override {
    return std::make_unique<PluginContext>(table_, id_, options);
  }

 private:
  std::string id_;
  const CircletBackend& table_;
  std::vector<OperatorTypes> operators_;
};

bool HasRequiredFunctions(const CircletBackend& table) {
  return table.initialize && table.operators && table.create_context && table.destroy_context &&
         table.device && table.supports && table.create_instance && table.destroy_instance &&
         table.plan;
}

}  // namespace

std::unique_ptr<Backend> LoadPlugin(const std::string& id, const std::string& path) {
  constexpr ErrorCode kCode = ErrorCode::kBackendUnavailable;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) Throw(kCode, Text(dlerror()));
  const auto entry =
      reinterpret_cast<decltype(&circlet_backend)>(dlsym(library, "circlet_backend"));
  if (!entry) Fail(kCode, "{} does not export circlet_backend", path);
  const CircletBackend* table = entry(&PluginHost());
  if (!table) Fail(kCode, "{} returned no function table", path);
  if (table->version < 1 || table->version > CIRCLET_BACKEND_VERSION) {
    Fail(kCode, "{} was built for version {} of the plug-in interface; this is version {}", path,
         table->version, CIRCLET_BACKEND_VERSION);
  }
  if (!HasRequiredFunctions(*table)) Fail(kCode, "{} leaves out a required function", path);
  return std::make_unique<PluginBackend>(id, *table);
}

}  // namespace circlet
