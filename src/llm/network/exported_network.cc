// Drives a graph from litert-torch: `prefill` signatures that each take a fixed number of tokens
// and give no logits, and `decode`, which takes one. All update the same caches in place.

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "api/cpp/internals.h"
#include "base/machine.h"
#include "llm/network/cache_memory.h"
#include "llm/network/network.h"

namespace circlet::llm {
namespace {

// What LiteRT-LM adds to the scores that it hides.
constexpr float kHidden = -0.7f * std::numeric_limits<float>::max();
// A padded prefill costs about as much as decoding this share of its tokens one by one.
constexpr size_t kDecodesPerPrefill = 8;

struct Cache {
  std::string name;
  size_t input;
  size_t output;
  size_t bytes;
};

// A signature, with the indices of its tensors.
struct Entry {
  std::string key;
  size_t length = 0;   // In tokens.
  size_t columns = 0;  // Of the mask.
  std::optional<size_t> tokens, positions, mask, logits;
  std::vector<Cache> caches;
};

TensorType TypeOf(const TensorInfo& tensor) { return {tensor.type, tensor.shape}; }

std::optional<size_t> IndexOf(const std::vector<TensorInfo>& tensors, std::string_view name) {
  const auto tensor = std::ranges::find(tensors, name, &TensorInfo::name);
  return tensor == tensors.end() ? std::nullopt : std::optional<size_t>(tensor - tensors.begin());
}

void CheckInputs(const Signature& signature, Entry& entry) {
  Require(entry.tokens && entry.positions && !entry.caches.empty(),
          "it lacks the tokens, their positions or a cache");
  const TensorType tokens = TypeOf(signature.inputs[*entry.tokens]);
  const TensorType positions = TypeOf(signature.inputs[*entry.positions]);
  Require(tokens.dtype == DataType::kInt32 && positions.dtype == DataType::kInt32 &&
              tokens.elements() == positions.elements() && tokens.elements() > 0,
          "its tokens {} and positions {} are not int32 lists of one length", tokens, positions);
  entry.length = tokens.elements();
  if (!entry.mask) return;
  const TensorType mask = TypeOf(signature.inputs[*entry.mask]);
  entry.columns = mask.elements() / entry.length;
  Require((mask.dtype == DataType::kFloat32 || mask.dtype == DataType::kBool) && mask.rank() >= 2 &&
              mask.elements() == tokens.elements() * mask.shape.dims().back(),
          "its mask {} is not a row of float32 or bool for each token", mask);
}

Entry EntryOf(const Signature& signature) {
  Entry entry{.key = signature.key, .logits = IndexOf(signature.outputs, "logits")};
  try {
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      const std::string& name = signature.inputs[i].name;
      if (name == "tokens" || name == "token_ids") {
        entry.tokens = i;
      } else if (name == "input_pos" || name == "positions") {
        entry.positions = i;
      } else if (name == "mask" || name == "attn_mask") {
        entry.mask = i;
      } else {
        const std::optional<size_t> output = IndexOf(signature.outputs, name);
        const bool is_cache = name.starts_with("kv_cache_k_") || name.starts_with("kv_cache_v_") ||
                              name.starts_with("k_cache_") || name.starts_with("v_cache_");
        RequireSupported(is_cache && output, "its input '{:.100}' is not supported", name);
        entry.caches.push_back({name, i, *output, TypeOf(signature.inputs[i]).bytes()});
      }
    }
    CheckInputs(signature, entry);
  } catch (...) {
    RethrowAt(Format("signature '{:.100}'", signature.key));
  }
  return entry;
}

struct Entries {
  Entry decode;
  std::vector<Entry> prefills;  // The shortest first.
  size_t slots = 0;             // The caches' length.
  size_t vocabulary = 0;
};

// Signatures for LoRA, pictures and other cache lengths have further suffixes.
bool IsPrefill(std::string_view key) {
  return key == "prefill" ||
         (key.starts_with("prefill_") && key.find_first_not_of("0123456789", 8) == key.npos);
}

// Without a mask, the layout says which axis is the sequence: K is [1,S,G,D] or [1,G,S,D].
size_t CacheLength(const Signature& decode, const Entry& entry) {
  if (entry.mask) return entry.columns;
  const auto keys = std::ranges::find_if(entry.caches, [](const Cache& cache) {
    return cache.name == "kv_cache_k_0" || cache.name == "k_cache_0";
  });
  Require(keys != entry.caches.end() && decode.inputs[keys->input].shape.size() == 4,
          "it has neither a mask nor a cache of keys of rank 4");
  const std::vector<int64_t>& shape = decode.inputs[keys->input].shape;
  return std::max(shape[1], shape[2]);
}

Entries EntriesOf(const Model& model) {
  const auto decode = std::ranges::find(model.signatures(), "decode", &Signature::key);
  RequireArgument(decode != model.signatures().end(),
                  "it is not a language model: it has no signature 'decode'");
  Entries entries{.decode = EntryOf(*decode)};
  Require(entries.decode.length == 1 && entries.decode.logits &&
              decode->outputs[*entries.decode.logits].type == DataType::kFloat32,
          "its signature 'decode' does not turn one token into float32 logits");
  entries.vocabulary = TypeOf(decode->outputs[*entries.decode.logits]).elements();
  entries.slots = CacheLength(*decode, entries.decode);
  Require(entries.vocabulary > 0 && entries.slots > 0, "its logits or its caches are empty");
  for (const Signature& signature : model.signatures()) {
    if (IsPrefill(signature.key)) entries.prefills.push_back(EntryOf(signature));
  }
  std::ranges::sort(entries.prefills, {}, &Entry::length);
  return entries;
}

class ExportedDecoder final : public Decoder {
 public:
  ExportedDecoder(const CompiledModel& compiled, const Entries& entries)
      : entries_(entries), session_(compiled) {
    TieCaches(entries.decode);
    for (const Entry& prefill : entries.prefills) TieCaches(prefill);
  }

