#include <algorithm>
#include <cstdio>
#include <initializer_list>
#include <memory>
#include <vector>

#include "ggma/ggma_api.h"
#include "llm/generate/sampler.h"
#include "llm/load/folder.h"
#include "llm/load/loaded_model.h"

struct ggma_tokenizer {
  circlet::llm::Tokenizer tokenizer;
};

struct ggma_context {
  circlet::llm::LoadedModel model;
  std::unique_ptr<circlet::llm::Decoder> decoder = model.network->NewDecoder();
};

namespace circlet::llm {
namespace {

GGMA_STATUS Call(const char* function, std::initializer_list<const void*> pointers,
                 FunctionRef<void()> body) {
  if (std::ranges::count(pointers, nullptr) > 0) return GGMA_STATUS_UNEXPECTED_NULL;
  try {
    try {
      body();
    } catch (...) {
      RethrowAt(function);
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", Printable(error.what()).c_str());
    return error.code() == ErrorCode::kOutOfMemory ? GGMA_STATUS_OUT_OF_MEMORY : GGMA_STATUS_ERROR;
  }
  return GGMA_STATUS_NO_ERROR;
}

Tokenizer LoadTokenizer(const std::string& folder) {
  LoadedModel model;
  LoadTextFiles(Folder(folder).Has("tokenizer.model") ? folder + "/tokenizer.model" : folder,
                model);
  RequireArgument(model.tokenizer.has_value(), "'{}' holds no tokenizer.model or tokenizer.json",
                  folder);
  return std::move(*model.tokenizer);
}

// Fills `buffer` from `length` on, and returns how many tokens count.
size_t Generate(ggma_context& context, std::span<Token> buffer, size_t length) {
  const Network& network = *context.model.network;
  network.CheckPrompt(buffer.first(length));
  Sampler greedy({}, {}, {});
  std::vector<float> logits(network.vocabulary_size());
  const size_t most = std::min<size_t>(buffer.size(), network.context_length());
  size_t end = length;
  for (; end < most; ++end) {
    context.decoder->Evaluate(buffer.first(end), 1, logits, {});
    buffer[end] = greedy.Choose(logits);
    if (std::ranges::count(context.model.stop_tokens, buffer[end]) > 0) break;
  }
  return end - length;
}

}  // namespace
}  // namespace circlet::llm

using circlet::RequireArgument;
using namespace circlet::llm;

GGMA_STATUS ggma_create_tokenizer(ggma_tokenizer** tokenizer, const char* tokenizer_path) {
  return Call(__func__, {tokenizer, tokenizer_path},
              [&] { *tokenizer = new ggma_tokenizer{LoadTokenizer(tokenizer_path)}; });
}

GGMA_STATUS ggma_free_tokenizer(ggma_tokenizer* tokenizer) {
  return Call(__func__, {tokenizer}, [&] { delete tokenizer; });
}

GGMA_STATUS ggma_tokenize(const ggma_tokenizer* tokenizer, const char* text, size_t text_len,
                          int32_t* tokens, size_t n_tokens_max, size_t* n_tokens) {
  return Call(__func__, {tokenizer, text, tokens, n_tokens}, [&] {
    const TextSpan span{text_len == 0 ? std::string_view(text) : std::string_view(text, text_len)};
    const std::vector<Token> made = tokenizer->tokenizer.Encode({&span, 1}, /*add_start=*/true);
    RequireArgument(made.size() <= n_tokens_max, "the text has {} tokens, but there is room for {}",
                    made.size(), n_tokens_max);
    std::fill(std::ranges::copy(made, tokens).out, tokens + n_tokens_max, 0);
    *n_tokens = made.size();
  });
}

GGMA_STATUS ggma_detokenize(const ggma_tokenizer* tokenizer, const int32_t* tokens, size_t n_tokens,
                            char* text, size_t text_len) {
  return Call(__func__, {tokenizer, tokens, text}, [&] {
    const std::string made = tokenizer->tokenizer.Decode({tokens, n_tokens});
    RequireArgument(made.size() < text_len, "the text needs {} bytes, but there is room for {}",
                    made.size() + 1, text_len);
    *std::ranges::copy(made, text).out = '\0';
  });
}

GGMA_STATUS ggma_create_context(ggma_context** context, const char* package_path) {
  return Call(__func__, {context, package_path},
              [&] { *context = new ggma_context{LoadModel(package_path, {})}; });
}

GGMA_STATUS ggma_free_context(ggma_context* context) {
  return Call(__func__, {context}, [&] { delete context; });
}

GGMA_STATUS ggma_generate(ggma_context* context, ggma_token* tokens, size_t n_tokens,
                          size_t n_tokens_max, size_t* n_predict) {
  return Call(__func__, {context, tokens, n_predict}, [&] {
    RequireArgument(n_tokens <= n_tokens_max, "there are {} tokens in a buffer for {}", n_tokens,
                    n_tokens_max);
    const size_t room = n_tokens + std::min(*n_predict, n_tokens_max - n_tokens);
    *n_predict = Generate(*context, {tokens, room}, n_tokens);
  });
}
