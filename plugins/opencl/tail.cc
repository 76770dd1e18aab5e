// Fuses element-wise nodes into the kernel before them, by writing their formulas into FINISH.

#include <algorithm>

#include "builder.h"
#include "ops/indexing.h"
#include "ops/operators.h"

namespace circlet::opencl {
namespace {

// Keeps a kernel's arguments well within the 1024 bytes that every device takes.
constexpr size_t kMostNodes = 12;

std::string Substitute(std::string formula, const std::string& placeholder,
                       const std::string& value) {
  for (size_t at = 0; (at = formula.find(placeholder, at)) != std::string::npos;
       at += value.size()) {
    formula.replace(at, placeholder.size(), value);
  }
  return formula;
}

}  // namespace

class Builder::Tail {
 public:
  Tail(Builder& builder, Kernel& kernel, int lanes)
      : builder_(builder),
        kernel_(kernel),
        lanes_(lanes),
        shape_(plugin::Shape(*builder.nodes_[builder.begin_]->outputs[0])) {}

  void Compute(const Tensor& tensor, const std::string& expression) {
    computed_.push_back(&tensor);
    Declare(tensor, lanes_, expression);
  }

  void Apply(const Node& node) {
    Formula formula = FormulaOf(node, *builder_.settings_.device);
    if (!formula.table.empty()) {
      const std::string table = Cat("table", computed_.size());
      builder_.Table(kernel_, table, node.outputs[0]->type, node, formula.table);
      formula.expression = Substitute(formula.expression, "$table", table);
    }
    for (size_t i = 0; i < formula.numbers.size(); ++i) {
      formula.expression =
          Substitute(formula.expression, Cat("{", i, "}"), kernel_.Size(formula.numbers[i]));
    }
    std::string lanes;
    for (int lane = 0; lane < lanes_; ++lane) {
      std::string expression = formula.expression;
      for (size_t i = 0; i < node.input_count; ++i) {
        const Variable& input = VariableOf(*node.inputs[i]);
        expression = Substitute(expression, Cat("$", i),
                                input.lanes == 1 ? input.name : Cat(input.name, ".s", lane));
      }
      lanes += Cat(lane == 0 ? "" : ", ", expression);
    }
    Compute(*node.outputs[0], Cat("(", ValueType(node.outputs[0]->type, lanes_), ")(", lanes, ")"));
  }

  void ExtendAndStore() {
    size_t& end = builder_.end_;
    for (; end < builder_.nodes_.size() && computed_.size() < kMostNodes &&
           Continues(*builder_.nodes_[end]);
         ++end) {
      Apply(*builder_.nodes_[end]);
    }
    const plugin::Nodes fused = builder_.nodes_.subspan(builder_.begin_, end - builder_.begin_);
    const auto is_fused = [&](const Node* node) {
      return std::count(fused.begin(), fused.end(), node) != 0;
    };
    for (const Tensor* tensor : computed_) {
      const plugin::Nodes readers = plugin::Consumers(*tensor);
      if (!tensor->escapes && !readers.empty() &&
          std::all_of(readers.begin(), readers.end(), is_fused))
        continue;
      const std::string& name = variables_.at(tensor).name;
      builder_.Output(kernel_, "out_" + name, *tensor);
      code_ += Cat("out_", name, "_store", lanes_, "(at, ", name, "); ");
    }
    kernel_.Define("FINISH(value, index)", "{ const int at = index; ", code_, "}");
  }

 private:
  struct Variable {
    std::string name;
    int lanes;
  };

  bool Continues(const Node& node) const {
    const auto is_computed = [&](const Tensor* tensor) {
      return std::count(computed_.begin(), computed_.end(), tensor) != 0;
    };
    const auto shape = plugin::Shape(*node.outputs[0]);
    return OperatorOf(node).plan == PlanElementwise &&
           std::equal(shape.begin(), shape.end(), shape_.begin(), shape_.end()) &&
           std::any_of(node.inputs, node.inputs + node.input_count, is_computed);
  }

  const Variable& Declare(const Tensor& tensor, int lanes, const std::string& expression) {
    const Variable& variable = variables_[&tensor] = {Cat("fused", names_++), lanes};
    code_ +=
        Cat("const ", ValueType(tensor.type, lanes), " ", variable.name, " = ", expression, "; ");
    return variable;
  }

  const Variable& VariableOf(const Tensor& tensor) {
    if (const auto found = variables_.find(&tensor); found != variables_.end())
      return found->second;
    const std::string buffer = Cat("in_fused", names_);
    const int lanes = LastAxis(tensor) == 1 ? 1 : lanes_;
    builder_.Input(kernel_, buffer, tensor);
    return Declare(tensor, lanes,
                   Cat(buffer, "_load", lanes, "(",
                       Offset(kernel_, "at", BroadcastAxes(plugin::Shape(tensor), shape_)), ")"));
  }

  Builder& builder_;
  Kernel& kernel_;
  int lanes_;
  std::span<const int64_t> shape_;
  std::vector<const Tensor*> computed_;
  std::map<const Tensor*, Variable> variables_;
  int names_ = 0;
  std::string code_;
};

void Builder::Finish(Kernel& kernel, int lanes) {
  Tail tail(*this, kernel, lanes);
  tail.Compute(*nodes_[begin_]->outputs[0], "value");
  for (size_t i = begin_ + 1; i < end_; ++i)
    tail.Compute(*nodes_[i]->outputs[0], computed_ahead_.at(nodes_[i]));
  tail.ExtendAndStore();
}

void Builder::FinishElementwise(Kernel& kernel, int lanes) {
  Tail tail(*this, kernel, lanes);
  tail.Apply(*nodes_[begin_]);
  tail.ExtendAndStore();
}

}  // namespace circlet::opencl
