#include "formats/metadata.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "formats/zip.h"
#include "schema/metadata_generated.h"

namespace circlet {
namespace {

namespace stored = schema::metadata;
using flatbuffers::VectorLength;

// Tables may be shared, so these keep a small file from asking for much memory.
constexpr size_t kMaxChannels = 1024;
constexpr size_t kMaxNameLength = 4096;

std::vector<float> ReadChannels(const flatbuffers::Vector<float>* values) {
  if (values == nullptr) return {};
  RequireSupported(values->size() <= kMaxChannels, "it normalizes {} channels; the limit is {}",
                   values->size(), kMaxChannels);
  return {values->begin(), values->end()};
}

void ReadNormalization(const stored::Tensor& tensor, TensorMetadata& metadata) {
  for (size_t i = 0; i < VectorLength(tensor.process_units()); ++i) {
    const auto* options = tensor.process_units()->Get(i)->options_as_NormalizationOptions();
    if (options == nullptr) continue;
    metadata.mean = ReadChannels(options->mean());
    metadata.deviation = ReadChannels(options->std());
    break;
  }
  for (const float mean : metadata.mean) Require(std::isfinite(mean), "it has a mean of {}", mean);
  for (const float deviation : metadata.deviation) {
    Require(std::isnormal(deviation), "it has a std of {}", deviation);
  }
}

// Later files of the same type are translations.
std::string FirstFile(const stored::Tensor& tensor, stored::FileType type) {
  for (size_t i = 0; i < VectorLength(tensor.associated_files()); ++i) {
    const stored::AssociatedFile& file = *tensor.associated_files()->Get(i);
    if (file.type() != type || file.name() == nullptr) continue;
    Require(file.name()->size() <= kMaxNameLength, "a file's name is over {} bytes",
            kMaxNameLength);
    return file.name()->str();
  }
  return "";
}

std::vector<TensorMetadata> ReadTensors(
    const flatbuffers::Vector<flatbuffers::Offset<stored::Tensor>>* tensors, size_t expected,
    std::string_view kind) {
  const size_t count = VectorLength(tensors);
  Require(count == 0 || count == expected, "it describes {} {}, and the model has {}", count, kind,
          expected);
  std::vector<TensorMetadata> list(count);
  for (size_t i = 0; i < count; ++i) {
    const stored::Tensor& tensor = *tensors->Get(i);
    ReadNormalization(tensor, list[i]);
    list[i].axis_labels = FirstFile(tensor, stored::FileType::TENSOR_AXIS_LABELS);
    list[i].value_labels = FirstFile(tensor, stored::FileType::TENSOR_VALUE_LABELS);
  }
  return list;
}

}  // namespace

SubgraphMetadata ReadSubgraphMetadata(const Graph& graph, int subgraph) {
  const auto entry = std::find_if(graph.metadata.begin(), graph.metadata.end(),
                                  [](const Metadata& m) { return m.name == "TFLITE_METADATA"; });
  if (entry == graph.metadata.end()) return {};
  Require(entry->bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "it is too large");
  const AlignedBytes bytes = AlignedBytes::CopyOf(entry->bytes);
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  Require(stored::VerifyModelBuffer(verifier), "it is damaged, or of a version other than M001");
  const auto* subgraphs = stored::GetModel(bytes.data())->subgraphs();
  if (static_cast<size_t>(subgraph) >= VectorLength(subgraphs)) return {};
  const stored::Subgraph& described = *subgraphs->Get(subgraph);
  return {ReadTensors(described.inputs(), graph.subgraphs[subgraph].inputs.size(), "inputs"),
          ReadTensors(described.outputs(), graph.subgraphs[subgraph].outputs.size(), "outputs")};
}

std::string ReadPackedFile([[maybe_unused]] const Graph& graph, const std::string& name) {
#ifdef CIRCLET_HAS_NNPACKAGE
  ZipArchive archive(graph.file_bytes);
  Require(archive.Contains(NormalPath(name)), "{} is not packed with the model", name);
  return std::string(AsText(archive.Extract(NormalPath(name)).span()));
#else
  Fail(ErrorCode::kUnsupported, "{} is in a zip archive, which this build does not read", name);
#endif
}

}  // namespace circlet
