#include "ops/list/tensor_list.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "backends/ref/list/list_bytes.h"
#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"

namespace circlet::ref {
namespace {

using MaybeElement = std::optional<ListElement>;

// A running step's operands, read as what the operator takes them for.
class Operands {
 public:
  Operands(const BoundNode& node, PlanBuilder& builder) {
    for (int i = 0; i < node.input_count(); ++i) {
      inputs_.push_back({node.Input(i), builder.Read(node.Input(i))});
    }
    for (int i = 0; i < node.output_count(); ++i) {
      outputs_.push_back({node.Output(i).dtype, &builder.WriteDynamic(node.Output(i))});
    }
  }

  std::span<const std::byte> ListBytes() const {
    return {inputs_[0].buffer.data(), inputs_[0].buffer.bytes()};
  }
  ListView List() const { return ListView(ListBytes()); }
  int64_t Count(int input) const { return inputs_[input].type.elements(); }

  int64_t Integer(int input, int64_t index) const {
    return IntegerAt(inputs_[input].buffer.data(), inputs_[input].type.dtype, index);
  }
  int64_t Scalar(int input) const {
    RequireValue(Count(input) == 1, "input {} is {}; expected one value", input,
                 inputs_[input].type);
    return Integer(input, 0);
  }

  PartialShape ElementShape(int input) const {
    if (inputs_[input].type.rank() == 0) return {};
    RequireValue(Count(input) <= kMaxRank, "rank {} is over the limit of {}", Count(input),
                 kMaxRank);
    PartialShape shape{static_cast<int32_t>(Count(input))};
    for (int axis = 0; axis < shape.rank; ++axis) {
      shape.sizes[axis] =
          static_cast<int32_t>(std::clamp<int64_t>(Integer(input, axis), -1, kMaxElements));
    }
    return shape;
  }

  ListElement Whole(int input) const {
    const auto& [type, buffer] = inputs_[input];
    return {type.dtype, type.shape, {buffer.data(), type.bytes()}};
  }
  int64_t Rows(int input) const {
    RequireValue(inputs_[input].type.rank() > 0, "input {} is a scalar, and has no rows", input);
    return inputs_[input].type.shape[0];
  }
  ListElement Row(int input, int64_t row) const {
    const ListElement whole = Whole(input);
    const size_t size = whole.bytes.size() / Rows(input);
    return {whole.type, whole.shape.Without(0), whole.bytes.subspan(row * size, size)};
  }

  DynamicTensor& NewList() const { return *outputs_[0].tensor; }
  DataType OutputType(int output) const { return outputs_[output].type; }
  std::byte* Resize(int output, const Shape& shape) const {
    return outputs_[output].tensor->Resize(shape, ByteSize(OutputType(output), shape.elements()));
  }

