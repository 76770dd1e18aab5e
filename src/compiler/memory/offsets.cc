#include "compiler/memory/offsets.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/function.h"

namespace circlet {
namespace {

// Placing blocks in an order of our choice packs best, but takes quadratic time.
constexpr size_t kMostBlocksToSearch = 2000;
// How many pairs of blocks the search for a better order may compare in all.
constexpr size_t kSearchEffort = 4'000'000;
constexpr size_t kMostRounds = 64;

using Order = std::vector<int>;

Order SortedBy(const std::vector<Block>& blocks, FunctionRef<double(const Block&)> priority) {
  Order order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) {
    return std::pair(priority(blocks[b]), a) < std::pair(priority(blocks[a]), b);
  });
  return order;
}

// Puts each block at the lowest offset that the blocks before it leave free during its life.
uint64_t PlaceInOrder(std::vector<Block>& blocks, const Order& order) {
  std::vector<const Block*> placed;  // By offset.
  uint64_t arena = 0;
  for (const int index : order) {
    Block& block = blocks[index];
    block.offset = 0;
    for (const Block* other : placed) {
      if (other->offset >= block.offset + block.bytes) break;
      if (other->first <= block.last && block.first <= other->last) {
        block.offset = std::max(block.offset, other->offset + other->bytes);
      }
    }
    const auto lower = [](const Block* a, const Block* b) { return a->offset < b->offset; };
    placed.insert(std::upper_bound(placed.begin(), placed.end(), &block, lower), &block);
    arena = std::max(arena, block.offset + block.bytes);
  }
  return arena;
}

// Starts with the largest blocks first. While the arena is over the bound, the blocks that stick
// out are moved to the front of the order and it is tried again.
uint64_t Search(std::vector<Block>& blocks) {
  const uint64_t bound = MostAlive(blocks);
  const size_t rounds =
      std::min(kMostRounds, 1 + kSearchEffort / (blocks.size() * blocks.size() + 1));
  Order order =
      SortedBy(blocks, [](const Block& block) { return static_cast<double>(block.bytes); });
  std::vector<Block> trial = blocks;
  uint64_t best = UINT64_MAX;
  for (size_t round = 0; round < rounds && best > bound; ++round) {
    if (const uint64_t arena = PlaceInOrder(trial, order); arena < best) {
      best = arena;
      blocks = trial;
    }
    std::stable_partition(order.begin(), order.end(), [&](int index) {
      return trial[index].offset + trial[index].bytes > bound;
    });
  }
  return best;
}

// A best-fit allocator, for going through the steps once.
class FreeList {
 public:
  uint64_t Allocate(uint64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) return std::exchange(top_, top_ + bytes);
    const auto [size, offset] = *fit;
    Remove(offset);
    if (size > bytes) Insert(offset + bytes, size - bytes);
    return offset;
  }

  void Free(uint64_t offset, uint64_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += Remove(offset + bytes);
    if (auto below = by_offset_.lower_bound(offset); below != by_offset_.begin()) {
      --below;
      if (below->first + below->second == offset) bytes += Remove(offset = below->first);
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      Insert(offset, bytes);
    }
  }

 private:
  void Insert(uint64_t offset, uint64_t bytes) {
    by_offset_[offset] = bytes;
    by_size_.insert({bytes, offset});
  }
  uint64_t Remove(uint64_t offset) {
    const uint64_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<uint64_t, uint64_t> by_offset_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
  uint64_t top_ = 0;
};

uint64_t Sweep(std::vector<Block>& blocks) {
  const Order by_end = SortedBy(blocks, [](const Block& block) { return -1.0 * block.last; });
  auto ended = by_end.begin();
  FreeList free;
  uint64_t arena = 0;
  for (const int index : SortedBy(blocks, [](const Block& block) { return -1.0 * block.first; })) {
    Block& block = blocks[index];
    for (; blocks[*ended].last < block.first; ++ended) {
      if (blocks[*ended].bytes != 0) free.Free(blocks[*ended].offset, blocks[*ended].bytes);
    }
    block.offset = block.bytes == 0 ? 0 : free.Allocate(block.bytes);
    arena = std::max(arena, block.offset + block.bytes);
  }
  return arena;
}

}  // namespace

uint64_t MostAlive(const std::vector<Block>& blocks) {
  std::vector<int64_t> change;
  for (const Block& block : blocks) {
    change.resize(std::max<size_t>(change.size(), block.last + 2));
    change[block.first] += static_cast<int64_t>(block.bytes);
    change[block.last + 1] -= static_cast<int64_t>(block.bytes);
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return change.empty() ? 0 : *std::max_element(change.begin(), change.end());
}

uint64_t AssignOffsets(std::vector<Block>& blocks) {
  return blocks.size() <= kMostBlocksToSearch ? Search(blocks) : Sweep(blocks);
}

}  // namespace circlet
