#include "ops/tensor/segment.h"

#include <algorithm>
#include <limits>

#include "backends/ref/dispatch.h"
#include "backends/ref/registry.h"
#include "backends/ref/tensor/combine.h"
#include "backends/ref/tensor/indices.h"

namespace circlet::ref {
namespace {

template <typename T>
T EmptySegment(Combiner combiner) {
  if (combiner == Combiner::kMinimum) return std::numeric_limits<T>::max();
  if (combiner == Combiner::kMaximum) return std::numeric_limits<T>::lowest();
  return combiner == Combiner::kMultiply ? 1 : 0;
}

class Segments {
 public:
  Segments(const BoundNode& node, PlanBuilder& builder, Combiner combiner)
      : type_(node.Input(0).dtype),
        combiner_(combiner),
        rows_(node.Input(1).elements()),
        width_(node.Input(0).shape.Product(node.Input(1).rank(), node.Input(0).rank())),
        data_(builder.Read(node.Input(0))),
        ids_(builder, node.Input(1)) {}

  // How many segments ascending ids make.
  int64_t CountSorted() const {
    for (int64_t i = 0; i < rows_; ++i) {
      RequireValue(ids_.Below(kMaxElements, i) >= (i == 0 ? 0 : ids_[i - 1]),
                   "segment id {} is out of order", ids_[i]);
    }
    return rows_ == 0 ? 0 : ids_[rows_ - 1] + 1;
  }

  void Reduce(int64_t count, std::byte* output) const {
    Dispatch<float, int32_t, int64_t>(type_, [&]<typename T>(T) {
      std::fill_n(reinterpret_cast<T*>(output), count * width_, EmptySegment<T>(combiner_));
    });
    const CombineRow combine = SelectCombineRow(combiner_, type_);
    const size_t row_bytes = ByteSize(type_, width_);
    for (int64_t i = 0; i < rows_; ++i) {
      if (ids_[i] < 0) continue;
      combine(output + ids_.Below(count, i) * row_bytes, data_.data() + i * row_bytes, 1, width_);
    }
  }

 private:
  DataType type_;
  Combiner combiner_;
  int64_t rows_, width_;
  Buffer data_;
  Indices ids_;
};

void BuildSegmentSum(const BoundNode& node, PlanBuilder& builder) {
  const Segments segments(node, builder, Combiner::kAdd);
  if (node.Input(1).constant()) {
    const Buffer output = builder.Write(node.Output());
    return builder.AddStep(
        node, [=](StepContext&) { segments.Reduce(segments.CountSorted(), output.data()); });
  }
  const TensorType& data = node.Input(0);
  DynamicTensor* output = &builder.WriteDynamic(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    const Shape shape = data.shape.With(0, segments.CountSorted());
    segments.Reduce(shape[0], output->Resize(shape, ByteSize(data.dtype, shape.elements())));
  });
}

void AddUnsorted(const BoundNode& node, PlanBuilder& builder, Combiner combiner) {
  const Segments segments(node, builder, combiner);
  const int64_t count = node.Output().shape[0];
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) { segments.Reduce(count, output.data()); });
}

template <typename T>
void BuildUnsorted(const BoundNode& node, PlanBuilder& builder) {
  AddUnsorted(node, builder, T::kCombiner);
}

}  // namespace

void RegisterSegmentKernels(KernelRegistry& registry) {
  registry.Add<SegmentSum, BuildSegmentSum>(kSegmentTypes);
  registry.Add<UnsortedSegmentSum, BuildUnsorted<UnsortedSegmentSum>>(kSegmentTypes);
  registry.Add<UnsortedSegmentProd, BuildUnsorted<UnsortedSegmentProd>>(kSegmentTypes);
  registry.Add<UnsortedSegmentMin, BuildUnsorted<UnsortedSegmentMin>>(kSegmentTypes);
  registry.Add<UnsortedSegmentMax, BuildUnsorted<UnsortedSegmentMax>>(kSegmentTypes);
}

}  // namespace circlet::ref
