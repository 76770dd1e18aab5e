// Finds the work that can share one step with a product whose weights are in blocks: the other
// products of the same input, the gate that joins two of them, and a residual that is added to one.

#include <algorithm>

#include "backends/cpu/gemm/block_product.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/transformer.h"
#include "ops/math/binary.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"

namespace circlet::cpu {
namespace {

// More would only lengthen the search.
constexpr size_t kMostJoinedProducts = 8;

std::optional<BlockPacking> PackingOf(const BoundNode& node) {
  const auto* product = node.As<FullyConnected>();
  const auto* matmul = node.As<BatchMatMul>();
  const bool suits = product ? product->weights_format == FullyConnected::Format::kDefault
                             : matmul != nullptr && !matmul->adj_x && matmul->adj_y;
  if (!suits || node.Input(0).dtype != DataType::kFloat32) return std::nullopt;
  return BlockPacking::Of(node.Input(1));
}

Support HasBlocks(const BoundNode& node, Isa) {
  return PackingOf(node) ? Support::Yes() : Support::No("its weights are not constant blocks");
}

Activation ActivationOf(const BoundNode& node) {
  return node.Is<FullyConnected>() ? node.As<FullyConnected>()->activation : Activation::kNone;
}

BlockProduct Plain(const BoundNode& node) {
  return {.weights = &node.Input(1),
          .bias = node.OptionalInput(2),
          .range = FloatRange(ActivationOf(node)),
          .output = &node.Output()};
}

// Gathers a group that runs in place of its first node.
class Joiner {
 public:
  Joiner(const BoundNode& first, const Planner& planner) : first_(first), planner_(planner) {
    const int group = PackingOf(first)->panel().format.group;
    candidates_ = {&first};
    const auto readers = planner.sequence().Consumers(first.Input(0));
    const auto later = std::span(std::ranges::upper_bound(readers, &first), readers.end());
    for (const BoundNode* node : later.first(std::min(later.size(), kMostJoinedProducts - 1))) {
      const std::optional<BlockPacking> packing = PackingOf(*node);
      const Operand* bias = packing ? node->OptionalInput(2) : nullptr;
      if (packing && !planner.Claimed(*node) && node->Input(0).id == first.Input(0).id &&
          packing->panel().format.group == group && packing->depth == first.Input(1).shape[1] &&
          (bias == nullptr || planner.Ready(*bias, first))) {
        candidates_.push_back(node);
      }
    }
  }

  Group Join() {
    for (const BoundNode* node : candidates_) {
      if (Taken(node)) continue;
      if (!TakeGate(*node)) {
        nodes_.push_back(node);
        products_.push_back(Plain(*node));
      }
      TakeResidual(products_.back());
    }
    std::ranges::sort(nodes_);
    auto plan = [input = &first_.Input(0), nodes = nodes_, products = products_](Planner& planner) {
      PlanBuilder& builder = planner.builder();
      builder.AddStep("block_product", nodes,
                      BlockProductStep(*input, products, planner.isa(), builder));
    };
    return {nodes_, std::move(plan), /*early=*/true};
  }

 private:
  bool Taken(const BoundNode* node) const { return std::ranges::count(nodes_, node) != 0; }

  // The free candidate whose output only that input of `gate` reads, or null.
  const BoundNode* SourceOf(const BoundNode& gate, int input) const {
    const BoundNode* node = planner_.sequence().Producer(gate.Input(input));
    const bool free = std::ranges::count(candidates_, node) != 0 && !Taken(node);
    return free && planner_.FusableConsumer(node->Output()) == &gate ? node : nullptr;
  }

  bool TakeGate(const BoundNode& node) {
    const BoundNode* joint = planner_.FusableConsumer(node.Output());
    if (joint == nullptr || !joint->Is<GatedProduct>()) return false;
    const BoundNode* gate = SourceOf(*joint, 0);
    const BoundNode* up = SourceOf(*joint, 1);
    if (gate == nullptr || up == nullptr || up->OptionalInput(2) != nullptr ||
        ActivationOf(*up) != Activation::kNone ||
        PackingOf(*gate)->format_index != PackingOf(*up)->format_index) {
      return false;
    }
    BlockProduct& product = products_.emplace_back(Plain(*gate));
    product.gate = joint->As<GatedProduct>();
    product.up_weights = &up->Input(1);
    product.output = &joint->Output();
    nodes_.insert(nodes_.end(), {gate, up, joint});
    return true;
  }

  void TakeResidual(BlockProduct& product) {
    const BoundNode* sum = planner_.FusableConsumer(*product.output);
    if (sum == nullptr || !sum->Is<Add>() || sum->As<Add>()->activation != Activation::kNone)
      return;
    const Operand& other = sum->Input(sum->Input(0).id == product.output->id ? 1 : 0);
    if (other.shape != product.output->shape || !planner_.Ready(other, first_)) return;
    product.residual = &other;
    product.output = &sum->Output();
    nodes_.push_back(sum);
  }

  const BoundNode& first_;
  const Planner& planner_;
  std::vector<const BoundNode*> candidates_;
  std::vector<const BoundNode*> nodes_;
  std::vector<BlockProduct> products_;
};

std::optional<Group> Match(const BoundNode& node, const Planner& planner) {
  if (!PackingOf(node)) return std::nullopt;
  return Joiner(node, planner).Join();
}

void Build(const BoundNode& node, Planner& planner) { Match(node, planner)->plan(planner); }

// Embeddings that are also the output's weights are read from that packing, and so held only once.
Support IsSharedTable(const BoundNode& node, Isa) {
  const Operand& table = node.Input(0);
  const bool suits = table.readers > 1 && BlockPacking::Of(table) &&
                     table.shape.Axis(node.As<Gather>()->axis) == 0;
  return suits ? Support::Yes() : Support::No("no product shares its table");
}

void BuildLookup(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const BlockPacking packing = *BlockPacking::Of(node.Input(0));
  const std::byte* table = builder.weights().Pack(packing, {&node.Input(0)}).data();
  const Buffer indices = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  const Tasks tasks(builder, node.Input(1).elements(), 4.0 * static_cast<double>(packing.depth));
  AddStep(builder, "block_lookup", node, [=, type = node.Input(1).dtype](StepContext& context) {
    tasks.Run(context, [&](Interval picks, Index) {
      for (Index i = picks.begin; i < picks.end; ++i) {
        const int64_t row = IntegerAt(indices.data(), type, i);
        RequireValue(row >= 0 && row < packing.columns, "index {} is out of range [0, {})", row,
                     packing.columns);
        packing.Decode(table, row, output.data<float>() + i * packing.depth);
      }
    });
  });
}

}  // namespace

void RegisterBlockProducts(KernelRegistry& registry) {
  registry.Add<FullyConnected, Build>(DataType::kFloat32, HasBlocks);
  registry.Add<BatchMatMul, Build>(DataType::kFloat32, HasBlocks);
  registry.Add<Gather, BuildLookup>(kGgmlTypes, IsSharedTable);
  registry.AddMatcher<Match, FullyConnected, BatchMatMul>();
}

}  // namespace circlet::cpu
