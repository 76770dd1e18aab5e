#pragma once

#include "ggma_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ggma_tokenizer ggma_tokenizer;

/* Reads the folder's tokenizer.model, or else its tokenizer.json. */
GGMA_STATUS ggma_create_tokenizer(ggma_tokenizer** tokenizer, const char* tokenizer_path);
GGMA_STATUS ggma_free_tokenizer(ggma_tokenizer* tokenizer);

/* Writes the start token, if the model has one, then the text's tokens, then zeros up to
 * `n_tokens_max`. A `text_len` of 0 means that the text ends with a NUL. Too little room is an
 * error. */
GGMA_STATUS ggma_tokenize(const ggma_tokenizer* tokenizer, const char* text, size_t text_len,
                          int32_t* tokens, size_t n_tokens_max, size_t* n_tokens);

/* Writes the text and a NUL. Too little room is an error. */
GGMA_STATUS ggma_detokenize(const ggma_tokenizer* tokenizer, const int32_t* tokens, size_t n_tokens,
                            char* text, size_t text_len);

#ifdef __cplusplus
}
#endif
