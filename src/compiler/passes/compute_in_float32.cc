#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "compiler/passes/integer_limits.h"
#include "compiler/passes/passes.h"
#include "compiler/unsupported.h"
#include "ops/math/conversion.h"
#include "ops/packed.h"
#include "ops/tensor/gather.h"

namespace circlet {
namespace {

constexpr TypeSet kSteppedTypes = {kQuantizedTypes, kPackedTypes};

// The input that the node decodes to float32 by itself, or -1.
int DecodedInput(const Node& node) {
  if (node.op.Is<EmbeddingLookup>()) return 1;
  return node.op.Is<Gather>() || node.op.Is<Dequantize>() ? 0 : -1;
}

class Widener {
 public:
  Widener(Subgraph& subgraph, const Backend& reference)
      : subgraph_(subgraph), reference_(reference) {}

  void Run() {
    for (Node& node : std::exchange(subgraph_.nodes, {})) {
      if (!MayChange(node)) {
        subgraph_.nodes.push_back(std::move(node));
      } else if (IntegersMissFormula(subgraph_, node)) {
        Widen(std::move(node), [](const TensorType& type) {
          return type.quantized() && TypeSet{kSteppedTypes, kIndexTypes}.Contains(type.dtype);
        });
      } else if (ShouldWidenShortFloats(node)) {
        Widen(std::move(node),
              [](const TensorType& type) { return kHalfTypes.Contains(type.dtype); });
      } else {
        UnpackInt2Weights(node);
        subgraph_.nodes.push_back(std::move(node));
      }
    }
  }

 private:
  const TensorType& TypeOf(TensorId id) const { return subgraph_.tensors[id].type; }
  bool IsShort(TensorId id) const { return id != kAbsent && kHalfTypes.Contains(TypeOf(id).dtype); }

  bool MayChange(const Node& node) const {
    const auto is_variable = [&](TensorId id) {
      return id != kAbsent && subgraph_.tensors[id].is_variable;
    };
    return !node.op.traits().control_flow && !node.outputs.empty() &&
           std::none_of(node.inputs.begin(), node.inputs.end(), is_variable);
  }

  bool ShouldWidenShortFloats(const Node& node) const {
    const DataType type = MainType(subgraph_, node);
    if (!kHalfTypes.Contains(type)) {
      const bool makes_floats = DecodedInput(node) >= 0 || HasWeights(node);
      return makes_floats && IsShort(node.outputs[0]);
    }
    if (!HasKernel(reference_, node, type)) return HasKernel(reference_, node, DataType::kFloat32);
    // Between nodes that compute in float32, moving values in 16 bits would only add conversions.
    const auto is_ready = [&](TensorId id) {
      return !IsShort(id) || computed_.contains(id) || TypeOf(id).elements() == 1;
    };
    return OnlyMovesValues(node) && std::all_of(node.inputs.begin(), node.inputs.end(), is_ready);
  }

  TensorId NewTensor(TensorId like, DataType dtype) {
    const Tensor& tensor = subgraph_.tensors[like];
    return subgraph_.AddTensor({tensor.name, {dtype, tensor.type.shape}, tensor.shape_signature});
  }

  void AddConversion(Op op, TensorId from, TensorId to, const Node& node) {
    subgraph_.nodes.push_back({.op = std::move(op),
                               .inputs = {from},
                               .outputs = {to},
                               .index = node.index,
                               .name = node.name});
  }

  TensorId InFloat32(TensorId id, const Node& reader) {
    const auto [entry, is_new] = twins_.try_emplace(id);
    if (is_new) {
      entry->second = NewTensor(id, DataType::kFloat32);
      AddConversion(Dequantize{}, id, entry->second, reader);
    }
    return entry->second;
  }

  // Gives the node float32 in place of each operand that `is_narrow`. The old outputs still get
  // their values, from conversions that are dropped later if nothing reads them.
  void Widen(Node node, bool (*is_narrow)(const TensorType&)) {
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      TensorId& id = node.inputs[i];
      if (id == kAbsent || !is_narrow(TypeOf(id))) continue;
      if (i != DecodedInput(node)) id = InFloat32(id, node);
    }
    std::vector<std::pair<TensorId, TensorId>> conversions;
    for (TensorId& id : node.outputs) {
      if (!is_narrow(TypeOf(id)) || node.op.Is<Quantize>()) continue;
      conversions.emplace_back(NewTensor(id, DataType::kFloat32), id);
      id = conversions.back().first;
    }
    subgraph_.nodes.push_back(node);
    for (const auto& [wide, narrow] : conversions) {
      AddConversion(IsShort(narrow) ? Op(Cast{}) : Op(Quantize{}), wide, narrow, node);
      // Quantized values keep each rounding, which their readers' results are defined by.
      if (!IsShort(narrow)) continue;
      twins_[narrow] = wide;
      computed_.insert(narrow);
    }
  }

  // Integer kernels take weights of 4 bits or more.
  void UnpackInt2Weights(Node& node) {
    if (!HasWeights(node) || node.inputs.size() < 2 || node.inputs[1] == kAbsent) return;
    const TensorId packed = node.inputs[1];
    if (TypeOf(packed).dtype != DataType::kInt2 ||
        !kQuantizedTypes.Contains(MainType(subgraph_, node))) {
      return;
    }
    node.inputs[1] = NewTensor(packed, DataType::kInt8);
    subgraph_.tensors[node.inputs[1]].type.quantization = TypeOf(packed).quantization;
    AddConversion(Cast{}, packed, node.inputs[1], node);
  }

  Subgraph& subgraph_;
  const Backend& reference_;
  std::map<TensorId, TensorId> twins_;  // The float32 form of a tensor.
  std::set<TensorId> computed_;         // 16-bit floats whose twin came first.
};

}  // namespace

void ComputeInFloat32(Subgraph& subgraph, const Backend& reference) {
  Widener(subgraph, reference).Run();
}

}  // namespace circlet
