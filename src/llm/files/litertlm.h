#pragma once

// LiteRT-LM's container: a header that lists sections.

#include <cstdint>
#include <string>
#include <vector>

#include "llm/files/byte_reader.h"

namespace circlet::llm {

struct LitertLmSection {
  enum Kind : uint8_t {
    kModel = 3,
    kSentencePiece = 4,
    kMetadata = 5,
    kTokenizerJson = 6,  // Compressed: see InflateSection.
    kExternalWeights = 7,
  };

  uint8_t kind;
  std::string model_type;  // In lower case. Empty if it is not stated.
  Bytes bytes;
};

std::vector<LitertLmSection> ReadLitertLm(Bytes file);

std::string InflateSection(Bytes section);

}  // namespace circlet::llm
