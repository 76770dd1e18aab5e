#include "llm/load/loaded_model.h"

#include <array>
#include <fstream>
#include <utility>

#include "formats/load.h"
#include "formats/tflite/reader.h"
#include "llm/files/gguf.h"
#include "llm/load/folder.h"

namespace circlet::llm {
namespace {

constexpr std::string_view kLitertLmMagic = "LITERTLM";

// MediaPipe pads the front of its archives, to align the model.
bool IsTask(std::string_view start) { return start.substr(0, 12).find("PK\3\4") != start.npos; }

LoadedModel LoadBareGraph(const std::string& path, Graph graph, const LoadOptions& options) {
  LoadedModel model;
  model.network = AdoptExportedNetwork(std::move(graph), options);
  const std::filesystem::path beside = std::filesystem::path(path).parent_path() / ".";
  LoadTextFiles(options.tokenizer.empty() ? beside.string() : options.tokenizer, model);
  return model;
}

LoadedModel LoadFile(const std::string& path, const std::shared_ptr<const MappedFile>& file,
                     const LoadOptions& options) {
  const Bytes bytes = file->bytes();
  if (IsFlatBufferModel(bytes)) {
    Graph graph = ReadGraph(bytes);
    graph.mapped_files.push_back(file);
    return LoadBareGraph(path, std::move(graph), options);
  }
  const std::string_view start = AsText(bytes);
  const auto load = start.starts_with(Gguf::kMagic)     ? LoadGguf
                    : start.starts_with(kLitertLmMagic) ? LoadLitertLm
                    : IsTask(start)                     ? LoadTask
                                                        : nullptr;
  Require(load != nullptr, "it is not a GGUF, .litertlm, .task or .tflite file{}",
          path.ends_with(".safetensors") ? ": name the folder that holds it" : "");
  RequireArgument(options.tokenizer.empty(), "it has a tokenizer of its own, and takes no other");
  return load(bytes, {.mapped_files = {file}}, options);
}

}  // namespace

const Tokenizer& LoadedModel::RequireTokenizer() const {
  RequireArgument(tokenizer.has_value(),
                  "the model has no tokenizer: put a tokenizer.json or a tokenizer.model beside "
                  "it, or name one with the tokenizer option");
  return *tokenizer;
}

void LoadedModel::AddStopToken(int64_t token) {
  // Files say "none" with -1.
  if (token >= 0 && token < kMaxVocabulary) stop_tokens.push_back(static_cast<Token>(token));
}

LoadedModel LoadModel(const std::string& path, const LoadOptions& options) {
  std::error_code ignored;
  const auto file = std::filesystem::is_directory(path, ignored)
                        ? nullptr
                        : std::make_shared<const MappedFile>(path, AccessOf(options));
  try {
    if (!file && (Folder(path).Has("decode") || Folder(path).Has("model.circle"))) {
      return LoadGgmaPackage(path, options);
    }
    LoadedModel model = file ? LoadFile(path, file, options) : LoadHuggingFace(path, options);
    if (model.tokenizer) {
      for (const Token token : EndOfTurnTokens(model.tokenizer->vocabulary())) {
        model.AddStopToken(token);
      }
      model.AddStopToken(model.tokenizer->end().value_or(-1));
    }
    return model;
  } catch (...) {
    RethrowAt(path);
  }
}

bool IsLanguageModel(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return Folder(path).Has("config.json") && !Folder(path).Has("metadata");
  }
  std::array<char, 12> bytes{};
  std::ifstream(path, std::ios::binary).read(bytes.data(), bytes.size());
  const std::string_view start(bytes.data(), bytes.size());
  return start.starts_with(Gguf::kMagic) || start.starts_with(kLitertLmMagic) ||
         (IsTask(start) && path.ends_with(".task"));
}

}  // namespace circlet::llm
