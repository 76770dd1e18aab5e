#include "model.h"

#include <algorithm>

#include "../tflite/types.h"
#include "layout.h"
#include "status.h"

namespace {

using circlet::litert_c::Get;
using circlet::litert_c::GetItem;
using Port = LiteRtSignatureT::Port;

constexpr char kDefaultKey[] = "<placeholder signature>";
constexpr auto kAddress = [](auto& item) { return &item; };
constexpr auto kName = [](const Port& port) { return port.name.c_str(); };
constexpr auto kTensor = [](const Port& port) { return port.tensor; };

std::vector<LiteRtTensorT> Describe(const circlet::SubgraphInfo& subgraph,
                                    const std::vector<int>& indices) {
  std::vector<LiteRtTensorT> tensors;
  for (const int index : indices) {
    const circlet::TensorInfo& info = subgraph.tensors[index];
    tensors.push_back({info, {info.zero_points.begin(), info.zero_points.end()}});
  }
  return tensors;
}

std::vector<Port> Name(const std::vector<circlet::TensorInfo>& names,
                       std::vector<LiteRtTensorT>& tensors) {
  std::vector<Port> ports;
  for (size_t i = 0; i < names.size(); ++i) ports.push_back({names[i].name, &tensors[i]});
  return ports;
}

LiteRtStatus Find(const std::vector<Port>& ports, const char* name, LiteRtTensor* tensor) {
  if (name == nullptr) return kLiteRtStatusErrorInvalidArgument;
  const auto found = std::ranges::find(ports, name, &Port::name);
  return found == ports.end() ? kLiteRtStatusErrorNotFound : Get(&*found, tensor, kTensor);
}

LiteRtQuantizationTypeId QuantizationOf(const LiteRtTensorT& tensor) {
  if (tensor.info.scales.empty()) return kLiteRtQuantizationNone;
  return tensor.info.scales.size() == 1 ? kLiteRtQuantizationPerTensor
                                        : kLiteRtQuantizationPerChannel;
}

}  // namespace

std::vector<circlet::Signature> circlet::litert_c::SignaturesOf(const Model& model) {
  if (!model.signatures().empty()) return model.signatures();
  return {{"", model.inputs(), model.outputs()}};
}

LiteRtModelT::LiteRtModelT(const circlet::Model& source) : model(source) {
  for (size_t i = 0; i < model.subgraph_count(); ++i) {
    const circlet::SubgraphInfo& subgraph = model.subgraph(i);
    subgraphs.push_back(
        {Describe(subgraph, subgraph.inputs), Describe(subgraph, subgraph.outputs)});
  }
  for (const circlet::Signature& signature : circlet::litert_c::SignaturesOf(model)) {
    LiteRtSubgraphT& subgraph = subgraphs[signature.subgraph];
    signatures.push_back({signature.key.empty() ? kDefaultKey : signature.key, &subgraph,
                          Name(signature.inputs, subgraph.inputs),
                          Name(signature.outputs, subgraph.outputs)});
  }
}

LiteRtStatus LiteRtCreateModelFromFile(LiteRtEnvironment, const char* path, LiteRtModel* model) {
  return Get(path, model, [&](char) { return new LiteRtModelT(circlet::Model::Load(path)); });
}

LiteRtStatus LiteRtCreateModelFromBuffer(LiteRtEnvironment, const void* bytes, size_t size,
                                         LiteRtModel* model) {
  return Get(static_cast<const std::byte*>(bytes), model, [&](const std::byte& first) {
    return new LiteRtModelT(circlet::Model::FromView({&first, size}));
  });
}

void LiteRtDestroyModel(LiteRtModel model) { delete model; }

LiteRtStatus LiteRtGetModelMetadata(LiteRtModel model, const char* key, const void** bytes,
                                    size_t* size) {
  if (!model || !key || !bytes || !size) return kLiteRtStatusErrorInvalidArgument;
  const auto metadata = model->model.metadata();
  const auto found = metadata.find(key);
  if (found == metadata.end()) return kLiteRtStatusErrorNotFound;
  *bytes = found->second.data();
  *size = found->second.size();
  return kLiteRtStatusOk;
}

LiteRtStatus LiteRtGetDefaultSignatureKey(const char** key) {
  return Get(kDefaultKey, key, kAddress);
}

LiteRtStatus LiteRtGetNumModelSignatures(LiteRtModel model, LiteRtParamIndex* count) {
  return Get(model, count, [](auto& owner) { return owner.signatures.size(); });
}

LiteRtStatus LiteRtGetModelSignature(LiteRtModel model, LiteRtParamIndex index,
                                     LiteRtSignature* signature) {
  return GetItem(model, &LiteRtModelT::signatures, index, signature, kAddress);
}

LiteRtStatus LiteRtGetSignatureKey(LiteRtSignature signature, const char** key) {
  return Get(signature, key, [](auto& owner) { return owner.key.c_str(); });
}

LiteRtStatus LiteRtGetSignatureSubgraph(LiteRtSignature signature, LiteRtSubgraph* subgraph) {
  return Get(signature, subgraph, [](auto& owner) { return owner.subgraph; });
}

LiteRtStatus LiteRtGetNumSignatureInputs(LiteRtSignature signature, LiteRtParamIndex* count) {
  return Get(signature, count, [](auto& owner) { return owner.inputs.size(); });
}

LiteRtStatus LiteRtGetSignatureInputName(LiteRtSignature signature, LiteRtParamIndex index,
                                         const char** name) {
  return GetItem(signature, &LiteRtSignatureT::inputs, index, name, kName);
}

