#pragma once

// Each command prints its result on standard output, or throws.

#include "arguments.h"

namespace circlet::cli {

void Run(const Arguments& arguments);
void Bench(const Arguments& arguments);
void Profile(const Arguments& arguments);
void Compare(const Arguments& arguments);
void Inspect(const Arguments& arguments);
void Tune(const Arguments& arguments);
void Chat(const Arguments& arguments);
void Generate(const Arguments& arguments);
void Serve(const Arguments& arguments);
void BenchLanguageModel(const Arguments& arguments);
void Quantize(const Arguments& arguments);
void Train(const Arguments& arguments);
void ListBackends(const Arguments& arguments);

}  // namespace circlet::cli
