#include "lowering.h"

#include <arm_compute/core/Validate.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "device.h"

namespace circlet::acl {
namespace {

// Most of ACL's OpenCL kernels index four axes, and not all of them refuse more.
constexpr size_t kHighestRank = 4;

arm::TensorShape ToShape(Dims dims, Layout layout) {
  Require(dims.size() <= kHighestRank, "a tensor has more than 4 dimensions");
  dims.insert(dims.begin(), kHighestRank - dims.size(), 1);
  arm::TensorShape shape(1);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    shape.set(AclAxis(axis, dims.size(), layout), dims[axis]);
  }
  return shape;
}

arm::DataType ToType(const Tensor& tensor) {
  if (tensor.type == CIRCLET_FLOAT32) return arm::DataType::F32;
  if (tensor.type == CIRCLET_INT32) return arm::DataType::S32;
  if (tensor.type == CIRCLET_BOOL) return arm::DataType::U8;
  Require(tensor.type == CIRCLET_INT8 || tensor.type == CIRCLET_UINT8,
          "a tensor is not float32, int32, bool or 8-bit");
  const bool is_signed = tensor.type == CIRCLET_INT8;
  if (tensor.scale_count == 0) return is_signed ? arm::DataType::S8 : arm::DataType::U8;
  if (tensor.scale_count == 1) {
    return is_signed ? arm::DataType::QASYMM8_SIGNED : arm::DataType::QASYMM8;
  }
  const bool symmetric = std::all_of(tensor.zero_points, tensor.zero_points + tensor.scale_count,
                                     [](int32_t zero_point) { return zero_point == 0; });
  Require(tensor.data && is_signed && symmetric && tensor.block_size == 0,
          "only constant int8 weights without zero points can have several scales");
  return arm::DataType::QSYMM8_PER_CHANNEL;
}

arm::TensorInfo Describe(const Tensor& like, const Dims& dims, Layout layout) {
  arm::TensorInfo info(ToShape(dims, layout), 1, ToType(like));
  // ACL keeps offsets in 32 bits.
  Require(info.tensor_shape().total_size() * info.element_size() <= INT32_MAX,
          "a tensor is larger than 2 GiB");
  info.set_data_layout(layout == CIRCLET_NCHW ? arm::DataLayout::NCHW : arm::DataLayout::NHWC);
  if (IsQuantized(like)) {
    info.set_quantization_info(
        like.scale_count == 1
            ? arm::QuantizationInfo(like.scales[0], like.zero_points[0])
            : arm::QuantizationInfo(std::vector(like.scales, like.scales + like.scale_count)));
  }
  return info;
}

// A constant's bytes, in the order of `layout`.
void UploadConstant(const Tensor& tensor, Layout layout, AclTensor& target) {
  if (layout == kRowMajor) return Upload(tensor.data, target);
  const arm::TensorShape shape = ToShape(DimsOf(tensor), layout);
  const size_t pixels = shape[0] * shape[1], channels = shape[2];
  const size_t size = tensor.bytes / tensor.elements;
  std::vector<std::byte> planes(tensor.bytes);
  for (size_t i = 0; i < shape.total_size(); ++i) {
    const size_t image = i / channels / pixels, pixel = i / channels % pixels;
    std::memcpy(&planes[((image * channels + i % channels) * pixels + pixel) * size],
                static_cast<const std::byte*>(tensor.data) + i * size, size);
  }
  Upload(planes.data(), target);
}

}  // namespace

Dims DimsOf(const Tensor& tensor) { return {tensor.shape, tensor.shape + tensor.rank}; }

unsigned AclAxis(int64_t axis, size_t rank, Layout layout) {
  constexpr unsigned kInNchw[] = {3, 1, 0, 2};
  if (axis < 0) axis += rank;
  return layout == CIRCLET_NCHW ? kInNchw[axis] : rank - 1 - axis;
}

std::vector<int64_t> ConstantInts(const Tensor& tensor) {
  Require(tensor.data, "an axis, size or padding is not constant");
  const auto copy = [&](auto* values) {
    return std::vector<int64_t>(values, values + tensor.elements);
  };
  if (tensor.type == CIRCLET_INT64) return copy(static_cast<const int64_t*>(tensor.data));
  Require(tensor.type == CIRCLET_INT32, "an axis, size or padding is not int32 or int64");
  return copy(static_cast<const int32_t*>(tensor.data));
}

