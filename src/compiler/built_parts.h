#pragma once

// What a selective build leaves out of the compiler, besides kernels.

#include "kernel_list.h"

namespace circlet {

// Without a back end besides `ref`, nothing accepts a raised pattern or packs weights.
#ifdef CIRCLET_ONLY_REF
inline constexpr bool kHasFastBackends = false;
#else
inline constexpr bool kHasFastBackends = true;
#endif

// In a kernel list, this stands for the rewrites of Flex, StableHLO and odml operators.
inline constexpr std::string_view kRecipes = "RECIPES";

}  // namespace circlet
