#include "common/runner.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/error.h"
#include "common/print.h"
#include "scheduler/schedule.h"

namespace circlet::cli {
namespace {

// The library stays loaded, since the kernels are its code.
void LoadCustomOps(const std::string& path, CustomOps& ops) {
  constexpr const char* kFunction = "circlet_register_custom_ops_v1";
  // Given a bare name, dlopen would search the system's folders and not the current one.
  void* library = dlopen((std::filesystem::path(".") / path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) Fail(ErrorCode::kIo, "cannot load custom operators: {}", dlerror());
  void* function = dlsym(library, kFunction);
  RequireArgument(function != nullptr, "{} does not export {}", path, kFunction);
  try {
    reinterpret_cast<decltype(&circlet_register_custom_ops_v1)>(function)(ops);
  } catch (...) {
    RethrowAt(path);
  }
}

CompileOptions ScheduledOptions(const Model& model, const Arguments& arguments) {
  CompileOptions options = CompileOptionsOf(arguments);
  if (arguments.timings.empty()) return options;
  try {
    return Scheduled(model, options, arguments.timings);
  } catch (const Error& error) {
    PrintWarning(Format("{}; not using it", error.what()));
    return options;
  }
}

}  // namespace

CompileOptions CompileOptionsOf(const Arguments& arguments) {
  CompileOptions options = arguments.compile;
  for (const std::string& path : arguments.custom_op_libraries) {
    LoadCustomOps(path, options.custom_ops);
  }
  return options;
}

Runner::Runner(const Model& model, const Arguments& arguments)
    : Runner(model, arguments, InterruptScope(arguments.run)) {}

Runner::Runner(const Model& model, const Arguments& arguments, const InterruptScope&)
    : entry_(model, arguments.signature),
      compiled_(model, ScheduledOptions(model, arguments)),
      session_(compiled_),
      run_options_(arguments.run),
      expected_(entry_.inputs()) {
  const auto shapes = entry_.ShapesFrom(arguments.shapes);
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (shapes[i]) expected_[i].shape_signature = shapes[i]->ToVector();
  }
  if (!arguments.signature.empty()) session_.SelectSignature(arguments.signature);
  PrintWarnings();
}

void Runner::Resize(const std::vector<std::optional<Shape>>& shapes) {
  std::vector<std::vector<int64_t>> wanted;
  std::vector<std::string> changes;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Shape present(session_.input(i).shape);
    wanted.push_back(shapes[i].value_or(present).ToVector());
    if (!shapes[i] || *shapes[i] == present) continue;
    changes.push_back(Format("{} with shape {} where it expects {}", entry_.InputName(i),
                             *shapes[i], entry_.inputs()[i].shape));
  }
  if (changes.empty()) return;
  try {
    const InterruptScope scope(run_options_);
    FitInputs(session_, expected_, wanted);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInvalidArgument) {
      Fail(error.code(), "{}; --shape resizes an input on purpose", error.what());
    }
    RethrowAt(Format("the model cannot take {}", Join(changes, " and ")));
  }
}

void Runner::SetInputs(const std::vector<Array>& inputs) {
  std::vector<std::optional<Shape>> shapes;
  for (const Array& input : inputs) shapes.push_back(input.shape);
  Resize(shapes);
  for (size_t i = 0; i < inputs.size(); ++i) session_.SetInput(i, inputs[i].bytes);
}

void Runner::PrintWarnings() {
  const std::vector<std::string> warnings = compiled_.warnings();
  while (printed_warnings_ < warnings.size()) PrintWarning(warnings[printed_warnings_++]);
}

}  // namespace circlet::cli
