#include "backends/cpu/fusion/schedule.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace circlet::cpu {
namespace {

constexpr double kImpossible = std::numeric_limits<double>::infinity();

// In cycles.
constexpr double kStepCost = 200;
constexpr double kParallelStepCost = 2500;
// Bytes moved in a cycle that the arithmetic does not hide.
constexpr double kNearRate = 64;
constexpr double kFarRate = 10;
constexpr double kWeightRate = 48;  // Weights are prefetched.

using ChainRows = std::array<Interval, kMaxChainLinks>;

// The stage of the chain that makes `value`, or kNone.
int SourceOf(const Network& network, const ChainShape& chain, int value) {
  const int producer = value == kNone ? kNone : network.values[value].producer;
  return producer >= chain.begin ? producer - chain.begin : kNone;
}

void Cover(Interval& rows, Interval more) {
  if (more.empty()) return;
  rows = rows.empty() ? more
                      : Interval{std::min(rows.begin, more.begin), std::max(rows.end, more.end)};
}

// A band's share of an image that outlives the chain, or the part of it that `strips` make.
Interval OwnRows(const Link& link, const ChainShape& chain, Index band, Interval strips) {
  const Interval all = Interval{0, link.stage->geometry().output.height}.Part(band, chain.parts);
  const auto start = [&](Index strip) {
    return std::min(all.end, all.begin + strip * DivideUp(all.size(), chain.strips));
  };
  return {start(strips.begin), start(strips.end)};
}

// The rows that each stage computes for some strips of a band. False if others would store one of
// the same rows.
bool FindRows(const Network& network, const ChainShape& chain, Index band, Interval strips,
              ChainRows& rows) {
  rows = {};
  for (int s = chain.size() - 1; s >= 0; --s) {
    const Link& link = network.links[chain.begin + s];
    if (network.Outlives(chain.begin + s, chain.end)) {
      const Interval own = OwnRows(link, chain, band, strips);
      if (!rows[s].empty() && (rows[s].begin < own.begin || rows[s].end > own.end)) return false;
      rows[s] = own;
    }
    if (rows[s].empty()) continue;
    if (const int input = SourceOf(network, chain, link.input); input != kNone) {
      Cover(rows[input], link.stage->InputRows(rows[s]));
    }
    if (const int addend = SourceOf(network, chain, link.addend); addend != kNone)
      Cover(rows[addend], rows[s]);
  }
  return true;
}

// Of storing a thread's share of an image and loading it in a later step.
double StoreCost(const Network& network, const Link& link, double share) {
  if (link.is_mean()) return 0;
  const double bytes = share * network.values[link.output].bytes();
  return bytes / (bytes > MachineCaches().l2 / 3.0 ? kFarRate : kNearRate);
}

double StepCost(Index parts) { return parts > 1 ? kParallelStepCost : kStepCost; }

double LoneCost(const Network& network, const ChainShape& chain) {
  const Link& link = network.links[chain.begin];
  const Stage::Traits& traits = link.stage->traits();
  const double share = 1.0 / chain.parts;
  // Threads that split a stage in their own way may find their input in each other's caches.
  const double crossing = (1 - share) * share * network.values[link.input].bytes() / kFarRate;
  return StepCost(chain.parts) + StoreCost(network, link, share) + crossing +
         share * (traits.cycles + traits.weight_bytes / kWeightRate);
}

// Also chooses the number of strips.
double BandCost(const Network& network, ChainShape& chain, const ChainRows& rows) {
  double cycles = StepCost(chain.parts);
  double calls = 0;
  double weights = 0, images = 0, halos = 0;  // In bytes.
  Index most_strips = std::numeric_limits<Index>::max();
  for (int s = 0; s < chain.size(); ++s) {
    const Link& link = network.links[chain.begin + s];
    const Geometry& geometry = link.stage->geometry();
    const double share = 1.0 * rows[s].size() / geometry.output.height;
    cycles += share * link.stage->traits().cycles;
    weights += link.stage->traits().weight_bytes;
    calls += link.stage->traits().call_cycles;
    halos +=
        (geometry.y.extent() - 1.0) * network.values[link.input].bytes() / geometry.input.height;
    if (!link.is_mean()) images += share * network.values[link.output].bytes();
    if (network.Outlives(chain.begin + s, chain.end)) cycles += StoreCost(network, link, share);
    most_strips =
        std::min(most_strips, rows[s].size() / DivideUp(kLeastStripPixels, geometry.output.width));
  }
  const double cache = MachineCaches().l2;
  const double wanted = std::ceil(images / (2 * MachineCaches().l1));
  // Weights that do not stay in the cache are fetched again for every strip.
  const auto cost = [&](Index strips) {
    const double live = std::min(images, images / strips + halos);
    const bool stays = live + weights <= 0.8 * cache;
    const double spilled = std::clamp(live / cache - 0.5, 0.0, 1.0);
    return cycles + chain.size() * kCallCycles + (strips - 1) * calls +
           weights * (stays ? 1 : strips) / kWeightRate +
           images * (spilled / kFarRate + live / cache / kNearRate);
  };
  chain.strips = std::max<Index>(1, static_cast<Index>(std::min<double>(wanted, most_strips)));
  for (Index fewer = chain.strips / 2; fewer >= 1; fewer /= 2) {
    if (cost(fewer) < cost(chain.strips)) chain.strips = fewer;
  }
  return cost(chain.strips);
}

// The time of the slowest band. Bands between the first and the last two are much alike.
double ChainCost(const Network& network, ChainShape& chain) {
  if (chain.size() == 1) return LoneCost(network, chain);
  double worst = 0;
  Index strips = 1;
  ChainRows rows;
  for (Index band = 0; band < chain.parts; ++band) {
    if (!FindRows(network, chain, band, {0, chain.strips}, rows)) return kImpossible;
    if (band != chain.parts / 2 && band != chain.parts - 1) continue;
    const double cost = BandCost(network, chain, rows);
    if (cost > worst) strips = chain.strips;
    worst = std::max(worst, cost);
  }
  chain.strips = strips;
  return worst;
}

Interval StripsOf(const ChainShape& chain, Index piece) {
  return Piece{piece, chain.pieces}.Of({0, chain.strips});
}

bool PiecesAreIndependent(const Network& network, const ChainShape& chain) {
  ChainRows rows;
  for (Index i = 0; i < chain.parts * chain.pieces; ++i) {
    if (!FindRows(network, chain, i / chain.pieces, StripsOf(chain, i % chain.pieces), rows))
      return false;
  }
  return true;
}

// The time of a step that has `tasks` parts in all. Also chooses the strips and pieces of a band.
double StepTime(const Network& network, ChainShape& chain, Index tasks, int threads) {
  const double cycles = ChainCost(network, chain);
  const double time = DivideUp(tasks, threads) * cycles;
  if (chain.size() == 1 || threads == 1 || tasks < threads || cycles == kImpossible) return time;
  chain.pieces = CountPieces(cycles, chain.strips);
  if (chain.pieces > 1 && !PiecesAreIndependent(network, chain)) chain.pieces = 1;
  return time + (chain.pieces > 2 ? 0 : ImbalanceCycles(cycles));
}

bool CanChain(const Network& network, const ChainShape& chain) {
  if (chain.size() == 1) return true;
  const Layer& first = *network.links[chain.begin].layer;
  for (int i = chain.begin; i < chain.end; ++i) {
    const Link& link = network.links[i];
    if (!link.stage->traits().chains || link.earliest > chain.begin ||
        link.layer->batch != first.batch || link.layer->is_float() != first.is_float()) {
      return false;
    }
  }
  return true;
}

class BandScheduler {
 public:
  // It starts with empty rings at the first of `strips`, and raises `live_rows` to what it needs.
  BandScheduler(const Network& network, const ChainShape& chain, Index band, Interval strips,
                std::vector<Index>& live_rows)
      : network_(network), chain_(chain), band_(band), live_rows_(live_rows) {
    FindRows(network, chain, band, strips, pending_);
  }

