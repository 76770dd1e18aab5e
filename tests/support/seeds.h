#pragma once

// The fuzzers start from the models that the tests build. While CIRCLET_SEED_DIR names a folder,
// those are saved there: graphs as *.graph, in a format that only this file knows, and model files
// as *.model.

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "support/tensors.h"

namespace circlet::test {

// `inputs` are values that the graph is known to run on. They become its inputs' `data`.
void SaveSeed(const Graph& graph, const std::vector<Value>* inputs = nullptr);
void SaveSeed(std::span<const std::byte> model_file);

Graph LoadSeed(const std::string& path);

}  // namespace circlet::test
