#include "backends/cpu/ops/decoder.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "base/half.h"
#include "ops/math/conversion.h"
#include "ops/nn/weights.h"
#include "ops/packed.h"

namespace circlet::cpu::general {
namespace {

constexpr TypeSet kAffineTypes = {kQuantizedTypes, kPackedTypes};

Support SupportsWidening(const BoundNode& node, Isa) {
  return node.Output().dtype == DataType::kFloat32 && Decoder::Takes(node.Input(0))
             ? Support::Yes()
             : Support::No("it does not give float32, or a zero point is out of range");
}

void BuildWidening(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Decoder decoder(node.Input(0), planner.isa());
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Tasks tasks(builder, node.Output().elements(), 0.3);
  AddStep(builder, "widen", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index) {
      decoder.Run(input.data(), mine.begin,
                  std::span(output.data<float>() + mine.begin, mine.size()));
    });
  });
}

Support SupportsNarrowing(const BoundNode& node, Isa) {
  return kHalfTypes.Contains(node.Output().dtype) ? Support::Yes()
                                                  : Support::No("it does not give 16-bit floats");
}

void BuildNarrowing(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  auto narrow = SimdKernels<WidenKernels>(planner.isa()).to_float16;
  if (node.Output().dtype == DataType::kBFloat16) {
    narrow = [](const float* real, Index count, uint16_t* halves) {
      for (Index i = 0; i < count; ++i) halves[i] = FloatToBFloat16(real[i]);
    };
  }
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Tasks tasks(builder, node.Output().elements(), 0.3);
  AddStep(builder, "narrow", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index) {
      narrow(input.data<float>() + mine.begin, mine.size(), output.data<uint16_t>() + mine.begin);
    });
  });
}

}  // namespace

bool Decoder::Takes(const TensorType& type) {
  if (!kAffineTypes.Contains(type.dtype)) {
    return TypeSet{kHalfTypes, kGgmlTypes}.Contains(type.dtype);
  }
  constexpr int32_t kExact = 1 << 23;  // So that a value less its zero point is exact as a float.
  return type.quantized() && std::ranges::all_of(type.quantization->zero_points, [](int32_t zero) {
           return zero > -kExact && zero < kExact;
         });
}

Decoder::Decoder(const TensorType& type, Isa isa)
    : type_(type), kernels_(&SimdKernels<WidenKernels>(isa)) {
  if (kAffineTypes.Contains(type.dtype)) run_ = std::max<Index>(ScaleRun(type), 1);
  if (!kPackedTypes.Contains(type.dtype)) return;
  for (int value = 0; value < std::ssize(unpacked_); ++value) {
    const auto byte = static_cast<uint8_t>(value);
    for (int i = 0; i < 8 / PackedBits(type.dtype); ++i) {
      unpacked_[value][i] = static_cast<int8_t>(PackedAt(&byte, type.dtype, i));
    }
  }
}

void Decoder::Run(const std::byte* data, Index first, std::span<float> values) const {
  const Index total = std::ssize(values);
  const auto* halves = reinterpret_cast<const uint16_t*>(data);
  if (type_.dtype == DataType::kFloat16) {
    return kernels_->from_float16(halves + first, total, values.data());
  }
  if (type_.dtype == DataType::kBFloat16) {
    for (Index i = 0; i < total; ++i) values[i] = BFloat16ToFloat(halves[first + i]);
    return;
  }
  if (run_ == 0) return DecodeWeights(type_, data, first, values);
  const Index groups = std::ssize(type_.quantization->scales);
  Index group = first / run_ % groups;
  for (Index i = 0, count = run_ - first % run_; i < total; i += count, count = run_) {
    count = std::min(count, total - i);
    if (kPackedTypes.Contains(type_.dtype)) {
      Unpack(data, first + i, count, group, &values[i]);
    } else {
      kernels_->affine[type_.dtype](data + (first + i) * (type_.dtype == DataType::kInt16 ? 2 : 1),
                                    count, type_.scale(group), type_.zero_point(group), &values[i]);
    }
    if (++group == groups) group = 0;
  }
}

void Decoder::Unpack(const std::byte* data, Index first, Index count, Index group,
                     float* values) const {
  constexpr Index kChunk = 256;
  const int shift = type_.dtype == DataType::kInt2 ? 2 : 1;  // From elements to bytes.
  const Index skipped = first & ((1 << shift) - 1);
  int8_t bytes[kChunk + 2 * sizeof(unpacked_[0])];
  for (Index done = 0; done < count; done += kChunk) {
    const Index chunk = std::min(kChunk, count - done);
    const std::byte* packed = data + ((first + done) >> shift);
    for (Index i = 0; i << shift < skipped + chunk; ++i) {
      std::memcpy(bytes + (i << shift), &unpacked_[std::to_integer<uint8_t>(packed[i])],
                  sizeof(unpacked_[0]));
    }
    kernels_->affine.int8(bytes + skipped, chunk, type_.scale(group), type_.zero_point(group),
                          values + done);
  }
}

void RegisterConversions(KernelRegistry& registry) {
  registry.Add<Dequantize, BuildWidening>({kHalfTypes, kAffineTypes}, SupportsWidening);
  registry.Add<Cast, BuildWidening>(kHalfTypes, SupportsWidening);
  registry.Add<Cast, BuildNarrowing>(DataType::kFloat32, SupportsNarrowing);
}

}  // namespace circlet::cpu::general
