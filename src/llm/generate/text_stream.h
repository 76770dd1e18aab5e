#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace circlet::llm {

// Turns an answer's bytes into text that can be shown at once. It holds back part of a character,
// and text that may turn out to begin a stop string.
class TextStream {
 public:
  explicit TextStream(std::vector<std::string> stops);

  // False once a stop string has appeared. It and all that follows are dropped.
  bool Add(std::string_view bytes);
  // Gives up waiting for more.
  void End();
  // The text that has become ready since the last call.
  std::string Take();

 private:
  std::vector<std::string> stops_;
  std::string bytes_;
  std::string held_;
  std::string ready_;
};

}  // namespace circlet::llm
