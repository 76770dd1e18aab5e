#pragma once

#include <optional>
#include <string>
#include <vector>

#include "circlet/model.h"
#include "graph/shape.h"

namespace circlet::cli {

// The way into a model that the user chose: a signature, or the main subgraph.
class Entry {
 public:
  Entry(const Model& model, const std::string& signature);

  int subgraph() const { return subgraph_; }
  const std::vector<TensorInfo>& inputs() const { return inputs_; }
  const std::vector<TensorInfo>& outputs() const { return outputs_; }

  std::string InputName(size_t index) const;  // "input 0 'image'"
  std::string DescribeInputs() const;         // "2 inputs: 'a' float32[2], 'b' int8[]"

  // All that one goes by: in the signatures, and as a tensor.
  std::vector<std::string> InputNames(size_t index) const { return NamesAt(input_names_, index); }
  std::vector<std::string> OutputNames(size_t index) const { return NamesAt(output_names_, index); }

  // Gives each argument to an input: NAME=VALUE to the one of that name, which may be its tensor's
  // or a signature's, and the others to the remaining inputs in order.
  std::vector<std::optional<std::string>> Assign(const std::vector<std::string>& arguments,
                                                 const std::string& option) const;

  // For each input, the shape that `--shape` arguments give it, if any.
  std::vector<std::optional<Shape>> ShapesFrom(const std::vector<std::string>& arguments) const;

 private:
  struct Name {
    std::string text;
    size_t position;
  };

  static void AddNames(const std::vector<TensorInfo>& tensors, std::vector<Name>& names);
  static std::vector<std::string> NamesAt(const std::vector<Name>& names, size_t position);
  const Name* NameIn(const std::string& argument) const;

  int subgraph_ = 0;
  std::vector<TensorInfo> inputs_;
  std::vector<TensorInfo> outputs_;
  std::vector<Name> input_names_;
  std::vector<Name> output_names_;
};

std::string TypeOf(const TensorInfo& tensor);  // "float32[1,3]"

}  // namespace circlet::cli
