#pragma once

#include <array>
#include <vector>

#include "backend_api/plan_builder.h"
#include "ops/sequence/recurrence.h"

namespace circlet::ref {

// What one step of one sequence works on.
struct CellRows {
  const void* input;
  const void* aux;
  std::array<void*, 2> states;
  void* output;
};

using Cell = UniqueFunction<void(const CellRows&)>;

// A step that takes each pass's cell through every sequence.
class PassRunner {
 public:
  void Add(const Pass& pass, Cell cell, PlanBuilder& builder);
  void operator()(StepContext& context) const;

 private:
  struct Rows {
    Buffer buffer;
    size_t row_bytes = 0;

    std::byte* operator[](int64_t row) const { return buffer.data() + row * row_bytes; }
  };
  struct State {
    Buffer initial;  // Absent for a variable.
    Rows current;
    Buffer final_value;
  };
  struct Planned {
    Cell cell;
    int64_t steps;
    int64_t batches;
    bool time_major;
    bool backward;
    bool last_step_only;
    Rows input;
    Rows aux;
    Rows output;
    size_t output_offset;  // In bytes.
    std::vector<State> states;
  };

  static void Run(const Planned& pass, StepContext& context);

  std::vector<Planned> passes_;
};

}  // namespace circlet::ref
