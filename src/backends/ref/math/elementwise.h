#pragma once

// Element-wise steps. Only the innermost loop is compiled for each operator and type.

#include <cstdint>

#include "backend_api/plan_builder.h"
#include "backends/ref/math/broadcast.h"

namespace circlet::ref {

using UnaryLoop = UniqueFunction<void(const void* input, void* output, int64_t count)>;
using BinaryLoop =
    UniqueFunction<void(const void* a, const void* b, void* output, BroadcastWalk::Row row)>;

// Each loop reads an element before it writes that element's result, so it may run in place.
void AddUnaryStep(const BoundNode& node, PlanBuilder& builder, UnaryLoop loop);
void AddBinaryStep(const BoundNode& node, PlanBuilder& builder, BinaryLoop loop);

// Lets `output` overwrite the node's input `index`, if their elements pair up one to one.
void AllowOverwriting(const BoundNode& node, int index, Buffer input, Buffer output,
                      PlanBuilder& builder);

// output = function(input)
template <typename In, typename Out = In, typename Function>
void Map(const BoundNode& node, PlanBuilder& builder, Function function) {
  AddUnaryStep(node, builder,
               [f = std::move(function)](const void* input, void* output, int64_t count) {
                 const In* x = static_cast<const In*>(input);
                 Out* y = static_cast<Out*>(output);
                 for (int64_t i = 0; i < count; ++i) y[i] = static_cast<Out>(f(x[i]));
               });
}

// output = function(input 0, input 1), with broadcasting.
template <typename In, typename Out = In, typename Function>
void Combine(const BoundNode& node, PlanBuilder& builder, Function function) {
  AddBinaryStep(node, builder,
                [function](const void* a, const void* b, void* output, BroadcastWalk::Row row) {
                  const In* x = static_cast<const In*>(a);
                  const In* y = static_cast<const In*>(b);
                  Out* z = static_cast<Out*>(output) + row.start;
                  for (int64_t i = 0; i < row.length; ++i) {
                    z[i] = static_cast<Out>(function(x[row.Index(0, i)], y[row.Index(1, i)]));
                  }
                });
}

}  // namespace circlet::ref
