#include "formats/nnpackage/connect.h"

#include <map>

#include "base/error.h"
#include "graph/verify.h"
#include "ops/control/control_flow.h"
#include "ops/math/conversion.h"
#include "ops/registry.h"
#include "ops/tensor/reshape.h"

namespace circlet::nnpackage {
namespace {

// Gathers the models' subgraphs into one graph, where their numbers and names must not collide.
class Merger {
 public:
  explicit Merger(Graph& graph) : graph_(graph) {}

  // Returns the index of the model's main subgraph.
  int Add(Graph model) {
    const auto first = static_cast<int>(graph_.subgraphs.size());
    for (Subgraph& subgraph : model.subgraphs) {
      for (Node& node : subgraph.nodes) Relocate(node.op, first);
      graph_.subgraphs.push_back(std::move(subgraph));
    }
    ShareStorage(model, graph_);
    return first;
  }

 private:
  void Relocate(Op& op, int first) {
    if (op.subgraphs().empty() && op.name() != "VAR_HANDLE" && op.name() != "HASHTABLE") return;
    Attributes attributes = op.attributes();
    for (Attribute& attribute : attributes) {
      if (attribute.name == "container") attribute.text = Format("{}/{}", first, attribute.text);
      for (int64_t& value : attribute.ints) {
        if (attribute.name.find("subgraph") != std::string::npos) value += first;
        if (attribute.name == "table_id") {
          value = tables_.emplace(std::pair(first, value), std::ssize(tables_)).first->second;
        }
      }
    }
    op = Op(*OpRegistry::Get().Find(op.name()), attributes);
  }

  Graph& graph_;
  std::map<std::pair<int, int64_t>, int64_t> tables_;
};

// Builds the main subgraph.
class Wiring {
 public:
  Wiring(const Graph& graph, const Manifest& manifest, const std::vector<int>& entries)
      : manifest_(manifest) {
    for (const int entry : entries) {
      const Subgraph& subgraph = graph.subgraphs[entry];
      models_.push_back({entry, &subgraph, std::vector(subgraph.inputs.size(), kAbsent)});
    }
  }

  Subgraph Build() {
    Require(!manifest_.outputs.empty(), "\"pkg-outputs\" is missing or empty");
    for (const Port& port : manifest_.inputs) {
      const TensorId input = AddLike(InputAt(port));
      main_.inputs.push_back(input);
      Feed(port, input);
    }
    for (size_t model = 0; model < models_.size(); ++model) CallModel(model);
    for (const Port& port : manifest_.outputs) main_.outputs.push_back(ResultAt(port));
    return std::move(main_);
  }

 private:
  struct Model {
    int entry;
    const Subgraph* subgraph;
    std::vector<TensorId> arguments;
    std::vector<TensorId> results = {};
    bool visited = false;
    bool called = false;
  };

  const Tensor& InputAt(const Port& port) const {
    const Subgraph& subgraph = *models_[port.model].subgraph;
    Require(port.position < subgraph.inputs.size(), "port {} names input {}, but {} has {}", port,
            port.position, manifest_.models[port.model], subgraph.inputs.size());
    return subgraph.tensors[subgraph.inputs[port.position]];
  }

  TensorId ResultAt(const Port& port) {
    CallModel(port.model);
    const std::vector<TensorId>& results = models_[port.model].results;
    Require(port.position < results.size(), "port {} names output {}, but {} has {}", port,
            port.position, manifest_.models[port.model], results.size());
    return results[port.position];
  }

  TensorId AddLike(const Tensor& tensor) {
    return main_.AddTensor({tensor.name, tensor.type, tensor.shape_signature});
  }

  TensorId Apply(const Op& op, TensorId input, const Tensor& result) {
    const TensorId output = AddLike(result);
    main_.AddNode(op, {input}, {output});
    return output;
  }

  void Feed(const Port& port, TensorId value) {
    TensorId& argument = models_[port.model].arguments[port.position];
    Require(argument == kAbsent, "input {} is fed twice", port);
    argument = value;
  }

  TensorId Convert(const Connection& connection) {
    const Tensor& target = InputAt(connection.to);
    TensorId value = ResultAt(connection.from);
    Tensor source = main_.tensors[value];
    const auto require = [&, given = source.type](bool fits) {
      Require(fits, "output {} is {}, which does not fit input {}, {}", connection.from, given,
              connection.to, target.type);
    };
    // Without a rank, or with sizes left open, the shape is whatever arrives.
    if (source.type.shape != target.type.shape && source.type.rank() > 0 &&
        target.type.rank() > 0 && !source.has_dynamic_shape() && !target.has_dynamic_shape()) {
      require(source.type.elements() == target.type.elements());
      source.type.shape = target.type.shape;
      source.shape_signature = {};
      value = Apply(Reshape{target.type.shape.ToVector()}, value, source);
    }
    const auto quantized = [](const TensorType& type) {
      return kQuantizedTypes.Contains(type.dtype) && type.quantized();
    };
    const bool rescales = quantized(source.type) && quantized(target.type) &&
                          !SameQuantization(source.type, target.type);
    if (source.type.dtype == target.type.dtype && !rescales) return value;
    if (quantized(source.type) && target.type.dtype == DataType::kFloat32) {
      return Apply(Dequantize{}, value, target);
    }
    require(quantized(target.type) &&
            (quantized(source.type) || source.type.dtype == DataType::kFloat32));
    return Apply(Quantize{}, value, target);
  }

  // After the models that feed it.
  void CallModel(size_t index) {
    Model& model = models_[index];
    if (model.called) return;
    Require(!model.visited, "the connections of {} form a cycle", manifest_.models[index]);
    model.visited = true;
    for (const Connection& connection : manifest_.connections) {
      if (connection.to.model == index) Feed(connection.to, Convert(connection));
    }
    for (size_t i = 0; i < model.arguments.size(); ++i) {
      Require(model.arguments[i] != kAbsent,
              "input {} is in neither \"pkg-inputs\" nor \"model-connect\"", Port{index, i});
    }
    for (const TensorId output : model.subgraph->outputs) {
      model.results.push_back(AddLike(model.subgraph->tensors[output]));
    }
    main_.AddNode(Call{model.entry}, model.arguments, model.results);
    model.called = true;
  }

  const Manifest& manifest_;
  std::vector<Model> models_;
  Subgraph main_;
};

}  // namespace

Graph Connect(std::vector<Graph> models, const Manifest& manifest) {
  Graph graph;
  graph.subgraphs.emplace_back();
  Merger merger(graph);
  std::vector<int> entries;
  for (Graph& model : models) entries.push_back(merger.Add(std::move(model)));
  graph.subgraphs[0] = Wiring(graph, manifest, entries).Build();
  Verify(graph);
  return graph;
}

void ShareStorage(const Graph& from, Graph& to) {
  to.mapped_files.insert(to.mapped_files.end(), from.mapped_files.begin(), from.mapped_files.end());
  to.storage.insert(to.storage.end(), from.storage.begin(), from.storage.end());
}

}  // namespace circlet::nnpackage
