#pragma once

#include "backend_api/plan_builder.h"
#include "ops/nn/conv.h"
#include "ops/nn/conv3d.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"

namespace circlet::ref {

void BuildConv2D(const Conv2D& op, const BoundNode& node, PlanBuilder& builder);
void BuildDepthwiseConv2D(const DepthwiseConv2D& op, const BoundNode& node, PlanBuilder& builder);
void BuildTransposeConv(const TransposeConv& op, const BoundNode& node, PlanBuilder& builder);
void BuildTransposeConvBias(const TransposeConvBias& op, const BoundNode& node,
                            PlanBuilder& builder);
void BuildConv3D(const Conv3D& op, const BoundNode& node, PlanBuilder& builder);
void BuildConv3DTranspose(const Conv3DTranspose& op, const BoundNode& node, PlanBuilder& builder);

void BuildFullyConnected(const FullyConnected& op, const BoundNode& node, PlanBuilder& builder);
void BuildBatchMatMul(const BatchMatMul& op, const BoundNode& node, PlanBuilder& builder);

void BuildAveragePool(const Pool2D& op, const BoundNode& node, PlanBuilder& builder);
void BuildMaxPool(const Pool2D& op, const BoundNode& node, PlanBuilder& builder);
void BuildL2Pool(const Pool2D& op, const BoundNode& node, PlanBuilder& builder);
void BuildMaxPoolWithArgmax(const Pool2D& op, const BoundNode& node, PlanBuilder& builder);
void BuildMaxUnpool(const MaxUnpool2D& op, const BoundNode& node, PlanBuilder& builder);

void BuildResizeBilinear(const ResizeBilinear& op, const BoundNode& node, PlanBuilder& builder);
void BuildResizeNearestNeighbor(const ResizeNearestNeighbor& op, const BoundNode& node,
                                PlanBuilder& builder);

}  // namespace circlet::ref
