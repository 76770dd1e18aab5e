#include "formats/tflite/tensors.h"

#include "base/half.h"
#include "formats/tflite/sparsity.h"
#include "graph/bound_node.h"

namespace circlet::tflite {
namespace {

// Circle's `compression_type` and TFLite's `external_buffer`.
constexpr int kStorageSlot = 10;

void ReadShape(Source& source, const schema::Tensor& stored, Tensor& tensor) {
  std::vector<int64_t> dims = source.List<int64_t>(stored.shape());
  if (Count(stored.shape_signature()) == dims.size()) {
    tensor.shape_signature = source.List<int64_t>(stored.shape_signature());
  }
  // Some writers put the unknown sizes in the shape itself.
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != -1) continue;
    if (tensor.shape_signature.empty()) tensor.shape_signature = dims;
    tensor.shape_signature[axis] = -1;
    dims[axis] = 1;
  }
  tensor.type.shape = dims;
}

int32_t NarrowZeroPoint(int64_t value) {
  Require(value >= INT32_MIN && value <= INT32_MAX, "zero point {} is out of range", value);
  return static_cast<int32_t>(value);
}

// No zero point, or a single one, serves every scale.
std::shared_ptr<const Quantization> Complete(Quantization quantization) {
  auto& zero_points = quantization.zero_points;
  if (zero_points.size() <= 1) {
    const int32_t only = zero_points.empty() ? 0 : zero_points[0];
    zero_points.assign(quantization.scales.size(), only);
  }
  return std::make_shared<const Quantization>(std::move(quantization));
}

std::shared_ptr<const Quantization> ReadAffine(Source& source,
                                               const schema::QuantizationParameters& stored,
                                               int rank) {
  if (Count(stored.scale()) == 0) return nullptr;
  Quantization quantization{source.List<float>(stored.scale())};
  for (const int64_t value : source.List<int64_t>(stored.zero_point())) {
    quantization.zero_points.push_back(NarrowZeroPoint(value));
  }
  // Old converters give a bias the axis of its weights.
  if (quantization.scales.size() > 1 && rank != 1) quantization.axis = stored.quantized_dimension();
  return Complete(std::move(quantization));
}

const Tensor& ConstantAt(const std::vector<Tensor>& tensors, int32_t index, TypeSet types,
                         std::string_view role) {
  Require(static_cast<size_t>(index) < tensors.size(),
          "its {} are in tensor {}, but there are {} tensors", role, index, tensors.size());
  const Tensor& tensor = tensors[index];
  Require(tensor.constant() && types.Contains(tensor.type.dtype) &&
              tensor.data.size() == tensor.type.bytes(),
          "its {} are in tensor {}, which is not a constant of {}", role, index, types);
  return tensor;
}

float RealAt(const Tensor& tensor, int64_t index) {
  if (tensor.type.dtype == DataType::kFloat32) {
    return reinterpret_cast<const float*>(tensor.data.data())[index];
  }
  const uint16_t bits = reinterpret_cast<const uint16_t*>(tensor.data.data())[index];
  return tensor.type.dtype == DataType::kFloat16 ? HalfToFloat(bits) : BFloat16ToFloat(bits);
}

std::shared_ptr<const Quantization> ReadScaleTensors(Source& source, const Tensor& scales,
                                                     const Tensor* zero_points,
                                                     Quantization quantization) {
  const int64_t zero_point_count = zero_points == nullptr ? 0 : zero_points->type.elements();
  source.Charge((scales.type.elements() + zero_point_count) * sizeof(int64_t));
  quantization.scales.resize(scales.type.elements());
  for (int64_t i = 0; i < scales.type.elements(); ++i) quantization.scales[i] = RealAt(scales, i);
  for (int64_t i = 0; i < zero_point_count; ++i) {
    quantization.zero_points.push_back(
        NarrowZeroPoint(IntegerAt(zero_points->data.data(), zero_points->type.dtype, i)));
  }
  return Complete(std::move(quantization));
}

}  // namespace

DataType ReadType(int code, bool circle) {
  if (circle) {
    if (code == -1) return DataType::kUint4;
    if (code == -2) return DataType::kGgmlQ4;
    if (code == -4) return DataType::kGgmlQ8;
  }
  const auto last = static_cast<int>(circle ? DataType::kBFloat16 : DataType::kUint4);
  return code >= 0 && code <= last ? static_cast<DataType>(code) : DataType::kOpaque;
}