bool IsQuantized(const Tensor& tensor) {
  return (kBytes >> tensor.type & 1) && tensor.scale_count > 0;
}

void RequireSameQuantization(const Tensor& a, const Tensor& b) {
  Require(Describe(a, {}, kRowMajor).quantization_info() ==
              Describe(b, {}, kRowMajor).quantization_info(),
          "the operands differ in scale or zero point");
}

// ACL validates float inputs with per-channel int8 weights, and then reads those as floats.
void RequireOneType(const Tensor& input, const Tensor& weights, const Tensor& output) {
  Require(weights.type == input.type && output.type == input.type,
          "the input, the weights and the output differ in type");
}

arm::ActivationLayerInfo ClampTo(float low, float high) {
  if (std::isfinite(high)) return {arm::ActivationFunction::LU_BOUNDED_RELU, high, low};
  return std::isfinite(low) ? arm::ActivationFunction::RELU : arm::ActivationLayerInfo();
}

arm::ActivationLayerInfo FusedActivation(const Node& node) {
  return ClampTo(Floats(node, ".clamp")[0], Floats(node, ".clamp")[1]);
}

const std::vector<Rule>& AllRules() {
  static const std::vector<Rule> all = [] {
    std::vector<Rule> rules;
    for (const auto& part : {ImageRules(), MathRules(), MatrixRules(), MoveRules()}) {
      rules.insert(rules.end(), part.begin(), part.end());
    }
    return rules;
  }();
  return all;
}

void Lowering::Lower(const Node& node) {
  const auto rule = std::find_if(AllRules().begin(), AllRules().end(),
                                 [&](const Rule& candidate) { return Is(node, candidate.op); });
  Require(rule != AllRules().end(), "ACL has no function for it");
  node_ = &node;
  rule->lower(node, *this);
}

Value* Lowering::In(const Tensor& tensor, Layout layout) {
  if (tensor.data) return NewConstant(tensor, DimsOf(tensor), layout);
  Value*& value = values_[{&tensor, layout}];
  if (value) return value;
  const auto other = values_.find({&tensor, layout == kRowMajor ? CIRCLET_NCHW : kRowMajor});
  if (other != values_.end()) return value = Permuted(tensor, other->second, layout);
  value = New(tensor, layout);
  value->pinned = true;
  inputs_.push_back({{&tensor, layout}, value});
  return value;
}

Value* Lowering::In(const Tensor& tensor, const Dims& dims) {
  return tensor.data ? NewConstant(tensor, dims, kRowMajor) : Reshaped(In(tensor, kRowMajor), dims);
}

Value* Lowering::Weights(const Tensor* tensor, Layout layout) {
  Require(!tensor || tensor->data, "the weights or the bias are not constant");
  return tensor ? In(*tensor, layout) : nullptr;
}

Value* Lowering::Literal(const std::vector<int32_t>& values) {
  Value* value = New({.type = CIRCLET_INT32}, {std::ssize(values)}, kRowMajor);
  value->pinned = true;
  literals_.emplace_back(value, values);
  return value;
}

Value* Lowering::NewConstant(const Tensor& tensor, const Dims& dims, Layout layout) {
  Value* value = New(tensor, dims, layout);
  value->pinned = true;
  constants_.push_back({{{&tensor, layout}, value}, node_});
  return value;
}

Value* Lowering::Permuted(const Tensor& tensor, Value* value, Layout layout) {
  Value* permuted = New(tensor, layout);
  Add<ACL(Permute)>(value, permuted,
                    layout == CIRCLET_NCHW ? arm::PermutationVector(1u, 2u, 0u)
                                           : arm::PermutationVector(2u, 0u, 1u));
  return permuted;
}

Value* Lowering::New(const Tensor& like, const Dims& dims, Layout layout) {
  return program_.NewValue(Describe(like, dims, layout));
}

Value* Lowering::NewLike(const Value* like) { return program_.NewValue(like->info()); }

