// Containers hold an exported graph, its tokenizer, and metadata.

#include <utility>

#include "base/text.h"
#include "formats/tflite/reader.h"
#include "formats/zip.h"
#include "llm/files/litertlm.h"
#include "llm/load/container_metadata.h"
#include "llm/text/readers.h"

namespace circlet::llm {
namespace {

void At(std::string_view place, FunctionRef<void()> read) {
  try {
    read();
  } catch (...) {
    RethrowAt(place);
  }
}

void AdoptModel(Bytes bytes, Graph owner, const LoadOptions& options, LoadedModel& model) {
  At("its model", [&] {
    Graph graph = ReadFlatBufferModel(bytes);
    graph.mapped_files = std::move(owner.mapped_files);
    graph.storage.insert(graph.storage.end(), owner.storage.begin(), owner.storage.end());
    model.network = AdoptExportedNetwork(std::move(graph), options);
  });
}

}  // namespace

LoadedModel LoadLitertLm(Bytes file, Graph owner, const LoadOptions& options) {
  using Section = LitertLmSection;
  const std::vector<Section> sections = ReadLitertLm(file);
  const auto find = [&](Section::Kind kind) -> std::optional<Bytes> {
    for (const Section& section : sections) {
      const bool is_main =
          section.model_type.empty() || section.model_type == "tf_lite_prefill_decode";
      if (section.kind == kind && is_main) return section.bytes;
    }
    return std::nullopt;
  };
  RequireSupported(!find(Section::kExternalWeights), "weights outside the model are not supported");
  const std::optional<Bytes> graph = find(Section::kModel);
  Require(graph.has_value(), "it holds no model of type tf_lite_prefill_decode");

  LoadedModel model;
  At("its tokenizer", [&] {
    if (const auto pieces = find(Section::kSentencePiece)) {
      model.tokenizer = ReadSentencePiece(AsText(*pieces));
    } else if (const auto json = find(Section::kTokenizerJson)) {
      model.tokenizer = ReadTokenizerJson(InflateSection(*json));
    }
  });
  if (const auto metadata = find(Section::kMetadata); metadata && model.tokenizer) {
    At("its metadata", [&] { ApplyLlmMetadata(AsText(*metadata), model); });
  }
  AdoptModel(*graph, std::move(owner), options, model);
  return model;
}

LoadedModel LoadTask(Bytes file, Graph owner, const LoadOptions& options) {
  ZipArchive archive(file);
  const auto member = [&](const std::string& name) {
    Require(archive.Contains(name), "it is not a language model's .task: it has no {}", name);
    const std::optional<Bytes> stored = archive.InPlace(name);
    return stored ? *stored : owner.Keep(archive.Extract(name));
  };
  const Bytes graph = member("TF_LITE_PREFILL_DECODE");
  const std::string_view pieces = AsText(member("TOKENIZER_MODEL"));
  const std::string_view metadata = AsText(member("METADATA"));

  LoadedModel model;
  bool is_parameters = false;
  bool byte_level = false;
  At("METADATA", [&] {
    is_parameters = IsLlmParameters(metadata);
    byte_level = is_parameters && SpellsBytes(metadata);
  });
  At("TOKENIZER_MODEL", [&] { model.tokenizer = ReadSentencePiece(pieces, byte_level); });
  At("METADATA", [&] { (is_parameters ? ApplyLlmParameters : ApplyLlmMetadata)(metadata, model); });
  AdoptModel(graph, std::move(owner), options, model);
  return model;
}

}  // namespace circlet::llm
