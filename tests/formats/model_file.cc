#include "formats/model_file.h"

#include "formats/load.h"
#include "support/seeds.h"

namespace circlet::test {

uint32_t ModelFile::AddBuffer(const Value& value) {
  const std::vector<uint8_t> bytes = value.As<uint8_t>();
  buffers.push_back(schema::CreateBufferDirect(builder, &bytes));
  return static_cast<uint32_t>(buffers.size() - 1);
}

void ModelFile::AddCode(int old_code, int code, const char* custom_code) {
  codes.push_back(schema::CreateOperatorCodeDirect(builder, static_cast<int8_t>(old_code),
                                                   custom_code, 1, code));
}

int32_t ModelFile::AddTensor(const TensorFields& fields) {
  tensors.push_back(schema::CreateTensorDirect(
      builder, &fields.shape, static_cast<int8_t>(fields.type), fields.buffer, fields.name.c_str(),
      fields.quantization, false, fields.sparsity));
  return static_cast<int32_t>(tensors.size() - 1);
}

void ModelFile::AddNode(const NodeFields& fields) {
  nodes.push_back(schema::CreateOperatorDirect(
      builder, fields.code, &fields.inputs, &fields.outputs,
      static_cast<uint8_t>(fields.options_kind), fields.options.o, &fields.custom_options));
}

void ModelFile::SetOnlyNode(int options_kind, Offset<void> options,
                            const std::vector<uint8_t>& custom_options) {
  inputs = {AddTensor({.shape = {2}, .name = "x"})};
  outputs = {AddTensor({.shape = {2}, .name = "y"})};
  AddNode({inputs, outputs, options_kind, options, custom_options});
}

std::vector<std::byte> ModelFile::Finish(const char* identifier) {
  const std::vector subgraphs = {
      schema::CreateSubGraphDirect(builder, &tensors, &inputs, &outputs, &nodes)};
  builder.Finish(schema::CreateModelDirect(builder, 3, &codes, &subgraphs, nullptr, &buffers,
                                           nullptr, &signatures),
                 identifier);
  const auto* begin = reinterpret_cast<const std::byte*>(builder.GetBufferPointer());
  SaveSeed({begin, builder.GetSize()});
  return {begin, begin + builder.GetSize()};
}

Graph ModelFile::Read(const char* identifier) {
  const auto bytes = std::make_shared<const std::vector<std::byte>>(Finish(identifier));
  Graph graph = ReadGraph(*bytes);
  graph.storage.push_back(bytes);
  return graph;
}

}  // namespace circlet::test
