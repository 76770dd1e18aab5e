#include "training/files.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/output_files.h"
#include "base/text.h"

namespace circlet::nnfw {
namespace {

constexpr uint32_t kCheckpointMark = 429 | 1 << 16;  // The magic number, then the version.
constexpr uint32_t kRangesMark = 0x4F4D4D44;
constexpr size_t kWord = sizeof(uint32_t);

uint32_t WordAt(Bytes file, uint64_t offset) {
  RequireArgument(offset + kWord <= file.size(), "the file is truncated");
  uint32_t word = 0;
  std::memcpy(&word, &file[offset], kWord);
  return word;
}

void Append(std::string& file, uint64_t word) {
  RequireSupported(word <= UINT32_MAX, "ONE's format cannot hold over 4 GB");
  file.append(reinterpret_cast<const char*>(&word), kWord);
}

using Keys = std::unordered_map<uint32_t, bool>;

template <typename Keep>
Keys Copied(const Keys& keys, const Keep& keep) {
  Keys copy;
  for (const auto& entry : keys) {
    if (keep(entry.first)) copy.insert(entry);
  }
  return copy;
}

}  // namespace

Checkpoint ParseCheckpoint(Bytes file) {
  RequireArgument((WordAt(file, 0) & 0xffffff) == kCheckpointMark,
                  "it is not a checkpoint of ONE's version 1");
  const uint64_t first_moments = WordAt(file, kWord);
  const uint64_t second_moments = WordAt(file, 2 * kWord);
  const uint64_t footer = WordAt(file, 3 * kWord);
  const uint64_t count = WordAt(file, 4 * kWord);
  RequireArgument(footer + 2 * kWord == file.size(), "the checkpoint is truncated or damaged");
  std::vector<uint64_t> bounds = {5 * kWord, footer};
  if (first_moments != 0 && second_moments != 0)
    bounds = {5 * kWord, first_moments, second_moments, footer};
  Checkpoint checkpoint{.steps = WordAt(file, footer)};
  for (size_t block = 0; block + 1 < bounds.size(); ++block) {
    std::vector<Bytes>& tensors = checkpoint.blocks.emplace_back();
    for (uint64_t i = 0, start = bounds[block] + count * kWord; i < count; ++i) {
      const uint64_t end =
          i + 1 < count ? WordAt(file, bounds[block] + (i + 1) * kWord) : bounds[block + 1];
      RequireArgument(
          WordAt(file, bounds[block] + i * kWord) == start && start <= end && end <= footer,
          "the checkpoint is damaged");
      tensors.push_back(file.subspan(start, end - start));
      start = end;
    }
  }
  return checkpoint;
}

std::string EncodeCheckpoint(const Checkpoint& checkpoint) {
  std::string file(5 * kWord, '\0');
  std::vector<size_t> ends;
  for (const std::vector<Bytes>& tensors : checkpoint.blocks) {
    size_t offset = file.size() + tensors.size() * kWord;
    for (const Bytes tensor : tensors) Append(file, std::exchange(offset, offset + tensor.size()));
    for (const Bytes tensor : tensors) file += AsText(tensor);
    ends.push_back(file.size());
  }
  std::string header;
  for (const size_t word : {size_t{kCheckpointMark}, ends[0], ends.size() > 1 ? ends[1] : 0,
                            ends.back(), checkpoint.blocks[0].size()}) {
    Append(header, word);
  }
  file.replace(0, header.size(), header);
  Append(file, checkpoint.steps);
  Append(file, 0);  // The epoch, which ONE does not count.
  return file;
}

// It is the order of a libstdc++ hash table, after the copies and insertions that ONE makes as it
// adds the loss and the conversions of the input, the target and the output.
std::vector<int> CheckpointOrder(int tensor_count, int input, int output,
                                 const std::vector<bool>& is_constant) {
  const auto all = [](uint32_t) { return true; };
  const auto target = static_cast<uint32_t>(tensor_count);
  Keys keys;
  for (uint32_t id = 0; id < target; ++id) keys.emplace(id, true);
  keys = Copied(keys, all);
  keys.emplace(target, true);
  keys.emplace(target + 1, true);
  keys = Copied(keys, all);
  std::vector<uint32_t> dropped = {static_cast<uint32_t>(input), target};
  uint32_t next = target + 2;
  for (const auto& [id, unused] : keys) {
    if (id == static_cast<uint32_t>(output)) dropped.push_back(next);
    if (id == static_cast<uint32_t>(output) || id == dropped[0] || id == target) ++next;
  }
  for (uint32_t id = target + 2; id < next; ++id) keys.emplace(id, true);
  keys =
      Copied(Copied(keys, [&](uint32_t id) { return std::ranges::count(dropped, id) == 0; }), all);
  std::vector<int> order;
  for (const auto& [id, unused] :
       Copied(keys, [&](uint32_t id) -> bool { return id < target && is_constant[id]; })) {
    order.push_back(static_cast<int>(id));
  }
  return order;
}

std::vector<RecordedRun> ParseRanges(Bytes file) {
  RequireArgument(WordAt(file, 0) == kRangesMark && WordAt(file, kWord) == 1,
                  "it is not a file of ranges of ONE's version 1");
  std::vector<RecordedRun> runs;
  size_t at = 3 * kWord;
  for (uint32_t left = WordAt(file, 2 * kWord); left > 0; --left) {
    const uint64_t counts[] = {WordAt(file, at), WordAt(file, at + kWord)};
    at += 2 * kWord;
    RequireArgument((counts[0] + counts[1]) * sizeof(RangeRecord) <= file.size() - at,
                    "the file is truncated");
    RecordedRun& run = runs.emplace_back();
    for (std::vector<RangeRecord>* records : {&run.nodes, &run.inputs}) {
      records->resize(counts[records == &run.inputs]);
      for (RangeRecord& record : *records) {
        std::memcpy(&record, &file[std::exchange(at, at + sizeof(record))], sizeof(record));
      }
    }
  }
  RequireArgument(at == file.size(), "the file is damaged");
  return runs;
}

uint32_t AppendRanges(const std::string& path, const RecordedRun& run) {
  std::string earlier;
  size_t runs = 0;
  try {
    const MappedFile file(path);
    runs = ParseRanges(file.bytes()).size();
    earlier = AsText(file.bytes().subspan(3 * kWord));
  } catch (const Error&) {
    runs = 0;
  }
  std::string file;
  for (const size_t word : {size_t{kRangesMark}, size_t{1}, ++runs}) Append(file, word);
  file += earlier;
  Append(file, run.nodes.size());
  Append(file, run.inputs.size());
  file += AsText(std::as_bytes(std::span(run.nodes)));
  file += AsText(std::as_bytes(std::span(run.inputs)));
  WriteWholeFile(path, file);
  return static_cast<uint32_t>(runs);
}

}  // namespace circlet::nnfw
