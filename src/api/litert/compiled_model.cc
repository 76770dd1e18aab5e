#include <algorithm>
#include <cstdio>
#include <vector>

#include "base/error.h"
#include "circlet/session.h"
#include "graph/tensor_type.h"
#include "layout.h"
#include "litert/c/litert_compiled_model.h"
#include "model.h"
#include "options.h"
#include "status.h"
#include "tensor_buffer.h"

namespace circlet::litert_c {
namespace {

using Buffers = std::span<const LiteRtTensorBuffer>;

// Whether `dims` differ from the declared shape only where the model lets it vary.
bool Allows(const TensorInfo& tensor, std::span<const int> dims) {
  return std::ranges::equal(tensor.shape_signature, dims, [](int64_t allowed, int size) {
    return allowed == -1 || allowed == size;
  });
}

struct Port {
  explicit Port(const TensorInfo& tensor)
      : info(tensor), varies(std::ranges::count(info.shape_signature, -1) != 0) {}

  void SetShape(std::span<const int64_t> dims) {
    info.shape.assign(dims.begin(), dims.end());
    requirements.size =
        info.type == DataType::kString ? 0 : ByteSize(info.type, Shape(dims).elements());
  }

  // Whether the session must be told of `memory`.
  bool MovesTo(std::span<std::byte> memory) const {
    return memory.data() != bound.data() || memory.size() != bound.size();
  }

  TensorInfo info;  // With the present shape.
  bool varies;
  LiteRtTensorBufferRequirementsT requirements;
  std::span<std::byte> bound;
};

// One signature. `session` must have it selected.
class Entry {
 public:
  explicit Entry(const Signature& signature)
      : key_(signature.key),
        inputs_(signature.inputs.begin(), signature.inputs.end()),
        outputs_(signature.outputs.begin(), signature.outputs.end()) {
    for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].SetShape(signature.inputs[i].shape);
  }

  const std::string& key() const { return key_; }
  size_t output_count() const { return outputs_.size(); }

  Port& Input(size_t index) {
    RequireArgument(index < inputs_.size(), "there is no input {}", index);
    return inputs_[index];
  }

  Port& Output(Session& session, size_t index) {
    Plan(session);
    const std::span<const int64_t> shape = session.output_shape(index);
    outputs_[index].SetShape(shape);
    return outputs_[index];
  }

  // Planning waits, since the other inputs may have to be resized too.
  void Resize(size_t index, std::span<const int> dims) {
    Port& input = Input(index);
    if (std::ranges::equal(input.info.shape, dims)) return;
    RequireArgument(std::ranges::all_of(dims, [](int size) { return size >= 0; }),
                    "a size is negative");
    input.SetShape(std::vector<int64_t>(dims.begin(), dims.end()));
    planned_ = false;
  }

  void Bind(Session& session, Buffers inputs, Buffers outputs) {
    RequireValue(inputs.size() == inputs_.size() && outputs.size() == outputs_.size(),
                 "the signature has {} inputs and {} outputs, but got {} and {} buffers",
                 inputs_.size(), outputs_.size(), inputs.size(), outputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      RequireArgument(inputs[i] != nullptr, "input {} has no buffer", i);
      const std::span<const int> dims = DimsOf(inputs[i]->type.layout);
      if (inputs_[i].varies && Allows(inputs_[i].info, dims)) Resize(i, dims);
    }
    Plan(session);
    for (size_t i = 0; i < inputs.size(); ++i) {
      Port& input = inputs_[i];
      std::span<std::byte> memory = inputs[i]->memory;
      if (input.info.type != DataType::kString)
        memory = memory.first(std::min(memory.size(), input.requirements.size));
      if (input.MovesTo(memory)) session.BindInput(i, memory);
      input.bound = memory;
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::span<std::byte> memory = outputs[i] ? outputs[i]->memory : std::span<std::byte>();
      if (outputs_[i].MovesTo(memory)) session.BindOutput(i, memory);
      outputs_[i].bound = memory;
    }
  }

 private:
  void Plan(Session& session) {
    if (planned_) return;
    std::vector<std::vector<int64_t>> shapes;
    for (Port& input : inputs_) {
      shapes.push_back(input.info.shape);
      input.bound = {};
    }
    session.ResizeInputs(shapes);
    planned_ = true;
  }

  std::string key_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  bool planned_ = false;
};

Session Compile(const Model& model, const LiteRtOptionsT& options) {
  const CompiledModel compiled(model, options.ToCompileOptions());
  for (const std::string& warning : compiled.warnings())
    std::fprintf(stderr, "WARNING: %s\n", warning.c_str());
  return Session(compiled);
}

}  // namespace
}  // namespace circlet::litert_c

using circlet::RequireArgument;
using circlet::litert_c::Entry;
using circlet::litert_c::Get;
using circlet::litert_c::LayoutOf;
using circlet::litert_c::Try;

struct LiteRtCompiledModelT {
  Entry& Select(size_t signature) {
    RequireArgument(signature < entries.size(), "there is no signature {}", signature);
    if (selected != signature) session.SelectSignature(entries[signature].key());
    selected = signature;
    return entries[signature];
  }

  LiteRtEnvironment environment;
  bool may_use_cpu;
  circlet::Session session;
  std::vector<Entry> entries;
  size_t selected = SIZE_MAX;
  circlet::RunOptions run_options;
};

