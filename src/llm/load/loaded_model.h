#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "circlet/llm.h"
#include "llm/files/byte_reader.h"
#include "llm/network/network.h"
#include "llm/text/chat_format.h"

namespace circlet::llm {

// What every kind of file comes down to.
struct LoadedModel {
  std::unique_ptr<const Network> network;
  std::optional<Tokenizer> tokenizer;  // Without one, a model still gives logits.
  std::string chat_template;
  std::optional<ChatFormat> stored_chat_format;  // A container's own.
  std::vector<Token> stop_tokens;
  std::vector<std::string> stop_strings;
  Sampling recommended;

  // Throws if there is none.
  const Tokenizer& RequireTokenizer() const;
  void AddStopToken(int64_t token);
};

// Errors name the path.
LoadedModel LoadModel(const std::string& path, const LoadOptions& options);
bool IsLanguageModel(const std::string& path);

// Each kind of file. `owner` has no subgraph, and keeps the file's bytes.
LoadedModel LoadGguf(Bytes file, Graph owner, const LoadOptions& options);
LoadedModel LoadLitertLm(Bytes file, Graph owner, const LoadOptions& options);
LoadedModel LoadTask(Bytes file, Graph owner, const LoadOptions& options);
LoadedModel LoadHuggingFace(const std::string& folder, const LoadOptions& options);
LoadedModel LoadGgmaPackage(const std::string& folder, const LoadOptions& options);

// Adds what a Hugging Face folder, or one tokenizer file, says about text.
void LoadTextFiles(const std::string& path, LoadedModel& model);

}  // namespace circlet::llm
