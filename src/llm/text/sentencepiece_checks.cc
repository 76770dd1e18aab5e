#include "llm/text/sentencepiece_checks.h"

#include <cstring>
#include <set>
#include <utility>
#include <vector>

#include "llm/files/byte_reader.h"

namespace circlet::llm {
namespace {

// The library has room for this many matches at one place in a text.
constexpr size_t kMaxUserDefinedMatches = 64;
constexpr int kMaxCharacterMapMatches = 32;
constexpr size_t kMaxCharacterMapBytes = 1 << 20;  // That of NFKC has a quarter of it.

// A unit of a double-array trie, in the layout of darts-clone.
struct Unit {
  uint32_t bits;

  uint32_t label() const { return bits & 0x800000ff; }
  bool has_leaf() const { return (bits & 0x100) != 0; }
  uint32_t value() const { return bits & 0x7fffffff; }
  uint32_t offset() const { return bits >> 10 << ((bits & 0x200) >> 6); }
};

}  // namespace

void CheckPieces(const Vocabulary& vocabulary) {
  std::set<std::string_view> user_defined;
  for (const Piece& piece : vocabulary.pieces()) {
    Require(piece.text.find('\0') == std::string::npos, "a token holds a NUL");
    if (piece.kind == PieceKind::kUserDefined) user_defined.insert(piece.text);
  }
  std::vector<std::string_view> prefixes;
  for (const std::string_view text : user_defined) {
    while (!prefixes.empty() && !text.starts_with(prefixes.back())) prefixes.pop_back();
    prefixes.push_back(text);
    Require(prefixes.size() <= kMaxUserDefinedMatches,
            "over {} user-defined tokens begin one another", kMaxUserDefinedMatches);
  }
}

// It is the size of a trie, the trie, and the C strings that its values point into.
void CheckCharacterMap(std::string_view map) {
  if (map.empty()) return;
  const auto require = [](bool holds) { Require(holds, "its normalizer's table is damaged"); };
  require(map.size() <= kMaxCharacterMapBytes && map.back() == '\0');
  ByteReader reader(std::as_bytes(std::span(map)));
  const Bytes trie = reader.Take(reader.Read<uint32_t>());
  require(trie.size() >= sizeof(Unit));
  std::vector<Unit> units(trie.size() / sizeof(Unit));
  std::memcpy(units.data(), trie.data(), units.size() * sizeof(Unit));

  // Walks all paths, a byte at a time. A node is known by where its children begin.
  std::set<uint32_t> level = {units[0].offset()};
  for (int depth = 0; !level.empty(); ++depth) {
    require(depth <= kMaxCharacterMapMatches);
    for (const uint32_t base : std::exchange(level, {})) {
      require((base | 0xff) < units.size());
      for (uint32_t byte = 0; byte <= 0xff; ++byte) {
        const Unit child = units[base ^ byte];
        if (child.label() != byte) continue;
        const uint32_t next = base ^ byte ^ child.offset();
        require(next < units.size() && (!child.has_leaf() || units[next].value() < reader.left()));
        level.insert(next);
      }
    }
  }
}

}  // namespace circlet::llm
