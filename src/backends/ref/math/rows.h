#pragma once

#include <span>

#include "backends/ref/math/elementwise.h"

namespace circlet::ref {

// Calls function(std::span<const In> x, Out* y) for each run of `length` elements. y may be x.
template <typename In, typename Out = In, typename Function>
void MapRuns(int64_t length, const BoundNode& node, PlanBuilder& builder, Function function) {
  AddUnaryStep(node, builder,
               [length, f = std::move(function)](const void* input, void* output, int64_t count) {
                 for (int64_t first = 0; first < count; first += length) {
                   f(std::span(static_cast<const In*>(input) + first, length),
                     static_cast<Out*>(output) + first);
                 }
               });
}

// The same along the last axis.
template <typename In, typename Out = In, typename Function>
void MapRows(const BoundNode& node, PlanBuilder& builder, Function function) {
  MapRuns<In, Out>(node.Input(0).shape.back(), node, builder, std::move(function));
}

}  // namespace circlet::ref