LiteRtStatus LiteRtGetSignatureInputTensor(LiteRtSignature signature, const char* name,
                                           LiteRtTensor* tensor) {
  return signature ? Find(signature->inputs, name, tensor) : kLiteRtStatusErrorInvalidArgument;
}

LiteRtStatus LiteRtGetSignatureInputTensorByIndex(LiteRtSignature signature, LiteRtParamIndex index,
                                                  LiteRtTensor* tensor) {
  return GetItem(signature, &LiteRtSignatureT::inputs, index, tensor, kTensor);
}

LiteRtStatus LiteRtGetNumSubgraphInputs(LiteRtSubgraph subgraph, LiteRtParamIndex* count) {
  return Get(subgraph, count, [](auto& owner) { return owner.inputs.size(); });
}

LiteRtStatus LiteRtGetSubgraphInput(LiteRtSubgraph subgraph, LiteRtParamIndex index,
                                    LiteRtTensor* tensor) {
  return GetItem(subgraph, &LiteRtSubgraphT::inputs, index, tensor, kAddress);
}

LiteRtStatus LiteRtGetNumSignatureOutputs(LiteRtSignature signature, LiteRtParamIndex* count) {
  return Get(signature, count, [](auto& owner) { return owner.outputs.size(); });
}

LiteRtStatus LiteRtGetSignatureOutputName(LiteRtSignature signature, LiteRtParamIndex index,
                                          const char** name) {
  return GetItem(signature, &LiteRtSignatureT::outputs, index, name, kName);
}

LiteRtStatus LiteRtGetSignatureOutputTensor(LiteRtSignature signature, const char* name,
                                            LiteRtTensor* tensor) {
  return signature ? Find(signature->outputs, name, tensor) : kLiteRtStatusErrorInvalidArgument;
}

LiteRtStatus LiteRtGetSignatureOutputTensorByIndex(LiteRtSignature signature,
                                                   LiteRtParamIndex index, LiteRtTensor* tensor) {
  return GetItem(signature, &LiteRtSignatureT::outputs, index, tensor, kTensor);
}

LiteRtStatus LiteRtGetNumSubgraphOutputs(LiteRtSubgraph subgraph, LiteRtParamIndex* count) {
  return Get(subgraph, count, [](auto& owner) { return owner.outputs.size(); });
}

LiteRtStatus LiteRtGetSubgraphOutput(LiteRtSubgraph subgraph, LiteRtParamIndex index,
                                     LiteRtTensor* tensor) {
  return GetItem(subgraph, &LiteRtSubgraphT::outputs, index, tensor, kAddress);
}

LiteRtStatus LiteRtGetMainModelSubgraphIndex(LiteRtModel model, LiteRtParamIndex* index) {
  return Get(model, index, [](auto&) { return 0; });
}

LiteRtStatus LiteRtGetNumModelSubgraphs(LiteRtModel model, LiteRtParamIndex* count) {
  return Get(model, count, [](auto& owner) { return owner.subgraphs.size(); });
}

LiteRtStatus LiteRtGetModelSubgraph(LiteRtModel model, LiteRtParamIndex index,
                                    LiteRtSubgraph* subgraph) {
  return GetItem(model, &LiteRtModelT::subgraphs, index, subgraph, kAddress);
}

LiteRtStatus LiteRtGetTensorName(LiteRtTensor tensor, const char** name) {
  return Get(tensor, name, [](auto& owner) { return owner.info.name.c_str(); });
}

LiteRtStatus LiteRtGetTensorIndex(LiteRtTensor tensor, uint32_t* index) {
  return Get(tensor, index, [](auto& owner) { return owner.info.index; });
}

LiteRtStatus LiteRtGetTensorTypeId(LiteRtTensor tensor, LiteRtTensorTypeId* id) {
  return Get(tensor, id, [](auto&) { return kLiteRtRankedTensorType; });
}

LiteRtStatus LiteRtGetRankedTensorType(LiteRtTensor tensor, LiteRtRankedTensorType* type) {
  return Get(tensor, type, [](auto& owner) {
    return LiteRtRankedTensorType{
        static_cast<LiteRtElementType>(circlet::tflite_c::TypeCode(owner.info.type)),
        circlet::litert_c::LayoutOf(owner.info.shape)};
  });
}

LiteRtStatus LiteRtGetQuantizationTypeId(LiteRtTensor tensor, LiteRtQuantizationTypeId* id) {
  return Get(tensor, id, QuantizationOf);
}

LiteRtStatus LiteRtGetPerTensorQuantization(LiteRtTensor tensor,
                                            LiteRtQuantizationPerTensor* quantization) {
  if (tensor && QuantizationOf(*tensor) != kLiteRtQuantizationPerTensor)
    return kLiteRtStatusErrorInvalidIrType;
  return Get(tensor, quantization, [](auto& owner) {
    return LiteRtQuantizationPerTensor{owner.info.scales[0], owner.zero_points.at(0)};
  });
}

LiteRtStatus LiteRtGetPerChannelQuantization(LiteRtTensor tensor,
                                             LiteRtQuantizationPerChannel* quantization) {
  if (tensor && QuantizationOf(*tensor) != kLiteRtQuantizationPerChannel)
    return kLiteRtStatusErrorInvalidIrType;
  return Get(tensor, quantization, [](auto& owner) {
    return LiteRtQuantizationPerChannel{owner.info.quantized_dimension, owner.info.scales.size(),
                                        owner.info.scales.data(), owner.zero_points.data()};
  });
}
