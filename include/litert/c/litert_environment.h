#pragma once

/* What the other calls are given first. */

#include "litert_environment_options.h"

#ifdef __cplusplus
extern "C" {
#endif

LiteRtStatus LiteRtCreateEnvironment(int num_options, const LiteRtEnvOption* options,
                                     LiteRtEnvironment* environment);
void LiteRtDestroyEnvironment(LiteRtEnvironment environment);
LiteRtStatus LiteRtGetEnvironmentOptions(LiteRtEnvironment environment,
                                         LiteRtEnvironmentOptions* options);

#ifdef __cplusplus
}
#endif
