// Cuts a network into chains, and orders the rows within each.
//
// A chain is one step. Each thread takes a band of rows through all its stages, a strip at a time,
// so the inner images never leave the cache and threads never wait for each other. The price is
// that rows near the edge of a band are computed twice, and that every thread reads every weight.
#pragma once

#include <vector>

#include "backends/cpu/fusion/network.h"

namespace circlet::cpu {

inline constexpr int kMaxChainLinks = 12;

// The links [begin, end).
struct ChainShape {
  int begin = 0;
  int end = 0;
  Index parts = 1;   // Tasks for each image: bands, or a lone stage's own parts.
  Index strips = 1;  // In a band.
  Index pieces = 1;  // Of a band: see sharing.h.

  int size() const { return end - begin; }
};

// The cut with the least estimated time.
std::vector<ChainShape> CutIntoChains(const Network& network, int threads);

// Stages are counted from the start of the chain.
struct BandSchedule {
  struct Call {
    int stage;
    Interval rows;
    Index first_live;  // The first row of its output that is still to be read.
  };

  struct PieceCalls {
    std::vector<Call> following;  // When the rings hold what the piece before left in them.
    std::vector<Call> afresh;
  };

  std::vector<PieceCalls> pieces;
  std::vector<Interval> rows;    // All that each stage computes.
  std::vector<Index> live_rows;  // The most of them that must be held at once.
};

BandSchedule ScheduleBand(const Network& network, const ChainShape& chain, Index band);

}  // namespace circlet::cpu
