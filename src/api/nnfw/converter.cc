#include "converter.h"

#include "api/cpp/internals.h"
#include "graph/builder.h"
#include "ops/math/conversion.h"
#include "ops/tensor/rearrange.h"

namespace circlet::nnfw {
namespace {

TensorType TypeOf(const TensorInfo& tensor, const Shape& shape) {
  if (tensor.scales.empty()) return {tensor.type, shape};
  return {tensor.type, shape,
          std::make_shared<const Quantization>(
              Quantization{tensor.scales, tensor.zero_points, tensor.quantized_dimension})};
}

Model ConversionModel(const TensorInfo& tensor, const Shape& source, BufferForm form,
                      bool to_model) {
  const TensorType stored = TypeOf(tensor, source);
  const TensorType floats{DataType::kFloat32, source};
  Graph graph;
  SubgraphBuilder builder(graph);
  TensorId value = builder.Input("input", to_model && form.floats ? floats : stored);
  const auto permute = [&](std::span<const int32_t> axes) {
    value = builder.Add(Transpose{}, {value, builder.Ints({axes.begin(), axes.end()})});
  };
  if (to_model && form.channels_first) permute(kToChannelsLast);
  if (form.floats) {
    const Op scale = to_model ? Op(Quantize{}) : Op(Dequantize{});
    value =
        builder.Add(stored.quantized() ? scale : Op(Cast{}), {value}, to_model ? stored : floats);
  }
  if (!to_model && form.channels_first) permute(kToChannelsFirst);
  builder.Output(value);
  return Internals::ModelOf(std::move(graph));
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
    session_ = Session(CompiledModel(ConversionModel(*port.tensor, source, form, to_model)));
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
