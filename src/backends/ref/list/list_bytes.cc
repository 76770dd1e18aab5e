#include "backends/ref/list/list_bytes.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "base/error.h"
#include "base/work_meter.h"

namespace circlet::ref {
namespace {

struct Head {
  int32_t length;
  PartialShape element_shape;
};

struct Row {
  PartialShape shape;  // Of unknown rank if the element was never set.
  int32_t type = 0;
  uint64_t offset = 0;
};

void RequireList(bool holds) { RequireValue(holds, "the opaque input is not a list of tensors"); }

template <typename T>
T Load(std::span<const std::byte> bytes, size_t offset) {
  RequireList(offset <= bytes.size() && sizeof(T) <= bytes.size() - offset);
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

uint64_t RowOffset(int64_t index) { return sizeof(Head) + index * sizeof(Row); }

}  // namespace

std::string ToString(const PartialShape& shape) {
  if (shape.rank < 0) return "unknown";
  return Format("[{}]", Join(std::span(shape.sizes).first(shape.rank), ","));
}

PartialShape PartialShape::Of(const Shape& shape) {
  PartialShape partial{shape.rank()};
  std::copy(shape.dims().begin(), shape.dims().end(), partial.sizes.begin());
  return partial;
}

PartialShape PartialShape::Merged(const PartialShape& other) const {
  if (rank < 0 || other.rank < 0) return rank < 0 ? other : *this;
  PartialShape merged = *this;
  bool agree = rank == other.rank;
  for (int axis = 0; agree && axis < rank; ++axis) {
    if (sizes[axis] < 0) merged.sizes[axis] = other.sizes[axis];
    agree = other.sizes[axis] < 0 || other.sizes[axis] == merged.sizes[axis];
  }
  RequireValue(agree, "the list's elements have shapes {} and {}", *this, other);
  return merged;
}

bool PartialShape::IsComplete() const {
  return rank >= 0 &&
         std::all_of(sizes.begin(), sizes.begin() + rank, [](int32_t size) { return size >= 0; });
}

Shape PartialShape::Complete() const {
  RequireValue(IsComplete(), "an element that was never set has the shape {}", *this);
  std::array<int64_t, kMaxRank> dims{};
  std::copy(sizes.begin(), sizes.end(), dims.begin());
  return std::span<const int64_t>(dims).first(rank);
}

ListView::ListView(std::span<const std::byte> bytes) : bytes_(bytes) {
  const auto head = Load<Head>(bytes, 0);
  RequireList(head.length >= 0 && RowOffset(head.length) <= bytes.size() &&
              head.element_shape.rank <= kMaxRank);
  length_ = head.length;
  element_shape_ = head.element_shape;
}

std::optional<ListElement> ListView::At(int64_t index) const {
  RequireValue(index >= 0 && index < length_, "index {} is out of range [0, {})", index, length_);
  const auto row = Load<Row>(bytes_, RowOffset(index));
  if (row.shape.rank < 0) return std::nullopt;
  RequireList(row.shape.rank <= kMaxRank && row.type >= 0 && row.type < kDataTypeCount);
  ListElement element{static_cast<DataType>(row.type), row.shape.Complete(), {}};
  const size_t size = ByteSize(element.type, element.shape.elements());
  RequireList(row.offset <= bytes_.size() && size <= bytes_.size() - row.offset);
  element.bytes = bytes_.subspan(row.offset, size);
  return element;
}

void WriteList(DynamicTensor& output, const PartialShape& element_shape, int64_t length,
               FunctionRef<std::optional<ListElement>(int64_t)> element_at) {
  RequireValue(length >= 0 && length <= kMaxElements, "a list cannot have length {}", length);
  uint64_t size = RowOffset(length);
  output.Resize(Shape(), size);  // So that an absurd length meets the memory limit at once.
  for (int64_t i = 0; i < length; ++i) {
    if (const std::optional<ListElement> element = element_at(i)) size += element->bytes.size();
  }
  // Room for twice as much, so that a growing list is seldom moved.
  output.Resize(Shape(), std::bit_ceil(size));
  std::byte* const bytes = output.Resize(Shape(), size);
  const Head head = {static_cast<int32_t>(length), element_shape};
  std::memcpy(bytes, &head, sizeof(head));
  size_t end = RowOffset(length);
  for (int64_t i = 0; i < length; ++i) {
    Row row;
    if (const std::optional<ListElement> element = element_at(i)) {
      row = {PartialShape::Of(element->shape), static_cast<int32_t>(element->type), end};
      std::ranges::copy(element->bytes, bytes + end);
      end += element->bytes.size();
      CountWork(std::ssize(element->bytes));
    }
    std::memcpy(bytes + RowOffset(i), &row, sizeof(row));
  }
}

}  // namespace circlet::ref