LiteRtStatus LiteRtCreateCompiledModel(LiteRtEnvironment environment, LiteRtModel model,
                                       LiteRtOptions options, LiteRtCompiledModel* compiled) {
  return Get(options ? model : nullptr, compiled, [&](auto&) {
    const std::vector<circlet::Signature> signatures =
        circlet::litert_c::SignaturesOf(model->model);
    return new LiteRtCompiledModelT{environment,
                                    (options->accelerators & kLiteRtHwAcceleratorCpu) != 0,
                                    circlet::litert_c::Compile(model->model, *options),
                                    std::vector<Entry>(signatures.begin(), signatures.end())};
  });
}

void LiteRtDestroyCompiledModel(LiteRtCompiledModel compiled) { delete compiled; }

LiteRtStatus LiteRtGetCompiledModelEnvironment(LiteRtCompiledModel compiled,
                                               LiteRtEnvironment* environment) {
  return Get(compiled, environment, [](auto& owner) { return owner.environment; });
}

LiteRtStatus LiteRtCompiledModelIsFullyAccelerated(LiteRtCompiledModel compiled, bool* fully) {
  return Get(compiled, fully, [](auto& owner) {
    for (size_t i = 0; i < owner.entries.size() && !owner.may_use_cpu; ++i) {
      owner.Select(i);
      for (const std::string& backend : owner.session.backends()) {
        if (backend != "opencl") return false;
      }
    }
    return true;
  });
}

LiteRtStatus LiteRtGetCompiledModelInputBufferRequirements(
    LiteRtCompiledModel compiled, LiteRtParamIndex signature, LiteRtParamIndex input,
    LiteRtTensorBufferRequirements* requirements) {
  return Get(compiled, requirements,
             [&](auto& owner) { return &owner.Select(signature).Input(input).requirements; });
}

LiteRtStatus LiteRtGetCompiledModelOutputBufferRequirements(
    LiteRtCompiledModel compiled, LiteRtParamIndex signature, LiteRtParamIndex output,
    LiteRtTensorBufferRequirements* requirements) {
  return Get(compiled, requirements, [&](auto& owner) {
    return &owner.Select(signature).Output(owner.session, output).requirements;
  });
}

LiteRtStatus LiteRtGetCompiledModelInputTensorLayout(LiteRtCompiledModel compiled,
                                                     LiteRtParamIndex signature,
                                                     LiteRtParamIndex input, LiteRtLayout* layout) {
  return Get(compiled, layout, [&](auto& owner) {
    return LayoutOf(owner.Select(signature).Input(input).info.shape);
  });
}

LiteRtStatus LiteRtGetCompiledModelOutputTensorLayouts(LiteRtCompiledModel compiled,
                                                       LiteRtParamIndex signature, size_t count,
                                                       LiteRtLayout* layouts, bool) {
  if (compiled == nullptr || layouts == nullptr) return kLiteRtStatusErrorInvalidArgument;
  return Try([&] {
    Entry& entry = compiled->Select(signature);
    RequireArgument(count == entry.output_count(), "the signature has {} outputs, not {}",
                    entry.output_count(), count);
    for (size_t i = 0; i < count; ++i)
      layouts[i] = LayoutOf(entry.Output(compiled->session, i).info.shape);
  });
}

static LiteRtStatus Resize(LiteRtCompiledModel compiled, size_t signature, size_t input,
                           std::span<const int> dims, bool strict) {
  if (compiled == nullptr || (dims.data() == nullptr && !dims.empty()))
    return kLiteRtStatusErrorInvalidArgument;
  return Try([&] {
    Entry& entry = compiled->Select(signature);
    RequireArgument(!strict || circlet::litert_c::Allows(entry.Input(input).info, dims),
                    "input {} may change only in the sizes that the model leaves open", input);
    entry.Resize(input, dims);
  });
}

LiteRtStatus LiteRtCompiledModelResizeInputTensor(LiteRtCompiledModel compiled,
                                                  LiteRtParamIndex signature,
                                                  LiteRtParamIndex input, const int* dims,
                                                  size_t rank) {
  return Resize(compiled, signature, input, {dims, rank}, true);
}

LiteRtStatus LiteRtCompiledModelResizeInputTensorNonStrict(LiteRtCompiledModel compiled,
                                                           LiteRtParamIndex signature,
                                                           LiteRtParamIndex input, const int* dims,
                                                           size_t rank) {
  return Resize(compiled, signature, input, {dims, rank}, false);
}

LiteRtStatus LiteRtRunCompiledModel(LiteRtCompiledModel compiled, LiteRtParamIndex signature,
                                    size_t input_count, LiteRtTensorBuffer* inputs,
                                    size_t output_count, LiteRtTensorBuffer* outputs) {
  if (!compiled || (input_count > 0 && !inputs) || (output_count > 0 && !outputs))
    return kLiteRtStatusErrorInvalidArgument;
  return Try([&] {
    compiled->Select(signature).Bind(compiled->session, {inputs, input_count},
                                     {outputs, output_count});
    compiled->session.Run(compiled->run_options);
  });
}

LiteRtStatus LiteRtRunCompiledModelAsync(LiteRtCompiledModel compiled, LiteRtParamIndex signature,
                                         size_t input_count, LiteRtTensorBuffer* inputs,
                                         size_t output_count, LiteRtTensorBuffer* outputs,
                                         bool* async) {
  if (async != nullptr) *async = false;
  return LiteRtRunCompiledModel(compiled, signature, input_count, inputs, output_count, outputs);
}

LiteRtStatus LiteRtSetCompiledModelCancellationFunction(LiteRtCompiledModel compiled, void* data,
                                                        bool (*is_cancelled)(void*)) {
  if (compiled == nullptr || is_cancelled == nullptr) return kLiteRtStatusErrorInvalidArgument;
  compiled->run_options.should_stop = [=] { return is_cancelled(data); };
  return kLiteRtStatusOk;
}
