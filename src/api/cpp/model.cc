#include "circlet/model.h"

#include <mutex>

#include "api/cpp/boundary.h"
#include "api/cpp/internals.h"
#include "base/text.h"
#include "formats/load.h"
#include "formats/metadata.h"
#include "graph/describe.h"
#include "graph/verify.h"

namespace circlet {
namespace {

std::vector<TensorInfo> DescribeAll(const Subgraph& subgraph, const std::vector<TensorId>& tensors,
                                    const std::vector<SignatureDef::Alias>& aliases = {}) {
  std::map<TensorId, std::string_view> names;
  for (const SignatureDef::Alias& alias : aliases) names.emplace(alias.tensor, alias.name);
  std::vector<TensorInfo> infos;
  for (const TensorId id : tensors) {
    TensorInfo& info = infos.emplace_back(DescribeTensor(subgraph, id));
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
                            DescribeAll(subgraph, subgraph.outputs, signature.outputs),
                            signature.subgraph});
    }
  }

  Graph graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<Signature> signatures;
  // Made when first asked for: most programs never ask, and scales are copied.
  mutable std::mutex mutex;
  mutable std::map<size_t, SubgraphInfo> subgraphs;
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

size_t Model::subgraph_count() const { return impl_->graph.subgraphs.size(); }

const SubgraphInfo& Model::subgraph(size_t index) const {
  RequireArgument(index < subgraph_count(), "there is no subgraph {}: the model has {}", index,
                  subgraph_count());
  const std::lock_guard lock(impl_->mutex);
  auto known = impl_->subgraphs.find(index);
  if (known == impl_->subgraphs.end()) {
    known = AtBoundary([&] {
      return impl_->subgraphs.emplace(index, DescribeSubgraph(impl_->graph.subgraphs[index])).first;
    });
  }
  return known->second;
}

std::map<std::string, std::span<const std::byte>> Model::metadata() const {
  std::map<std::string, std::span<const std::byte>> buffers;
  for (const Metadata& entry : impl_->graph.metadata) buffers.emplace(entry.name, entry.bytes);
  return buffers;
}

std::vector<std::string> Model::labels(size_t output) const {
  RequireArgument(output < outputs().size(), "there is no output {}: the model has {}", output,
                  outputs().size());
  return AtBoundary([&]() -> std::vector<std::string> {
    const std::vector<TensorMetadata> stated = ReadSubgraphMetadata(impl_->graph, 0).outputs;
    if (stated.empty()) return {};
    const TensorMetadata& files = stated[output];
    const std::string& name = files.axis_labels.empty() ? files.value_labels : files.axis_labels;
    if (name.empty()) return {};
    const std::string text = ReadPackedFile(impl_->graph, name);
    const auto lines = TrimmedLines(text);
    return {lines.begin(), lines.end()};
  });
}

Model Internals::ModelOf(Graph graph) {
  Verify(graph);
  return Model(std::make_shared<Model::Impl>(std::move(graph)));
}

const Graph& Internals::GraphOf(const Model& model) { return model.impl_->graph; }

TensorInfo Internals::Describe(const Subgraph& subgraph, TensorId tensor) {
  return DescribeTensor(subgraph, tensor);
}

}  // namespace circlet
