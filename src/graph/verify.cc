#include "graph/verify.h"

#include <algorithm>

#include "base/error.h"
#include "graph/strings.h"

namespace circlet {
namespace {

void VerifyTensor(const Tensor& tensor) {
  const TensorType& type = tensor.type;
  VerifyQuantization(type);
  Require(tensor.shape_signature.empty() || std::ssize(tensor.shape_signature) == type.rank(),
          "shape signature {} does not match shape {}", tensor.shape_signature, type.shape);
  Require(!tensor.is_variable || ElementSize(type.dtype) != 0, "a variable cannot be {}",
          type.dtype);
  if (tensor.data.data() == nullptr || type.dtype == DataType::kOpaque) return;
  if (type.dtype == DataType::kString) return CheckStrings(tensor.data, type.elements());
  Require(tensor.data.size() == type.bytes(), "holds {} bytes, but {} needs {}", tensor.data.size(),
          type, type.bytes());
  Require(reinterpret_cast<uintptr_t>(tensor.data.data()) % ElementAlignment(type.dtype) == 0,
          "its data is not aligned for {}", type.dtype);
}

// Follows which tensors hold a value as the nodes run.
class DataFlow {
 public:
  explicit DataFlow(const Subgraph& subgraph) : tensors_(subgraph.tensors) {
    for (const Tensor& tensor : tensors_)
      defined_.push_back(tensor.constant() || tensor.is_variable);
  }

  void CheckIndex(TensorId id) const {
    Require(id >= 0 && id < std::ssize(tensors_), "tensor index {} is out of range: there are {}",
            id, tensors_.size());
  }

  // An empty tensor has no values to wait for, and writers leave such constants without a buffer.
  void Read(TensorId id) {
    CheckIndex(id);
    Require(defined_[id] || tensors_[id].type.elements() == 0,
            "tensor {} '{}' is read before anything gives it a value", id, tensors_[id].name);
    defined_[id] = true;
  }

  void Write(TensorId id) {
    CheckIndex(id);
    Require(!defined_[id], "tensor {} '{}' is written although it already has a value", id,
            tensors_[id].name);
    defined_[id] = true;
  }

  void Supply(TensorId id) {
    CheckIndex(id);
    defined_[id] = true;
  }

 private:
  const std::vector<Tensor>& tensors_;
  std::vector<bool> defined_;
};

void VerifySubgraph(const Subgraph& subgraph, int subgraph_count) {
  for (size_t i = 0; i < subgraph.tensors.size(); ++i) {
    try {
      VerifyTensor(subgraph.tensors[i]);
    } catch (...) {
      RethrowAt(Format("tensor {} '{}'", i, subgraph.tensors[i].name));
    }
  }
  DataFlow flow(subgraph);
  for (const TensorId id : subgraph.inputs) flow.Supply(id);
  for (const Node& node : subgraph.nodes) {
    try {
      for (const TensorId id : node.inputs) {
        if (id != kAbsent) flow.Read(id);
      }
      for (const TensorId id : node.intermediates) flow.CheckIndex(id);
      for (const TensorId id : node.outputs) flow.Write(id);
      for (const int callee : node.op.subgraphs()) {
        Require(callee >= 0 && callee < subgraph_count,
                "subgraph index {} is out of range: there are {}", callee, subgraph_count);
      }
    } catch (...) {
      RethrowAt(ToString(node));
    }
  }
  for (const TensorId id : subgraph.outputs) flow.Read(id);
}

// The longest chain of subgraphs that starts at `index`. `heights` is 0 until that is known.
int Height(const Graph& graph, int index, int depth, std::vector<int>& heights) {
  constexpr int kVisiting = -1;
  Require(heights[index] != kVisiting, "subgraph {} calls itself, and recursion is not allowed",
          index);
  RequireSupported(depth + std::max(heights[index], 1) <= kMaxSubgraphDepth,
                   "subgraphs nest deeper than the limit of {}", kMaxSubgraphDepth);
  if (heights[index] != 0) return heights[index];
  heights[index] = kVisiting;
  int below = 0;
  for (const Node& node : graph.subgraphs[index].nodes) {
    for (const int callee : node.op.subgraphs()) {
      below = std::max(below, Height(graph, callee, depth + 1, heights));
    }
  }
  return heights[index] = below + 1;
}

void VerifySignature(const SignatureDef& signature, const Graph& graph) {
  Require(signature.subgraph >= 0 && signature.subgraph < std::ssize(graph.subgraphs),
          "signature '{}' names subgraph {}, but there are {}", signature.key, signature.subgraph,
          graph.subgraphs.size());
  const auto count = std::ssize(graph.subgraphs[signature.subgraph].tensors);
  for (const auto* aliases : {&signature.inputs, &signature.outputs}) {
    for (const SignatureDef::Alias& alias : *aliases) {
      Require(alias.tensor >= 0 && alias.tensor < count,
              "signature '{}' names tensor {}, but there are {}", signature.key, alias.tensor,
              count);
    }
  }
}

}  // namespace

void VerifyQuantization(const TensorType& type) {
  if (!type.quantized()) return;
  const Quantization& quantization = *type.quantization;
  const auto count = static_cast<int64_t>(quantization.scales.size());
  Require(count > 0 && quantization.zero_points.size() == quantization.scales.size(),
          "has {} scales and {} zero points", count, quantization.zero_points.size());
  if (const int block = quantization.block_size; block != 0) {
    Require(block > 0 && type.shape.back() % block == 0 && type.elements() / block == count,
            "{} scales for blocks of {} do not cover {}", count, block, type);
  } else if (count > 1) {
    const int axis = quantization.axis;
    Require(axis >= 0 && axis < type.rank() && type.shape[axis] == count,
            "{} scales do not match axis {} of {}", count, axis, type);
  }
}

void Verify(const Graph& graph) {
  const auto count = static_cast<int>(graph.subgraphs.size());
  Require(count > 0, "the model has no subgraph");
  for (int i = 0; i < count; ++i) {
    try {
      VerifySubgraph(graph.subgraphs[i], count);
    } catch (...) {
      if (i == 0) throw;
      RethrowAt(Format("subgraph {}", i));
    }
  }
  std::vector<int> heights(count);
  for (int i = 0; i < count; ++i) Height(graph, i, 0, heights);
  for (const SignatureDef& signature : graph.signatures) VerifySignature(signature, graph);
}

}  // namespace circlet
