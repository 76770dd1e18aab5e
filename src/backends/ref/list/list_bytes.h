#pragma once

// How a list of tensors lies in an opaque tensor: a head, a table with a row for each element, and
// then the elements' bytes. Both may have spare room. A model may pass any bytes for a list, so
// they are checked as read.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "backend_api/buffer.h"
#include "base/function.h"
#include "graph/tensor_type.h"

namespace circlet::ref {

// A shape in which -1 stands for a size, or a rank, that is not known.
struct PartialShape {
  int32_t rank = -1;
  std::array<int32_t, kMaxRank> sizes{};

  static PartialShape Of(const Shape& shape);
  // What both say. Throws if they contradict each other.
  PartialShape Merged(const PartialShape& other) const;
  bool IsComplete() const;
  Shape Complete() const;  // Throws if something is not known.
};

std::string ToString(const PartialShape& shape);

struct ListElement {
  DataType type;
  Shape shape;
  std::span<const std::byte> bytes;
};

class ListView {
 public:
  explicit ListView(std::span<const std::byte> bytes);

  int64_t length() const { return length_; }
  const PartialShape& element_shape() const { return element_shape_; }
  std::optional<ListElement> At(int64_t index) const;  // Nothing if it was never set.

 private:
  std::span<const std::byte> bytes_;
  int64_t length_ = 0;
  PartialShape element_shape_;
};

void WriteList(DynamicTensor& output, const PartialShape& element_shape, int64_t length,
               FunctionRef<std::optional<ListElement>(int64_t)> element_at);

// Writes `list` with `element` at `index`, which lengthens it if need be. `output` may have the
// memory of `list`, and then the time does not depend on the length, on average.
void SetElement(std::span<const std::byte> list, int64_t index, const ListElement& element,
                DynamicTensor& output);

}  // namespace circlet::ref
