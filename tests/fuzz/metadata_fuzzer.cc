// An input is a model's TFLITE_METADATA entry, followed by the zip archive of its label files.

#include "base/error.h"
#include "base/text.h"
#include "formats/metadata.h"

namespace circlet {
namespace {

void ReadLabels(const Graph& graph, const TensorMetadata& tensor) {
  for (const std::string& name : {tensor.axis_labels, tensor.value_labels}) {
    if (!name.empty()) TrimmedLines(ReadPackedFile(graph, name));
  }
}

void ReadAll(std::span<const std::byte> bytes) {
  Graph graph = {.subgraphs = {{.inputs = {0}, .outputs = {1, 2}}, {.outputs = {0}}},
                 .metadata = {{"TFLITE_METADATA", bytes}},
                 .file_bytes = bytes};
  for (int subgraph = 0; subgraph < std::ssize(graph.subgraphs); ++subgraph) {
    const SubgraphMetadata metadata = ReadSubgraphMetadata(graph, subgraph);
    for (const TensorMetadata& output : metadata.outputs) ReadLabels(graph, output);
  }
  // An archive's checksums keep changed labels from getting this far.
  TrimmedLines(AsText(bytes.subspan(bytes.size() - std::min<size_t>(bytes.size(), 16))));
}

}  // namespace
}  // namespace circlet

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    circlet::ReadAll(std::as_bytes(std::span(data, size)));
  } catch (const circlet::Error&) {
    return 0;
  }
  return 0;
}
