// The one file that includes CLI11, which is slow to compile.

#include "arguments.h"

#include <CLI/CLI.hpp>
#include <cmath>

#include "commands.h"

namespace circlet::cli {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int64_t kMaxTokens = 1 << 24;
constexpr int kMaxRuns = 100'000'000;
constexpr double kMaxTimeoutSeconds = 1e9;  // Still fits an int64 of nanoseconds.

// An option that may be repeated, and takes one value each time so that MODEL can follow it.
template <typename T>
CLI::Option* AddList(CLI::App& app, const std::string& name, std::vector<T>& values,
                     const std::string& type, const std::string& help) {
  return app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void AddMap(CLI::App& app, const std::string& name, std::map<std::string, std::string>& map,
            const std::string& form, const std::string& help) {
  const auto insert = [&map, name, form](const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      const size_t equals = entry.find('=');
      if (equals == 0 || equals == std::string::npos) {
        throw UsageError(name + ": expected " + form + ", not '" + entry + "'");
      }
      map[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  };
  app.add_option_function<std::vector<std::string>>(name, insert, help)
      ->type_name(form)
      ->allow_extra_args(false);
}

// CLI11 would read it as a huge size. The transform that is added last runs first.
std::string RefuseNegative(const std::string& size) {
  if (size.starts_with('-')) throw CLI::ValidationError("expected a size such as 512M");
  return size;
}

CLI::App& AddCommand(CLI::App& app, Arguments& arguments, const std::string& name,
                     void (*function)(const Arguments&), const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([&arguments, &command, function] {
    arguments.command = function;
    arguments.threads_given = command.count("--threads") > 0;
  });
  AddList(command, "--backends", arguments.compile.backends, "ID,...",
          "Back ends in order of preference (default: cpu,ref)")
      ->delimiter(',');
  command
      .add_option("--threads", arguments.compile.threads,
                  "Threads to run on; 0 is every core (default: 1, and 0 for language models)")
      ->type_name("N")
      ->check(CLI::Range(0, kMaxThreads).description(""));
  return command;
}

void AddCompileOptions(CLI::App& command, Arguments& arguments) {
  CompileOptions& options = arguments.compile;
  command.add_option("--signature", arguments.signature, "The signature to use")->type_name("KEY");
  AddList(command, "--shape", arguments.shapes, "[NAME=]SHAPE",
          "Resize an input, as in 1,224,224,3; repeat it for the next");
  AddMap(command, "--place", options.placement, "NODE=ID",
         "Put an operator (CONV_2D=ref) or a node (12=cpu) on a back end");
  command.add_option("--timings", arguments.timings, "Place nodes by what `circlet tune` measured")
      ->type_name("FILE");
  const auto set_executor = [&options](const std::string& name) {
    options.executor = name == "parallel" ? Executor::kParallel : Executor::kLinear;
  };
  command
      .add_option_function<std::string>("--executor", set_executor,
                                        "parallel runs branches at once (default: linear)")
      ->type_name("linear|parallel")
      ->check(CLI::IsMember({"linear", "parallel"}).description(""));
  const auto set_precision = [&options](const std::string& name) {
    options.precision = name == "fast" ? Precision::kFast : Precision::kExact;
  };
  command
      .add_option_function<std::string>("--precision", set_precision,
                                        "fast allows 16-bit arithmetic (default: exact)")
      ->type_name("exact|fast")
      ->check(CLI::IsMember({"exact", "fast"}).description(""));
  command.add_option("--cache-dir", options.cache_dir, "Keep packed weights for the next start")
      ->type_name("DIR");
  AddMap(command, "--backend-option", options.backend_options, "KEY=VALUE",
         "A back end's setting, keyed <back end>.<name>");
  AddList(command, "--custom-ops", arguments.custom_op_libraries, "LIBRARY",
          "Load kernels for custom operators from a shared library");
  command
      .add_option("--memory-limit", options.memory_limit,
                  "Fail rather than allocate more than this, as in 512M")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->transform(RefuseNegative);
  const auto set_timeout = [&arguments](double seconds) {
    if (!(seconds > 0 && seconds <= kMaxTimeoutSeconds)) {
      throw UsageError("--timeout: expected a positive number of seconds");
    }
    arguments.run.timeout =
        std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
  };
  command
      .add_option_function<double>("--timeout", set_timeout,
                                   "Fail if compiling, or a run, takes longer")
      ->type_name("SECONDS");
  command.add_flag("--map-file", arguments.load.map_file,
                   "Use the model's file without copying it; it must not change meanwhile");
}

// For the commands that run a model.
void AddRunOptions(CLI::App& command, Arguments& arguments) {
  command.add_option("MODEL", arguments.model, "A .tflite or .circle file, or an nnpackage")
      ->type_name("")
      ->required();
  AddCompileOptions(command, arguments);
  AddList(command, "--input", arguments.inputs, "[NAME=]FILE",
          "A .npy, raw bytes, a PNG or a JPEG for each input, in order or by name; or a .npz");
  AddList(command, "--mean", arguments.normalization.mean, "X[,X,X]",
          "A picture's values are (pixel - mean) / std, for pixels from 0 to 255")
      ->delimiter(',');
  AddList(command, "--std", arguments.normalization.deviation, "X[,X,X]",
          "Default: from the model's metadata, or else from its input's quantization")
      ->delimiter(',');
}

CLI::Option* AddJsonFlag(CLI::App& command, Arguments& arguments) {
  return command.add_flag("--json", arguments.json, "Print JSON");
}

void AddRunsOption(CLI::App& command, Arguments& arguments) {
  command.add_option("--runs", arguments.runs, "Timed runs (default: about a second's worth)")
      ->type_name("N")
      ->check(CLI::Range(1, kMaxRuns).description(""));
}

void AddRun(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      AddCommand(app, arguments, "run", Run, "Run a model on input files, or on a folder of them");
  AddRunOptions(command, arguments);
  command.add_option("--output-dir", arguments.output_dir, "Write DIR/output_<i>.npy")
      ->type_name("DIR");
  AddList(command, "--tensor", arguments.compile.keep_tensors, "N",
          "Also show this inner tensor, and write DIR/tensor_<N>.npy")
      ->delimiter(',');
  command.add_option("--labels", arguments.labels, "Print the top classes; one name to a line")
      ->type_name("FILE");
  command.add_flag("--sequence", arguments.sequence,
                   "Run once for each step along the inputs' first axis, keeping the state");
  AddJsonFlag(command, arguments);
  command.footer("Example: circlet run model.tflite --input photo.jpg --labels labels.txt");
}

template <typename T>
CLI::Option* AddCount(CLI::App& app, const std::string& name, T& count, const std::string& help) {
  return app.add_option(name, count, help)
      ->type_name("N")
      ->check(CLI::Range(int64_t{0}, kMaxTokens).description(""));
}

void AddLanguageModelOptions(CLI::App& command, llm::LoadOptions& options) {
  AddCount(command, "--context", options.context_length,
           "The most tokens in a conversation (default: all that the model allows)");
  command.add_option("--quantize", options.quantize, "Quantize float weights while loading")
      ->type_name("q8_0|q4_0")
      ->transform(CLI::IsMember({"q8_0", "q4_0"}, CLI::ignore_case).description(""));
  command.add_option("--tokenizer", options.tokenizer, "For a bare .tflite (default: beside it)")
      ->type_name("PATH");
}

// For the commands that write text.
void AddGenerationOptions(CLI::App& command, Arguments& arguments) {
  command
      .add_option("MODEL", arguments.model,
                  "A GGUF file, a Hugging Face folder, a .litertlm, a .task or a .tflite")
      ->type_name("")
      ->required();
  AddLanguageModelOptions(command, arguments.language.load);
  command.add_flag("--map-file", arguments.load.map_file,
                   "Use the file itself, which must not change, and not a private copy");
  command.add_option("--system", arguments.language.system, "A system message")->type_name("TEXT");
  llm::GenerateOptions& options = arguments.language.generate;
  AddCount(command, "--max-tokens", options.max_tokens, "The most tokens in an answer");
  AddList(command, "--stop", options.stop, "TEXT", "End an answer before this text");
  command.add_flag("!--no-prompt-lookup", options.prompt_lookup,
                   "Do not speed up text that repeats earlier text");

  llm::Sampling& sampling = options.sampling;
  const auto add = [&command](const std::string& name, auto& value, const std::string& help) {
    command.add_option(name, value, help)
        ->type_name("X")
        ->group("Sampling (default: as the model's files recommend, or else the likeliest token)");
  };
  add("--temperature", sampling.temperature, "0 takes the likeliest token");
  add("--top-k", sampling.top_k, "Draw from this many tokens; 0 is all");
  add("--top-p", sampling.top_p, "Draw from the likeliest tokens that add up to this");
  add("--min-p", sampling.min_p, "Skip tokens below this share of the likeliest");
  add("--repetition-penalty", sampling.repetition_penalty, "Above 1 avoids earlier tokens");
  add("--presence-penalty", sampling.presence_penalty, "For a token that the answer has");
  add("--frequency-penalty", sampling.frequency_penalty, "For each time that it has it");
  add("--seed", sampling.seed, "Makes the draws repeatable");
}

void AddChat(CLI::App& app, Arguments& arguments) {
  CLI::App& command = AddCommand(app, arguments, "chat", Chat, "Talk with a language model");
  AddGenerationOptions(command, arguments);
  command.footer("Example: circlet chat model.gguf");
}

void AddGenerate(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      AddCommand(app, arguments, "generate", Generate, "Continue a text with a language model");
  command.add_option("--prompt", arguments.language.prompt, "The text; - reads standard input")
      ->type_name("TEXT")
      ->required();
  CLI::Option* chat = command.add_flag("--chat", arguments.language.as_chat,
                                       "Take the prompt as a user's message, and answer it");
  AddGenerationOptions(command, arguments);
  command.get_option("--system")->needs(chat);
  command.get_option("--max-tokens")
      ->description("The most tokens to write (default: 256; with --chat, no limit)");
  AddJsonFlag(command, arguments);
  command.footer("Example: circlet generate model.gguf --prompt 'Once upon a time'");
}

// The Python package's launcher takes this command itself.
void AddServe(CLI::App& app, Arguments& arguments) {
  app.add_subcommand("serve", "Serve a language model by OpenAI's API")
      ->prefix_command()
      ->callback([&arguments] { arguments.command = Serve; });
}

void AddLanguageBench(CLI::App& command, Arguments& arguments) {
  CLI::App& group = *command.add_option_group("Language models");
  LanguageArguments& language = arguments.language;
  AddCount(group, "--prompt-tokens", language.prompt_tokens, "To time prefill on (default: 512)");
  AddCount(group, "--new-tokens", language.new_tokens, "To time decoding on (default: 64)");
  AddCount(group, "--depth", language.depth, "Tokens in the cache beforehand (default: 0)");
  AddLanguageModelOptions(group, language.load);
  command.parse_complete_callback([&arguments, &group] {
    arguments.language.benchmarked =
        group.count_all() > 0 || llm::LanguageModel::Recognizes(arguments.model);
  });
}

void AddBench(CLI::App& app, Arguments& arguments) {
  CLI::App& command = AddCommand(app, arguments, "bench", Bench,
                                 "Time a model, on seeded inputs unless you give some");
  AddRunOptions(command, arguments);
  AddRunsOption(command, arguments);
  AddJsonFlag(command, arguments);
  AddLanguageBench(command, arguments);
  command.footer("Example: circlet bench model.tflite --threads 2 --json");
}

void AddProfile(CLI::App& app, Arguments& arguments) {
  CLI::App& command = AddCommand(app, arguments, "profile", Profile,
                                 "Show each step's time, share of peak and back end");
  AddRunOptions(command, arguments);
  AddRunsOption(command, arguments);
  AddJsonFlag(command, arguments);
  command.add_option("--trace", arguments.trace, "Write a trace of one run, for Perfetto")
      ->type_name("FILE");
  command.add_option("--html", arguments.html, "Write a page of hot spots, placement and memory")
      ->type_name("FILE");
  command.footer("Example: circlet profile model.tflite --html profile.html");
}

void AddCompare(CLI::App& app, Arguments& arguments) {
  CLI::App& command = AddCommand(app, arguments, "compare", Compare,
                                 "Find the first tensor where two back ends or two models differ");
  AddRunOptions(command, arguments);
  CLI::Option* twin =
      command.add_option("TWIN", arguments.twin, "Another form of MODEL, such as a quantized one")
          ->type_name("");
  CLI::Option* against =
      AddList(command, "--against", arguments.against, "ID,...",
              "The baseline's back ends (default: ref; with TWIN, those of --backends)")
          ->delimiter(',');
  AddList(command, "--expected", arguments.expected, "PATH",
          "Compare with saved outputs: a .npy for each, a .npz, or a folder of output_<i>.npy")
      ->excludes(twin, against);
  const auto set_tolerance = [&arguments](double tolerance) {
    if (!(tolerance >= 0) || std::isinf(tolerance)) {
      throw UsageError("--tolerance: expected a finite number, 0 or more");
    }
    arguments.tolerance = tolerance;
  };
  command
      .add_option_function<double>(
          "--tolerance", set_tolerance,
          "Relative error to allow (default: 1e-4; 0 for integers; 0.1 across quantization)")
      ->type_name("X");
  AddJsonFlag(command, arguments);
  command.footer("Example: circlet compare float.tflite int8.tflite --input photo.jpg");
}

void AddInspect(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      AddCommand(app, arguments, "inspect", Inspect, "Describe a model, and list what cannot run");
  command.add_option("MODEL", arguments.models, "A model; with --kernels, any number")
      ->type_name("")
      ->required();
  AddCompileOptions(command, arguments);
  CLI::Option* json = AddJsonFlag(command, arguments);
  CLI::Option* plan = command.add_flag("--plan", arguments.plan,
                                       "Also show where each node runs and why, and the arena");
  CLI::Option* dot =
      command.add_flag("--dot", arguments.dot, "Print the plan as a Graphviz graph instead")
          ->excludes(json);
  command
      .add_flag("--kernels", arguments.kernels,
                "Print the kernel list for a build that runs only these models")
      ->excludes(json, plan, dot);
  command.footer("Example: circlet inspect model.tflite --dot | dot -Tsvg > plan.svg");
}

void AddTune(CLI::App& app, Arguments& arguments) {
  CLI::App& command =
      AddCommand(app, arguments, "tune", Tune, "Measure a model on each back end, for --timings");
  AddRunOptions(command, arguments);
  command.get_option("--timings")->description("The file to write")->required();
  command.footer("Example: circlet tune model.tflite --timings model.timings");
}

#ifdef CIRCLET_HAS_TRAINING
// For the commands that make a model from another.
CLI::App& AddRewritingCommand(CLI::App& app, Arguments& arguments, const std::string& name,
                              void (*function)(const Arguments&), const std::string& help) {
  CLI::App& command = AddCommand(app, arguments, name, function, help);
  AddRunOptions(command, arguments);
  for (const char* unused : {"--place", "--timings", "--executor", "--cache-dir", "--timeout"}) {
    command.remove_option(command.get_option(unused));
  }
  command.get_option("--input")
      ->type_name("[NAME=]DATA")
      ->description("For each input: a folder of files as for `run`, or an array of samples");
  command.add_option("--output", arguments.training.output, "The .tflite or .circle file to write")
      ->type_name("FILE")
      ->required();
  AddJsonFlag(command, arguments);
  return command;
}

void AddQuantize(CLI::App& app, Arguments& arguments) {
  CLI::App& command = AddRewritingCommand(app, arguments, "quantize", Quantize,
                                          "Quantize a float model, and report what that costs");
  command.remove_option(command.get_option("--signature"));
  TrainingArguments& training = arguments.training;
  command.add_option("--recipe", training.recipe, "int8 and int16x8 need --input")
      ->type_name("int8|int16x8|dynamic8|dynamic4|float16")
      ->check(CLI::IsMember({"int8", "int16x8", "dynamic8", "dynamic4", "float16"}).description(""))
      ->required();
  command
      .add_option("--max-error", training.quantize.max_error,
                  "Keep layers wider until each output's relative error is within this, as in 0.02")
      ->type_name("X");
  command.add_flag("--integer-io", training.quantize.integer_io,
                   "Make the inputs and outputs integers too");
  command.footer(
      "Example: circlet quantize model.tflite --recipe int8 --input photos --output int8.tflite");
}

void AddTrain(CLI::App& app, Arguments& arguments) {
  CLI::App& command = AddRewritingCommand(app, arguments, "train", Train,
                                          "Train a model on a folder of classes, or on arrays");
  command.get_option("--input")->required();
  TrainingArguments& training = arguments.training;
  TrainOptions& options = training.train;
  const auto add = [&command](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->group("Training");
  };
  add("--target", training.targets, "FILE",
      "A .npy of labels or values for each output; without it, subfolders are the classes")
      ->allow_extra_args(false);
  add("--labels", arguments.labels, "FILE", "The model's classes, to match subfolders with");
  add("--epochs", training.fit.epochs, "N", "Default: 5");
  add("--batch-size", options.batch_size, "N", "Default: 32");
  add("--validation-split", training.fit.validation_split, "X",
      "The share held out (default: 0.1)");
  add("--loss", training.loss, "mse|cross-entropy",
      "Default: cross-entropy for labels or a SOFTMAX")
      ->check(CLI::IsMember({"mse", "cross-entropy", "sparse-cross-entropy"}).description(""));
  add("--optimizer", training.optimizer, "sgd|adam|adamw", "Default: adam")
      ->check(CLI::IsMember({"sgd", "adam", "adamw"}).description(""));
  add("--learning-rate", options.learning_rate, "X", "Default: 0.001");
  add("--momentum", options.momentum, "X", "For sgd (default: 0)");
  add("--weight-decay", options.weight_decay, "X", "Default: 0.01 for adamw, and otherwise 0");
  add("--trainable", options.trainable, "PATTERN", "Train only weights or nodes named like this")
      ->allow_extra_args(false);
  add("--last-layers", options.last_layers, "N", "Train only this many layers from the end");
  add("--lora-rank", options.lora_rank, "N", "Train LoRA adapters, and not the weights");
  add("--lora-alpha", options.lora_alpha, "X", "Default: the rank");
  add("--classes", options.classes, "N", "Start a new last layer even if the classes are the same");
  add("--seed", options.seed, "N", "For new weights, the split and the order of samples");
  add("--checkpoint", training.fit.checkpoint, "FILE",
      "Written each epoch; resumed from if it is there");
  command.add_flag("--from-scratch", options.from_scratch, "Start from random weights")
      ->group("Training");
  command.add_flag("!--no-shuffle", training.fit.shuffle, "Keep the samples' order")
      ->group("Training");
  command.footer("Example: circlet train model.tflite --input photos --output trained.tflite");
}
#endif

void AddBackends(CLI::App& app, Arguments& arguments) {
  AddJsonFlag(AddCommand(app, arguments, "backends", ListBackends,
                         "List the back ends, with their devices and status"),
              arguments);
}

void CheckNormalization(const Normalization& normalization) {
  for (const float mean : normalization.mean) {
    if (!std::isfinite(mean)) throw UsageError("--mean: expected finite numbers");
  }
  for (const float deviation : normalization.deviation) {
    if (!std::isnormal(deviation)) throw UsageError("--std: expected finite numbers other than 0");
  }
}

}  // namespace

std::optional<Arguments> ParseArguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app("Runs TFLite and Circle models, and language models.", "circlet");
  app.set_version_flag("--version", "circlet " CIRCLET_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  for (const auto add : {AddRun, AddBench, AddProfile, AddCompare, AddInspect, AddTune, AddChat,
                         AddGenerate, AddServe, AddBackends}) {
    add(app, arguments);
  }
#ifdef CIRCLET_HAS_TRAINING
  AddQuantize(app, arguments);
  AddTrain(app, arguments);
#endif
  app.footer("`circlet COMMAND --help` lists a command's options.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (arguments.command == nullptr) throw UsageError("a command is required");
  CheckNormalization(arguments.normalization);
  return arguments;
}

}  // namespace circlet::cli
