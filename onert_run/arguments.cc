#include "arguments.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "options.h"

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

}  // namespace

Arguments ParseArguments(int argc, char** argv) {
  Arguments a;
  const std::vector<std::string> paths = ParseOptions(argc, argv, OptionsOf(a));
  if (a.help || a.version) return a;
  RequireArgument(paths.size() == (a.path.empty() ? 1 : 0), "give one model or package");
  if (a.path.empty()) a.path = paths[0];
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
