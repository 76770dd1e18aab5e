// With getopt, because CLI11 does not allow the colon in ONE's --load:raw.

#include "arguments.h"

#include <getopt.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace circlet::onert_run {

const char* const kUsage = R"(Usage: onert_run [options] MODEL_OR_PACKAGE
  -r, --num_runs N           timed runs (1)
  -w, --warmup_runs N        runs before those (0)
  -t, --run_delay N          microseconds between runs
  -l, --load FILE            read the inputs from HDF5; without a file they are random
  -d, --dump FILE            write the outputs to HDF5
  --load:raw PREFIX          read input i from PREFIX.i
  --dump:raw PREFIX          write output i to PREFIX.i
  --dump_input:raw PREFIX    write input i to PREFIX.i
  --fixed_input              draw random inputs once
  --force_float              use float32 for every input and output
  --shape_prepare SHAPES     input shapes for preparing: '[0, [1, 2], 2, []]', or h5 for --load's
  --shape_run SHAPES         input shapes for running
  --output_sizes SIZES       bytes of output buffers: '[0, 40, 2, 80]'
  --output_shape SHAPES      output shapes to record in the HDF5 file
  --signature NAME           what to run
  -m, --mem_poll             report the memory in use after each phase
  -p, --write_report         write onert_run-MODEL-BACKEND.csv
  -v, --verbose_level N      above 0, print the time of each run
  --version
)";

namespace {

using Json = nlohmann::json;

struct Option {
  const char* name;
  char letter;
  int takes;
  std::function<void(const char*)> apply;
};

// "[index, value, index, value]"
template <typename Value>
std::map<uint32_t, Value> ParsePairs(const char* text) {
  const Json list = Json::parse(text);
  RequireArgument(list.is_array() && list.size() % 2 == 0, "expected a list of pairs");
  std::map<uint32_t, Value> pairs;
  for (size_t i = 0; i < list.size(); i += 2) {
    for (const Json& number : {list[i], list[i + 1]}) {
      for (const Json& item : number) {
        RequireArgument(item.is_number_unsigned() && item <= INT32_MAX, "{} is not a size",
                        item.dump());
      }
    }
    pairs[list[i].get<uint32_t>()] = list[i + 1].get<Value>();
  }
  return pairs;
}

Option Text(const char* name, char letter, std::string& value) {
  return {name, letter, required_argument, [&value](const char* text) { value = text; }};
}

Option Flag(const char* name, char letter, bool& value) {
  return {name, letter, no_argument, [&value](const char*) { value = true; }};
}

Option Number(const char* name, char letter, int& value, int least) {
  return {name, letter, required_argument, [&value, least](const char* text) {
            const Json number = Json::parse(text, nullptr, false);
            RequireArgument(number.is_number_integer() && number >= least && number <= INT32_MAX,
                            "'{}' is not a whole number from {} up", text, least);
            value = number.get<int>();
          }};
}

Option ShapeList(const char* name, Shapes& shapes, bool* from_file) {
  return {name, 0, required_argument, [&shapes, from_file](const char* text) {
            if (from_file != nullptr && strcasecmp(text, "h5") == 0) {
              *from_file = true;
            } else {
              shapes = ParsePairs<std::vector<int32_t>>(text);
            }
          }};
}

Option Missing(const char* name, char letter, int takes, const char* feature) {
  return {name, letter, takes, [feature](const char*) {
            Fail(ErrorCode::kUnsupported, "{} is not implemented", feature);
          }};
}

std::vector<Option> OptionsOf(Arguments& a) {
  const char* compiling = "on-device compilation";
  return {
      Number("num_runs", 'r', a.runs, 1),
      Number("warmup_runs", 'w', a.warmup_runs, 0),
      Number("run_delay", 't', a.delay_us, -1),
      Number("t", 0, a.delay_us, -1),
      Number("verbose_level", 'v', a.verbosity, 0),
      Text("nnpackage", 0, a.path),
      Text("modelfile", 0, a.path),
      Text("signature", 0, a.signature),
      Text("load", 'l', a.load),
      Text("dump", 'd', a.dump),
      Text("load:raw", 0, a.load_raw),
      Text("dump:raw", 0, a.dump_raw),
      Text("dump_input:raw", 0, a.dump_input_raw),
      Flag("fixed_input", 0, a.fixed_input),
      Flag("force_float", 0, a.force_float),
      Flag("mem_poll", 'm', a.memory),
      Flag("write_report", 'p', a.write_report),
      Flag("help", 'h', a.help),
      Flag("version", 0, a.version),
      ShapeList("shape_prepare", a.prepare_shapes, &a.prepare_with_file_shapes),
      ShapeList("shape_run", a.run_shapes, &a.run_with_file_shapes),
      ShapeList("output_shape", a.output_shapes, nullptr),
      {"output_sizes", 0, required_argument,
       [&a](const char* text) { a.output_sizes = ParsePairs<size_t>(text); }},
      Missing("gpumem_poll", 'g', no_argument, "polling a GPU's memory"),
      Missing("quantize", 'q', required_argument, compiling),
      Missing("minmax_runs", 0, required_argument, compiling),
      Missing("qpath", 0, required_argument, compiling),
      Missing("codegen", 'c', required_argument, compiling),
      Missing("cpath", 0, required_argument, compiling),
  };
}

void ApplyOptions(const std::vector<Option>& options, int argc, char** argv) {
  constexpr int kFirstCode = 256;  // Past every letter.
  std::vector<option> names;
  std::map<int, const Option*> by_code;
  std::string letters;
  for (const Option& entry : options) {
    const int code = entry.letter ? entry.letter : kFirstCode + static_cast<int>(names.size());
    names.push_back({entry.name, entry.takes, nullptr, code});
    by_code[code] = &entry;
    if (entry.letter) letters += Format("{}{}", entry.letter, entry.takes ? ":" : "");
  }
  names.emplace_back();
  for (int code = 0;
       (code = getopt_long(argc, argv, letters.c_str(), names.data(), nullptr)) >= 0;) {
    RequireArgument(by_code.contains(code), "see onert_run --help");
    try {
      by_code[code]->apply(optarg);
    } catch (...) {
      RethrowAt(Format("--{}", by_code[code]->name));
    }
  }
}

}  // namespace

Arguments ParseArguments(int argc, char** argv) {
  Arguments a;
  ApplyOptions(OptionsOf(a), argc, argv);
  if (a.help || a.version) return a;
  RequireArgument(argc - optind == (a.path.empty() ? 1 : 0), "give one model or package");
  if (a.path.empty()) a.path = argv[optind];
  RequireArgument(!a.load.empty() || !(a.prepare_with_file_shapes || a.run_with_file_shapes),
                  "shapes from h5 need --load");
  if (!a.load_raw.empty()) a.load.clear();
  a.run_with_file_shapes |= !a.load.empty() && a.prepare_shapes.empty() && a.run_shapes.empty();
  if (a.memory) a.warmup_runs = std::max(a.warmup_runs, 1);
  const bool dumps = !(a.dump.empty() && a.dump_raw.empty() && a.dump_input_raw.empty());
  const bool redraws = a.random_input() && !a.fixed_input && (a.runs > 1 || a.warmup_runs > 0);
  RequireArgument(!dumps || !redraws, "to dump several runs on random inputs, add --fixed_input");
  return a;
}

}  // namespace circlet::onert_run
