#include "common/entry.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "api/cpp/internals.h"
#include "arguments.h"
#include "base/error.h"
#include "common/print.h"

namespace circlet::cli {
namespace {

// "1,224,224,3", "1x224x224x3" or "[1, 224, 224, 3]". "[]" is a scalar.
Shape ParseShape(const std::string& argument) {
  std::string_view text = argument;
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<int64_t> dims;
  while (!text.empty()) {
    int64_t dim = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), dim).ptr;
    if (dim < 0) {
      throw UsageError(Format("--shape: expected sizes such as 1,224,224,3, not '{}'", argument));
    }
    dims.push_back(dim);
    text.remove_prefix(end - text.data());
    if (text.starts_with(',') || text.starts_with('x')) text.remove_prefix(1);
    if (text.starts_with(' ')) text.remove_prefix(1);
  }
  try {
    return dims;
  } catch (...) {
    RethrowAt("--shape");
  }
}

size_t FindSignature(const Model& model, const std::string& key) {
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures()) {
    if (signature.key == key) return keys.size();
    keys.push_back(Format("'{}'", signature.key));
  }
  Fail(ErrorCode::kInvalidArgument, "the model has no signature '{}'; it has {}", key,
       keys.empty() ? "none" : Join(keys));
}

}  // namespace

Entry::Entry(const Model& model, const std::string& signature)
    : inputs_(model.inputs()), outputs_(model.outputs()) {
  const Graph& graph = Internals::GraphOf(model);
  if (!signature.empty()) {
    const size_t index = FindSignature(model, signature);
    subgraph_ = graph.signatures[index].subgraph;
    inputs_ = model.signatures()[index].inputs;
    outputs_ = model.signatures()[index].outputs;
  }
  AddNames(inputs_);
  const Subgraph& subgraph = graph.subgraphs[subgraph_];
  for (size_t i = 0; i < inputs_.size(); ++i) {
    names_.push_back({subgraph.tensors[subgraph.inputs[i]].name, i});
  }
  for (size_t i = 0; i < graph.signatures.size(); ++i) {
    if (graph.signatures[i].subgraph == subgraph_) AddNames(model.signatures()[i].inputs);
  }
}

void Entry::AddNames(const std::vector<TensorInfo>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) names_.push_back({inputs[i].name, i});
}

std::string Entry::InputName(size_t index) const {
  return Format("input {} '{}'", index, inputs_[index].name);
}

std::string Entry::DescribeInputs() const {
  std::vector<std::string> list;
  for (const TensorInfo& input : inputs_)
    list.push_back(Format("'{}' {}", input.name, TypeOf(input)));
  return list.empty() ? "no inputs" : Format("{}: {}", Counted(list.size(), "input"), Join(list));
}

const Entry::Name* Entry::NameIn(const std::string& argument) const {
  for (const Name& name : names_) {
    if (argument.starts_with(name.text + "=")) return &name;
  }
  const size_t equals = argument.find('=');
  std::error_code ignored;
  RequireArgument(equals == std::string::npos || std::filesystem::exists(argument, ignored),
                  "no input is named '{}'; the model has {}", argument.substr(0, equals),
                  DescribeInputs());
  return nullptr;
}

std::vector<std::optional<std::string>> Entry::Assign(const std::vector<std::string>& arguments,
                                                      const std::string& option) const {
  RequireArgument(arguments.size() <= inputs_.size(), "{} is given {}, but the model has {}",
                  option, Counted(arguments.size(), "time"), DescribeInputs());
  std::vector<std::optional<std::string>> values(inputs_.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    const Name* name = NameIn(argument);
    if (name == nullptr) {
      unnamed.push_back(argument);
      continue;
    }
    RequireArgument(!values[name->input], "{} is given twice for {}", option,
                    InputName(name->input));
    values[name->input] = argument.substr(name->text.size() + 1);
  }
  size_t next = 0;
  for (std::optional<std::string>& value : values) {
    if (!value && next < unnamed.size()) value = unnamed[next++];
  }
  return values;
}

std::vector<std::optional<Shape>> Entry::ShapesFrom(
    const std::vector<std::string>& arguments) const {
  std::vector<std::optional<Shape>> shapes;
  for (const std::optional<std::string>& text : Assign(arguments, "--shape")) {
    shapes.push_back(text ? std::optional(ParseShape(*text)) : std::nullopt);
  }
  return shapes;
}

std::string TypeOf(const TensorInfo& tensor) { return Format("{}{}", tensor.type, tensor.shape); }

}  // namespace circlet::cli
