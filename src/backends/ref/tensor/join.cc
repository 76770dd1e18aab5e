#include "ops/tensor/join.h"

#include <optional>

#include "backends/ref/dispatch.h"
#include "backends/ref/registry.h"
#include "backends/ref/tensor/move.h"
#include "ops/tensor/piece_rescaling.h"

namespace circlet::ref {
namespace {

class Rescaling {
 public:
  Rescaling(const TensorType& piece, const TensorType& whole)
      : convert_(piece, whole), type_(whole.dtype) {}

  void Run(const Transfer& transfer, int64_t from, int64_t to, int64_t count) const {
    Dispatch<int8_t, uint8_t, int16_t>(type_, [&]<typename T>(T) {
      const T* source = reinterpret_cast<const T*>(transfer.source) + from;
      T* target = reinterpret_cast<T*>(transfer.target) + to;
      for (int64_t i = 0; i < count; ++i) target[i] = static_cast<T>(convert_(source[i]));
    });
  }

 private:
  PieceRescaling convert_;
  DataType type_;
};

struct Piece {
  Buffer buffer;
  int64_t row;  // Its elements for each index of the axes before the joined one.
  std::optional<Rescaling> rescaling = {};
};

void AddJoin(const BoundNode& node, PlanBuilder& builder, int axis) {
  const Operand& whole = node.Output();
  const int64_t rows = whole.shape.Product(0, axis);
  if (rows == 1 && !AnyNeedsRescaling(node)) return builder.AddConcatenation(node);
  std::vector<Piece> pieces;
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand& input = node.Input(i);
    if (input.elements() == 0) continue;
    pieces.push_back({builder.Read(input), input.elements() / rows});
    if (NeedsRescaling(input, whole)) pieces.back().rescaling.emplace(input, whole);
  }
  const Buffer output = builder.Write(whole);
  builder.AddStep(node, [=, size = SizeOf(whole)](StepContext&) {
    for (int64_t row = 0, to = 0; row < rows; ++row) {
      for (const Piece& piece : pieces) {
        const Transfer transfer{piece.buffer.data(), output.data(), size};
        if (piece.rescaling) {
          piece.rescaling->Run(transfer, row * piece.row, to, piece.row);
        } else {
          transfer.Run(row * piece.row, to, piece.row);
        }
        to += piece.row;
      }
    }
  });
}

void AddCut(const BoundNode& node, PlanBuilder& builder, const Operand& whole, int axis) {
  const int64_t rows = whole.shape.Product(0, axis);
  const Buffer input = builder.Read(whole);
  std::vector<Piece> pieces;
  pieces.reserve(node.output_count());
  for (int i = 0; i < node.output_count(); ++i) {
    const Piece piece = {builder.Write(node.Output(i)), node.Output(i).elements() / rows};
    if (piece.row > 0) pieces.push_back(piece);
  }
  builder.AddStep(node, [=, size = SizeOf(whole)](StepContext&) {
    for (int64_t row = 0, from = 0; row < rows; ++row) {
      for (const Piece& piece : pieces) {
        Transfer{input.data(), piece.buffer.data(), size}.Run(from, row * piece.row, piece.row);
        from += piece.row;
      }
    }
  });
}

template <typename T>
void BuildJoin(const T& op, const BoundNode& node, PlanBuilder& builder) {
  AddJoin(node, builder, op.Axis(node));
}

template <typename T>
void BuildCut(const T& op, const BoundNode& node, PlanBuilder& builder) {
  AddCut(node, builder, node.Input(T::kDataInput), op.Axis(node));
}

}  // namespace

void RegisterJoinKernels(KernelRegistry& registry) {
  registry.Add<Concatenation, BuildJoin<Concatenation>>(kPlainTypes);
  registry.Add<Pack, BuildJoin<Pack>>(kPlainTypes);
  registry.Add<Unpack, BuildCut<Unpack>>(kPlainTypes);
  registry.Add<Split, BuildCut<Split>>(kPlainTypes);
  registry.Add<SplitV, BuildCut<SplitV>>(kPlainTypes);
}

}  // namespace circlet::ref
