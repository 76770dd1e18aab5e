#include "backends/ref/list/list_bytes.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "base/error.h"
#include "base/memory.h"
#include "base/work_meter.h"

namespace circlet::ref {
namespace {

struct Head {
  int32_t length;
  PartialShape element_shape;
  int32_t rows;  // That the table has room for.
  int32_t unused = 0;
  uint64_t end;  // Of the elements' bytes.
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

void StoreElement(std::byte* list, int64_t index, const ListElement& element, uint64_t offset) {
  const Row row = {PartialShape::Of(element.shape), static_cast<int32_t>(element.type), offset};
  std::memcpy(list + RowOffset(index), &row, sizeof(row));
  std::ranges::copy(element.bytes, list + offset);
  CountWork(std::ssize(element.bytes));
}

// With `spare`, the table and the elements each get room for as much again.
void Write(DynamicTensor& output, const PartialShape& element_shape, int64_t length,
           FunctionRef<std::optional<ListElement>(int64_t)> element_at, bool spare) {
  RequireValue(length >= 0 && length <= kMaxElements, "a list cannot have length {}", length);
  const int64_t rows = spare ? std::min<int64_t>(2 * length, kMaxElements) : length;
  uint64_t size = RowOffset(rows);
  output.Resize(Shape(), size);  // So that an absurd length meets the memory limit at once.
  for (int64_t i = 0; i < length; ++i) {
    if (const std::optional<ListElement> element = element_at(i)) size += element->bytes.size();
  }
  std::byte* const bytes = output.Resize(Shape(), spare ? 2 * size : size);
  std::ranges::fill(output.bytes(), std::byte{0});
  const Head head = {static_cast<int32_t>(length), element_shape, static_cast<int32_t>(rows), 0,
                     size};
  std::memcpy(bytes, &head, sizeof(head));
  uint64_t end = RowOffset(rows);
  for (int64_t i = 0; i < rows; ++i) {
    if (const std::optional<ListElement> element = i < length ? element_at(i) : std::nullopt) {
      StoreElement(bytes, i, *element, end);
      end += element->bytes.size();
    } else {
      const Row unset;
      std::memcpy(bytes + RowOffset(i), &unset, sizeof(unset));
    }
  }
}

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
  RequireList(head.length >= 0 && head.length <= head.rows && RowOffset(head.rows) <= head.end &&
              head.end <= bytes.size() && head.element_shape.rank <= kMaxRank);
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
  Write(output, element_shape, length, element_at, false);
}

void SetElement(std::span<const std::byte> list, int64_t index, const ListElement& element,
                DynamicTensor& output) {
  const ListView view(list);
  view.element_shape().Merged(PartialShape::Of(element.shape));
  auto head = Load<Head>(list, 0);
  const int64_t length = std::max(view.length(), index + 1);
  const std::optional<ListElement> old = index < view.length() ? view.At(index) : std::nullopt;
  const bool replaces = old && element.bytes.size() <= old->bytes.size();
  if (length <= head.rows && (replaces || element.bytes.size() <= list.size() - head.end)) {
    const uint64_t offset = replaces ? old->bytes.data() - list.data() : head.end;
    output.Assign(Shape(), list);
    StoreElement(output.data(), index, element, offset);
    head.length = static_cast<int32_t>(length);
    head.end += replaces ? 0 : element.bytes.size();
    std::memcpy(output.data(), &head, sizeof(head));
    return;
  }
  AlignedBytes copy(list.size());
  std::ranges::copy(list, copy.data());
  const ListView kept({copy.data(), list.size()});
  const auto element_at = [&](int64_t i) -> std::optional<ListElement> {
    if (i == index) return element;
    return i < kept.length() ? kept.At(i) : std::nullopt;
  };
  Write(output, kept.element_shape(), length, element_at, true);
}

}  // namespace circlet::ref
