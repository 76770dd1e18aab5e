#include "ops/audio/spectrum.h"
#include "ops/registry.h"

namespace circlet {

void RegisterAudioOps(OpRegistry& registry) { registry.Add<Rfft2D, AudioSpectrogram, Mfcc>(); }

}  // namespace circlet
