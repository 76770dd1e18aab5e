#pragma once

/* An environment keeps its options, but they locate LiteRT's plug-ins, which circlet does not load.
 */

#include "litert_any.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  kLiteRtEnvOptionTagCompilerPluginLibraryDir = 0,
  kLiteRtEnvOptionTagDispatchLibraryDir = 1,
  kLiteRtEnvOptionTagMagicNumberConfigs = 16, /* Refused: it would rewrite the model. */
  kLiteRtEnvOptionTagCompilerCacheDir = 18,
  kLiteRtEnvOptionTagNull = 255
} LiteRtEnvOptionTag;

typedef struct {
  LiteRtEnvOptionTag tag;
  LiteRtAny value;
} LiteRtEnvOption;

LiteRtStatus LiteRtGetEnvironmentOptionsValue(LiteRtEnvironmentOptions options,
                                              LiteRtEnvOptionTag tag, LiteRtAny* value);

#ifdef __cplusplus
}
#endif