void Lowering::Define(const Tensor& tensor, Value* value, Layout layout) {
  if (layout == kRowMajor) value = Reshaped(value, DimsOf(tensor));
  // A variable's earlier values are now stale.
  std::erase_if(values_, [&](const auto& entry) { return entry.first.first == &tensor; });
  std::erase_if(defined_, [&](const Placed& entry) { return entry.key.first == &tensor; });
  values_[{&tensor, layout}] = value;
  defined_.push_back({{&tensor, layout}, value});
}

Value* Lowering::Out(const Tensor& tensor, Layout layout) {
  Value* value = New(tensor, layout);
  Define(tensor, value, layout);
  return value;
}

Value* Lowering::Reshaped(Value* value, const Dims& dims) {
  const arm::TensorShape shape = ToShape(dims, kRowMajor);
  if (!arm::detail::have_different_dimensions(shape, value->info().tensor_shape(), 0)) return value;
  Value* reshaped = NewLike(value);
  reshaped->tensor.info()->set_tensor_shape(shape);
  Add<ACL(ReshapeLayer)>(value, reshaped);
  return reshaped;
}

Value* Lowering::Activated(Value* value, const arm::ActivationLayerInfo& activation) {
  if (!activation.enabled()) return value;
  Value* result = NewLike(value);
  Add<ACL(ActivationLayer)>(value, result, activation);
  return result;
}

Value* Lowering::Sum(Value* a, Value* b) {
  Value* sum = NewLike(a);
  Add<ACL(ArithmeticAddition)>(a, b, sum, arm::ConvertPolicy::SATURATE);
  return sum;
}

Value* Lowering::Product(Value* a, Value* b) {
  Value* product = NewLike(a);
  Add<ACL(PixelWiseMultiplication)>(a, b, product, 1.0f, arm::ConvertPolicy::SATURATE,
                                    arm::RoundingPolicy::TO_ZERO);
  return product;
}

Value* Lowering::Real(Value* value) {
  if (value->info().data_type() == arm::DataType::F32) return value;
  Value* real = NewLike(value);
  real->tensor.info()->set_quantization_info({}).set_data_type(arm::DataType::F32);
  Add<ACL(DequantizationLayer)>(value, real);
  return real;
}

Value* Lowering::NewReal(const Dims& dims, Layout layout) {
  return New({.type = CIRCLET_FLOAT32}, dims, layout);
}

void Lowering::DefineFromReal(const Tensor& tensor, Value* real, Layout layout) {
  if (tensor.type == CIRCLET_FLOAT32) return Define(tensor, real, layout);
  if (layout == kRowMajor) real = Reshaped(real, DimsOf(tensor));
  Add<ACL(QuantizationLayer)>(real, Out(tensor, layout));
}

Transfers Lowering::Finish(plugin::Planner& planner) {
  Transfers transfers;
  for (const auto& [key, value] : inputs_) {
    transfers.uploads.push_back({planner.Read(*key.first, key.second), value});
  }
  for (const auto& [key, value] : defined_) {
    const Tensor& tensor = *key.first;
    if (!tensor.escapes && !tensor.is_variable) continue;
    value->pinned = true;
    transfers.downloads.push_back(
        {tensor.is_variable ? planner.Update(tensor) : planner.Write(tensor, key.second), value});
  }
  program_.Configure([&] { FillConstants(planner); });
  return transfers;
}

// A constant goes to the device once in a compilation, unless a function wants it padded.
void Lowering::FillConstants(plugin::Planner& planner) {
  for (const Constant& constant : constants_) {
    const auto fill = [&](AclTensor& target) {
      target.allocator()->allocate();
      UploadConstant(*constant.key.first, constant.key.second, target);
    };
    if (constant.value->info().has_padding()) {
      fill(constant.value->tensor);
      continue;
    }
    const auto inputs = plugin::Inputs(*constant.reader);
    const size_t input =
        std::find(inputs.begin(), inputs.end(), constant.key.first) - inputs.begin();
    const auto& shared =
        planner.Packed({&constant.reader, 1}, input * 2 + constant.key.second, [&] {
          auto copy = std::make_unique<AclTensor>();
          copy->allocator()->init(constant.value->info());
          fill(*copy);
          return copy;
        });
    CheckStatus(Share(*shared, constant.value->tensor));
  }
  for (const auto& [value, values] : literals_) {
    value->tensor.allocator()->allocate();
    Upload(values.data(), value->tensor);
  }
}

}  // namespace circlet::acl
