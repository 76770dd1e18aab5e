#include "circlet/model.h"

#include <algorithm>

#include "api/cpp/boundary.h"
#include "api/cpp/internals.h"
#include "base/fork.h"
#include "base/text.h"
#include "formats/load.h"
#include "formats/metadata.h"
#include "formats/package_config.h"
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

std::vector<std::pair<std::string, int>> NamesOf(const std::vector<SignatureDef::Alias>& aliases) {
  std::vector<std::pair<std::string, int>> names;
  for (const SignatureDef::Alias& alias : aliases) names.emplace_back(alias.name, alias.tensor);
  return names;
}

const Subgraph& SubgraphAt(const Graph& graph, size_t index) {
  RequireArgument(index < graph.subgraphs.size(), "there is no subgraph {}: the model has {}",
                  index, graph.subgraphs.size());
  return graph.subgraphs[index];
}

}  // namespace

struct Model::Impl {
  explicit Impl(LoadedModel loaded)
      : graph(std::move(loaded.graph)), package_files(std::move(loaded.package_files)) {
    const Subgraph& main = graph.subgraphs[0];
    inputs = DescribeAll(main, main.inputs);
    outputs = DescribeAll(main, main.outputs);
    for (const SignatureDef& signature : graph.signatures) {
      const Subgraph& subgraph = graph.subgraphs[signature.subgraph];
      signatures.push_back({signature.key, DescribeAll(subgraph, subgraph.inputs, signature.inputs),
                            DescribeAll(subgraph, subgraph.outputs, signature.outputs),
                            signature.subgraph, NamesOf(signature.inputs),
                            NamesOf(signature.outputs)});
    }
  }

  Graph graph;
  std::vector<NamedBytes> package_files;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<Signature> signatures;
  // Made when first asked for: most programs never ask, and scales are copied.
  mutable std::map<size_t, SubgraphInfo> subgraphs;
};

Model::Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

Model Model::Load(const std::string& path) { return Load(path, {}); }

Model Model::Load(const std::string& path, const LoadOptions& options) {
  const FileAccess access = options.map_file ? FileAccess::kMap : FileAccess::kCopy;
  return AtBoundary([&] { return Model(std::make_shared<Impl>(LoadModel(path, access))); });
}

Model Model::FromBytes(std::vector<std::byte> bytes) {
  return AtBoundary([&] {
    const auto kept = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
    LoadedModel loaded = ReadModel(*kept);
    loaded.graph.storage.push_back(kept);
    return Model(std::make_shared<Impl>(std::move(loaded)));
  });
}

Model Model::FromView(std::span<const std::byte> bytes) {
  return AtBoundary([&] { return Model(std::make_shared<Impl>(ReadModel(bytes))); });
}

const std::vector<TensorInfo>& Model::inputs() const { return impl_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return impl_->outputs; }
const std::vector<Signature>& Model::signatures() const { return impl_->signatures; }

const Signature& Model::signature(std::string_view key) const {
  std::vector<std::string> keys;
  for (const Signature& signature : signatures()) {
    if (signature.key == key && !key.empty()) return signature;
    keys.push_back(Format("'{}'", signature.key));
  }
  Fail(ErrorCode::kInvalidArgument, "there is no signature '{}': the model has {}", key,
       keys.empty() ? "none" : Join(keys));
}

const std::string& Model::format() const { return impl_->graph.format; }
const std::string& Model::description() const { return impl_->graph.description; }

std::vector<NamedBytes> Model::files() const {
  if (!impl_->package_files.empty() || impl_->graph.file_bytes.empty()) return impl_->package_files;
  return {{"", impl_->graph.file_bytes}};
}

bool Model::stateful() const {
  const auto keeps_state = [](const Node& node) {
    return node.op.traits().stateful && !node.op.traits().control_flow;
  };
  return std::ranges::any_of(impl_->graph.subgraphs, [&](const Subgraph& subgraph) {
    return std::ranges::any_of(subgraph.tensors, &Tensor::is_variable) ||
           std::ranges::any_of(subgraph.nodes, keeps_state);
  });
}

size_t Model::subgraph_count() const { return impl_->graph.subgraphs.size(); }

const SubgraphInfo& Model::subgraph(size_t index) const {
  const Subgraph& stored = SubgraphAt(impl_->graph, index);
  const ForkBarrier alone;
  auto known = impl_->subgraphs.find(index);
  if (known == impl_->subgraphs.end()) {
    known =
        AtBoundary([&] { return impl_->subgraphs.emplace(index, DescribeSubgraph(stored)).first; });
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

SubgraphMetadata Model::tensor_metadata(size_t subgraph) const {
  SubgraphAt(impl_->graph, subgraph);
  return AtBoundary([&] { return ReadSubgraphMetadata(impl_->graph, static_cast<int>(subgraph)); });
}

std::string Model::packed_file(const std::string& name) const {
  return AtBoundary([&] { return ReadPackedFile(impl_->graph, name); });
}

std::map<std::string, std::string> Model::package_config() const {
  return PackageConfig(impl_->graph);
}

Model Internals::ModelOf(Graph graph) {
  Verify(graph);
  return Model(std::make_shared<Model::Impl>(LoadedModel{std::move(graph)}));
}

const Graph& Internals::GraphOf(const Model& model) { return model.impl_->graph; }

}  // namespace circlet