  std::vector<Interval> PendingRows() const {
    return {pending_.begin(), pending_.begin() + chain_.size()};
  }

  // The stages whose output outlives the chain advance in step, and pull the others along.
  std::vector<BandSchedule::Call> Advance(Interval strips) {
    for (Index strip = strips.begin; strip < strips.end; ++strip) {
      for (int s = chain_.size() - 1; s >= 0; --s) {
        if (network_.Outlives(chain_.begin + s, chain_.end))
          Produce(s, OwnRows(link(s), chain_, band_, {strip, strip + 1}).end);
      }
    }
    return std::exchange(calls_, {});
  }

 private:
  const Link& link(int stage) const { return network_.links[chain_.begin + stage]; }

  void Produce(int stage, Index end) {
    if (stage == kNone || end <= pending_[stage].begin) return;
    const Interval rows = {pending_[stage].begin, end};
    if (const Interval under = link(stage).stage->InputRows(rows); !under.empty()) {
      Produce(SourceOf(network_, chain_, link(stage).input), under.end);
    }
    Produce(SourceOf(network_, chain_, link(stage).addend), end);
    calls_.push_back({stage, rows, FirstNeeded(stage)});
    live_rows_[stage] = std::max(live_rows_[stage], end - calls_.back().first_live);
    pending_[stage].begin = end;
  }

