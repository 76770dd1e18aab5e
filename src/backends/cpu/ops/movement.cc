// Operators that move elements to places known when planning. Each is a list of strided copies.

#include <array>
#include <cstring>

#include "backends/cpu/kernels/byte_table.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/copier.h"
#include "backends/cpu/ops/general.h"
#include "ops/node_facts.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/piece_rescaling.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/space_batch.h"

namespace circlet::cpu::general {
namespace {

class MoveStep {
 public:
  MoveStep(Isa isa, const TensorType& type) : isa_(isa), size_(ElementSize(type.dtype)) {
    // Little-endian, so the low bytes of the zero point are that of any narrower type.
    const int64_t zero_point = kQuantizedTypes.Contains(type.dtype) ? type.zero_point() : 0;
    std::memcpy(zero_.data(), &zero_point, sizeof(zero_point));
  }

  // Without a source, it copies the zero point of the type that the step was made for.
  void Add(Buffer source, Buffer target, const StridedCopy& copy) {
    if (copy.elements() > 0) moves_.push_back({source, target, Copier(isa_, copy, size_)});
  }
  // For a copy that must wait for those before it.
  void AddDependent(Buffer source, Buffer target, const StridedCopy& copy) {
    if (copy.elements() > 0) dependent_.push_back({source, target, Copier(isa_, copy, size_)});
  }

  // With `interleaved`, the moves share cache lines, and so take turns in pieces that stay in L1.
  void Finish(std::string_view name, const BoundNode& node, PlanBuilder& builder,
              bool interleaved = false) && {
    constexpr Index kPieceBytes = 16 * 1024;
    constexpr double kBytesPerCycle = 8;
    Index bytes = 0;
    for (const Move& move : moves_) bytes += move.copier.bytes();
    parts_ = Tasks(builder, bytes, 1 / kBytesPerCycle).size();
    if (interleaved) parts_ = RoundUp(DivideUp(bytes, kPieceBytes), parts_);
    tasks_ = Tasks(builder, parts_, static_cast<double>(bytes) / parts_ / kBytesPerCycle);
    for (Move& move : dependent_)
      move.tasks = Tasks(builder, move.copier.bytes(), 1 / kBytesPerCycle);
    AddStep(builder, name, node, std::move(*this));
  }

  void operator()(StepContext& context) const {
    tasks_.Run(context, [&](Interval parts, Index) {
      for (Index part = parts.begin; part < parts.end; ++part) {
        for (const Move& move : moves_) {
          move.copier.Run(move.source ? move.source.data() : zero_.data(), move.target.data(), part,
                          parts_);
        }
      }
    });
    for (const Move& move : dependent_) {
      move.tasks.Run(context, [&](Interval, Index task) {
        move.copier.Run(move.source.data(), move.target.data(), task, move.tasks.size());
      });
    }
  }

 private:
  struct Move {
    Buffer source;
    Buffer target;
    Copier copier;
    Tasks tasks = {};  // Of a dependent move.
  };

  Isa isa_;
  Index size_;
  std::array<std::byte, 16> zero_{};
  std::vector<Move> moves_;
  std::vector<Move> dependent_;
  Index parts_ = 1;
  Tasks tasks_;
};

// Whether rows of `elements` are so short that neighbouring moves meet in most cache lines.
bool HasShortRows(const TensorType& type, Index elements) {
  constexpr size_t kShortRowBytes = 512;
  return ByteSize(type.dtype, elements) <= kShortRowBytes;
}

void BuildView(const BoundNode& node, Planner& planner) { planner.builder().AddView(node); }

void AddCopy(const StridedCopy& copy, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  if (copy.contiguous() && node.Input(0).elements() == node.Output().elements()) {
    return builder.AddView(node);
  }
  MoveStep step(planner.isa(), node.Output());
  const Buffer input = builder.Read(node.Input(0));
  step.Add(input, builder.Write(node.Output()), copy);
  std::move(step).Finish("copy", node, builder);
}

template <typename T>
void BuildCopy(const T& op, const BoundNode& node, Planner& planner) {
  AddCopy(op.Copy(node), node, planner);
}

template <typename T>
Support SupportsSlice(const BoundNode& node, Isa) {
  return node.As<T>()->BeginsAtRunTime(node) ? Support::No("the beginning is not constant")
                                             : Support::Yes();
}

// From a whole to its piece that starts at `offset` of each of its `rows` rows.
StridedCopy PieceOf(const TensorType& whole, const TensorType& piece, Index rows, Index offset) {
  StridedCopy copy = {.source_offset = offset};
  copy.Nest(rows, whole.elements() / rows, piece.elements() / rows);
  copy.Nest(piece.elements() / rows, 1, 1);
  return copy;
}

Support SupportsJoin(const BoundNode& node, Isa) {
  return AnyNeedsRescaling(node) && !k8BitTypes.Contains(node.Output().dtype)
             ? Support::No("its int16 inputs need rescaling")
             : Support::Yes();
}

// Adds a step that converts an 8-bit piece to the scale of the whole, and returns where it is then.
Buffer RescalePiece(const Operand& piece, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const PieceRescaling convert(piece, node.Output());
  std::array<uint8_t, 256> table;
  for (int byte = 0; byte < std::ssize(table); ++byte) {
    table[byte] = static_cast<uint8_t>(
        convert(piece.dtype == DataType::kInt8 ? static_cast<int8_t>(byte) : byte));
  }
  const auto look_up = TableKernelsOf(planner.isa()).look_up;
  const Buffer input = builder.Read(piece);
  const Buffer converted = builder.NewPrivate(piece.bytes());
  const Buffer output = builder.WritePrivate(converted);
  const Tasks tasks(builder, piece.elements(), 0.5);
  AddStep(builder, "rescale", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index) {
      look_up(table.data(), input.data<uint8_t>() + mine.begin, output.data<uint8_t>() + mine.begin,
              {mine.size()});
    });
  });
  return converted;
}

