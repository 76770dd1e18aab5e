// circlet._native, which _native.pyi describes. The package's Python code is its only user.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "api/cpp/internals.h"
#include "array_session.h"
#include "custom_op.h"
#include "errors.h"
#include "gil.h"
#include "language.h"

namespace circlet::python {
namespace {

using Settings = std::map<std::string, std::string>;

const Subgraph& SubgraphOf(const Model& model, size_t subgraph) {
  return Internals::GraphOf(model).subgraphs.at(subgraph);
}

Model Load(const nb::bytes& path) {
  const std::string name(path.c_str(), path.size());
  const WithoutGil released;
  return Model::Load(name);
}

Model View(const nb::bytes& content) {
  const std::span bytes(static_cast<const std::byte*>(content.data()), content.size());
  const WithoutGil released;
  return Model::FromView(bytes);
}

nb::object Content(const Model& model) {
  const Graph& graph = Internals::GraphOf(model);
  if (graph.format == "nnpackage") return nb::none();
  return nb::bytes(graph.file_bytes.data(), graph.file_bytes.size());
}

nb::tuple DescribeTensor(const Model& model, size_t subgraph, int index) {
  const Subgraph& owner = SubgraphOf(model, subgraph);
  const bool is_variable = owner.tensors.at(index).is_variable;
  const TensorInfo info = model.subgraph(subgraph).tensors[index];
  return nb::make_tuple(Text(info.name), index, DtypeOf(info.type), ToTuple(info.shape),
                        ToTuple(info.shape_signature), nb::tuple(nb::cast(info.scales)),
                        nb::tuple(nb::cast(info.zero_points)), info.quantized_dimension,
                        info.type == DataType::kString, is_variable);
}

nb::list DescribeSubgraphs(const Model& model) {
  nb::list subgraphs;
  for (const Subgraph& subgraph : Internals::GraphOf(model).subgraphs) {
    subgraphs.append(nb::make_tuple(subgraph.tensors.size(), subgraph.inputs, subgraph.outputs));
  }
  return subgraphs;
}

nb::list DescribeNodes(const Model& model) {
  nb::list nodes;
  for (const Node& node : SubgraphOf(model, 0).nodes) {
    nodes.append(nb::make_tuple(Text(node.op_name()), node.inputs, node.outputs));
  }
  return nodes;
}

// Whether running again on the same inputs could change anything.
bool IsStateful(const Model& model) {
  for (size_t i = 0; i < model.subgraph_count(); ++i) {
    const SubgraphInfo& subgraph = model.subgraph(i);
    if (std::ranges::any_of(subgraph.nodes, &NodeInfo::stateful)) return true;
    if (std::ranges::any_of(subgraph.tensors, &TensorInfo::is_variable)) return true;
  }
  return false;
}

nb::dict ByName(const std::vector<SignatureDef::Alias>& aliases) {
  nb::dict tensors;
  for (const SignatureDef::Alias& alias : aliases) tensors[Text(alias.name)] = alias.tensor;
  return tensors;
}

nb::dict DescribeSignatures(const Model& model) {
  nb::dict signatures;
  for (const SignatureDef& signature : Internals::GraphOf(model).signatures) {
    signatures[Text(signature.key)] =
        nb::make_tuple(signature.subgraph, ByName(signature.inputs), ByName(signature.outputs));
  }
  return signatures;
}

CompiledModel Compile(const Model& model, std::vector<std::string> backends, Settings placement,
                      Settings backend_options, int threads, bool parallel,
                      std::vector<int> keep_tensors, const nb::dict& custom_ops,
                      size_t memory_limit, bool fast, const nb::bytes& cache_dir) {
  CompileOptions options{.backends = std::move(backends),
                         .placement = std::move(placement),
                         .backend_options = std::move(backend_options),
                         .threads = threads,
                         .executor = parallel ? Executor::kParallel : Executor::kLinear,
                         .keep_tensors = std::move(keep_tensors),
                         .memory_limit = memory_limit,
                         .precision = fast ? Precision::kFast : Precision::kExact,
                         .cache_dir = {cache_dir.c_str(), cache_dir.size()}};
  for (const auto [name, op] : custom_ops) {
    options.custom_ops[nb::cast<std::string>(name)] = FactoryFor(op);
  }
  const WithoutGil released;
  return CompiledModel(model, options);
}

nb::list Warnings(const CompiledModel& model) {
  nb::list warnings;
  for (const std::string& warning : model.warnings()) warnings.append(Text(warning));
  return warnings;
}

void Define(nb::module_& module) {
  nb::set_leak_warnings(false);  // A daemon thread may hold a model when Python exits.
  ImportNumpy();
  TranslateErrors();
  module.attr("version") = CIRCLET_VERSION;
  DefineLanguageModels(module);

  nb::class_<Model>(module, "Model")
      .def_static("load", Load)
      .def_static("view", View, nb::keep_alive<0, 1>())
      .def("content", Content)
      .def("tensor", DescribeTensor)
      .def("subgraphs", DescribeSubgraphs)
      .def("nodes", DescribeNodes)
      .def("stateful", IsStateful)
      .def("signatures", DescribeSignatures)
      .def("compile", Compile, nb::keep_alive<0, 1>());

  nb::class_<CompiledModel>(module, "CompiledModel").def("warnings", Warnings);

  nb::class_<ArraySession>(module, "Session")
      .def(nb::init<const CompiledModel&, double>(), nb::keep_alive<1, 2>())
      .def("run", &ArraySession::Run)
      .def("run_into", &ArraySession::RunInto)
      .def("resize", &ArraySession::Resize)
      .def("pin", &ArraySession::Pin)
      .def("run_pinned", &ArraySession::RunPinned)
      .def("backends", &ArraySession::Backends)
      .def("read", &ArraySession::Read)
      .def("shape", &ArraySession::ShapeOf)
      .def("write_variable", &ArraySession::WriteVariable)
      .def("reset", &ArraySession::Reset);
}

}  // namespace
}  // namespace circlet::python

NB_MODULE(_native, module) { circlet::python::Define(module); }
