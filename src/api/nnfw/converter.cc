#include "converter.h"

#include "api/cpp/internals.h"
#include "ops/math/conversion.h"
#include "ops/tensor/rearrange.h"

namespace circlet::nnfw {
namespace {

// A model in which each node reads the one before.
class Chain {
 public:
  explicit Chain(const TensorType& input) { last_ = main_.AddTensor({"input", input}); }

  void Retype(const TensorType& type) {
    const bool quantized = type.quantized() || main_.tensors[last_].type.quantized();
    const Op scale = type.quantized() ? Op(Quantize{}) : Op(Dequantize{});
    Append(quantized ? scale : Op(Cast{}), {last_}, type);
  }

  void Permute(std::span<const int32_t, 4> axes) {
    TensorType type = main_.tensors[last_].type;
    type.shape = Permuted(type.shape.dims(), axes);
    const TensorId order =
        main_.AddTensor({"axes", {DataType::kInt32, {4}}, {}, std::as_bytes(axes)});
    Append(Transpose{}, {last_, order}, type);
  }

  Model Finish() {
    main_.inputs = {0};
    main_.outputs = {last_};
    Graph graph;
    graph.subgraphs.push_back(std::move(main_));
    return Internals::ModelOf(std::move(graph));
  }

 private:
  void Append(const Op& op, std::vector<TensorId> inputs, const TensorType& type) {
    last_ = main_.AddTensor({"conversion", type});
    main_.AddNode(op, std::move(inputs), {last_});
  }

  Subgraph main_;
  TensorId last_;
};

Model ConversionModel(TensorType tensor, const Shape& source, BufferForm form, bool to_model) {
  const TensorType floats{DataType::kFloat32, source};
  TensorType input = to_model && form.floats ? floats : tensor;
  input.shape = source;
  Chain chain(input);
  if (to_model && form.channels_first) chain.Permute(kToChannelsLast);
  if (form.floats) chain.Retype(to_model ? tensor : floats);
  if (!to_model && form.channels_first) chain.Permute(kToChannelsFirst);
  return chain.Finish();
}

}  // namespace

Session& Converter::SessionFor(const Port& port, std::span<const int64_t> shape, bool to_model) {
  const BufferForm form = port.FormAt(shape.size());
  if (session_ && form == form_ && shape_ == Shape(shape)) return *session_;
  const Shape source =
      to_model && form.channels_first ? Shape(Permuted(shape, kToChannelsFirst)) : Shape(shape);
  if (session_ && form == form_) {
    session_->ResizeInput(0, source.dims());
  } else {
    const TensorType& type = port.tensor->type;
    session_ = Session(CompiledModel(
        ConversionModel({type.dtype, shape, type.quantization}, source, form, to_model)));
  }
  form_ = form;
  shape_ = shape;
  return *session_;
}

void Converter::ToModel(const Port& port, MutableTensorView input) {
  Session& session = SessionFor(port, input.shape, true);
  session.BindInput(0, port.buffer.first(port.BufferBytes(input.shape)));
  session.BindOutput(0, input.bytes);
  session.Run();
}

const std::byte* Converter::FromModel(const Port& port, TensorView output,
                                      std::span<std::byte> target) {
  Session& session = SessionFor(port, output.shape, false);
  session.BindInput(0, output.bytes);
  session.BindOutput(0, target);
  session.Run();
  return session.output(0).bytes.data();
}

}  // namespace circlet::nnfw
