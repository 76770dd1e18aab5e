#include "formats/tflite/writer.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/half.h"
#include "base/text.h"
#include "formats/tflite/packed_files.h"
#include "formats/tflite/tensors.h"
#include "formats/tflite/write_options.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/unknown.h"
#include "schema/operators_generated.h"

namespace circlet {
namespace tflite {
namespace {

using flatbuffers::Offset;
using schema::BuiltinOperator;

constexpr size_t kDataAlignment = 16;
// With more data than this, it follows the FlatBuffer, which cannot reach 2 GB.
constexpr size_t kMostDataInside = size_t{3} << 29;

size_t Aligned(size_t offset) {
  return (offset + kDataAlignment - 1) / kDataAlignment * kDataAlignment;
}

// The tensors that hold a blockwise tensor's scales and zero points.
struct ScaleTensors {
  TensorId scales;
  TensorId zero_points;
};

// Brings a subgraph to the form in which files hold it.
class StoredSubgraph {
 public:
  StoredSubgraph(Graph& graph, Subgraph& subgraph) : graph_(graph), subgraph_(subgraph) {
    // LiteRT's DENSIFY insists on a sparse input.
    std::erase_if(subgraph.nodes, [&](const Node& node) {
      if (!node.op.Is<Densify>() || node.inputs.size() != 1 || node.outputs.size() != 1 ||
          node.inputs[0] == kAbsent || !subgraph.tensors[node.inputs[0]].constant()) {
        return false;
      }
      Tensor& dense = subgraph.tensors[node.outputs[0]];
      dense.type = subgraph.tensors[node.inputs[0]].type;
      dense.data = subgraph.tensors[node.inputs[0]].data;
      return true;
    });
    for (TensorId id = 0; id < std::ssize(subgraph.tensors); ++id) {
      const TensorType type = subgraph.tensors[id].type;
      if (type.quantized() && type.quantization->block_size != 0) AddScaleTensors(id, type);
    }
  }

  const Subgraph& subgraph() const { return subgraph_; }
  const ScaleTensors& ScalesOf(TensorId id) const { return scale_tensors_.at(id); }

 private:
  void AddScaleTensors(TensorId id, const TensorType& type) {
    const Quantization& blocks = *type.quantization;
    const Shape shape = type.shape.With(type.rank() - 1, type.shape.back() / blocks.block_size);
    const std::string name = subgraph_.tensors[id].name;
    std::vector<uint16_t> halves(blocks.scales.size());
    std::ranges::transform(blocks.scales, halves.begin(), FloatToHalf);
    const bool fit_halves = std::ranges::equal(blocks.scales, halves, {}, {}, HalfToFloat);
    ScaleTensors& tensors = scale_tensors_[id];
    tensors.scales = fit_halves
                         ? Hold(name + "_scales", {DataType::kFloat16, shape}, halves)
                         : Hold(name + "_scales", {DataType::kFloat32, shape}, blocks.scales);
    const bool symmetric = std::ranges::all_of(blocks.zero_points, [](int z) { return z == 0; });
    tensors.zero_points =
        symmetric ? kAbsent
                  : Hold(name + "_zero_points", {DataType::kInt32, shape}, blocks.zero_points);
  }

  // A tensor of these values. A graph that was read from a file has one already.
  template <typename T>
  TensorId Hold(std::string name, const TensorType& type, const std::vector<T>& values) {
    const Bytes bytes = std::as_bytes(std::span(values));
    if (by_size_.empty()) {
      for (TensorId id = 0; id < std::ssize(subgraph_.tensors); ++id) {
        by_size_.emplace(subgraph_.tensors[id].data.size(), id);
      }
    }
    for (auto [at, end] = by_size_.equal_range(bytes.size()); at != end; ++at) {
      const Tensor& held = subgraph_.tensors[at->second];
      if (held.constant() && held.type.dtype == type.dtype && AsText(held.data) == AsText(bytes)) {
        return at->second;
      }
    }
    return subgraph_.AddTensor(
        {std::move(name), type, {}, graph_.Keep(AlignedBytes::CopyOf(bytes))});
  }

