// Runs a language model on one thread, and marks one warm step for trace_plugin.c. Writes the
// logits that follow that step to a file, so that two runtimes can be compared.
//
//   STEP=prefill|decode TOKENS=128 llm_driver MODEL.gguf LOGITS
//
// A prefill takes a prompt of TOKENS; a decoding step takes one token more. With -DUSE_LLAMA the
// runtime is llama.cpp, and FLASH=1 turns its flash attention on.
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "mark.h"

#ifdef USE_LLAMA
#include <llama.h>
#else
#include "circlet/llm.h"
#endif

namespace {

std::string Setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set");
  return value;
}

#ifdef USE_LLAMA

class Runtime {
 public:
  Runtime(const char* path, int context_length) {
    llama_backend_init();
    llama_model* model = llama_model_load_from_file(path, llama_model_default_params());
    if (model == nullptr) throw std::runtime_error("the model did not load");
    vocabulary_ = llama_vocab_n_tokens(llama_model_get_vocab(model));
    llama_context_params options = llama_context_default_params();
    options.n_threads = options.n_threads_batch = 1;
    options.n_ctx = context_length;
    options.flash_attn_type =
        Setting("FLASH") == "1" ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    context_ = llama_init_from_model(model, options);
    if (context_ == nullptr) throw std::runtime_error("the context could not be made");
  }

  // The logits after `tokens`, of which the cache holds the first `cached`.
  std::span<const float> Run(std::span<int32_t> tokens, int cached) {
    if (cached == 0) llama_memory_clear(llama_get_memory(context_), false);
    if (llama_decode(context_, llama_batch_get_one(&tokens[cached], tokens.size() - cached)) != 0) {
      throw std::runtime_error("decoding failed");
    }
    return {llama_get_logits_ith(context_, -1), vocabulary_};
  }

 private:
  llama_context* context_;
  size_t vocabulary_;
};

#else

class Runtime {
 public:
  Runtime(const char* path, int context_length)
      : generator_(circlet::llm::LanguageModel::Load(
            path, {.compile = {.threads = 1}, .context_length = context_length})) {}

  std::span<const float> Run(std::span<int32_t> tokens, int) {
    return generator_.NextLogits(tokens);
  }

 private:
  circlet::llm::Generator generator_;
};

#endif

void Simulate(const char* model, const char* output) {
  const int count = std::stoi(Setting("TOKENS"));
  const bool decodes = Setting("STEP") == "decode";
  std::vector<int32_t> tokens(count + decodes);
  for (size_t i = 0; i < tokens.size(); ++i) tokens[i] = 300 + i * 37 % 500;
  const std::span text(tokens);

  // A step of the marked one's shape comes before it, which plans and allocates.
  Runtime runtime(model, count + 1);
  if (decodes) {
    runtime.Run(text.first(count - 1), 0);
    runtime.Run(text.first(count), count - 1);
  } else {
    runtime.Run(text, 0);
    ++text[0];  // So that nothing in the cache can be reused.
  }
  syscall(MARK_SYSCALL, MARK_MAGIC, 1L);
  const std::span<const float> logits = runtime.Run(text, decodes ? count : 0);
  syscall(MARK_SYSCALL, MARK_MAGIC, 0L);

  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(output, std::ios::binary);
  file.write(reinterpret_cast<const char*>(logits.data()), logits.size_bytes());
  file.close();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: llm_driver MODEL.gguf LOGITS");
  Simulate(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