  // The first row of a stage's output that is still to be read.
  Index FirstNeeded(int stage) const {
    Index first = pending_[stage].begin;
    for (int reader = stage + 1; reader < chain_.size(); ++reader) {
      if (pending_[reader].empty()) continue;
      if (link(reader).input == link(stage).output) {
        first = std::min(first, link(reader).stage->InputRows(pending_[reader]).begin);
      }
      if (link(reader).addend == link(stage).output)
        first = std::min(first, pending_[reader].begin);
    }
    return first;
  }

  const Network& network_;
  const ChainShape& chain_;
  Index band_;
  std::vector<Index>& live_rows_;
  ChainRows pending_;
  std::vector<BandSchedule::Call> calls_;
};

}  // namespace

std::vector<ChainShape> CutIntoChains(const Network& network, int threads) {
  // For each number of links, the best way to run that many: its time and its last chain.
  const int count = static_cast<int>(network.links.size());
  std::vector<double> least(count + 1, kImpossible);
  std::vector<ChainShape> last(count + 1);
  least[0] = 0;
  for (int end = 1; end <= count; ++end) {
    const Index batch = network.links[end - 1].layer->batch;
    for (int begin = end - 1; begin >= std::max(0, end - kMaxChainLinks); --begin) {
      if (!CanChain(network, {begin, end})) break;
      for (Index parts = DivideUp(threads, batch); parts >= 1; parts /= 2) {
        ChainShape chain = {begin, end, parts};
        const double cost = least[begin] + StepTime(network, chain, batch * parts, threads);
        if (cost >= least[end]) continue;
        least[end] = cost;
        last[end] = chain;
      }
    }
  }
  std::vector<ChainShape> chains;
  for (int end = count; end > 0; end = last[end].begin) chains.push_back(last[end]);
  std::reverse(chains.begin(), chains.end());
  return chains;
}

BandSchedule ScheduleBand(const Network& network, const ChainShape& chain, Index band) {
  BandSchedule schedule;
  schedule.live_rows.assign(chain.size(), 1);
  BandScheduler whole(network, chain, band, {0, chain.strips}, schedule.live_rows);
  schedule.rows = whole.PendingRows();
  for (Index piece = 0; piece < chain.pieces; ++piece) {
    const Interval strips = StripsOf(chain, piece);
    BandSchedule::PieceCalls& calls = schedule.pieces.emplace_back();
    calls.following = whole.Advance(strips);
    if (piece > 0)
      calls.afresh =
          BandScheduler(network, chain, band, strips, schedule.live_rows).Advance(strips);
  }
  return schedule;
}

}  // namespace circlet::cpu
