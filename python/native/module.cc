// circlet._native, which _native.pyi describes. The package's Python code is its only user.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "array_session.h"
#include "compiling.h"
#include "custom_op.h"
#include "errors.h"
#include "gil.h"
#include "language.h"
#include "training.h"

namespace circlet::python {
namespace {

using Settings = std::map<std::string, std::string>;

Model Load(const nb::bytes& path, bool map_file) {
  const std::string name(path.c_str(), path.size());
  const WithoutGil released;
  return Model::Load(name, {map_file});
}

Model View(const nb::bytes& content) {
  const std::span bytes(static_cast<const std::byte*>(content.data()), content.size());
  const WithoutGil released;
  return Model::FromView(bytes);
}

nb::bytes BytesOf(std::span<const std::byte> bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

nb::dict Files(const Model& model) {
  nb::dict files;
  for (const NamedBytes& file : model.files()) files[Text(file.name)] = BytesOf(file.bytes);
  return files;
}

nb::dict MetadataOf(const Model& model) {
  nb::dict entries;
  for (const auto& [name, bytes] : model.metadata()) entries[Text(name)] = BytesOf(bytes);
  return entries;
}

nb::list Texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(Text(text));
  return list;
}

nb::tuple DescribeTensor(const Model& model, size_t subgraph, int index) {
  const TensorInfo& info = model.subgraph(subgraph).tensors.at(index);
  return nb::make_tuple(Text(info.name), index, DtypeOf(info.type), ToTuple(info.shape),
                        ToTuple(info.shape_signature), nb::tuple(nb::cast(info.scales)),
                        nb::tuple(nb::cast(info.zero_points)), info.quantized_dimension,
                        info.type == DataType::kString, info.is_variable);
}

nb::list DescribeSubgraphs(const Model& model) {
  nb::list subgraphs;
  for (size_t i = 0; i < model.subgraph_count(); ++i) {
    const SubgraphInfo& subgraph = model.subgraph(i);
    subgraphs.append(nb::make_tuple(subgraph.tensors.size(), subgraph.inputs, subgraph.outputs));
  }
  return subgraphs;
}

nb::list DescribeNodes(const Model& model) {
  nb::list nodes;
  for (const NodeInfo& node : model.subgraph(0).nodes) {
    nodes.append(nb::make_tuple(Text(node.op), node.inputs, node.outputs));
  }
  return nodes;
}

nb::dict ByName(const std::vector<std::pair<std::string, int>>& names) {
  nb::dict tensors;
  for (const auto& [name, tensor] : names) tensors[Text(name)] = tensor;
  return tensors;
}

nb::dict DescribeSignatures(const Model& model) {
  nb::dict signatures;
  for (const Signature& signature : model.signatures()) {
    signatures[Text(signature.key)] = nb::make_tuple(
        signature.subgraph, ByName(signature.input_names), ByName(signature.output_names));
  }
  return signatures;
}

CompiledModel Compile(const Model& model, std::vector<std::string> backends, Settings placement,
                      Settings backend_options, int threads, bool parallel,
                      std::vector<int> keep_tensors, const nb::dict& custom_ops,
                      size_t memory_limit, bool fast, const nb::bytes& cache_dir,
                      double timeout_seconds) {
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
  const Compiling compiling(timeout_seconds);
  return CompiledModel(model, options);
}

void Define(nb::module_& module) {
  nb::set_leak_warnings(false);  // A daemon thread may hold a model when Python exits.
  ImportNumpy();
  TranslateErrors();
  DefineTraining(module);
  module.attr("version") = CIRCLET_VERSION;
  DefineLanguageModels(module);

  nb::class_<Model>(module, "Model")
      .def_static("load", Load)
      .def_static("view", View, nb::keep_alive<0, 1>())
      .def("files", Files)
      .def("metadata", MetadataOf)
      .def("labels", [](const Model& model, size_t output) { return Texts(model.labels(output)); })
      .def("tensor", DescribeTensor)
      .def("subgraphs", DescribeSubgraphs)
      .def("nodes", DescribeNodes)
      .def("stateful", &Model::stateful)
      .def("signatures", DescribeSignatures)
      .def("compile", Compile, nb::keep_alive<0, 1>());

  nb::class_<CompiledModel>(module, "CompiledModel")
      .def("warnings", [](const CompiledModel& model) { return Texts(model.warnings()); });

  nb::class_<ArraySession>(module, "Session")
      .def(nb::init<const CompiledModel&, double>(), nb::keep_alive<1, 2>())
      .def("run", &ArraySession::Run)
      .def("run_into", &ArraySession::RunInto)
      .def("resize", &ArraySession::Resize)
      .def("pin", &ArraySession::Pin)
      .def("run_pinned", &ArraySession::RunPinned)
      .def("backends", &ArraySession::Backends)
      .def("expect", &ArraySession::Expect)
      // For one that a fork cut off in the middle of a call, which cannot even be destroyed.
      .def("abandon", [](nb::handle self) { self.inc_ref(); })
      .def("read", &ArraySession::Read)
      .def("shape", &ArraySession::ShapeOf)
      .def("write_variable", &ArraySession::WriteVariable)
      .def("reset", &ArraySession::Reset);
}

}  // namespace
}  // namespace circlet::python

NB_MODULE(_native, module) { circlet::python::Define(module); }
