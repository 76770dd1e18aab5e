#pragma once

#include "ggma_context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Appends the likeliest tokens to the `n_tokens` in `tokens`, which has room for `n_tokens_max`.
 * `*n_predict` says how many new tokens are wanted, and receives how many were made: fewer if the
 * buffer or the model's context fills, or if the model ends its text. The token with which it does
 * so is stored but not counted. */
GGMA_STATUS ggma_generate(ggma_context* context, ggma_token* tokens, size_t n_tokens,
                          size_t n_tokens_max, size_t* n_predict);

#ifdef __cplusplus
}
#endif
