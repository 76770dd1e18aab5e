#include "formats/tflite/tensors.h"

#include <algorithm>
#include <utility>

#include "formats/tflite/block_scales.h"
#include "formats/tflite/sparsity.h"
#include "ops/packed.h"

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

bool IsFromNewerFormat(const schema::Model& model, const schema::Tensor& stored) {
  const auto* quantization = stored.quantization();
  const auto* sparsity = stored.sparsity();
  // With the number of slots that each table has in TFLite and Circle.
  bool newer =
      HasNewerFields(&stored, 11) || HasNewerFields(quantization, 7) || HasNewerFields(sparsity, 3);
  if (quantization != nullptr) newer |= HasNewerFields(quantization->details(), 4);
  if (stored.buffer() < Count(model.buffers())) {
    newer |= HasNewerFields(model.buffers()->Get(stored.buffer()), 3);
  }
  const size_t levels = sparsity == nullptr ? 0 : Count(sparsity->dim_metadata());
  for (size_t i = 0; i < std::min<size_t>(levels, size_t{2} * kMaxRank); ++i) {
    newer |= HasNewerFields(sparsity->dim_metadata()->Get(i), 6);
  }
  return newer;
}

// Old quantizers leave `zero_points` at its default of 0 to say that there are none. Tensor 0 is
// then part of the graph, which real zero points are not.
bool IsOperand(Source& source, const schema::SubGraph& subgraph, int32_t tensor) {
  const auto lists = [&](const flatbuffers::Vector<int32_t>* ids) {
    const std::vector<int32_t> list = source.List<int32_t>(ids);
    return std::count(list.begin(), list.end(), tensor) != 0;
  };
  for (size_t i = 0; i < Count(subgraph.operators()); ++i) {
    if (lists(subgraph.operators()->Get(i)->inputs())) return true;
  }
  return lists(subgraph.outputs());
}

// The size of a block along each axis. Empty for a kind of details that we do not know.
std::vector<int64_t> BlockOf(Source& source, const schema::QuantizationParameters& stored,
                             const Shape& shape) {
  const bool blockwise = stored.details_kind() == (source.circle() ? 3 : 2);
  const bool multi_axis = !source.circle() && stored.details_kind() == 3;
  if (!blockwise && !multi_axis) return {};
  std::vector<int64_t> list = source.List<int64_t>(stored.details()->quantized_dimensions());
  if (blockwise && !list.empty()) return list;
  if (const int32_t size = stored.details()->block_size(); size != 0) {
    std::vector<int64_t> block(std::max(shape.rank(), 1), 1);
    block.back() = size;
    return block;
  }
  if (list.empty() || !std::is_sorted(list.begin(), list.end())) return {};
  std::vector<int64_t> block(shape.rank(), kMaxElements);
  for (const int64_t axis : list) block[shape.Axis(axis)] = 1;
  return block;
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
    const bool first_is_spare =
        count > 0 && tensors[0].constant() && !IsOperand(source_, subgraph, 0);
    for (i = 0; i < count; ++i) {
      const auto* quantization = subgraph.tensors()->Get(i)->quantization();
      if (quantization != nullptr && quantization->details_kind() != 0 &&
          tensors[i].type.dtype != DataType::kOpaque) {
        ReadDetails(*quantization, tensors, first_is_spare, tensors[i]);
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
  // Writers may pad a buffer.
  if (const size_t bytes = tensor.type.bytes(); bytes > 0 && bytes < tensor.data.size()) {
    tensor.data = tensor.data.first(bytes);
  }
  if (IsFromNewerFormat(source_.model(), stored)) tensor.type.dtype = DataType::kOpaque;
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
                               const std::vector<Tensor>& tensors, bool first_is_spare,
                               Tensor& tensor) {
  const schema::QuantizationDetails* details = stored.details();
  Require(details != nullptr, "its quantization details are missing");
  BlockScales blocks{BlockOf(source_, stored, tensor.type.shape)};
  if (blocks.block.empty()) {
    // So the model can be inspected, and no kernel misreads it.
    tensor.type.dtype = DataType::kOpaque;
    return;
  }
  constexpr TypeSet kFloats = {DataType::kFloat32, DataType::kFloat16, DataType::kBFloat16};
  blocks.scales = &ConstantAt(tensors, details->scales(), kFloats, "scales");
  const int32_t zero_points = details->zero_points();
  if (zero_points > 0 || (zero_points == 0 && first_is_spare && details->scales() != 0)) {
    blocks.zero_points =
        &ConstantAt(tensors, zero_points, {kIntegerTypes, kPackedTypes, kFloats}, "zero points");
  }
  ScaleKey key;
  for (const Tensor* part : {&std::as_const(tensor), blocks.scales, blocks.zero_points}) {
    if (part == nullptr) continue;
    key.parts.emplace_back(part->data.data(), part->type.dtype, part->type.shape.ToVector());
  }
  key.block = blocks.block;
  if (const auto known = scaled_.find(key); known != scaled_.end()) {
    std::tie(tensor.type, tensor.data) = known->second;
    return;
  }
  ApplyBlockScales(blocks, source_, graph_, tensor);
  scaled_[key] = {tensor.type, tensor.data};
}

}  // namespace circlet::tflite
