#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "schema/model_generated.h"
#include "support/tensors.h"

namespace circlet::test {

template <typename T>
using Offset = flatbuffers::Offset<T>;

// Writes a model file of one subgraph. The members are public so that tests can break them.
struct ModelFile {
  struct TensorFields {
    std::vector<int32_t> shape = {};
    int type = 0;  // The file's code for it.
    uint32_t buffer = 0;
    Offset<schema::QuantizationParameters> quantization = 0;
    Offset<schema::SparsityParameters> sparsity = 0;
    std::string name = "t";
  };
  struct NodeFields {
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
    int options_kind = 0;
    Offset<void> options = 0;
    std::vector<uint8_t> custom_options = {};
    uint32_t code = 0;
  };

  uint32_t AddBuffer(const Value& value);
  void AddCode(int old_code, int code, const char* custom_code = nullptr);
  int32_t AddTensor(const TensorFields& fields);
  void AddNode(const NodeFields& fields);
  // Makes the model one node, from a float32[2] input to a float32[2] output.
  void SetOnlyNode(int options_kind = 0, Offset<void> options = 0,
                   const std::vector<uint8_t>& custom_options = {});

  std::vector<std::byte> Finish(const char* identifier = "TFL3");
  Graph Read(const char* identifier = "TFL3");  // The graph keeps the bytes.

  flatbuffers::FlatBufferBuilder builder;
  std::vector<Offset<schema::Buffer>> buffers = {schema::CreateBuffer(builder)};
  std::vector<Offset<schema::OperatorCode>> codes;
  std::vector<Offset<schema::Tensor>> tensors;
  std::vector<Offset<schema::Operator>> nodes;
  std::vector<Offset<schema::SignatureDef>> signatures;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
};

}  // namespace circlet::test
