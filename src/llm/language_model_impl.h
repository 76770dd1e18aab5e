#pragma once

#include "llm/load/loaded_model.h"

namespace circlet::llm {

struct LanguageModel::Impl : LoadedModel {};

}  // namespace circlet::llm
