#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace circlet::onert_run {

// By the index of an input or output.
using Shapes = std::map<uint32_t, std::vector<int32_t>>;

struct Arguments {
  std::string path;
  std::string signature;
  int runs = 1;
  int warmup_runs = 0;
  int delay_us = -1;
  int verbosity = 0;
  std::string load, load_raw;
  std::string dump, dump_raw, dump_input_raw;
  bool fixed_input = false;
  bool force_float = false;
  bool memory = false;
  bool write_report = false;
  bool help = false;
  bool version = false;
  bool prepare_with_file_shapes = false;
  bool run_with_file_shapes = false;
  Shapes prepare_shapes, run_shapes, output_shapes;
  std::map<uint32_t, size_t> output_sizes;

  bool random_input() const { return load.empty() && load_raw.empty(); }
};

// Throws Error.
Arguments ParseArguments(int argc, char** argv);

extern const char* const kUsage;

}  // namespace circlet::onert_run
