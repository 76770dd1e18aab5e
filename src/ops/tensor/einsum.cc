#include "ops/tensor/einsum.h"

#include <algorithm>
#include <map>

namespace circlet {
namespace {

constexpr std::string_view kEllipsis = "...";

bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// A term with "..." replaced by digits that count down to 0, so that such axes align at the end.
std::string Spell(std::string_view term, int64_t unnamed_axes) {
  std::string labels(term);
  const size_t at = labels.find(kEllipsis);
  if (at != std::string::npos) labels.erase(at, kEllipsis.size());
  Require(std::all_of(labels.begin(), labels.end(), IsLetter), "term '{}' is malformed",
          Printable(term));
  for (int64_t i = 0; at != std::string::npos && i < unnamed_axes; ++i) {
    labels.insert(at, 1, static_cast<char>('0' + i));
  }
  return labels;
}

void AddAxes(std::string_view labels, const Shape& shape, int input,
             std::map<char, Einsum::Loop>& loops) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const char label = labels[axis];
    Einsum::Loop& loop = loops.try_emplace(label, Einsum::Loop{shape[axis]}).first->second;
    const bool broadcasts = !IsLetter(label) && (loop.count == 1 || shape[axis] == 1);
    Require(loop.count == shape[axis] || broadcasts,
            "axis {} of input {} has size {}; the equation needs {}", axis, input, shape[axis],
            loop.count);
    if (shape[axis] == 1) continue;
    loop.count = shape[axis];
    loop.strides[input] += shape.Strides()[axis];
  }
}

}  // namespace

void Einsum::Fields(FieldList& field) { field("equation", equation); }

Einsum::Loops Einsum::Resolve(const BoundNode& node) const {
  std::string text = equation;
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  Require(arrow != std::string::npos, "equation '{}' has no '->'", Printable(equation));
  const std::string_view left = std::string_view(text).substr(0, arrow);
  const size_t comma = left.find(',');
  const int inputs = comma == std::string::npos ? 1 : 2;
  node.RequireCounts(inputs, inputs);

  std::map<char, Loop> loops;
  int64_t most_unnamed = 0;
  for (int i = 0; i < inputs; ++i) {
    const Shape& shape = node.Input(i, DataType::kFloat32).shape;
    const std::string_view term = i == 0 ? left.substr(0, comma) : left.substr(comma + 1);
    const int64_t unnamed = shape.rank() - std::ssize(Spell(term, 0));
    const std::string labels = Spell(term, unnamed);
    Require(std::ssize(labels) == shape.rank(), "term '{}' does not fit shape {}", term, shape);
    AddAxes(labels, shape, i, loops);
    most_unnamed = std::max(most_unnamed, unnamed);
  }
  Loops result;
  for (const char label : Spell(std::string_view(text).substr(arrow + 2), most_unnamed)) {
    const auto found = loops.extract(label);
    Require(!found.empty(), "the output's '{}' is repeated, or in no input", label);
    result.kept.push_back(found.mapped());
  }
  for (const auto& [label, loop] : loops) result.summed.push_back(loop);
  return result;
}

Shapes Einsum::Infer(const BoundNode& node) const {
  node.Output(0, DataType::kFloat32);
  std::vector<int64_t> dims;
  for (const Loop& loop : Resolve(node).kept) dims.push_back(loop.count);
  return Shape(dims);
}

}  // namespace circlet
