#include "llm/load/folder.h"
#include "llm/load/loaded_model.h"

namespace circlet::llm {

LoadedModel LoadGgmaPackage(const std::string& path, const LoadOptions& options) {
  RequireArgument(options.quantize.empty(), "a GGMA package cannot be quantized while loading");
  const Folder folder(path);
  RequireSupported(folder.Has("decode"),
                   "GGMA packages with one model.circle are not supported, only those with "
                   "prefill, decode and unemb");
  LoadedModel model;
  const std::string own = folder.Has("tokenizer") ? path + "/tokenizer" : path;
  LoadTextFiles(options.tokenizer.empty() ? own : options.tokenizer, model);
  // ONE also stops at its padding.
  model.stop_tokens = {0};
  folder.ReadJson("config.json", [&](const Json& config) {
    model.AddStopToken(config["eos_token_id"].Integer(-1));
  });
  const auto stage = [&](const char* name) {
    return Model::Load(path + "/" + name, {.map_file = options.map_file});
  };
  model.network = AdoptStagedNetwork(stage("prefill"), stage("decode"), stage("unemb"), options);
  return model;
}

}  // namespace circlet::llm
