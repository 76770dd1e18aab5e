// Usage: llama-driver MODEL THREADS logits TOKEN...   writes a row of float32 for each token
//        llama-driver MODEL THREADS first TEXT        prints the likeliest token after the text
// llama.cpp's own programs give neither exact logits nor a start as short as this one.

#include <llama.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  llama_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  llama_backend_init();
  llama_model* model = llama_model_load_from_file(argv[1], llama_model_default_params());
  if (model == nullptr) return 1;
  const llama_vocab* vocabulary = llama_model_get_vocab(model);

  const bool all_rows = std::string_view(argv[3]) == "logits";
  std::vector<llama_token> tokens;
  if (all_rows) {
    for (int i = 4; i < argc; ++i) tokens.push_back(std::atoi(argv[i]));
  } else {
    const std::string_view text = argv[4];
    tokens.resize(text.size() + 2);
    tokens.resize(llama_tokenize(vocabulary, text.data(), text.size(), tokens.data(), tokens.size(),
                                 true, true));
  }

  llama_context_params options = llama_context_default_params();
  options.n_threads = options.n_threads_batch = std::atoi(argv[2]);
  options.n_ctx = options.n_batch = tokens.size();
  llama_context* context = llama_init_from_model(model, options);
  llama_batch batch = llama_batch_init(tokens.size(), 0, 1);
  for (const llama_token token : tokens) {
    const int i = batch.n_tokens++;
    batch.token[i] = token;
    batch.pos[i] = i;
    batch.n_seq_id[i] = 1;
    batch.seq_id[i][0] = 0;
    batch.logits[i] = all_rows || i + 1 == static_cast<int>(tokens.size());
  }
  if (context == nullptr || llama_decode(context, batch) != 0) return 1;

  const size_t size = llama_vocab_n_tokens(vocabulary);
  const float* logits = llama_get_logits(context);
  if (all_rows)
    return std::fwrite(logits, sizeof(float) * size, tokens.size(), stdout) != tokens.size();
  std::printf("%td\n", std::max_element(logits, logits + size) - logits);
  return std::fflush(stdout);
}
