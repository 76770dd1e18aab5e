#include "ops/product.h"

#include <algorithm>

#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

constexpr int64_t kTeam = 32;         // Work items, and the terms that they take in a step.
constexpr int64_t kMostVectors = 4;   // More rows than this repay a tile's idle ones.
constexpr int64_t kMostTeams = 8;     // In a work group: 256 items, which most devices allow.
constexpr int64_t kTeamsPerUnit = 8;  // Keep a compute unit busy while some wait for memory.
constexpr size_t kMostSiblings = 2;   // See matrix_vector.cl.

bool IsMatrixVector(const Weighted& operands) {
  return IsFloat(operands.input) && operands.groups == 1 && !operands.transposed &&
         operands.pointwise() && operands.pixels <= kMostVectors &&
         LastAxis(operands.weights) % 8 == 0;
}

// How a work group of teams covers the product.
struct Tiling {
  int64_t rows;  // Of a team's tile.
  int64_t channels;
  int64_t splits;
  int64_t across = 1;  // Tiles in the group.
  int64_t down = 1;

  int64_t teams() const { return splits * across * down; }
};

class Tiler {
 public:
  Tiler(const Weighted& operands, bool matrix_instructions, const Device& device)
      : operands_(operands),
        matrix_instructions_(matrix_instructions),
        device_(device),
        terms_(operands.weights.elements / operands.channels),
        steps_(CeilDiv(terms_, kTeam)) {}

  // The best guess comes first: the largest tile that still leaves the device enough teams.
  std::vector<Tiling> Tilings() const {
    constexpr int64_t kTiles[][2] = {{64, 64}, {32, 64}, {64, 32}, {32, 32}, {16, 32}, {16, 16}};
    std::vector<Tiling> all;
    for (const auto [rows, channels] : kTiles) {
      const bool too_large = (rows > 16 && rows >= 2 * operands_.pixels) ||
                             (channels > 16 && channels >= 2 * operands_.channels) ||
                             (!matrix_instructions_ && rows * channels > 32 * 32);
      for (int64_t splits = 1; !too_large && splits <= kMostTeams; splits *= 2) {
        if (splits > 1 && (2 * splits > steps_ || rows * channels > 32 * 64)) break;
        if (const Tiling tiling = Grouped({rows, channels, splits}); Fits(tiling))
          all.push_back(tiling);
      }
    }
    Require(!all.empty(), "the device has too little local memory");
    const auto wanted = static_cast<int64_t>(device_.compute_units()) * kTeamsPerUnit;
    const auto guess = std::find_if(all.begin(), all.end() - 1, [&](const Tiling& tiling) {
      // Large tiles save loads, but leave room for fewer teams, and so pay only for long sums.
      const int64_t area = tiling.rows * tiling.channels;
      const bool pays = area <= 32 * 32 || (tiling.splits == 1 && area <= 256 * steps_ &&
                                            operands_.channels % tiling.channels == 0);
      return pays && Across(tiling) * Down(tiling) * tiling.splits >= wanted;
    });
    std::rotate(all.begin(), guess, guess + 1);
    return all;
  }

  Candidate CandidateFor(Kernel kernel, const Tiling& tiling) const {
    kernel.Define("TILE_ROWS", tiling.rows);
    kernel.Define("TILE_CHANNELS", tiling.channels);
    kernel.Define("SPLITS", tiling.splits);
    kernel.Define("WHOLE_TURNS", !kernel.general() && terms_ % (kTeam * tiling.splits) == 0);
    kernel.Define("TEAMS_ACROSS", tiling.across);
    kernel.Define("TEAMS_DOWN", tiling.down);
    kernel.Define("TEAM_BYTES", TeamBytes(tiling));
    // Unrolling overlaps the loads of several steps, where there are registers for them.
    kernel.Define("UNROLL", !matrix_instructions_                     ? 1
                            : tiling.rows * tiling.channels > 32 * 32 ? 2
                                                                      : 4);
    const auto range = [](int64_t across, int64_t down, int64_t splits) {
      return Range{static_cast<size_t>(kTeam * across), static_cast<size_t>(down),
                   static_cast<size_t>(splits)};
    };
    return {std::move(kernel),
            range(Across(tiling), Down(tiling), tiling.splits),
            {range(tiling.across, tiling.down, tiling.splits)}};
  }

 private:
  int64_t Across(const Tiling& tiling) const {
    return CeilDiv(operands_.channels, tiling.channels);
  }
  int64_t Down(const Tiling& tiling) const { return CeilDiv(operands_.pixels, tiling.rows); }

  // For staging operands, and then for adding up the parts of a split sum.
  int64_t TeamBytes(const Tiling& tiling) const {
    const int64_t staged_row = 9 * (IsFloat(operands_.input) ? 16 : 4);
    return std::max(matrix_instructions_ ? 0 : (tiling.rows + tiling.channels) * staged_row,
                    tiling.splits > 1 ? tiling.rows * tiling.channels * 4 : 0);
  }

  bool Fits(const Tiling& tiling) const {
    return tiling.teams() * TeamBytes(tiling) < static_cast<int64_t>(device_.local_bytes()) &&
           tiling.teams() * kTeam <= static_cast<int64_t>(device_.largest_group());
  }

  // Neighbouring tiles in one group find each other's operands in the cache.
  Tiling Grouped(Tiling tiling) const {
    while (tiling.teams() < 4) {
      Tiling larger = tiling;
      (tiling.across == 1 && Across(tiling) % 2 == 0 ? larger.across : larger.down) *= 2;
      if (larger.down > Down(tiling) || !Fits(larger)) break;
      tiling = larger;
    }
    return tiling;
  }

  const Weighted& operands_;
  bool matrix_instructions_;
  const Device& device_;
  int64_t terms_;
  int64_t steps_;
};

