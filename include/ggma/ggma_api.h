#pragma once

/* GGMA, the generative API of Samsung ONE, as circlet implements it in libggma_api.so.
 * A failed call prints its cause to stderr. */

#include "ggma_context.h"
#include "ggma_generate.h"
#include "ggma_tokenize.h"
#include "ggma_types.h"
