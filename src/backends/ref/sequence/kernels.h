#pragma once

#include "backends/ref/sequence/pass_runner.h"
#include "ops/sequence/attention.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"

namespace circlet::ref {

Cell RnnCell(const Rnn& op, const RnnPass& pass, PlanBuilder& builder);
Cell FloatLstmCell(const LstmOptions& options, const LstmPass& pass, PlanBuilder& builder);
Cell IntegerLstmCell(const LstmOptions& options, const BoundNode& node, const LstmPass& pass,
                     PlanBuilder& builder);

void BuildBasicLstm(const BoundNode& node, PlanBuilder& builder);
void BuildSvdf(const Svdf& op, const BoundNode& node, PlanBuilder& builder);
void BuildGru(const Gru& op, const BoundNode& node, PlanBuilder& builder);
void BuildRope(const Rope& op, const BoundNode& node, PlanBuilder& builder);
void BuildAttention(const BoundNode& node, PlanBuilder& builder);

}  // namespace circlet::ref