Matrix MatrixOf(const Weighted& operands, const Builder& builder) {
  return {operands.node, operands.weights, builder.settings().fast, BiasTable(operands, true)};
}

// Later layers that multiply the same rows, as those for an attention's keys and values do.
std::vector<const Node*> SiblingsOf(const Weighted& operands, const Builder& builder) {
  std::vector<const Node*> siblings;
  for (const Node* node : builder.Ahead()) {
    if (siblings.size() < kMostSiblings && plugin::Is(*node, "FULLY_CONNECTED") &&
        node->inputs[0] == &operands.input &&
        plugin::Int(*node, "fused_activation_function") == 0 &&
        PackAlike(operands.weights, *node->inputs[1], builder.settings().fast)) {
      siblings.push_back(node);
    }
  }
  return siblings;
}

// Returns the most channels that any of the kernel's layers has.
int64_t BindSiblings(const Weighted& operands, Kernel& kernel, Builder& builder) {
  int64_t most_channels = operands.channels;
  std::string matrices = "f(0, weights)";
  std::string stores;
  int lane = 0;
  for (const Node* node : SiblingsOf(operands, builder)) {
    const Weighted sibling(*node);
    const std::string name = Cat("sibling", ++lane);
    most_channels = std::max(most_channels, sibling.channels);
    matrices += Cat(" f(", lane, ", ", name, ")");
    BindOtherMatrix(name, MatrixOf(sibling, builder), kernel, builder);
    const std::string value =
        Cat("sum.s", lane, sibling.bias ? Cat(" + ", name, "_TABLE(float)[channel]") : "");
    if (builder.ComputeAhead(*node, value)) continue;
    builder.Output(kernel, name + "_out", *node->outputs[0]);
    stores += Cat("if (channel < ", name, "_ROWS) ", name, "_out_store1(pixel * ", name,
                  "_ROWS + channel, ", value, "); ");
  }
  kernel.Define("MATRICES(f)", matrices);
  kernel.Define("STORE_SIBLINGS", stores);
  return most_channels;
}

void PlanMatrixVector(const Weighted& operands, Builder& builder) {
  const int64_t steps = CeilDiv(LastAxis(operands.weights), kTeam);
  const auto most_teams = static_cast<int64_t>(builder.settings().device->largest_group()) / kTeam;
  const int64_t teams = std::max<int64_t>(1, std::min({kMostTeams, most_teams, CeilDiv(steps, 4)}));
  const Node* norm = builder.Deferred(operands.input);
  Kernel kernel(operands.node.op, source::matrix_vector);
  DefineArithmetic(kernel, operands.node, operands.input, 1);
  kernel.Define("PIXELS", operands.pixels);
  kernel.Define("TEAMS", teams);
  kernel.Define("NORMALIZED", norm != nullptr);
  BindInput(operands, kernel, builder);
  if (norm) {
    kernel.Define("EPSILON", EpsilonOf(*norm));
    builder.Input(kernel, "gain", *norm->inputs[1]);
  }
  BindMatrix(MatrixOf(operands, builder), kernel, builder);
  const int64_t channels = BindSiblings(operands, kernel, builder);
  builder.Finish(kernel, 1);
  const auto group = static_cast<size_t>(teams * kTeam);
  builder.Add(kernel, {static_cast<size_t>(CeilDiv(channels, 8)) * group, 1, 1}, {group, 1, 1});
}

}  // namespace

bool SuitsPackedMatrix(const Weighted& operands, const Settings& settings) {
  if (operands.groups != 1 || operands.transposed) return false;
  if (!IsFloat(operands.input))
    return operands.input.type == CIRCLET_INT8 && IsSymmetricInt8(operands.weights);
  return !IsFloat(operands.weights) || IsMatrixVector(operands) ||
         (settings.fast && settings.device->has_matrix_instructions());
}

void PlanPackedProduct(const Weighted& operands, Builder& builder) {
  if (IsMatrixVector(operands)) return PlanMatrixVector(operands, builder);
  const Settings& settings = builder.settings();
  const bool matrix_instructions =
      settings.device->has_matrix_instructions() && (settings.fast || !IsFloat(operands.input));
  const int lanes = LanesFor(operands.channels);
  const bool whole_fragments = LastAxis(operands.weights) % 8 == 0;
  Kernel kernel(operands.node.op, source::product, whole_fragments && operands.is_small());
  DefineArithmetic(kernel, operands.node, operands.input, lanes);
  kernel.DefineArgument("PIXELS", operands.pixels);
  kernel.Define("WHOLE_FRAGMENTS", whole_fragments);
  kernel.Define("MATRIX_INSTRUCTIONS", matrix_instructions);
  BindInput(operands, kernel, builder);
  BindMatrix(MatrixOf(operands, builder), kernel, builder);
  kernel.Include(source::team_product);
  builder.Finish(kernel, lanes);
  const Tiler tiler(operands, matrix_instructions, *settings.device);
  std::vector<Candidate> candidates;
  for (const Tiling& tiling : tiler.Tilings())
    candidates.push_back(tiler.CandidateFor(kernel, tiling));
  builder.Add(std::move(candidates));
}

bool ReadersNormalize(const Node& rms_norm) {
  const Tensor& output = *rms_norm.outputs[0];
  const auto normalizes = [&](const Node* reader) {
    return plugin::Is(*reader, "FULLY_CONNECTED") && IsMatrixVector(Weighted(*reader)) &&
           LastAxis(*reader->inputs[1]) == LastAxis(output);
  };
  return !output.escapes && rms_norm.inputs[1]->elements == LastAxis(output) &&
         std::ranges::all_of(plugin::Consumers(output), normalizes);
}

}  // namespace circlet::opencl