  bool CanCheckGuesses(size_t, size_t) const override { return false; }

 private:
  void TieCaches(const Entry& entry) {
    session_.SelectSignature(entry.key);
    for (const Cache& cache : entry.caches) {
      const auto [named, is_new] = caches_.try_emplace(cache.name, cache.bytes);
      const std::span memory = named->second.bytes();
      // Unlike ours, an exported graph may touch all of its caches at once.
      if (is_new) budget_.Charge(cache.bytes);
      Require(memory.size() == cache.bytes, "its signatures disagree on the size of '{:.100}'",
              cache.name);
      session_.Tie(cache.output, cache.input, memory);
    }
  }

  // The shortest that holds `count` tokens, or else the longest. It must fit in the cache with its
  // padding, since an update that would stick out is moved back over live rows.
  const Entry& EntryFor(size_t count, size_t position) const {
    const Entry* chosen = &entries_.decode;
    for (const Entry& prefill : entries_.prefills) {
      const bool fits = position + prefill.length <= entries_.slots;
      const bool pays = count * kDecodesPerPrefill > prefill.length;
      if (chosen->length < count && fits && pays) chosen = &prefill;
    }
    return *chosen;
  }

  template <typename T>
  static void WriteMask(std::span<T> mask, size_t columns, size_t position, T shown, T hidden) {
    for (size_t at = 0, visible = position + 1; at < mask.size(); at += columns, ++visible) {
      const std::span row = mask.subspan(at, columns);
      std::fill(std::fill_n(row.begin(), std::min(visible, columns), shown), row.end(), hidden);
    }
  }

  size_t Feed(const Job& job, size_t position) override {
    const size_t unwanted = job.first_wanted - std::min(position, job.first_wanted);
    const Entry& entry = EntryFor(unwanted, position);
    const size_t count = std::clamp<size_t>(unwanted, 1, entry.length);
    session_.SelectSignature(entry.key);

    const std::span tokens = session_.input(*entry.tokens).As<Token>();
    std::ranges::fill(tokens, 0);
    std::ranges::copy(job.tokens.subspan(position, count), tokens.begin());
    const std::span positions = session_.input(*entry.positions).As<int32_t>();
    std::iota(positions.begin(), positions.end(), position);
    if (entry.mask) {
      const MutableTensorView mask = session_.input(*entry.mask);
      mask.type == DataType::kBool
          ? WriteMask(mask.As<bool>(), entry.columns, position, true, false)
          : WriteMask(mask.As<float>(), entry.columns, position, 0.0f, kHidden);
    }
    session_.Run(job.run);

    if (unwanted == 0) {
      const std::span logits = session_.output(*entry.logits).As<float>();
      Require(logits.size() == entries_.vocabulary, "it gave {} logits, but declares {}",
              logits.size(), entries_.vocabulary);
      std::ranges::copy(logits, &job.logits[(position - job.first_wanted) * logits.size()]);
    }
    return count;
  }

  const Entries& entries_;
  MemoryBudget budget_{UsableMemory()};
  std::map<std::string, CacheMemory> caches_;
  Session session_;
};

class ExportedNetwork final : public Network {
 public:
  ExportedNetwork(const Model& model, Entries entries, const LoadOptions& options)
      : Network(CompiledModel(model, options.compile),
                ChosenContext(options, static_cast<int64_t>(entries.slots)),
                static_cast<int64_t>(entries.vocabulary)),
        entries_(std::move(entries)) {}

  std::unique_ptr<Decoder> NewDecoder() const override {
    return std::make_unique<ExportedDecoder>(compiled(), entries_);
  }

 private:
  Entries entries_;
};

}  // namespace

std::unique_ptr<Network> AdoptExportedNetwork(Graph graph, const LoadOptions& options) {
  RequireArgument(options.quantize.empty(), "an exported graph cannot be quantized while loading");
  const Model model = Internals::ModelOf(std::move(graph));
  return std::make_unique<ExportedNetwork>(model, EntriesOf(model), options);
}

}  // namespace circlet::llm