template <typename T>
void BuildJoin(const T& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Operand& whole = node.Output();
  const Index rows = whole.shape.Product(0, op.Axis(node));
  if (rows == 1 && !AnyNeedsRescaling(node)) return builder.AddConcatenation(node);
  std::vector<Buffer> rescaled(node.input_count());
  for (int i = 0; i < node.input_count(); ++i) {
    if (NeedsRescaling(node.Input(i), whole))
      rescaled[i] = RescalePiece(node.Input(i), node, planner);
  }
  MoveStep step(planner.isa(), whole);
  const Buffer output = builder.Write(whole);
  for (Index i = 0, offset = 0; i < node.input_count(); ++i) {
    const Operand& piece = node.Input(static_cast<int>(i));
    const Buffer input = rescaled[i] ? builder.ReadPrivate(rescaled[i]) : builder.Read(piece);
    step.Add(input, output, PieceOf(whole, piece, rows, offset).Inverse());
    offset += piece.elements() / rows;
  }
  std::move(step).Finish("join", node, builder, HasShortRows(whole, whole.elements() / rows));
}

template <typename T>
void BuildCut(const T& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Operand& whole = node.Input(T::kDataInput);
  const Index rows = whole.shape.Product(0, op.Axis(node));
  MoveStep step(planner.isa(), whole);
  const Buffer input = builder.Read(whole);
  for (Index i = 0, offset = 0; i < node.output_count(); ++i) {
    const Operand& piece = node.Output(static_cast<int>(i));
    step.Add(input, builder.Write(piece), PieceOf(whole, piece, rows, offset));
    offset += piece.elements() / rows;
  }
  std::move(step).Finish("cut", node, builder, HasShortRows(whole, whole.elements() / rows));
}

// The padding is cut into two slabs for each axis. A slab spans the input along the axes before
// its own and the output along those after it.
class Padding {
 public:
  explicit Padding(const BoundNode& node)
      : input_(node.Input(0).shape),
        output_(node.Output().shape),
        strides_(output_.Strides()),
        amounts_(ResolvePadAmounts(node)) {}

  StridedCopy Interior() const {
    Region region = {.size = input_, .begin = amounts_.before};
    return Extraction(output_, region).Inverse();
  }

  // From one value.
  StridedCopy Fill(int axis, bool after) const { return Slab(axis, after, 0, 0); }

  // From the output itself, once the later axes are padded. `skip` is 1 to leave out the edge.
  StridedCopy Mirror(int axis, bool after, int skip) const {
    StridedCopy copy = Slab(axis, after, 1, -1);
    const Index distance = after ? -1 - skip : 2 * amounts_.before[axis] - 1 + skip;
    copy.source_offset = copy.target_offset + distance * strides_[axis];
    return copy;
  }

 private:
  // The source moves `step` times as far as the target along `axis`, and `others` along the rest.
  StridedCopy Slab(int axis, bool after, int others, int step) const {
    StridedCopy copy;
    for (int i = 0; i < axis; ++i) {
      copy.target_offset += amounts_.before[i] * strides_[i];
      copy.Nest(input_[i], others * strides_[i], strides_[i]);
    }
    if (after) copy.target_offset += (amounts_.before[axis] + input_[axis]) * strides_[axis];
    copy.Nest((after ? amounts_.after : amounts_.before)[axis], step * strides_[axis],
              strides_[axis]);
    copy.Nest(strides_[axis], others, 1);
    return copy;
  }