 private:
  struct Input {
    TensorType type;
    Buffer buffer;
  };
  struct Output {
    DataType type;
    DynamicTensor* tensor;
  };
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
};

constexpr auto kUnset = [](int64_t /*index*/) -> MaybeElement { return std::nullopt; };

void SetLength(const Operands& in, int64_t length) {
  const ListView list = in.List();
  WriteList(in.NewList(), list.element_shape(), length,
            [&](int64_t i) { return i < list.length() ? list.At(i) : std::nullopt; });
}

// Puts the rows of input `tensor` at the indices that the next input gives.
void Scatter(const Operands& in, int tensor, const PartialShape& shape, int64_t length,
             FunctionRef<MaybeElement(int64_t)> otherwise) {
  const int64_t count = in.Rows(tensor);
  RequireValue(in.Count(tensor + 1) == count, "{} indices do not match {} rows",
               in.Count(tensor + 1), count);
  std::map<int64_t, int64_t> rows;
  for (int64_t row = 0; row < count; ++row) {
    const int64_t index = in.Integer(tensor + 1, row);
    RequireValue(index >= 0 && index < kMaxElements, "index {} is out of range", index);
    rows[index] = row;
    length = std::max(length, index + 1);
  }
  WriteList(in.NewList(), shape, length,
            [&](int64_t i) { return rows.contains(i) ? in.Row(tensor, rows[i]) : otherwise(i); });
}

// Copies an element, or zeros for one that was never set. Returns the end of what it wrote.
std::byte* Append(const MaybeElement& element, DataType type, const Shape& shape, std::byte* to) {
  if (!element) return std::fill_n(to, ByteSize(type, shape.elements()), std::byte{0});
  RequireValue(element->type == type && element->shape == shape,
               "an element is {}{}; expected {}{}", element->type, element->shape, type, shape);
  return std::ranges::copy(element->bytes, to).out;
}

// That of the elements at `index_of` 0 to `count`; if none was set, that of the list's first set
// one.
Shape SharedShape(const ListView& list, PartialShape shape, int64_t count,
                  FunctionRef<int64_t(int64_t)> index_of) {
  shape = shape.Merged(list.element_shape());
  for (int64_t i = 0; i < count + list.length(); ++i) {
    const MaybeElement element = list.At(i < count ? index_of(i) : i - count);
    if (element && i < count) return shape.Merged(PartialShape::Of(element->shape)).Complete();
    if (element && !shape.IsComplete()) shape = shape.Merged(PartialShape::Of(element->shape));
  }
  return shape.Complete();
}

void ReadElement(const Operands& in, int64_t index, int shape_input, int output) {
  const ListView list = in.List();
  const Shape shape =
      SharedShape(list, in.ElementShape(shape_input), 1, [=](int64_t) { return index; });
  Append(list.At(index), in.OutputType(output), shape, in.Resize(output, shape));
}

void StackElements(const Operands& in, int shape_input, int64_t count,
                   FunctionRef<int64_t(int64_t)> index_of) {
  const ListView list = in.List();
  const Shape shape = SharedShape(list, in.ElementShape(shape_input), count, index_of);
  std::byte* to = in.Resize(0, shape.Inserting(0, count));
  for (int64_t i = 0; i < count; ++i)
    to = Append(list.At(index_of(i)), in.OutputType(0), shape, to);
}

void Run(const TensorListReserve& /*op*/, const Operands& in) {
  WriteList(in.NewList(), in.ElementShape(0), in.Scalar(1), kUnset);
}

void Run(const EmptyTensorList& /*op*/, const Operands& in) {
  WriteList(in.NewList(), in.ElementShape(0), 0, kUnset);
}

void Run(const TensorListFromTensor& /*op*/, const Operands& in) {
  const int64_t rows = in.Rows(0);
  in.ElementShape(1).Merged(PartialShape::Of(in.Whole(0).shape.Without(0)));
  WriteList(in.NewList(), in.ElementShape(1), rows,
            [&](int64_t i) -> MaybeElement { return in.Row(0, i); });
}

void Run(const TensorListScatter& /*op*/, const Operands& in) {
  Scatter(in, 0, in.ElementShape(2), std::max<int64_t>(in.Scalar(3), 0), kUnset);
}

void Run(const TensorListScatterInto& /*op*/, const Operands& in) {
  const ListView list = in.List();
  Scatter(in, 1, list.element_shape(), list.length(),
          [&](int64_t i) { return i < list.length() ? list.At(i) : std::nullopt; });
}

void Run(const TensorListSetItem& op, const Operands& in) {
  const int64_t index = in.Scalar(1), length = in.List().length();
  RequireValue(index >= 0 && index < (op.grows ? kMaxElements : length),
               "index {} is out of range [0, {})", index, length);
  SetElement(in.ListBytes(), index, in.Whole(2), in.NewList());
}

void Run(const TensorListPushBack& /*op*/, const Operands& in) {
  SetElement(in.ListBytes(), in.List().length(), in.Whole(1), in.NewList());
}

void Run(const TensorListPopBack& /*op*/, const Operands& in) {
  ReadElement(in, in.List().length() - 1, 1, 1);
  SetLength(in, in.List().length() - 1);
}

void Run(const TensorListResize& /*op*/, const Operands& in) { SetLength(in, in.Scalar(1)); }

void Run(const TensorListLength& /*op*/, const Operands& in) {
  StoreIndex(in.Resize(0, Shape()), in.OutputType(0), 0, in.List().length());
}

void Run(const TensorListElementShape& /*op*/, const Operands& in) {
  const PartialShape shape = in.List().element_shape();
  if (shape.rank < 0) return StoreIndex(in.Resize(0, Shape()), in.OutputType(0), 0, -1);
  std::byte* sizes = in.Resize(0, {shape.rank});
  for (int axis = 0; axis < shape.rank; ++axis) {
    StoreIndex(sizes, in.OutputType(0), axis, shape.sizes[axis]);
  }
}

void Run(const TensorListGetItem& /*op*/, const Operands& in) {
  ReadElement(in, in.Scalar(1), 2, 0);
}

void Run(const TensorListGather& /*op*/, const Operands& in) {
  StackElements(in, 2, in.Count(1), [&](int64_t i) { return in.Integer(1, i); });
}

void Run(const TensorListStack& op, const Operands& in) {
  const int64_t length = in.List().length();
  RequireValue(op.length < 0 || op.length == length, "the list has {} elements; expected {}",
               length, op.length);
  StackElements(in, 1, length, [](int64_t i) { return i; });
}

void Run(const TensorListConcat& /*op*/, const Operands& in) {
  const ListView list = in.List();
  const PartialShape stated = in.ElementShape(1).Merged(list.element_shape());
  PartialShape shared = stated;  // Apart from the first size.
  const auto share = [&](PartialShape shape) {
    shape.sizes[0] = shared.sizes[0] = 0;
    shared = shared.Merged(shape);
  };
  const auto rows_of = [&](int64_t i) -> int64_t {
    if (const MaybeElement element = list.At(i)) return element->shape.PaddedTo(1)[0];
    const int64_t given = i < in.Count(2) ? in.Integer(2, i) : stated.sizes[0];
    RequireValue(given >= 0 && given <= kMaxElements, "element {} has no known size", i);
    return given;
  };
  share(stated);
  int64_t total = 0;
  for (int64_t i = 0; i < list.length(); ++i) {
    if (const MaybeElement element = list.At(i)) share(PartialShape::Of(element->shape));
    total += rows_of(i);
  }
  RequireValue(shared.rank != 0, "scalars cannot be concatenated");
  const Shape shape = shared.Complete();
  std::byte* to = in.Resize(0, shape.With(0, total));
  std::byte* lengths = in.Resize(1, {list.length()});
  for (int64_t i = 0; i < list.length(); ++i) {
    to = Append(list.At(i), in.OutputType(0), shape.With(0, rows_of(i)), to);
    StoreIndex(lengths, in.OutputType(1), i, rows_of(i));
  }
}

template <typename T>
void Build(const T& op, const BoundNode& node, PlanBuilder& builder) {
  builder.AddStep(node, [op, in = Operands(node, builder)](StepContext&) { Run(op, in); });
}

template <typename... Ops>
void AddAll(KernelRegistry& registry, TypeSet types) {
  (registry.Add<Ops, Build<Ops>>(types), ...);
}

}  // namespace

void RegisterTensorListKernels(KernelRegistry& registry) {
  AddAll<TensorListReserve, EmptyTensorList>(registry, kIndexTypes);
  AddAll<TensorListFromTensor, TensorListScatter>(registry, kPlainTypes);
  AddAll<TensorListScatterInto, TensorListSetItem, TensorListPushBack, TensorListPopBack,
         TensorListResize, TensorListLength, TensorListElementShape, TensorListGetItem,
         TensorListGather, TensorListStack, TensorListConcat>(registry, kListType);
}

}  // namespace circlet::ref
