#pragma once

// What turns tokens into logits: a graph built from a checkpoint's weights, or an exported one.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "circlet/compiled_model.h"
#include "circlet/llm.h"
#include "graph/graph.h"
#include "llm/files/weights.h"

namespace circlet::llm {

struct Architecture;

// A session of a network, and the tokens whose keys and values its cache holds.
class Decoder {
 public:
  virtual ~Decoder() = default;

  // Writes the logits that follow each of the last `rows` tokens. It computes only those tokens and
  // the ones that the cache lacks, and returns how many it could skip.
  size_t Evaluate(std::span<const Token> tokens, size_t rows, std::span<float> logits,
                  const RunOptions& run);

  // Whether several rows of logits for a text of `longer` tokens come from one pass, and are those
  // that the text would have had at `length` tokens and on.
  virtual bool CanCheckGuesses(size_t length, size_t longer) const = 0;

 protected:
  struct Job {
    std::span<const Token> tokens;
    size_t first_wanted;
    std::span<float> logits;  // From that token's on.
    const RunOptions& run;
  };

  // Runs the model once, on at least one of the tokens from `position` on. Returns how many.
  virtual size_t Feed(const Job& job, size_t position) = 0;
  // Whether what was cached for a text of one length holds for a text of another.
  virtual bool SharesCache(size_t /*length*/, size_t /*other_length*/) const { return true; }

 private:
  std::vector<Token> cached_;
  size_t cached_for_length_ = 0;
};

class Network {
 public:
  virtual ~Network() = default;
  // It must not outlive the network.
  virtual std::unique_ptr<Decoder> NewDecoder() const = 0;

  // Throws unless the tokens are some, fit the context, and are in the vocabulary.
  void CheckPrompt(std::span<const Token> tokens) const;

  const CompiledModel& compiled() const { return compiled_; }
  int64_t context_length() const { return context_length_; }
  int64_t vocabulary_size() const { return vocabulary_size_; }

 protected:
  Network(const CompiledModel& compiled, int64_t context_length, int64_t vocabulary_size)
      : compiled_(compiled), context_length_(context_length), vocabulary_size_(vocabulary_size) {}

 private:
  CompiledModel compiled_;
  int64_t context_length_;
  int64_t vocabulary_size_;
};

// The context that the options ask for, of a model that allows `most` tokens.
int64_t ChosenContext(const LoadOptions& options, int64_t most);

// `owner` has no subgraph yet, and holds the bytes that the weights point into.
std::unique_ptr<Network> BuildNetwork(Architecture architecture, const Weights& weights,
                                      Graph owner, const LoadOptions& options);

// From a model with litert-torch's `prefill` and `decode` signatures.
std::unique_ptr<Network> AdoptExportedNetwork(Graph graph, const LoadOptions& options);

// From the models of one of ONE's GGMA packages.
std::unique_ptr<Network> AdoptStagedNetwork(const Model& prefill, const Model& decode,
                                            const Model& unemb, const LoadOptions& options);

}  // namespace circlet::llm
