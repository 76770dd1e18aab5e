#include "common/entry.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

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

}  // namespace

Entry::Entry(const Model& model, const std::string& signature)
    : inputs_(model.inputs()), outputs_(model.outputs()) {
  if (!signature.empty()) {
    const Signature& chosen = model.signature(signature);
    subgraph_ = chosen.subgraph;
    inputs_ = chosen.inputs;
    outputs_ = chosen.outputs;
  }
  AddNames(inputs_, input_names_);
  AddNames(outputs_, output_names_);
  if (subgraph_ == 0) {
    AddNames(model.inputs(), input_names_);
    AddNames(model.outputs(), output_names_);
  } else {
    const SubgraphInfo& stored = model.subgraph(subgraph_);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      input_names_.push_back({stored.tensors[stored.inputs[i]].name, i});
    }
  }
  for (const Signature& other : model.signatures()) {
    if (other.subgraph != subgraph_) continue;
    AddNames(other.inputs, input_names_);
    AddNames(other.outputs, output_names_);
  }
}

void Entry::AddNames(const std::vector<TensorInfo>& tensors, std::vector<Name>& names) {
  for (size_t i = 0; i < tensors.size(); ++i) names.push_back({tensors[i].name, i});
}

std::vector<std::string> Entry::NamesAt(const std::vector<Name>& names, size_t position) {
  std::vector<std::string> texts;
  for (const Name& name : names) {
    if (name.position == position) texts.push_back(name.text);
  }
  return texts;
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
  for (const Name& name : input_names_) {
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
    RequireArgument(!values[name->position], "{} is given twice for {}", option,
                    InputName(name->position));
    values[name->position] = argument.substr(name->text.size() + 1);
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
