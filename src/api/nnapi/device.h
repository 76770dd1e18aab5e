#pragma once

#include <android/NeuralNetworks.h>

#include <string>
#include <vector>

namespace circlet::nnapi {

// The back ends that a list of devices names. Throws unless they are some, and distinct.
std::vector<std::string> BackendsOf(const ANeuralNetworksDevice* const* devices, uint32_t count);

}  // namespace circlet::nnapi
