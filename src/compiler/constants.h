#pragma once

// What back ends derive from constants. It goes into the compilation's cache, unless it comes from
// a value that was folded for one plan; then the plan holds it.

#include "compiler/plan.h"
#include "compiler/plan_context.h"

namespace circlet {

// See PlanBuilder::Packed.
const void* PackConstants(PlanContext& context, Plan& plan, NodeList nodes, const void* kind,
                          uint64_t variant, FunctionRef<PlanBuilder::Erased()> make);

// A constant in a memory space and a layout.
BufferSlot PlaceConstant(PlanContext& context, Plan& plan, const Operand& constant, int space,
                         Layout layout);

}  // namespace circlet
