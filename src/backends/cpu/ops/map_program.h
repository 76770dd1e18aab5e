// A chain of element-wise kernels, run on one block of elements after another, so that nothing
// but its inputs and its result leaves L1. An input that is broadcast is first written out to the
// size of the block, which leaves the kernels a single case. No operations are contracted.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/map.h"
#include "backends/cpu/machine/isa.h"
#include "backends/cpu/machine/tasks.h"

namespace circlet::cpu::general {

struct MapFunction {
  MapKernel kernel = nullptr;
  int arity = 1;
  std::array<float, 2> parameters{};
  double cycles = 0.25;  // For each element, roughly.
  // If set, it gives the kernel's `constants` when the node is planned.
  const void* (*bind)(const BoundNode& node, PlanBuilder& builder) = nullptr;
  const void* constants = nullptr;
};

class MapProgram {
 public:
  using Value = int;
  static constexpr int kMaxValues = 64;

  // Reads `tensor` as if it had `shape`, which broadcasts to that of the result.
  Value Read(const Operand& tensor, const Shape& shape);
  Value Apply(const MapFunction& function, std::array<Value, 3> arguments, DataType type);

  // Adds the step that writes the last value to `output`.
  void Plan(std::string_view name, NodeList nodes, const Operand& output, Isa isa,
            PlanBuilder& builder) const;

 private:
  class Step;

  struct Definition {
    Index size;  // Of an element.
    const Operand* tensor = nullptr;
    Shape shape = {};
    MapFunction function = {};
    std::array<Value, 3> arguments{};
  };

  std::vector<Definition> values_;
};

}  // namespace circlet::cpu::general