  Graph& graph_;
  Subgraph& subgraph_;
  std::unordered_multimap<size_t, TensorId> by_size_;
  std::unordered_map<TensorId, ScaleTensors> scale_tensors_;
};

class Writer {
 public:
  Writer(Graph graph, bool circle) : graph_(std::move(graph)), circle_(circle) {
    for (Subgraph& subgraph : graph_.subgraphs) {
      subgraphs_.emplace_back(graph_, subgraph);
      for (const Tensor& tensor : subgraph.tensors) BufferOf(tensor.data);
    }
    for (const Metadata& metadata : graph_.metadata) BufferOf(metadata.bytes);
  }

  std::string Write() {
    const bool outside = data_bytes_ > kMostDataInside;
    // The size of the FlatBuffer does not depend on the offsets in it, so a first try finds it.
    if (outside) WriteModel(kDataAlignment);
    const size_t data_start = outside ? Aligned(builder_.GetSize()) : 0;
    WriteModel(data_start);
    std::string file;
    file.reserve(outside ? data_start + data_bytes_ : 0);
    file.append(reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize());
    for (size_t i = 0; outside && i < buffers_.size(); ++i) {
      file.resize(Aligned(file.size()));
      file += AsText(buffers_[i]);
    }
    AppendPackedFiles(graph_.file_bytes, file);
    return file;
  }

 private:
  std::string_view format_name() const { return circle_ ? "Circle" : "TFLite"; }

  // Tensors that share their data share a buffer. Buffer 0 is empty.
  uint32_t BufferOf(Bytes data) {
    if (data.empty()) return 0;
    const auto [entry, is_new] =
        buffer_numbers_.try_emplace({data.data(), data.size()}, buffers_.size() + 1);
    if (is_new) {
      buffers_.push_back(data);
      data_bytes_ += Aligned(data.size());
    }
    return entry->second;
  }

  // A vector of what `write` makes of each item.
  template <typename Items, typename Write>
  auto WriteEach(const Items& items, const Write& write) {
    std::vector<decltype(write(items[0]))> written;
    written.reserve(items.size());
    for (const auto& item : items) written.push_back(write(item));
    return builder_.CreateVector(written);
  }

  template <typename To, typename Values>
  Offset<flatbuffers::Vector<To>> List(const Values& values) {
    return builder_.CreateVector(std::vector<To>(values.begin(), values.end()));
  }

  // `data_start` is where the data follows the FlatBuffer, or 0 if it is inside.
  void WriteModel(size_t data_start) {
    builder_ = flatbuffers::FlatBufferBuilder((data_start == 0 ? data_bytes_ : 0) + (1 << 20));
    code_numbers_.clear();
    codes_.clear();
    // A FlatBuffer grows toward its start, so the data comes last and the tables stay together.
    std::vector<Offset<schema::Buffer>> buffers = {0};
    std::vector<Offset<flatbuffers::Vector<uint8_t>>> inside(buffers_.size());
    for (size_t i = buffers_.size(); data_start == 0 && i-- > 0;) {
      builder_.ForceVectorAlignment(buffers_[i].size(), 1, kDataAlignment);
      inside[i] = builder_.CreateVector(reinterpret_cast<const uint8_t*>(buffers_[i].data()),
                                        buffers_[i].size());
    }
    buffers[0] = schema::CreateBuffer(builder_);
    for (size_t i = 0, offset = data_start; i < buffers_.size(); ++i) {
      buffers.push_back(data_start == 0
                            ? schema::CreateBuffer(builder_, inside[i])
                            : schema::CreateBuffer(builder_, 0, offset, buffers_[i].size()));
      offset += Aligned(buffers_[i].size());
    }
    const auto subgraphs =
        WriteEach(subgraphs_, [&](const StoredSubgraph& stored) { return WriteSubgraph(stored); });
    const auto metadata = WriteEach(graph_.metadata, [&](const Metadata& entry) {
      return schema::CreateMetadata(builder_, builder_.CreateString(entry.name),
                                    BufferOf(entry.bytes));
    });
    const auto signatures = WriteEach(graph_.signatures, [&](const SignatureDef& signature) {
      return WriteSignature(signature);
    });
    const auto codes = builder_.CreateVector(codes_);
    const auto description = builder_.CreateString(graph_.description);
    const auto buffer_list = builder_.CreateVector(buffers);
    builder_.Finish(schema::CreateModel(builder_, circle_ ? 0 : 3, codes, subgraphs, description,
                                        buffer_list, metadata, signatures),
                    circle_ ? "CIR0" : "TFL3");
  }

