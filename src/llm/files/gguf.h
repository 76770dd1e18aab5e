#pragma once

// llama.cpp's file format: typed keys, and tensors. Everything points into the file's bytes.

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "llm/files/weights.h"

namespace circlet::llm {

class Gguf {
 public:
  static constexpr std::string_view kMagic = "GGUF";

  explicit Gguf(Bytes file);

  const Weights& weights() const { return weights_; }

  // Each gives nothing for a missing key, and throws for a key of another kind.
  std::optional<std::string_view> String(std::string_view key) const;
  std::optional<double> Number(std::string_view key) const;
  std::optional<int64_t> Integer(std::string_view key) const;
  std::vector<std::string_view> Strings(std::string_view key) const;
  std::vector<double> Numbers(std::string_view key) const;

 private:
  // A single value is a list of one.
  struct Values {
    uint32_t type;
    uint64_t count;
    Bytes bytes;
  };

  std::map<std::string_view, Values> keys_;
  Weights weights_;
};

}  // namespace circlet::llm
