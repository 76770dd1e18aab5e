#include "backend_api/plugin_host.h"

#include "backend_api/plan_builder.h"
#include "backend_api/plugin_graph.h"
#include "backend_api/plugin_weights.h"
#include "circlet/plugin.h"

namespace circlet {
namespace {

using plugin::detail::Guard;
using Status = const CircletError*;
using Destroy = void (*)(void*);

static_assert(CIRCLET_INVALID_ARGUMENT == int(ErrorCode::kInvalidArgument) &&
              CIRCLET_UNSUPPORTED == int(ErrorCode::kUnsupported) &&
              CIRCLET_OUT_OF_MEMORY == int(ErrorCode::kOutOfMemory) &&
              CIRCLET_BACKEND_UNAVAILABLE == int(ErrorCode::kBackendUnavailable) &&
              CIRCLET_RUN_FAILED == int(ErrorCode::kRunFailed));

PlanBuilder& Unwrap(CircletPlanner* planner) { return *reinterpret_cast<PlanBuilder*>(planner); }

Buffer Unwrap(const CircletBuffer* buffer) {
  RequireArgument(buffer != nullptr, "the back end passed a null buffer");
  return Buffer(reinterpret_cast<const BufferSlot*>(buffer));
}

Layout Unwrap(CircletLayout layout) {
  return layout == CIRCLET_NCHW ? Layout::kNchw : Layout::kNhwc;
}

std::vector<const BoundNode*> Unwrap(const CircletNode* const* nodes, size_t count) {
  std::vector<const BoundNode*> list;
  for (size_t i = 0; i < count; ++i) list.push_back(&PluginGraph::Unwrap(nodes[i]));
  return list;
}

PlanBuilder::Erased Own(void* object, Destroy destroy) {
  return {object, destroy ? destroy : [](void*) {}};
}

const CircletAttribute* GetAttribute(const CircletNode* node, const char* name) {
  const CircletAttribute* attribute = nullptr;
  Guard([&] { attribute = PluginGraph::FindAttribute(node, name); });
  return attribute;
}

Status Read(CircletPlanner* planner, const CircletTensor* tensor, CircletLayout layout,
            const CircletBuffer** buffer) {
  return Guard([&] {
    *buffer = ToPlugin(Unwrap(planner).Read(PluginGraph::Unwrap(tensor), Unwrap(layout)).slot());
  });
}

Status Write(CircletPlanner* planner, const CircletTensor* tensor, CircletLayout layout,
             const CircletBuffer** buffer) {
  return Guard([&] {
    *buffer = ToPlugin(Unwrap(planner).Write(PluginGraph::Unwrap(tensor), Unwrap(layout)).slot());
  });
}

Status Update(CircletPlanner* planner, const CircletTensor* tensor, const CircletBuffer** buffer) {
  return Guard(
      [&] { *buffer = ToPlugin(Unwrap(planner).Update(PluginGraph::Unwrap(tensor)).slot()); });
}

Status AllowInPlace(CircletPlanner* planner, const CircletBuffer* output,
                    const CircletBuffer* input) {
  return Guard([&] { Unwrap(planner).AllowInPlace(Unwrap(output), Unwrap(input)); });
}

Status NewPrivate(CircletPlanner* planner, size_t bytes, const CircletBuffer** buffer) {
  return Guard([&] { *buffer = ToPlugin(Unwrap(planner).NewPrivate(bytes).slot()); });
}

Status UsePrivate(CircletPlanner* planner, const CircletBuffer* buffer, bool writes) {
  return Guard([&] {
    PlanBuilder& builder = Unwrap(planner);
    writes ? builder.WritePrivate(Unwrap(buffer)) : builder.ReadPrivate(Unwrap(buffer));
  });
}

Status AddStep(CircletPlanner* planner, const char* kernel, const CircletNode* const* nodes,
               size_t node_count, Status (*run)(void*, CircletRun*), void* state, Destroy destroy) {
  return Guard([&] {
    auto step = [run, owned = Own(state, destroy)](StepContext& context) {
      CheckPlugin(run(owned.get(), reinterpret_cast<CircletRun*>(&context)));
    };
    RequireArgument(kernel && run, "the back end added a step without a name or a function");
    Unwrap(planner).AddStep(kernel, Unwrap(nodes, node_count), std::move(step));
  });
}

Status AddView(CircletPlanner* planner, const CircletNode* node) {
  return Guard([&] { Unwrap(planner).AddView(PluginGraph::Unwrap(node)); });
}

Status AddCustomKernel(CircletPlanner* planner, const CircletNode* node) {
  return Guard([&] { Unwrap(planner).AddCustomKernel(PluginGraph::Unwrap(node)); });
}

Status Packed(CircletPlanner* planner, const CircletNode* const* nodes, size_t node_count,
              const void* kind, uint64_t variant, Status (*make)(void*, void**), void* argument,
              Destroy destroy, const void** result) {
  return Guard([&] {
    *result = Unwrap(planner).FindOrPack(Unwrap(nodes, node_count), kind, variant, [&] {
      void* made = nullptr;
      CheckPlugin(make(argument, &made));
      return Own(made, destroy);
    });
  });
}

void ParallelFor(CircletRun* run, size_t count, void (*task)(const void*, size_t, int32_t),
                 const void* argument) {
  reinterpret_cast<StepContext*>(run)->ParallelFor(
      count, [&](size_t index, int thread) { task(argument, index, thread); });
}

Status Decode(const CircletTensor* tensor, int64_t first, size_t count, float* values) {
  return Guard([&] { DecodeRange(PluginGraph::Unwrap(tensor), first, {values, count}); });
}

bool GetCodeFormat(const CircletTensor* tensor, CircletCodeFormat* format) {
  std::optional<CircletCodeFormat> found;
  Guard([&] { found = CodeFormatOf(PluginGraph::Unwrap(tensor)); });
  if (found) *format = *found;
  return found.has_value();
}

Status Unpack(const CircletTensor* tensor, int64_t row, int8_t* codes, float* scales,
              float* offsets) {
  return Guard([&] { UnpackRow(PluginGraph::Unwrap(tensor), row, codes, scales, offsets); });
}

}  // namespace

const CircletHost& PluginHost() {
  static constexpr CircletHost kHost = {
      .version = CIRCLET_BACKEND_VERSION,
      .attribute = GetAttribute,
      .read = Read,
      .write = Write,
      .update = Update,
      .allow_in_place = AllowInPlace,
      .new_private = NewPrivate,
      .use_private = UsePrivate,
      .add_step = AddStep,
      .add_view = AddView,
      .add_custom_kernel = AddCustomKernel,
      .packed = Packed,
      .parallel_for = ParallelFor,
      .decode = Decode,
      .code_format = GetCodeFormat,
      .unpack_row = Unpack,
  };
  return kHost;
}

void CheckPlugin(const CircletError* error) {
  if (!error) return;
  const bool known = error->code >= 0 && error->code <= static_cast<int>(ErrorCode::kTimedOut);
  const bool explained = error->message && *error->message;
  Throw(known ? static_cast<ErrorCode>(error->code) : ErrorCode::kRunFailed,
        explained ? error->message : "the back end gave no reason");
}

}  // namespace circlet
