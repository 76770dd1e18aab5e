#pragma once

#include "ops/control/control_flow.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "support/run.h"

namespace circlet::test {

inline TensorType Floats(const Shape& shape) { return Type(DataType::kFloat32, shape); }

// (x + y) * y, for vectors of 2.
inline Model SumTimesSecond() {
  GraphBuilder g;
  const TensorId x = g.Input(Floats({2}));
  const TensorId y = g.Input(Floats({2}));
  g.Output(g.Add(Mul{}, {g.Add(Add{}, {x, y}), y}));
  return g.Build();
}

// Takes a count and some values, and passes the values through `body` that many times.
inline Model Repeat(const std::vector<TensorType>& types,
                    FunctionRef<std::vector<TensorId>(GraphBuilder&, std::vector<TensorId>)> body) {
  GraphBuilder g;
  std::vector<TensorType> carried = {Type(DataType::kInt32)};
  carried.insert(carried.end(), types.begin(), types.end());
  const auto inputs = [&] {
    std::vector<TensorId> ids;
    ids.reserve(carried.size());
    for (const TensorType& type : carried) ids.push_back(g.Input(type));
    return ids;
  };
  const std::vector<TensorId> results = g.AddMany(While{1, 2}, inputs(), carried);
  for (size_t i = 1; i < results.size(); ++i) g.Output(results[i]);

  g.BeginSubgraph();
  g.Output(g.Add(NotEqual{}, {inputs()[0], g.Constant(I32({}, {0}))}, Type(DataType::kBool)));

  g.BeginSubgraph();
  const std::vector<TensorId> state = inputs();
  g.Output(g.Add(Sub{}, {state[0], g.Constant(I32({}, {1}))}));
  for (const TensorId id : body(g, {state.begin() + 1, state.end()})) g.Output(id);
  return g.Build();
}

}  // namespace circlet::test
