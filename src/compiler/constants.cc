#include "compiler/constants.h"

#include <algorithm>

#include "compiler/permute.h"

namespace circlet {
namespace {

using Key = ConstantCache::Key;
using Made = std::shared_ptr<const void>;

// Below this, looking for an equal packing elsewhere in the model costs more than it saves.
constexpr size_t kSharedBytes = 16384;

enum KeyKind : uint64_t { kByNode, kByContent, kPlacedConstant };

uint64_t Word(const void* address) { return reinterpret_cast<uintptr_t>(address); }

void ForEachConstant(NodeList nodes, FunctionRef<void(const Operand&)> visit) {
  for (const BoundNode* node : nodes) {
    for (int i = 0; i < node->input_count(); ++i) {
      const Operand* input = node->OptionalInput(i);
      if (input != nullptr && input->constant()) visit(*input);
    }
  }
}

// Everything that a packing may depend on, so that signatures with the same weights share it.
class ContentKey {
 public:
  ContentKey(NodeList nodes, const void* kind, uint64_t variant)
      : key_{kByContent, Word(kind), variant} {
    for (const BoundNode* node : nodes) {
      key_.push_back(Word(node->op().name().data()));
      for (const Attribute& attribute : node->op().attributes()) {
        AddList(attribute.ints);
        AddList(attribute.floats);
        AddList(attribute.text);
      }
      key_.push_back(node->input_count());
      for (int i = 0; i < node->input_count(); ++i) Add(node->OptionalInput(i));
      for (int i = 0; i < node->output_count(); ++i) Add(&node->Output(i));
      for (int i = 0; i < node->intermediate_count(); ++i) Add(&node->Intermediate(i));
    }
  }

  const Key& key() const { return key_; }

 private:
  template <typename List>
  void AddList(const List& list) {
    const auto bytes = std::as_bytes(std::span(list));
    key_.push_back(bytes.size());
    const size_t at = key_.size();
    key_.resize(at + (bytes.size() + 7) / 8);
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(key_.data() + at));
  }

  void Add(const Operand* operand) {
    if (operand == nullptr) return key_.push_back(UINT64_MAX);
    // Numbering tensors as they first appear records how the nodes are connected.
    key_.push_back(numbers_.emplace(operand->id, numbers_.size()).first->second);
    key_.push_back(static_cast<uint64_t>(operand->dtype) << 1 | operand->quantized());
    key_.push_back(Word(operand->data.data()));
    if (operand->constant()) AddList(operand->shape.dims());
    if (!operand->quantized()) return;
    AddList(operand->quantization->scales);
    AddList(operand->quantization->zero_points);
    AddList(std::array{operand->quantization->axis, operand->quantization->block_size});
  }

  Key key_;
  std::map<TensorId, size_t> numbers_;
};

Made Share(PlanBuilder::Erased packed) {
  const auto owner = std::make_shared<PlanBuilder::Erased>(std::move(packed));
  return {owner, owner->get()};
}

// Points at the data, or in a device's memory at the handle.
Made CopyConstant(PlanContext& context, const Operand& constant, int space, Layout layout) {
  const auto permuted = std::make_shared<AlignedBytes>();
  const std::byte* source = constant.data.data();
  if (layout != Layout::kNhwc) {
    *permuted = AlignedBytes(constant.data.size());
    Permutation(constant, layout).Run(source, permuted->data());
    source = permuted->data();
  }
  DeviceMemory* memory = context.compilation().MemoryOf(space);
  if (memory == nullptr) return {permuted, source};
  const std::shared_ptr<void> handle(memory->Allocate(std::max<size_t>(constant.data.size(), 1)),
                                     [memory](void* allocation) { memory->Free(allocation); });
  context.Instance(space).Upload(source, {handle.get(), 0, constant.data.size()});
  context.Instance(space).Wait();  // Other sessions' queues will read it.
  return handle;
}

}  // namespace

const void* PackConstants(PlanContext& context, Plan& plan, NodeList nodes, const void* kind,
                          uint64_t variant, FunctionRef<PlanBuilder::Erased()> make) {
  Compilation& compilation = context.compilation();
  bool lasting = true;
  size_t bytes = 0;
  ForEachConstant(nodes, [&](const Operand& constant) {
    lasting &= compilation.Holds(plan.subgraph, constant);
    bytes += constant.data.size();
  });
  if (!lasting) return plan.constants.emplace_back(Share(make())).get();

  const auto pack = [&]() -> Made {
    const BudgetScope scope(compilation.budget());
    Made packed = Share(make());
    ForEachConstant(nodes,
                    [&](const Operand& constant) { compilation.ReleasePages(constant.data); });
    return packed;
  };
  Key key = {kByNode, Word(kind), variant};
  for (const BoundNode* node : nodes) {
    // A raised node lasts only as long as its plan, so its address may be used again.
    key.push_back(node->output_count() == 0 ? Word(&node->node())
                                            : Word(&node->Declaration(node->Output())));
  }
  return compilation.constants().FindOrMake(key, [&]() -> Made {
    if (bytes < kSharedBytes) return pack();
    return {Made(),
            compilation.constants().FindOrMake(ContentKey(nodes, kind, variant).key(), pack)};
  });
}

BufferSlot PlaceConstant(PlanContext& context, Plan& plan, const Operand& constant, int space,
                         Layout layout) {
  Compilation& compilation = context.compilation();
  const auto slot = [&](const void* data) {
    return BufferSlot{const_cast<void*>(data), 0, constant.data.size()};
  };
  if (space == kHostSpace && layout == Layout::kNhwc) return slot(constant.data.data());
  if (!compilation.Holds(plan.subgraph, constant)) {
    return slot(plan.constants.emplace_back(CopyConstant(context, constant, space, layout)).get());
  }
  Key key = {kPlacedConstant, Word(constant.data.data()), static_cast<uint64_t>(constant.dtype),
             static_cast<uint64_t>(space), static_cast<uint64_t>(layout)};
  key.insert(key.end(), constant.shape.dims().begin(), constant.shape.dims().end());
  return slot(compilation.constants().FindOrMake(key, [&] {
    const BudgetScope scope(compilation.budget());
    Made copy = CopyConstant(context, constant, space, layout);
    compilation.ReleasePages(constant.data);
    return copy;
  }));
}

}  // namespace circlet
