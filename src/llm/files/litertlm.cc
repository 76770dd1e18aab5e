#include "llm/files/litertlm.h"

#include <zlib.h>

#include <cctype>

#include "base/memory.h"
#include "litertlm_generated.h"

namespace circlet::llm {
namespace {

constexpr uint32_t kMajorVersion = 1;
constexpr uint64_t kHeaderBegin = 32;
constexpr uint64_t kMaxHeaderBytes = 1 << 20;
// Gemma's tokenizer.json, the largest known, has 33 MB.
constexpr uint64_t kMaxInflatedBytes = 128 << 20;

std::string ModelTypeOf(const schema::Section& section) {
  if (section.items() == nullptr) return {};
  for (const schema::Item* item : *section.items()) {
    const schema::Text* text = item->value_as_Text();
    if (flatbuffers::GetStringView(item->key()) != "model_type" || text == nullptr) continue;
    std::string type(flatbuffers::GetStringView(text->value()).substr(0, 100));
    for (char& letter : type)
      letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
    return type;
  }
  return {};
}

}  // namespace

std::vector<LitertLmSection> ReadLitertLm(Bytes file) {
  ByteReader reader(file);
  reader.Take(8);
  const auto major = reader.Read<uint32_t>();
  RequireSupported(major == kMajorVersion, "its major version is {}, and only {} is read", major,
                   kMajorVersion);
  reader.Take(12);
  const uint64_t size = reader.Read<uint64_t>() - kHeaderBegin;
  Require(size <= kMaxHeaderBytes, "its header is damaged: it claims {} bytes", size);
  const AlignedBytes header = AlignedBytes::CopyOf(reader.Take(size));
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(header.data()), header.size());
  Require(schema::VerifyHeaderBuffer(verifier), "its header is damaged");
  const schema::Sections* listed = schema::GetHeader(header.data())->section_metadata();
  Require(listed != nullptr && listed->objects() != nullptr, "its header lists no sections");

  std::vector<LitertLmSection> sections;
  for (const schema::Section* section : *listed->objects()) {
    const uint64_t begin = section->begin_offset();
    sections.push_back({section->data_type(), ModelTypeOf(*section),
                        Slice(file, begin, section->end_offset() - begin)});
  }
  return sections;
}

std::string InflateSection(Bytes section) {
  ByteReader reader(section);
  const auto claimed = reader.Read<uint64_t>();
  Require(claimed <= kMaxInflatedBytes, "it claims {} bytes; the limit is {}", claimed,
          kMaxInflatedBytes);
  const Bytes stream = reader.Take(reader.left());
  std::string text(claimed, '\0');
  uLongf size = claimed;
  const int status = uncompress(reinterpret_cast<Bytef*>(text.data()), &size,
                                reinterpret_cast<const Bytef*>(stream.data()), stream.size());
  Require(status == Z_OK && size == claimed, "its compressed data is damaged");
  return text;
}

}  // namespace circlet::llm
