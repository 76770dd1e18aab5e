#pragma once

// An operator that we have no definition for may have a recipe, which writes it in terms of those
// that we do. It then runs on every back end, and is fused like any other nodes. Recipes name
// operators and options as the schema does, so a build that leaves one out does not link its code.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/builder.h"

namespace circlet {

// Appends the nodes that stand for `node`. All of it throws if the node does not suit the recipe.
class Expansion : public SubgraphBuilder {
 public:
  Expansion(Graph& graph, int subgraph, const Node& node, Attributes options);

  const Node& node() const { return node_; }
  TensorId In(int index) const;
  TensorId Out() const;  // The node's only output.
  int Rank(TensorId id) const { return Dims(id).rank(); }

  // These take an option. One that is never taken, and is not 0 or empty, refuses the node.
  int64_t TakeInt(std::string_view name, int64_t otherwise = 0);
  float TakeFloat(std::string_view name, float otherwise = 0);
  std::string TakeText(std::string_view name);
  // Of `count` values, which are all `otherwise` if it is empty.
  std::vector<int64_t> TakeInts(std::string_view name, size_t count, int64_t otherwise);
  Attribute Take(std::string_view name);
  Attributes TakeAll();
  void Ignore(bool (*has_no_effect)(std::string_view name));

  // The value of an input that must be a constant integer.
  int64_t ConstantIn(int index) const;

  // Adds a node, whose output has the type of its main input unless one is given.
  TensorId Apply(std::string_view op, std::vector<TensorId> inputs, const Attributes& options = {},
                 std::optional<DataType> type = {});
  std::vector<TensorId> ApplyMany(std::string_view op, std::vector<TensorId> inputs,
                                  const Attributes& options, const std::vector<TensorType>& types);
  // Adds the node that writes the outputs.
  void Finish(std::string_view op, std::vector<TensorId> inputs, const Attributes& options = {});
  void FinishWith(TensorId result);

  TensorId Transposed(TensorId x, const std::vector<int64_t>& permutation);
  // Sizes are int32 vectors of one element, which follow the model's inputs if those are resized.
  TensorId SizeOf(TensorId x, int axis);
  TensorId Reshaped(TensorId x, std::vector<TensorId> sizes);
  // A scalar of x's type.
  TensorId ScalarLike(TensorId x, float value);

 private:
  const Node& node_;
  Attributes options_;
};

struct Recipe {
  std::string_view op;
  void (*expand)(Expansion& expansion);
};

// An operator that differs from one of ours only in name, and then ours.
using Twin = std::pair<std::string_view, std::string_view>;

// Each says whether it has a recipe for the operator.
bool ExpandFlex(Expansion& expansion);
bool ExpandStablehlo(Expansion& expansion);
bool ExpandAttention(Expansion& expansion);

// Follows the entry for `op`, if there is one.
bool Expand(std::string_view op, std::span<const Twin> twins, std::span<const Recipe> recipes,
            Expansion& expansion);

// Options, for Apply.
inline Attribute Option(std::string name, int64_t value) { return {std::move(name), {value}}; }

}  // namespace circlet
