// Requantization of vectors of sums, for the architecture that is being compiled.
#pragma once

#if defined(__x86_64__)
#include "backends/cpu/kernels/x86/scaling.h"
#else
#include "backends/cpu/kernels/arm/scaling.h"
#endif
