#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/function.h"
#include "circlet/circlet.h"
#include "support/graph_builder.h"

namespace circlet::test {

CompileOptions On(const std::string& backend, int threads = 1);

Value Copy(const TensorView& view);

// Resizes the inputs as needed, runs, and copies the outputs.
std::vector<Value> RunSession(Session& session, const std::vector<Value>& inputs);

// Runs a new session with each input and output against an inaccessible page: once after it and
// once before it, so that a stray access on either side faults. Throws if the two runs differ.
std::vector<Value> RunModel(const Model& model, const std::vector<Value>& inputs,
                            const CompileOptions& options = On("ref"));

// One node on `ref`, with every operand a model input. The output's shape is inferred.
Value Eval(const Op& op, const std::vector<Value>& inputs, const TensorType& output);
Value Eval(const Op& op, const std::vector<Value>& inputs);  // Typed like the first input.
std::vector<Value> EvalMany(const Op& op, const std::vector<Value>& inputs,
                            const std::vector<TensorType>& outputs);

// The message of the Error that `action` throws, or "no error".
std::string ErrorOf(FunctionRef<void()> action);

std::vector<Value> RandomInputs(const Model& model, Rng& rng);

// Where a run with `options` first departs from `ref`, or empty. See Difference.
std::string DifferenceFromRef(const Model& model, const std::vector<Value>& inputs,
                              const CompileOptions& options, double tolerance = 1e-4,
                              int steps = 0);

// How many nodes each back end is given.
std::map<std::string, int> NodesByBackend(const Model& model, const CompileOptions& options);

// "<back end>:<kernel>" for each step. The host's permutes and copies have no back end.
std::vector<std::string> StepsOf(const Model& model, const CompileOptions& options);

}  // namespace circlet::test
