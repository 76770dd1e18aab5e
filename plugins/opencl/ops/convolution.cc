#include <algorithm>

#include "ops/indexing.h"
#include "ops/operators.h"
#include "ops/product.h"
#include "ops/weights.h"
#include "sources.h"
#include "tuner.h"

namespace circlet::opencl {
namespace {

// What one work item computes: pixels, by groups of four channels.
struct Tile {
  int64_t pixels;
  int64_t quads;
};
constexpr Tile kTiles[] = {{8, 2}, {4, 2}, {4, 1}, {2, 1}, {1, 1}};
constexpr int64_t kMostQuads = 2;

// Of pixels in one work item of a depthwise convolution.
constexpr int64_t kLongestRun = 7;

// Work items that keep one compute unit busy while others wait for memory.
constexpr int64_t kItemsPerUnit = 384;

// A convolution as a product of matrices.
struct Product2D {
  int64_t pixels;
  int64_t quads;
  int64_t steps;  // Through the input channels of one tap; each is of four, or of one.

  // Fewer steps than this for each work item would not repay adding up their parts.
  int64_t most_splits() const {
    return std::clamp<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(steps / 2)), 1, 64);
  }
  int64_t Items(const Tile& tile) const {
    return CeilDiv(pixels, tile.pixels) * CeilDiv(quads, tile.quads);
  }
};

// Dimension 0 runs over channels, 1 over pixels, and 2 splits the sum.
std::vector<Range> GroupsFor(const Product2D& product, const Tile& tile, const Range& items,
                             int64_t wanted_items) {
  std::vector<Range> groups;
  const auto add = [&](size_t size, size_t across, size_t splits) {
    across = std::min({across, std::bit_ceil(items[0]), size / splits});
    const Range group = {across, std::min(size / splits / across, std::bit_ceil(items[1])), splits};
    if (std::count(groups.begin(), groups.end(), group) == 0) groups.push_back(group);
  };
  add(128, 8,
      std::min<size_t>(std::bit_ceil<size_t>(CeilDiv(wanted_items, product.Items(tile))),
                       product.most_splits()));
  for (size_t splits = 1; splits <= static_cast<size_t>(product.most_splits()); splits *= 2) {
    for (const size_t size : {64, 128, 256, 512}) {
      for (const size_t across : {2, 4, 8, 16, 32}) add(size, across, splits);
    }
  }
  return groups;
}

// The largest tile that still leaves the device enough work items comes first.
std::vector<Candidate> CandidatesFor(const Kernel& kernel, const Product2D& product,
                                     const Device& device) {
  const auto wanted_items = static_cast<int64_t>(device.compute_units()) * kItemsPerUnit;
  std::vector<Tile> tiles;
  std::copy_if(std::begin(kTiles), std::end(kTiles), std::back_inserter(tiles),
               [&](const Tile& tile) {
                 return tile.pixels <= product.pixels && tile.quads <= product.quads;
               });
  const auto guess = std::find_if(tiles.begin(), tiles.end() - 1, [&](const Tile& tile) {
    // The largest tiles pay only where the sum need not be split for them.
    const int64_t splits = tile.quads > 1 ? 1 : std::min<int64_t>(product.most_splits(), 32);
    return product.Items(tile) * splits >= wanted_items;
  });
  std::rotate(tiles.begin(), guess, guess + 1);
  std::vector<Candidate> candidates;
  for (const Tile& tile : tiles) {
    const Range items = {static_cast<size_t>(CeilDiv(product.quads, tile.quads)),
                         static_cast<size_t>(CeilDiv(product.pixels, tile.pixels)), 1};
    Kernel& tiled =
        candidates
            .emplace_back(Candidate{kernel, items, GroupsFor(product, tile, items, wanted_items)})
            .kernel;
    tiled.Define("TILE_PIXELS", tile.pixels);
    tiled.Define("TILE_QUADS", tile.quads);
    tiled.Share(16 * tile.pixels * tile.quads);
  }
  return candidates;
}

}  // namespace

void PlanConvolution(const Node& node, Builder& builder) {
  const Weighted operands(node);
  if (SuitsPackedMatrix(operands, builder.settings())) return PlanPackedProduct(operands, builder);
  const int64_t depth = LastAxis(operands.weights);
  const int64_t group_channels = operands.channels / operands.groups;
  const int64_t pitch = CeilDiv(group_channels, 4 * kMostQuads) * 4 * kMostQuads;
  const Product2D product = {operands.pixels,
                             (operands.groups - 1) * pitch / 4 + CeilDiv(group_channels, 4),
                             depth / LanesFor(depth)};
  Kernel kernel(node.op, source::convolution, operands.is_small());
  DefineArithmetic(kernel, node, operands.input, LanesFor(group_channels));
  kernel.DefineArgument("PIXELS", operands.pixels);
  kernel.Define("TRANSPOSED", operands.transposed);
  kernel.Define("GROUPS", operands.groups == 1 ? "1" : kernel.Size(operands.groups));
  kernel.DefineSize("GROUP_PITCH", pitch);
  kernel.Define("DEPTH_LANES", LanesFor(depth));
  kernel.Define("MAY_SPLIT", kernel.general() || product.most_splits() > 1);
  BindInput(operands, kernel, builder);
  BindWeights(operands, pitch, kernel, builder);
  builder.Finish(kernel, LanesFor(group_channels));
  builder.Add(CandidatesFor(kernel, product, *builder.settings().device));
}

void PlanDepthwise(const Node& node, Builder& builder) {
  const Weighted operands(node);
  const int64_t multiplier = operands.channels / operands.input.shape[3];
  const int lanes = multiplier == 1 ? LanesFor(operands.channels) : 1;
  const Tensor& output = *node.outputs[0];
  Kernel kernel(node.op, source::window, FewValues(output.elements));
  int64_t run = kernel.general() ? 1 : kLongestRun;
  while (output.shape[2] % run != 0) --run;
  kernel.Define("RUN", run);
  DefineArithmetic(kernel, node, operands.input, lanes);
  kernel.Define(node.op, 1);
  kernel.Define("MULTIPLIER", multiplier);
  BindInput(operands, kernel, builder);
  BindWeights(operands, operands.channels, kernel, builder);
  builder.Finish(kernel, lanes);
  builder.Add(kernel, output.elements / lanes / run);
}

}  // namespace circlet::opencl
