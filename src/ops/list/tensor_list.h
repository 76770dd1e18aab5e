#pragma once

// TensorFlow's lists of tensors, which its TensorArray and its loops are made of. A list is an
// opaque scalar whose bytes hold its elements, so an operator that changes one makes a new list.
// An element that was never set reads as zeros. An "element shape" input has -1 for each size that
// is not known, or is the scalar -1 if not even the rank is.

#include <initializer_list>

#include "graph/bound_node.h"

namespace circlet {

inline constexpr TypeSet kListType = DataType::kOpaque;

struct TensorListOp {
  static constexpr OpTraits kTraits = {.custom = true};

 protected:
  // The types of the inputs and outputs. Kernels check the rest, since it depends on the list.
  static Shapes Check(const BoundNode& node, std::initializer_list<TypeSet> inputs,
                      std::initializer_list<TypeSet> outputs) {
    const auto count = static_cast<int>(inputs.size());
    node.RequireCounts(count, count, static_cast<int>(outputs.size()));
    for (int i = 0; i < count; ++i) node.Input(i, inputs.begin()[i]);
    for (int i = 0; i < node.output_count(); ++i) node.Output(i, outputs.begin()[i]);
    return Shapes::AtRunTime();
  }
};

// Inputs: element shape, length.
struct TensorListReserve : TensorListOp {
  static constexpr std::string_view kName = "TensorListReserve";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kIndexTypes, kIndexTypes}, {kListType});
  }
};

// Inputs: element shape, a limit on its length that we do not apply.
struct EmptyTensorList : TensorListReserve {
  static constexpr std::string_view kName = "EmptyTensorList";
};

// Inputs: a tensor whose rows become the elements, element shape.
struct TensorListFromTensor : TensorListOp {
  static constexpr std::string_view kName = "TensorListFromTensor";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kPlainTypes, kIndexTypes}, {kListType});
  }
};

// Inputs: a tensor, the index of each of its rows, element shape, the least length.
struct TensorListScatter : TensorListOp {
  static constexpr std::string_view kName = "TensorListScatterV2";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kPlainTypes, kIndexTypes, kIndexTypes, kIndexTypes}, {kListType});
  }
};

// Inputs: list, a tensor, the index of each of its rows.
struct TensorListScatterInto : TensorListOp {
  static constexpr std::string_view kName = "TensorListScatterIntoExistingList";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kPlainTypes, kIndexTypes}, {kListType});
  }
};

// Inputs: list, index, element.
struct TensorListSetItem : TensorListOp {
  static constexpr std::string_view kName = "TensorListSetItem";
  bool grows = false;

  void Fields(FieldList& field) { field("resize_if_index_out_of_bounds", grows); }
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kIndexTypes, kPlainTypes}, {kListType});
  }
};

// Inputs: list, element.
struct TensorListPushBack : TensorListOp {
  static constexpr std::string_view kName = "TensorListPushBack";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kPlainTypes}, {kListType});
  }
};

// Inputs: list, element shape. Outputs: the shorter list, its last element.
struct TensorListPopBack : TensorListOp {
  static constexpr std::string_view kName = "TensorListPopBack";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kIndexTypes}, {kListType, kPlainTypes});
  }
};

// Inputs: list, length.
struct TensorListResize : TensorListOp {
  static constexpr std::string_view kName = "TensorListResize";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kIndexTypes}, {kListType});
  }
};

struct TensorListLength : TensorListOp {
  static constexpr std::string_view kName = "TensorListLength";
  Shapes Infer(const BoundNode& node) const { return Check(node, {kListType}, {kIndexTypes}); }
};

struct TensorListElementShape : TensorListLength {
  static constexpr std::string_view kName = "TensorListElementShape";
};

// Inputs: list, index, element shape.
struct TensorListGetItem : TensorListOp {
  static constexpr std::string_view kName = "TensorListGetItem";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kIndexTypes, kIndexTypes}, {kPlainTypes});
  }
};

// Stacks the elements at a vector of indices.
struct TensorListGather : TensorListGetItem {
  static constexpr std::string_view kName = "TensorListGather";
};

// Inputs: list, element shape.
struct TensorListStack : TensorListOp {
  static constexpr std::string_view kName = "TensorListStack";
  int64_t length = -1;  // That the list must have, unless negative.

  void Fields(FieldList& field) { field("num_elements", length); }
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kIndexTypes}, {kPlainTypes});
  }
};

// Joins the elements along their first axis. Inputs: list, element shape, the first size of each
// element that was never set. Outputs: the tensor, each element's first size.
struct TensorListConcat : TensorListOp {
  static constexpr std::string_view kName = "TensorListConcatV2";
  Shapes Infer(const BoundNode& node) const {
    return Check(node, {kListType, kIndexTypes, kIndexTypes}, {kPlainTypes, kIndexTypes});
  }
};

}  // namespace circlet
