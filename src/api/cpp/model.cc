#include "circlet/model.h"

#include "api/cpp/boundary.h"
#include "api/cpp/internals.h"
#include "formats/load.h"
#include "graph/verify.h"

namespace circlet {
namespace {

std::vector<TensorInfo> DescribeAll(const Subgraph& subgraph, const std::vector<TensorId>& tensors,
                                    const std::vector<SignatureDef::Alias>& aliases = {}) {
  std::map<TensorId, std::string_view> names;
  for (const SignatureDef::Alias& alias : aliases) names.emplace(alias.tensor, alias.name);
  std::vector<TensorInfo> infos;
  for (const TensorId id : tensors) {
    TensorInfo& info = infos.emplace_back(Internals::Describe(subgraph, id));
    if (const auto name = names.find(id); name != names.end()) info.name = name->second;
  }
  return infos;
}

}  // namespace

struct Model::Impl {
  explicit Impl(Graph verified) : graph(std::move(verified)) {
    const Subgraph& main = graph.subgraphs[0];
    inputs = DescribeAll(main, main.inputs);
    outputs = DescribeAll(main, main.outputs);
    for (const SignatureDef& signature : graph.signatures) {
      const Subgraph& subgraph = graph.subgraphs[signature.subgraph];
      signatures.push_back({signature.key, DescribeAll(subgraph, subgraph.inputs, signature.inputs),
                            DescribeAll(subgraph, subgraph.outputs, signature.outputs)});
    }
  }

  Graph graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<Signature> signatures;
};

Model::Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

Model Model::Load(const std::string& path) {
  return AtBoundary([&] { return Model(std::make_shared<Impl>(LoadGraph(path))); });
}

Model Model::FromBytes(std::vector<std::byte> bytes) {
  return AtBoundary([&] {
    const auto kept = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
    Graph graph = ReadGraph(*kept);
    graph.storage.push_back(kept);
    return Model(std::make_shared<Impl>(std::move(graph)));
  });
}

Model Model::FromView(std::span<const std::byte> bytes) {
  return AtBoundary([&] { return Model(std::make_shared<Impl>(ReadGraph(bytes))); });
}

const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs; }
const std::vector<Signature>& Model::signatures() const { return impl_->signatures; }

Model Internals::ModelOf(Graph graph) {
  Verify(graph);
  return Model(std::make_shared<Model::Impl>(std::move(graph)));
}

const Graph& Internals::GraphOf(const Model& model) { return model.impl_->graph; }

TensorInfo Internals::Describe(const Subgraph& subgraph, TensorId tensor) {
  const Tensor& declared = subgraph.tensors[tensor];
  TensorInfo info{tensor, declared.name, declared.type.dtype, declared.type.shape.ToVector(),
                  declared.shape_signature};
  if (info.shape_signature.empty()) info.shape_signature = info.shape;
  if (const auto& quantization = declared.type.quantization) {
    info.scales = quantization->scales;
    info.zero_points = quantization->zero_points;
    info.quantized_dimension = quantization->axis;
  }
  return info;
}

}  // namespace circlet