  Shape input_;
  Shape output_;
  std::array<int64_t, kMaxRank> strides_;
  PadAmounts amounts_;
};

void BuildPad(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Operand& padded = node.Output();
  if (padded.elements() == node.Input(0).elements()) return builder.AddView(node);
  const Padding padding(node);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer value = builder.Read(node.OptionalInput(2));
  const Buffer output = builder.Write(padded);
  const auto* mirror = node.As<MirrorPad>();
  MoveStep step(planner.isa(), padded);
  step.Add(input, output, padding.Interior());
  for (int axis = padded.rank() - 1; axis >= 0; --axis) {
    for (const bool after : {false, true}) {
      if (mirror != nullptr) {
        const int skip = mirror->mode == MirrorPad::Mode::kReflect ? 1 : 0;
        step.AddDependent(output, output, padding.Mirror(axis, after, skip));
      } else {
        step.Add(value, output, padding.Fill(axis, after));
      }
    }
  }
  const Index row = padded.shape.back();
  std::move(step).Finish("pad", node, builder,
                         row != node.Input(0).shape.back() && HasShortRows(padded, row));
}

// Each piece has a copy of its own.
template <typename T>
Support SupportsPieces(const BoundNode& node, Isa) {
  constexpr Index kMaxPieces = 4096;
  return node.As<T>()->Pieces(node).count <= kMaxPieces ? Support::Yes()
                                                        : Support::No("the block is too large");
}

template <typename T>
void BuildPieces(const T& op, const BoundNode& node, Planner& planner) {
  constexpr bool kStacks = std::is_same_v<T, SpaceToBatchNd>;
  PlanBuilder& builder = planner.builder();
  const BlockPieces pieces = op.Pieces(node);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const bool pads = node.Output().elements() > node.Input(0).elements();
  MoveStep step(planner.isa(), node.Output());
  if (pads) step.Add({}, output, {.depth = 1, .loops = {{{node.Output().elements(), 0, 1}}}});
  for (Index i = 0; i < pieces.count; ++i) {
    const StridedCopy copy = kStacks ? pieces.Placement(i).Inverse() : pieces.Placement(i);
    pads ? step.AddDependent(input, output, copy) : step.Add(input, output, copy);
  }
  std::move(step).Finish("copy", node, builder);
}

template <typename... Ops>
void AddCopies(KernelRegistry& registry) {
  (registry.Add<Ops, BuildCopy<Ops>>(kPlainTypes), ...);
}

}  // namespace

void RegisterMovement(KernelRegistry& registry) {
  registry.Add<Reshape, BuildView>(kPlainTypes);
  registry.Add<Squeeze, BuildView>(kPlainTypes);
  registry.Add<ExpandDims, BuildView>(kPlainTypes);
  AddCopies<Transpose, Tile, BroadcastTo, ReverseV2, SpaceToDepth, DepthToSpace>(registry);
  registry.Add<Slice, BuildCopy<Slice>>(kPlainTypes, SupportsSlice<Slice>);
  registry.Add<StridedSlice, BuildCopy<StridedSlice>>(kPlainTypes, SupportsSlice<StridedSlice>);
  registry.Add<SpaceToBatchNd, BuildPieces<SpaceToBatchNd>>(kPlainTypes,
                                                            SupportsPieces<SpaceToBatchNd>);
  registry.Add<BatchToSpaceNd, BuildPieces<BatchToSpaceNd>>(kPlainTypes,
                                                            SupportsPieces<BatchToSpaceNd>);
  registry.Add<Concatenation, BuildJoin<Concatenation>>(kPlainTypes, SupportsJoin);
  registry.Add<Pack, BuildJoin<Pack>>(kPlainTypes, SupportsJoin);
  registry.Add<Unpack, BuildCut<Unpack>>(kPlainTypes);
  registry.Add<Split, BuildCut<Split>>(kPlainTypes);
  registry.Add<SplitV, BuildCut<SplitV>>(kPlainTypes);
  registry.Add<Pad, BuildPad>(kPlainTypes);
  registry.Add<PadV2, BuildPad>(kPlainTypes);
  registry.Add<MirrorPad, BuildPad>(kPlainTypes);
}

}  // namespace circlet::cpu::general
