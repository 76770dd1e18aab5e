#include "ops/tensor/pad.h"

#include "backends/ref/registry.h"
#include "backends/ref/tensor/move.h"

namespace circlet::ref {
namespace {

// Fills the output with the given value, or with zeros, and copies the input over that.
void AddPad(const BoundNode& node, PlanBuilder& builder, const Operand* given,
            const StridedCopy& copy) {
  const Shape& shape = node.Output().shape;
  const Buffer value = builder.Read(given);
  AddMove(node, builder, 0, shape, [=, zero = ZeroOf(node.Output())](const Transfer& transfer) {
    Transfer{value ? value.data() : zero.data(), transfer.target, transfer.size}.Fill(
        shape.elements());
    transfer.Run(copy);
  });
}

template <typename T, int kValueInput>
void BuildPad(const T& op, const BoundNode& node, PlanBuilder& builder) {
  AddPad(node, builder, node.OptionalInput(kValueInput), op.Copy(node));
}

struct Mirror {
  Shape input;
  Shape output;
  PadAmounts amounts;
  int64_t skip;  // 1 if the element at the edge is not repeated.

  int64_t SourceIndex(int axis, int64_t index) const {
    const int64_t inside = index - amounts.before[axis];
    if (inside < 0) return skip - inside - 1;
    return inside < input[axis] ? inside : 2 * input[axis] - inside - 1 - skip;
  }

  // `from` and `to` are positions among the axes before `axis`.
  void Run(const Transfer& transfer, int axis, int64_t from, int64_t to) const {
    const int rank = input.rank();
    if (const int64_t rest = input.Product(axis, rank); rest == output.Product(axis, rank)) {
      return transfer.Run(from * rest, to * rest, rest);
    }
    for (int64_t i = 0; i < output[axis]; ++i) {
      Run(transfer, axis + 1, from * input[axis] + SourceIndex(axis, i), to * output[axis] + i);
    }
  }
};

void BuildMirrorPad(const MirrorPad& op, const BoundNode& node, PlanBuilder& builder) {
  const Mirror mirror{node.Input(0).shape, node.Output().shape, ResolvePadAmounts(node),
                      op.mode == MirrorPad::Mode::kReflect};
  AddMove(node, builder, 0, mirror.output,
          [mirror](const Transfer& transfer) { mirror.Run(transfer, 0, 0, 0); });
}

}  // namespace

void RegisterPadKernels(KernelRegistry& registry) {
  registry.Add<Pad, BuildPad<Pad, 2>>(kPlainTypes);
  registry.Add<PadV2, BuildPad<Pad, 2>>(kPlainTypes);
  registry.Add<Dilate, BuildPad<Dilate, 2>>(kPlainTypes);
  registry.Add<StablehloPad, BuildPad<StablehloPad, 1>>(kPlainTypes);
  registry.Add<MirrorPad, BuildMirrorPad>(kPlainTypes);
}

}  // namespace circlet::ref
