#include "backends/ref/audio/kernels.h"
#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterAudioKernels(KernelRegistry& registry) {
  registry.Add<Rfft2D, BuildRfft2D>(DataType::kFloat32);
  registry.Add<AudioSpectrogram, BuildAudioSpectrogram>(DataType::kFloat32);
  registry.Add<Mfcc, BuildMfcc>(DataType::kFloat32);
}

}  // namespace circlet::ref
