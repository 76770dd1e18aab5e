#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/memory.h"
#include "graph/op.h"
#include "graph/tensor_type.h"

namespace circlet {

class MappedFile;

// An index into Subgraph::tensors. Tensors keep the index that the file gave them.
using TensorId = int32_t;
inline constexpr TensorId kAbsent = -1;

struct Tensor {
  std::string name;
  TensorType type;                            // As declared; planning infers the real shape.
  std::vector<int64_t> shape_signature = {};  // Empty, or the shape with -1 where it may vary.
  // A constant's values: dense, of the type's size and aligned for its elements. Otherwise null.
  std::span<const std::byte> data = {};
  bool is_variable = false;  // State that a kernel updates in place. `data` is its first value.

  bool constant() const { return data.data() != nullptr && !is_variable; }
  bool has_dynamic_shape() const;
};

struct Node {
  Op op;
  std::vector<TensorId> inputs;  // kAbsent for an optional input that is left out.
  std::vector<TensorId> outputs;
  std::vector<TensorId> intermediates = {};
  int index = 0;          // In the file's subgraph. An inlined node has its caller's.
  std::string name = {};  // Of its first output in the file.
  // The custom code of a CUSTOM node, or the schema's name for an operator that we do not know.
  std::string code = {};
  bool custom = false;
  std::span<const std::byte> custom_options = {};
  // What else the file said, which only writing it back needs: the operator's version, and all of
  // its built-in options, those that `op` ignores included.
  int version = 1;
  std::shared_ptr<const Attributes> stored_options = nullptr;

  std::string_view op_name() const { return code.empty() ? op.name() : code; }
};

std::string ToString(const Node& node);  // "node 12 'stem/fold' (SPACE_TO_DEPTH)"

struct Subgraph {
  std::string name;
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;  // In a runnable order.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  TensorId AddTensor(Tensor tensor);
  // Appends a node, numbered by its position and named after its first output.
  Node& AddNode(Op op, std::vector<TensorId> inputs, std::vector<TensorId> outputs);
};

struct SignatureDef {
  struct Alias {
    std::string name;
    TensorId tensor;
  };
  std::string key;
  int subgraph = 0;
  std::vector<Alias> inputs;
  std::vector<Alias> outputs;
};

struct Metadata {
  std::string name;
  std::span<const std::byte> bytes;
};

// Copies share the storage that the spans point into.
struct Graph {
  std::string format;  // "tflite", "circle" or "nnpackage"; empty if it was built in memory.
  std::string description;
  std::vector<Subgraph> subgraphs;  // The first is the main one.
  std::vector<SignatureDef> signatures;
  std::vector<Metadata> metadata;
  std::span<const std::byte> file_bytes;  // The whole file, if there was just one.

  std::vector<std::shared_ptr<const MappedFile>> mapped_files;
  std::vector<std::shared_ptr<const void>> storage;

  // Keeps `bytes` for as long as any copy of this graph.
  std::span<const std::byte> Keep(AlignedBytes bytes);
};

}  // namespace circlet
