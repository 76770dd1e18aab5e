#include "formats/tflite/reader.h"

#include "formats/tflite/nodes.h"
#include "formats/tflite/tensors.h"
#include "graph/verify.h"

namespace circlet {
namespace tflite {
namespace {

constexpr size_t kHeaderBytes = 8;  // The root table's offset, then the identifier.
constexpr std::string_view kTfLiteIdentifier = "TFL3";
constexpr std::string_view kCircleIdentifier = "CIR0";
constexpr int kCircleDataFormatSlot = 5;

std::string_view IdentifierOf(Bytes bytes) {
  if (bytes.size() < kHeaderBytes) return {};
  return {reinterpret_cast<const char*>(bytes.data()) + 4, 4};
}

// The caller supplies an input, whatever its buffer holds. An empty tensor that nothing supplies is
// a constant, although no buffer can say so.
void SettleConstants(Subgraph& subgraph) {
  std::vector<bool> supplied(subgraph.tensors.size());
  const auto supply = [&](const std::vector<TensorId>& ids) {
    for (const TensorId id : ids) {
      if (static_cast<size_t>(id) < supplied.size()) supplied[id] = true;
    }
  };
  supply(subgraph.inputs);
  for (size_t id = 0; id < supplied.size(); ++id) {
    if (supplied[id] && !subgraph.tensors[id].is_variable) subgraph.tensors[id].data = {};
  }
  for (const Node& node : subgraph.nodes) supply(node.outputs);
  alignas(kAlignment) static constexpr std::byte kNothing{};
  for (size_t id = 0; id < supplied.size(); ++id) {
    Tensor& tensor = subgraph.tensors[id];
    if (!supplied[id] && !tensor.is_variable && tensor.type.elements() == 0 &&
        tensor.type.dtype != DataType::kString) {
      tensor.data = Bytes(&kNothing, size_t{0});
    }
  }
}

Subgraph ReadSubgraph(Source& source, const schema::SubGraph& stored, TensorReader& tensors) {
  RequireSupported(!source.circle() || source.Scalar<int8_t>(&stored, kCircleDataFormatSlot) == 0,
                   "the CHANNELS_FIRST data format is not implemented");
  source.Charge(sizeof(Subgraph));
  Subgraph subgraph{source.Text(stored.name()), tensors.Read(stored)};
  subgraph.inputs = source.List<TensorId>(stored.inputs());
  subgraph.outputs = source.List<TensorId>(stored.outputs());
  subgraph.nodes.reserve(Count(stored.operators()));
  for (size_t i = 0; i < Count(stored.operators()); ++i) {
    try {
      ReadNode(source, *stored.operators()->Get(i), subgraph);
    } catch (...) {
      RethrowAt(Format("node {}", i));
    }
  }
  SettleConstants(subgraph);
  return subgraph;
}

// A Model describes the inputs and outputs of its main subgraph and of each signature.
void ChargeForInterface(Source& source, const Subgraph& subgraph) {
  for (const auto* ids : {&subgraph.inputs, &subgraph.outputs}) {
    for (const TensorId id : *ids) {
      source.Charge(sizeof(Tensor));
      if (static_cast<size_t>(id) >= subgraph.tensors.size()) continue;
      const Tensor& tensor = subgraph.tensors[id];
      const size_t scales = tensor.type.quantized() ? tensor.type.quantization->scales.size() : 0;
      source.Charge(tensor.name.size() + scales * sizeof(int64_t));
    }
  }
}

std::vector<SignatureDef::Alias> ReadAliases(
    Source& source, const flatbuffers::Vector<flatbuffers::Offset<schema::TensorMap>>* stored) {
  source.Charge(Count(stored) * sizeof(SignatureDef::Alias));
  std::vector<SignatureDef::Alias> aliases(Count(stored));
  for (size_t i = 0; i < aliases.size(); ++i) {
    const schema::TensorMap& alias = *stored->Get(i);
    aliases[i] = {source.Text(alias.name()), static_cast<TensorId>(alias.tensor_index())};
  }
  return aliases;
}

void ReadSignatures(Source& source, Graph& graph) {
  const auto* signatures = source.model().signature_defs();
  graph.signatures.resize(Count(signatures));
  for (size_t i = 0; i < Count(signatures); ++i) {
    const schema::SignatureDef& stored = *signatures->Get(i);
    graph.signatures[i] = {
        source.Text(stored.signature_key()), static_cast<int>(stored.subgraph_index()),
        ReadAliases(source, stored.inputs()), ReadAliases(source, stored.outputs())};
    if (stored.subgraph_index() < graph.subgraphs.size()) {
      ChargeForInterface(source, graph.subgraphs[stored.subgraph_index()]);
    }
  }
}

void ReadMetadata(Source& source, Graph& graph) {
  const auto* metadata = source.model().metadata();
  for (size_t i = 0; i < Count(metadata); ++i) {
    const schema::Metadata& stored = *metadata->Get(i);
    // Tools that strip buffers leave such entries behind, and inference does not need them.
    if (stored.buffer() >= Count(source.model().buffers())) continue;
    graph.metadata.push_back({source.Text(stored.name()), source.Buffer(stored.buffer())});
  }
}

void ReadModel(Source& source, Graph& graph) {
  const schema::Model& model = source.model();
  graph.format = source.circle() ? "circle" : "tflite";
  graph.description = source.Text(model.description());
  TensorReader tensors(source, graph);
  for (size_t i = 0; i < Count(model.subgraphs()); ++i) {
    try {
      graph.subgraphs.push_back(ReadSubgraph(source, *model.subgraphs()->Get(i), tensors));
    } catch (...) {
      if (i == 0) throw;
      RethrowAt(Format("subgraph {}", i));
    }
  }
  if (!graph.subgraphs.empty()) ChargeForInterface(source, graph.subgraphs[0]);
  ReadSignatures(source, graph);
  ReadMetadata(source, graph);
}

}  // namespace
}  // namespace tflite

bool IsFlatBufferModel(std::span<const std::byte> bytes) {
  const std::string_view identifier = tflite::IdentifierOf(bytes);
  return identifier == tflite::kTfLiteIdentifier || identifier == tflite::kCircleIdentifier;
}

Graph ReadFlatBufferModel(std::span<const std::byte> bytes) {
  Require(!bytes.empty(), "the file is empty; expected a TFLite or Circle model");
  Require(bytes.size() >= tflite::kHeaderBytes,
          "the file is truncated: {} bytes are too few for a TFLite or Circle model", bytes.size());
  const std::string_view identifier = tflite::IdentifierOf(bytes);
  Require(IsFlatBufferModel(bytes),
          "not a TFLite or Circle model: its identifier is '{}'; expected '{}' or '{}'", identifier,
          tflite::kTfLiteIdentifier, tflite::kCircleIdentifier);
  Graph graph;
  const bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) == 0;
  graph.file_bytes = aligned ? bytes : graph.Keep(AlignedBytes::CopyOf(bytes));
  tflite::Source source(graph.file_bytes, identifier == tflite::kCircleIdentifier);
  tflite::ReadModel(source, graph);
  Verify(graph);
  return graph;
}

}  // namespace circlet
