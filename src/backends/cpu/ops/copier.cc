#include "backends/cpu/ops/copier.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::general {

Copier::Copier(Isa isa, const StridedCopy& copy, Index element_size)
    : kernels_(&SimdKernels<CopyKernels>(isa)),
      source_offset_(copy.source_offset * element_size),
      target_offset_(copy.target_offset * element_size),
      size_(element_size),
      bytes_(copy.elements() * element_size) {
  for (int i = 0; i < copy.depth; ++i) {
    const StridedCopy::Loop& loop = copy.loops[i];
    loops_.push_back({loop.count, loop.source_stride * size_, loop.target_stride * size_});
  }
  if (!loops_.empty() && loops_.back().source == size_ && loops_.back().target == size_) {
    size_ *= loops_.back().count;
    loops_.pop_back();
  }
  while (loops_.size() < 2) loops_.insert(loops_.begin(), CopyLoop{});

  constexpr Index kCacheLine = 64;
  const auto inner = loops_.end() - 1;
  const auto reader = std::find_if(loops_.begin(), inner,
                                   [&](const CopyLoop& loop) { return loop.source == size_; });
  if (reader != inner && size_ < kCacheLine) std::rotate(reader, reader + 1, inner);
}

void Copier::Run(const std::byte* source, std::byte* target, Index part, Index parts) const {
  source += source_offset_;
  target += target_offset_;
  if (size_ == bytes_) {
    const Interval mine = Interval{0, size_}.Part(part, parts);
    std::memcpy(target + mine.begin, source + mine.begin, mine.size());
    return;
  }
  std::array<CopyLoop, 2 * kMaxRank> loops;
  CopyLoop* const end = std::copy(loops_.begin(), loops_.end(), loops.data());
  if (parts > 1) {
    // The outermost loop that splits evenly enough, or else the longest.
    const auto turns = [&](const CopyLoop& loop) { return std::min(loop.count, 4 * parts); };
    CopyLoop& split = *std::max_element(
        loops.data(), end,
        [&](const CopyLoop& a, const CopyLoop& b) { return turns(a) < turns(b); });
    const Interval mine = Interval{0, split.count}.Part(part, parts);
    if (mine.empty()) return;
    split.count = mine.size();
    source += mine.begin * split.source;
    target += mine.begin * split.target;
  }
  RunLoops(loops.data(), end - 2, {size_, end[-2], end[-1]}, source, target);
}

void Copier::RunLoops(const CopyLoop* loop, const CopyLoop* end, const Plane& plane,
                      const std::byte* source, std::byte* target) const {
  if (loop == end) return kernels_->copy(plane, source, target);
  for (Index i = 0; i < loop->count; ++i) {
    RunLoops(loop + 1, end, plane, source + i * loop->source, target + i * loop->target);
  }
}

}  // namespace circlet::cpu::general