std::vector<Tensor> TensorReader::Read(const schema::SubGraph& subgraph) {
  const size_t count = Count(subgraph.tensors());
  source_.Charge(count * sizeof(Tensor));
  std::vector<Tensor> tensors(count);
  size_t i = 0;
  try {
    for (i = 0; i < count; ++i) tensors[i] = ReadTensor(*subgraph.tensors()->Get(i));
    // Details refer to other tensors, so they come second.
    for (i = 0; i < count; ++i) {
      const auto* quantization = subgraph.tensors()->Get(i)->quantization();
      if (quantization != nullptr && quantization->details_kind() != 0) {
        ReadDetails(*quantization, tensors, tensors[i].type);
      }
    }
  } catch (...) {
    const auto name = flatbuffers::GetStringView(subgraph.tensors()->Get(i)->name());
    RethrowAt(Format("tensor {} '{}'", i, name));
  }
  return tensors;
}

Tensor TensorReader::ReadTensor(const schema::Tensor& stored) {
  Tensor tensor{source_.Text(stored.name())};
  tensor.type.dtype = ReadType(stored.type(), source_.circle());
  tensor.is_variable = stored.is_variable();
  ReadShape(source_, stored, tensor);
  if (const auto* quantization = stored.quantization();
      quantization != nullptr && quantization->details_kind() == 0) {
    tensor.type.quantization = ReadAffine(source_, *quantization, tensor.type.rank());
  }
  tensor.data = ReadData(stored, tensor.type);
  return tensor;
}

Bytes TensorReader::ReadData(const schema::Tensor& stored, const TensorType& type) {
  if (source_.circle()) {
    RequireSupported(source_.Scalar<int8_t>(&stored, kStorageSlot) == 0,
                     "compressed weights are not implemented; export the model without them");
  } else {
    RequireSupported(source_.Scalar<uint32_t>(&stored, kStorageSlot) == 0,
                     "weights in another file are not implemented; export the model as one file");
  }
  const Bytes data = source_.Buffer(stored.buffer());
  if (const auto* sparsity = stored.sparsity();
      sparsity != nullptr && Count(sparsity->dim_metadata()) > 0) {
    return graph_.Keep(Densify(source_, *sparsity, type, data));
  }
  // Verifying strings reads all their offsets.
  if (type.dtype == DataType::kString) source_.Charge(data.size());
  if (reinterpret_cast<uintptr_t>(data.data()) % ElementAlignment(type.dtype) == 0) return data;
  Bytes& copy = aligned_buffers_[stored.buffer()];
  if (copy.empty()) {
    source_.Charge(data.size());
    copy = graph_.Keep(AlignedBytes::CopyOf(data));
  }
  return copy;
}

void TensorReader::ReadDetails(const schema::QuantizationParameters& stored,
                               const std::vector<Tensor>& tensors, TensorType& type) {
  const bool blockwise = stored.details_kind() == (source_.circle() ? 3 : 2);
  const bool multi_axis = !source_.circle() && stored.details_kind() == 3;
  const schema::QuantizationDetails* details = stored.details();
  Require(details != nullptr, "its quantization details are missing");
  const bool has_blocks = (blockwise || multi_axis) && details->block_size() != 0;
  const bool has_axis = multi_axis && !has_blocks && Count(details->quantized_dimensions()) == 1;
  if (!has_blocks && !has_axis) {
    type.dtype = DataType::kOpaque;  // So the model can be inspected, and no kernel misreads it.
    return;
  }
  const Tensor& scales =
      ConstantAt(tensors, details->scales(),
                 {DataType::kFloat32, DataType::kFloat16, DataType::kBFloat16}, "scales");
  const Tensor* zero_points =
      details->zero_points() < 0
          ? nullptr
          : &ConstantAt(tensors, details->zero_points(), kIntegerTypes, "zero points");
  const int axis = has_axis ? details->quantized_dimensions()->Get(0) : 0;
  auto& shared = scale_lists_[{scales.data.data(), zero_points ? zero_points->data.data() : nullptr,
                               scales.type.elements(), axis, details->block_size()}];
  if (shared == nullptr) {
    shared = ReadScaleTensors(source_, scales, zero_points,
                              {.axis = axis, .block_size = details->block_size()});
  }
  type.quantization = shared;
}

}  // namespace circlet::tflite
