#pragma once

#include "circlet/model.h"
#include "circlet/options.h"
#include "scheduler/timings.h"

namespace circlet {

// For CompileOptions::placement: in the model's order, each node goes to the back end on which it
// would finish first, counting the transfers of its inputs.
std::map<std::string, std::string> PlaceByEarliestFinish(const Graph& graph,
                                                         const ModelTimings& timings);

// `options` with the back ends and the placement that the timings show to be fastest. Of the back
// ends, only those that `options` names are used, if it names any; its own placement stays.
CompileOptions Scheduled(const Graph& graph, CompileOptions options, ModelTimings timings);

// The same from a file. Throws, naming it, if it is damaged, or is for another model, device or
// number of threads.
CompileOptions Scheduled(const Model& model, const CompileOptions& options,
                         const std::string& path);

}  // namespace circlet
