#pragma once

// An operator is a plain struct with:
//   static constexpr std::string_view kName;      the schema's name, or the custom code
//   Shapes Infer(const BoundNode& node) const;    checks every operand, gives the output shapes
// and, where it needs them:
//   void Fields(FieldList& field);                its attributes, with the schema's names and
//   defaults static constexpr OpTraits kTraits; std::vector<int> Subgraphs() const;           the
//   subgraphs that it refers to
// Op holds any of them.

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "graph/attributes.h"
#include "graph/shape.h"

namespace circlet {

class BoundNode;

struct OpTraits {
  // Reads or changes session state: never folded or dropped, and run in the model's order.
  bool stateful = false;
  // Runs subgraphs. The runtime executes it, not a back end.
  bool control_flow = false;
  // Looks at its inputs' shapes and not their values, so it is folded when planning.
  bool shape_only = false;
  // Files store it as a CUSTOM operator, with kName as the custom code.
  bool custom = false;
  // The input whose type stands for the node's in kernel tables; -1 for the first output.
  int typed_input = 0;
};

// What Infer returns: one shape for each output.
class Shapes {
 public:
  Shapes() = default;
  Shapes(const Shape& shape) : list_{shape} {}
  Shapes(std::vector<Shape> list) : list_(std::move(list)) {}

  // The kernel sizes the outputs as it runs. String outputs always need this.
  static Shapes AtRunTime() {
    Shapes shapes;
    shapes.at_run_time_ = true;
    return shapes;
  }

  const std::vector<Shape>& list() const { return list_; }
  bool at_run_time() const { return at_run_time_; }

 private:
  std::vector<Shape> list_;
  bool at_run_time_ = false;
};

// The type-erased form of one operator struct.
struct OpDefinition {
  std::string_view name;
  OpTraits traits;
  void* (*clone)(const void* op);  // With the default attributes, given null.
  void (*destroy)(void* op);
  void (*fields)(void* op, FieldList& field);
  Shapes (*infer)(const void* op, const BoundNode& node);
  std::vector<int> (*subgraphs)(const void* op);
};

template <typename T>
constexpr OpDefinition Define() {
  OpDefinition definition{
      T::kName,
      {},
      [](const void* op) -> void* { return op ? new T(*static_cast<const T*>(op)) : new T(); },
      [](void* op) { delete static_cast<T*>(op); },
      nullptr,
      [](const void* op, const BoundNode& node) -> Shapes {
        return static_cast<const T*>(op)->Infer(node);
      },
      nullptr};
  if constexpr (requires { T::kTraits; }) definition.traits = T::kTraits;
  if constexpr (requires { &T::Fields; }) {
    definition.fields = [](void* op, FieldList& field) { static_cast<T*>(op)->Fields(field); };
  }
  if constexpr (requires { &T::Subgraphs; }) {
    definition.subgraphs = [](const void* op) { return static_cast<const T*>(op)->Subgraphs(); };
  }
  return definition;
}

template <typename T>
inline constexpr OpDefinition kDefinitionOf = Define<T>();

// Immutable; copies share the attributes.
class Op {
 public:
  template <typename T>
  requires requires { T::kName; }
  Op(const T& op) : Op(kDefinitionOf<T>, &op) {}

  // Sets the fields that `attributes` name. Throws on a value out of range and, if `strict`, on a
  // non-zero attribute that the operator does not list: ignoring it could be a wrong answer.
  Op(const OpDefinition& definition, const Attributes& attributes, bool strict = true);

  std::string_view name() const { return definition_->name; }
  const OpTraits& traits() const { return definition_->traits; }
  Attributes attributes() const;
  std::vector<int> subgraphs() const;
  Shapes Infer(const BoundNode& node) const { return definition_->infer(op_.get(), node); }

  template <typename T>
  bool Is() const {
    return name() == T::kName;
  }
  // Null if it is another operator.
  template <typename T>
  const T* As() const {
    return Is<T>() ? static_cast<const T*>(op_.get()) : nullptr;
  }

 private:
  Op(const OpDefinition& definition, const void* op);

  const OpDefinition* definition_;
  std::shared_ptr<void> op_;
};

}  // namespace circlet
