#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "circlet/llm.h"
#include "circlet/model.h"
#include "circlet/options.h"
#include "training/settings.h"

namespace circlet::cli {

// How a picture's pixels become values: (pixel - mean) / deviation. Each list is empty, or has one
// entry, or has one for each channel.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;
};

// For language models.
struct LanguageArguments {
  llm::LoadOptions load;  // But for its `compile`.
  llm::GenerateOptions generate;
  std::string prompt;
  std::optional<std::string> system;
  bool as_chat = false;

  bool benchmarked = false;  // `bench` was given such a model, or one of these options.
  int64_t prompt_tokens = 512;
  int64_t new_tokens = 64;
  int64_t depth = 0;
};

// What the command line says. A command reads the members whose options it declares.
struct Arguments {
  void (*command)(const Arguments&) = nullptr;  // One of commands.h.

  std::string model;
  LoadOptions load;
  CompileOptions compile;
  bool threads_given = false;
  std::vector<std::string> custom_op_libraries;
  std::string timings;
  std::string signature;
  std::vector<std::string> shapes;  // Each SHAPE or NAME=SHAPE.

  std::vector<std::string> inputs;  // Each FILE or NAME=FILE.
  Normalization normalization;
  RunOptions run;

  std::string output_dir;
  std::string labels;
  bool sequence = false;

  int runs = 0;  // 0 leaves it to the command.
  bool json = false;

  std::string trace;
  std::string html;

  std::string twin;
  std::vector<std::string> against;
  std::vector<std::string> expected;
  std::optional<double> tolerance;

  std::vector<std::string> models;  // For `inspect`, which can take several.
  bool kernels = false;
  bool plan = false;
  bool dot = false;

  TrainingArguments training;

  LanguageArguments language;
};

// A command line that makes no sense, whatever the files hold.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Empty once it has printed the help or the version.
std::optional<Arguments> ParseArguments(int argc, const char* const* argv);

}  // namespace circlet::cli
