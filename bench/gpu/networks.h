#pragma once

// Well-known networks with seeded weights, too large to carry around as files.

#include "circlet/model.h"

namespace circlet::test {

// In torchvision's form.
Model MobileNetV2(int batch);
Model ResNet50(int batch);

// One decoding step of SmolLM2-360M in Q8_0. Its inputs are the token, its position, the cosines,
// the sines and each layer's cache, and its outputs the logits and the updated caches.
Model SmolLm2();
inline constexpr int kPositionInput = 1;
inline constexpr int kFirstCacheInput = 4;

}  // namespace circlet::test