  Offset<schema::SignatureDef> WriteSignature(const SignatureDef& signature) {
    const auto write_alias = [&](const SignatureDef::Alias& alias) {
      return schema::CreateTensorMap(builder_, builder_.CreateString(alias.name), alias.tensor);
    };
    const auto inputs = WriteEach(signature.inputs, write_alias);
    const auto outputs = WriteEach(signature.outputs, write_alias);
    return schema::CreateSignatureDef(builder_, inputs, outputs,
                                      builder_.CreateString(signature.key), signature.subgraph);
  }

  Offset<schema::SubGraph> WriteSubgraph(const StoredSubgraph& stored) {
    const Subgraph& subgraph = stored.subgraph();
    const auto tensors = WriteEach(subgraph.tensors, [&](const Tensor& tensor) {
      const auto id = static_cast<TensorId>(&tensor - subgraph.tensors.data());
      try {
        return WriteTensor(stored, id);
      } catch (const Error&) {
        RethrowAt(Format("tensor {} '{}'", id, tensor.name));
      }
    });
    const auto nodes = WriteEach(subgraph.nodes, [&](const Node& node) {
      try {
        return WriteNode(subgraph, node);
      } catch (const Error&) {
        RethrowAt(ToString(node));
      }
    });
    const auto inputs = List<int32_t>(subgraph.inputs);
    const auto outputs = List<int32_t>(subgraph.outputs);
    return schema::CreateSubGraph(builder_, tensors, inputs, outputs, nodes,
                                  builder_.CreateString(subgraph.name));
  }

  int8_t TypeCode(const Tensor& tensor) const {
    const DataType type = tensor.type.dtype;
    if (type == DataType::kOpaque) {
      RequireSupported(tensor.data.empty(), "its encoding is not implemented");
      return static_cast<int8_t>(type);  // A variant.
    }
    if (ReadType(static_cast<int>(type), circle_) == type) return static_cast<int8_t>(type);
    for (int code = INT8_MIN; code <= INT8_MAX; ++code) {
      if (ReadType(code, circle_) == type) return static_cast<int8_t>(code);
    }
    Fail(ErrorCode::kUnsupported, "{} files cannot hold {}", format_name(), type);
  }

  Offset<schema::Tensor> WriteTensor(const StoredSubgraph& stored, TensorId id) {
    const Tensor& tensor = stored.subgraph().tensors[id];
    const auto shape = List<int32_t>(tensor.type.shape.dims());
    const auto name = builder_.CreateString(tensor.name);
    const auto quantization = tensor.type.quantized() ? WriteQuantization(stored, id) : 0;
    const auto signature =
        tensor.shape_signature.empty() ? 0 : List<int32_t>(tensor.shape_signature);
    return schema::CreateTensor(builder_, shape, TypeCode(tensor), BufferOf(tensor.data), name,
                                quantization, tensor.is_variable, 0, signature);
  }

