#include "backends/cpu/ops/map_program.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::general {
namespace {

// Five or six blocks of floats fit in L1, and a call is then a small part of a kernel's time.
constexpr Index kBlock = 1024;

}  // namespace

// The result is taken as planes of rows and columns, by merging the axes that every input treats
// alike. A block is some whole rows of a plane, or a part of one row.
class MapProgram::Step {
 public:
  Step(const std::vector<Definition>& values, const Operand& output, Isa isa, PlanBuilder& builder)
      : copy_(SimdKernels<CopyKernels>(isa).copy), output_size_(values.back().size) {
    for (Value value = 0; value < std::ssize(values); ++value) {
      const Definition& definition = values[value];
      if (definition.tensor == nullptr) continue;
      inputs_.push_back({builder.Read(*definition.tensor), value, definition.size});
    }
    output_ = builder.Write(output);
    for (const Input& input : inputs_) {
      if (input.size == output_size_ && values[input.value].shape.elements() == output.elements()) {
        builder.AllowInPlace(output_, input.buffer);
      }
    }
    MergeAxes(values, output.shape);
    block_cols_ = std::min(cols(), kBlock);
    block_rows_ = std::min(rows(), kBlock / block_cols_);
    const Index scratch_bytes = AssignSlots(values);
    double cycles = 0;
    for (const Instruction& instruction : instructions_) cycles += instruction.function.cycles;
    const Index blocks = output.elements() / (rows() * cols()) * DivideUp(rows(), block_rows_) *
                         DivideUp(cols(), block_cols_);
    tasks_ = Tasks(builder, blocks, cycles * block_rows_ * block_cols_);
    if (scratch_bytes > 0) scratch_ = TaskScratch(builder, tasks_.size(), scratch_bytes);
  }

  void operator()(StepContext& context) const {
    tasks_.Run(context,
               [&](Interval blocks, Index task) { RunBlocks(blocks, scratch_.For(task)); });
  }

 private:
  using Strides = std::array<Index, kMaxRank>;  // In bytes; the innermost axis first.

  struct Input {
    Buffer buffer;
    Value value;
    Index size;
    Strides strides{};
    Index slot = -1;  // Where in scratch memory it is written out. Negative if it is read in place.
  };
  struct Instruction {
    MapFunction function;
    std::array<Value, 3> arguments;
    Value value;
    Index slot;  // Negative for the result.
  };
  // What an input's slot holds. Bias vectors and scalars are thus written out only once.
  struct Expansion {
    const std::byte* source;
    Index count;
  };

  Index cols() const { return counts_[0]; }
  Index rows() const { return counts_[1]; }

