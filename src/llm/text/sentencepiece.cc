#include <sentencepiece_processor.h>

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "llm/files/protobuf.h"
#include "llm/text/readers.h"
#include "llm/text/sentencepiece_checks.h"

namespace circlet::llm {
namespace {

// Field numbers in sentencepiece_model.proto.
enum ModelField { kPieces = 1, kTrainer = 2, kNormalizer = 3 };
enum PieceField { kText = 1, kScore = 2, kKind = 3 };
enum NormalizerField { kCharacterMap = 2, kAddDummyPrefix = 3 };

Piece ReadPiece(std::string_view message) {
  Piece piece{.kind = PieceKind::kNormal};
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number() == kText) piece.text = field.Bytes();
    if (field.number() == kScore) piece.score = field.Float();
    if (field.number() == kKind) piece.kind = PieceKindOf(field.Integer());
  });
  return piece;
}

class SentencePieceEncoder final : public WordEncoder {
 public:
  // The library gets the pieces as `vocabulary` has them, so it too knows the control tokens.
  SentencePieceEncoder(const Vocabulary& vocabulary, std::string_view trainer,
                       std::string_view normalizer) {
    std::string model;
    protozero::pbf_writer writer(model);
    for (const Piece& piece : vocabulary.pieces()) {
      protozero::pbf_writer entry(writer, kPieces);
      entry.add_string(kText, piece.text);
      entry.add_float(kScore, piece.score);
      entry.add_enum(kKind, static_cast<int32_t>(piece.kind));
    }
    writer.add_message(kTrainer, std::string(trainer));
    writer.add_message(kNormalizer, std::string(normalizer));
    const auto status = processor_.LoadFromSerializedProto(model);
    Require(status.ok(), "it is not a SentencePiece model: {}", status.error_message());
  }

  int start() const { return processor_.bos_id(); }
  int end() const { return processor_.eos_id(); }

  void Encode(const Vocabulary&, std::string_view text, std::vector<Token>& tokens) const override {
    std::vector<int> encoded;
    const auto status = processor_.Encode(text, &encoded);
    RequireValue(status.ok(), "the text cannot be tokenized: {}", status.error_message());
    tokens.insert(tokens.end(), encoded.begin(), encoded.end());
  }

 private:
  sentencepiece::SentencePieceProcessor processor_;
};

}  // namespace

Tokenizer ReadSentencePiece(std::string_view model, bool byte_level) {
  std::vector<Piece> pieces;
  std::string_view trainer;
  std::string_view normalizer;
  ForEachField(model, [&](const ProtoField& field) {
    if (field.number() == kPieces) pieces.push_back(ReadPiece(field.Bytes()));
    if (field.number() == kTrainer) trainer = field.Bytes();
    if (field.number() == kNormalizer) normalizer = field.Bytes();
    Require(std::ssize(pieces) <= kMaxVocabulary, "it has over {} tokens", kMaxVocabulary);
  });
  Vocabulary vocabulary(std::move(pieces));
  CheckPieces(vocabulary);

  TextRules rules{
      .prefix = TextRules::Prefix::kEach, .byte_level = byte_level, .encoder_takes_raw_text = true};
  ForEachField(normalizer, [&](const ProtoField& field) {
    if (field.number() == kCharacterMap) CheckCharacterMap(field.Bytes());
    if (field.number() == kAddDummyPrefix && field.Integer() == 0) {
      rules.prefix = TextRules::Prefix::kNone;
    }
  });
  auto encoder = std::make_unique<SentencePieceEncoder>(vocabulary, trainer, normalizer);
  if (encoder->start() >= 0) rules.start = encoder->start();
  if (encoder->end() >= 0) rules.end = encoder->end();
  rules.adds_start = rules.start.has_value();
  return {std::move(vocabulary), std::move(encoder), std::move(rules)};
}

}  // namespace circlet::llm