  Offset<schema::QuantizationParameters> WriteQuantization(const StoredSubgraph& stored,
                                                           TensorId id) {
    const Quantization& quantization = *stored.subgraph().tensors[id].type.quantization;
    if (quantization.block_size != 0) {
      const ScaleTensors& tensors = stored.ScalesOf(id);
      const auto details = schema::CreateQuantizationDetails(
          builder_, tensors.scales, tensors.zero_points, quantization.block_size);
      return schema::CreateQuantizationParameters(builder_, 0, 0, circle_ ? 3 : 2, details);
    }
    const auto scales = builder_.CreateVector(quantization.scales);
    return schema::CreateQuantizationParameters(
        builder_, scales, List<int64_t>(quantization.zero_points), 0, 0, quantization.axis);
  }

  BuiltinOperator BuiltinCode(const Node& node) const {
    // A node that could not be read has not kept its options.
    RequireSupported(!node.op.Is<UnknownOp>() || node.stored_options != nullptr,
                     "its options are not implemented");
    for (const BuiltinOperator code : schema::EnumValuesBuiltinOperator()) {
      if (node.op_name() != schema::EnumNameBuiltinOperator(code)) continue;
      if (circle_ || static_cast<int32_t>(code) >= 0) return code;
    }
    Fail(ErrorCode::kUnsupported, "{} files have no such operator", format_name());
  }

  uint32_t CodeNumber(const Node& node, bool custom) {
    // LiteRT has no first version of BROADCAST_TO.
    const int version = std::max(node.version, node.op.Is<BroadcastTo>() ? 2 : 1);
    const auto code = static_cast<int32_t>(custom ? BuiltinOperator::CUSTOM : BuiltinCode(node));
    const std::string_view name = custom ? node.op_name() : "";
    const auto [entry, is_new] = code_numbers_.try_emplace({code, name, version}, codes_.size());
    if (is_new) {
      const auto custom_code = custom ? builder_.CreateString(name.data(), name.size()) : 0;
      const auto old_code = static_cast<int8_t>(std::min<int32_t>(code, INT8_MAX));
      codes_.push_back(schema::CreateOperatorCode(builder_, old_code, custom_code, version, code));
    }
    return entry->second;
  }

  Offset<schema::Operator> WriteNode(const Subgraph& subgraph, const Node& node) {
    const bool custom = node.custom || node.op.traits().custom;
    const uint32_t code = CodeNumber(node, custom);
    const auto inputs = List<int32_t>(node.inputs);
    const auto outputs = List<int32_t>(node.outputs);
    const auto intermediates = node.intermediates.empty() ? 0 : List<int32_t>(node.intermediates);
    const auto custom_options = custom ? builder_.CreateVector(EncodeCustomOptions(node)) : 0;
    const WrittenOptions options =
        custom ? WrittenOptions() : WriteBuiltinOptions(builder_, subgraph, node);
    schema::OperatorBuilder written(builder_);
    written.add_opcode_index(code);
    written.add_inputs(inputs);
    written.add_outputs(outputs);
    written.add_intermediates(intermediates);
    written.add_custom_options(custom_options);
    if (options.in_second_union) {
      written.add_builtin_options_2_kind(options.kind);
      written.add_builtin_options_2(options.table);
    } else {
      written.add_builtin_options_kind(options.kind);
      written.add_builtin_options(options.table);
    }
    return written.Finish();
  }

  Graph graph_;
  const bool circle_;
  std::vector<StoredSubgraph> subgraphs_;
  std::vector<Bytes> buffers_;
  std::map<std::pair<const std::byte*, size_t>, uint32_t> buffer_numbers_;
  size_t data_bytes_ = 0;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::map<std::tuple<int32_t, std::string_view, int>, uint32_t> code_numbers_;
};

}  // namespace
}  // namespace tflite

FileFormat FormatOfPath(std::string_view path) {
  const bool circle = path.ends_with(".circle") || path.ends_with(".circleplus");
  return circle ? FileFormat::kCircle : FileFormat::kTfLite;
}

std::string WriteFlatBufferModel(const Graph& graph, FileFormat format) {
  return tflite::Writer(graph, format == FileFormat::kCircle).Write();
}

}  // namespace circlet