  void MergeAxes(const std::vector<Definition>& values, const Shape& shape) {
    counts_.fill(1);
    uint64_t last_pattern = 0;
    for (int axis = shape.rank() - 1, back = 1; axis >= 0; --axis, ++back) {
      if (shape[axis] == 1) continue;
      uint64_t pattern = 0;  // The inputs that vary along the axis.
      Index strides[kMaxValues];
      for (size_t i = 0; i < inputs_.size(); ++i) {
        const Shape& own = values[inputs_[i].value].shape;
        const int own_axis = own.rank() - back;
        const bool varies = own_axis >= 0 && own[own_axis] != 1;
        strides[i] = varies ? own.Product(own_axis + 1, own.rank()) * inputs_[i].size : 0;
        pattern |= uint64_t{varies} << i;
      }
      if (depth_ == 0 || pattern != last_pattern) {
        for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].strides[depth_] = strides[i];
        ++depth_;
      }
      counts_[depth_ - 1] *= shape[axis];
      last_pattern = pattern;
    }
  }

  // Returns the bytes that the slots take. A slot is free again after the last use of its value.
  Index AssignSlots(const std::vector<Definition>& values) {
    Index bytes = 0;
    const auto new_slot = [&](Index size) {
      return std::exchange(bytes, bytes + RoundUp(block_rows_ * block_cols_ * size, kAlignment));
    };
    for (Input& input : inputs_) {
      const bool dense = (cols() == 1 || input.strides[0] != 0) &&
                         (block_rows_ == 1 || input.strides[1] == cols() * input.size);
      if (!dense) input.slot = new_slot(input.size);
    }
    std::vector<Value> last_use(values.size());
    for (Value value = 0; value < std::ssize(values); ++value) {
      if (values[value].tensor != nullptr) continue;
      for (const Value argument : values[value].arguments) last_use[argument] = value;
    }
    for (Value value = 0; value < std::ssize(values); ++value) {
      const Definition& definition = values[value];
      if (definition.tensor != nullptr) continue;
      Index slot = -1;
      if (value + 1 < std::ssize(values)) {
        const auto spent = std::find_if(instructions_.begin(), instructions_.end(),
                                        [&](const Instruction& earlier) {
                                          return last_use[earlier.value] <= value &&
                                                 values[earlier.value].size == definition.size;
                                        });
        slot = spent == instructions_.end() ? new_slot(definition.size) : spent->slot;
        if (spent != instructions_.end()) last_use[spent->value] = kMaxValues;
      }
      instructions_.push_back({definition.function, definition.arguments, value, slot});
    }
    return bytes;
  }

  void RunBlocks(Interval blocks, std::byte* scratch) const {
    Expansion expansions[kMaxValues];
    std::fill_n(expansions, inputs_.size(), Expansion{});
    Strides at{};  // The block's first element.
    Strides steps;
    steps.fill(1);
    steps[0] = block_cols_;
    steps[1] = block_rows_;
    for (Index axis = 0, rest = blocks.begin; rest != 0; ++axis) {
      const Index turns = DivideUp(counts_[axis], steps[axis]);
      at[axis] = rest % turns * steps[axis];
      rest /= turns;
    }
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      RunBlock(at, expansions, scratch);
      for (int axis = 0; axis < depth_ && (at[axis] += steps[axis]) >= counts_[axis]; ++axis) {
        at[axis] = 0;
      }
    }
  }

  void RunBlock(const Strides& at, Expansion* expansions, std::byte* scratch) const {
    const Index width = std::min(block_cols_, cols() - at[0]);
    const Index height = std::min(block_rows_, rows() - at[1]);
    const Index count = width * height;
    const void* places[kMaxValues];
    for (const Input& input : inputs_) {
      const std::byte* source = input.buffer.data();
      for (int axis = 0; axis < depth_; ++axis) source += at[axis] * input.strides[axis];
      Expansion& held = *expansions++;
      places[input.value] = input.slot < 0 ? source : scratch + input.slot;
      if (input.slot < 0 || (held.source == source && held.count >= count)) continue;
      held = {source, count};
      copy_(ExpansionOf(input, height, width), source, scratch + input.slot);
    }
    Index position = 0;
    for (int axis = depth_ - 1; axis >= 0; --axis) position = position * counts_[axis] + at[axis];
    for (const auto& [function, arguments, value, slot] : instructions_) {
      std::byte* result = slot < 0 ? output_.data() + position * output_size_ : scratch + slot;
      function.kernel({{places[arguments[0]], places[arguments[1]], places[arguments[2]]},
                       result,
                       count,
                       function.parameters,
                       function.constants});
      places[value] = result;
    }
  }

  static Plane ExpansionOf(const Input& input, Index height, Index width) {
    const Index size = input.size;
    if (input.strides[0] != 0) return {width * size, {}, {height, input.strides[1], width * size}};
    if (input.strides[1] == 0) return {size, {}, {height * width, 0, size}};
    return {size, {height, input.strides[1], width * size}, {width, 0, size}};
  }

  decltype(CopyKernels::copy) copy_;
  std::vector<Input> inputs_;
  std::vector<Instruction> instructions_;
  Buffer output_;
  Index output_size_;
  Strides counts_;
  int depth_ = 0;
  Index block_rows_ = 1;
  Index block_cols_ = 1;
  Tasks tasks_;
  TaskScratch scratch_;
};

MapProgram::Value MapProgram::Read(const Operand& tensor, const Shape& shape) {
  const auto known = std::find_if(values_.begin(), values_.end(), [&](const Definition& value) {
    return value.tensor == &tensor && value.shape == shape;
  });
  if (known != values_.end()) return static_cast<Value>(known - values_.begin());
  values_.push_back({static_cast<Index>(ElementSize(tensor.dtype)), &tensor, shape});
  return static_cast<Value>(values_.size()) - 1;
}

MapProgram::Value MapProgram::Apply(const MapFunction& function, std::array<Value, 3> arguments,
                                    DataType type) {
  std::fill(arguments.begin() + function.arity, arguments.end(), arguments[0]);
  values_.push_back({.size = static_cast<Index>(ElementSize(type)),
                     .function = function,
                     .arguments = arguments});
  return static_cast<Value>(values_.size()) - 1;
}

void MapProgram::Plan(std::string_view name, NodeList nodes, const Operand& output, Isa isa,
                      PlanBuilder& builder) const {
  builder.AddStep(name, nodes, Step(values_, output, isa, builder));
}

}  // namespace circlet::cpu::general
