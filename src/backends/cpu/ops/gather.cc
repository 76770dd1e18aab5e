// Operators that move elements to or from places which only the running step knows.

#include "ops/tensor/gather.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>

#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/copier.h"
#include "backends/cpu/ops/decoder.h"
#include "backends/cpu/ops/general.h"
#include "base/error.h"
#include "ops/tensor/slice.h"

namespace circlet::cpu::general {
namespace {

// Each pick is addressed by one index for every axis of `choices`.
void AddGather(const BoundNode& node, const Operand& table, const Operand& indices,
               const GatherSizes& sizes, const Shape& choices, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const auto pick = SimdKernels<CopyKernels>(planner.isa()).pick;
  const Index size = ByteSize(node.Output().dtype, sizes.inner);
  std::optional<Decoder> decoder;
  if (node.Output().dtype != table.dtype) decoder.emplace(TypeToDecode(node), planner.isa());
  const Buffer source = builder.Read(table);
  const Buffer given = builder.Read(indices);
  const Buffer output = builder.Write(node.Output());
  const Buffer checked = builder.Scratch(sizes.batches * sizes.picks * sizeof(int32_t));
  const Tasks tasks(builder, sizes.batches * sizes.outer * sizes.picks, 2 + size / 8.0);
  AddStep(builder, "gather", node, [=, type = indices.dtype](StepContext& context) {
    int32_t* const picks = checked.data<int32_t>();
    for (Index i = 0; i < sizes.batches * sizes.picks; ++i) {
      int64_t position = 0;
      for (int axis = 0; axis < choices.rank(); ++axis) {
        const int64_t index = IntegerAt(given.data(), type, i * choices.rank() + axis);
        RequireValue(index >= 0 && index < choices[axis], "index {} is out of range [0, {})", index,
                     choices[axis]);
        position = position * choices[axis] + index;
      }
      picks[i] = static_cast<int32_t>(position);
    }
    tasks.Run(context, [&](Interval items, Index) {
      for (Index i = items.begin, count = 0; i < items.end; i += count) {
        const Index row = i / sizes.picks, first = i % sizes.picks;
        count = std::min(sizes.picks - first, items.end - i);
        const int32_t* mine = picks + row / sizes.outer * sizes.picks + first;
        if (!decoder) {
          pick(source.data() + row * sizes.choices * size, mine, {count, size, size}, size,
               output.data() + i * size);
        }
        for (Index j = 0; decoder && j < count; ++j) {
          decoder->Run(source.data(), (row * sizes.choices + mine[j]) * sizes.inner,
                       std::span(output.data<float>() + (i + j) * sizes.inner, sizes.inner));
        }
      }
    });
  });
}

void BuildGather(const Gather& op, const BoundNode& node, Planner& planner) {
  const GatherSizes sizes = op.Sizes(node);
  AddGather(node, node.Input(0), node.Input(1), sizes, {sizes.choices}, planner);
}

void BuildGatherNd(const BoundNode& node, Planner& planner) {
  const Operand& table = node.Input(0);
  const Operand& indices = node.Input(1);
  const Shape choices(table.shape.dims().first(indices.shape.back()));
  const GatherSizes sizes = {1, 1, choices.elements(), indices.elements() / choices.rank(),
                             table.elements() / choices.elements()};
  AddGather(node, table, indices, sizes, choices, planner);
}

Support SupportsTable(const BoundNode& node, Isa) {
  const Operand& table = node.Input(node.op().traits().typed_input);
  const bool copies = table.dtype == node.Output().dtype;
  return (copies ? kPlainTypes.Contains(table.dtype) : Decoder::Takes(table))
             ? Support::Yes()
             : Support::No("it copies packed values, or a zero point is out of range");
}

void BuildLookup(const EmbeddingLookup& op, const BoundNode& node, Planner& planner) {
  const GatherSizes sizes = op.Sizes(node);
  AddGather(node, node.Input(1), node.Input(0), sizes, {sizes.choices}, planner);
}

// In place, where it can be, this costs only the size of the update.
void BuildUpdateSlice(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const TensorType& whole = node.Input(0);
  const Shape part = node.Input(1).shape;
  const Index size = ElementSize(whole.dtype);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer update = builder.Read(node.Input(1));
  const Buffer start = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  if (&node.Input(0) != &node.Input(1)) builder.AllowInPlace(output, input);
  const Copier copier(planner.isa(), Extraction(whole.shape, {.size = part}).Inverse(), size);
  AddStep(builder, "update_slice", node, [=, type = node.Input(2).dtype](StepContext&) {
    Index offset = 0;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      const int64_t room = whole.shape[axis] - part[axis];
      offset = offset * whole.shape[axis] +
               std::clamp<int64_t>(IntegerAt(start.data(), type, axis), 0, room);
    }
    if (output.data() != input.data()) std::memcpy(output.data(), input.data(), whole.bytes());
    copier.Run(update.data(), output.data() + offset * size);
  });
}

}  // namespace

void RegisterGathers(KernelRegistry& registry) {
  registry.Add<Gather, BuildGather>(kTableTypes, SupportsTable);
  registry.Add<GatherNd, BuildGatherNd>(kPlainTypes);
  registry.Add<EmbeddingLookup, BuildLookup>(kTableTypes, SupportsTable);
  registry.Add<DynamicUpdateSlice, BuildUpdateSlice>(kPlainTypes);
}

}  // namespace circlet::cpu::general
