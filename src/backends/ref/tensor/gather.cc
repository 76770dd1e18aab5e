#include "ops/tensor/gather.h"

#include <algorithm>
#include <cmath>

#include "backends/ref/registry.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"
#include "base/work_meter.h"
#include "graph/strings.h"
#include "ops/nn/weights.h"
#include "ops/tensor/moved.h"

namespace circlet::ref {
namespace {

// Calls `run(from, to)` with the positions of each run of `sizes.inner` elements to copy.
void ForEachPick(const GatherSizes& sizes, const Indices& indices,
                 FunctionRef<void(int64_t, int64_t)> run) {
  int64_t to = 0;
  for (int64_t row = 0; row < sizes.batches * sizes.outer; ++row) {
    const int64_t batch = row / sizes.outer;
    for (int64_t pick = 0; pick < sizes.picks; ++pick, to += sizes.inner) {
      const int64_t choice = indices.Below(sizes.choices, batch * sizes.picks + pick);
      run((row * sizes.choices + choice) * sizes.inner, to);
    }
  }
}

void AddGather(const BoundNode& node, PlanBuilder& builder, int table_input, const Shape& shape,
               const GatherSizes& sizes) {
  const TensorType& stored = node.Input(table_input);
  const bool decodes = node.Output().dtype != stored.dtype;
  const TensorType table = decodes ? TypeToDecode(node) : stored;
  const Indices indices(builder, node.Input(1 - table_input));
  if (!decodes && !kPackedTypes.Contains(table.dtype)) {
    return AddMove(node, builder, table_input, shape, [=](const Transfer& transfer) {
      ForEachPick(sizes, indices,
                  [&](int64_t from, int64_t to) { transfer.Run(from, to, sizes.inner); });
    });
  }
  const Buffer input = builder.Read(node.Input(table_input));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    ForEachPick(sizes, indices, [&](int64_t from, int64_t to) {
      if (decodes) {
        return DecodeWeights(table, input.data(), from,
                             std::span(output.data<float>() + to, sizes.inner));
      }
      for (int64_t i = 0; i < sizes.inner; ++i) {
        AppendPacked(PackedAt(input.data(), table.dtype, from + i), output.data(), table.dtype,
                     to + i);
      }
    });
  });
}

void BuildGather(const Gather& op, const BoundNode& node, PlanBuilder& builder) {
  AddGather(node, builder, 0, op.OutputShape(node), op.Sizes(node));
}

void BuildEmbeddingLookup(const EmbeddingLookup& op, const BoundNode& node, PlanBuilder& builder) {
  AddGather(node, builder, 1, node.Output().shape, op.Sizes(node));
}

void BuildGatherNd(const GatherNd& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape& data = node.Input(0).shape;
  const Shape& given = node.Input(1).shape;
  const Shape addressed = Axes(data, 0, static_cast<int>(given.back()));
  const int64_t picks = given.Product(0, given.rank() - 1);
  const int64_t inner = data.Product(addressed.rank(), data.rank());
  const Indices indices(builder, node.Input(1));
  AddMove(node, builder, 0, op.OutputShape(node), [=](const Transfer& transfer) {
    for (int64_t i = 0; i < picks; ++i) {
      transfer.Run(indices.Position(addressed, i * addressed.rank()) * inner, i * inner, inner);
    }
  });
}

// A row of EMBEDDING_LOOKUP_SPARSE's output, while neighbouring entries add to it.
class WeightedSum {
 public:
  explicit WeightedSum(std::span<float> row) : row_(row) {}

  void Add(const float* values, float weight) {
    for (size_t i = 0; i < row_.size(); ++i) row_[i] += values[i] * weight;
    weights_ += weight;
    squares_ += weight * weight;
  }

  void Finish(EmbeddingLookupSparse::Combiner combiner) const {
    using Combiner = EmbeddingLookupSparse::Combiner;
    if (combiner == Combiner::kSum) return;
    const float divisor = combiner == Combiner::kMean ? weights_ : std::sqrt(squares_);
    for (float& value : row_) value /= divisor;
  }

 private:
  std::span<float> row_;
  float weights_ = 0;
  float squares_ = 0;
};

void BuildEmbeddingLookupSparse(const EmbeddingLookupSparse& op, const BoundNode& node,
                                PlanBuilder& builder) {
  const Indices rows(builder, node.Input(0));
  const Indices places(builder, node.Input(1));
  const Buffer weights = builder.Read(node.Input(3));
  const Buffer table = builder.Read(node.Input(4));
  const Buffer output = builder.Write(node.Output());
  const int64_t count = node.Input(1).shape[0];
  const int64_t rank = node.Input(1).shape[1];
  const Shape buckets = Axes(node.Output().shape, 0, static_cast<int>(rank) - 1);
  const int64_t table_rows = node.Input(4).shape[0];
  const int64_t width = node.Output().elements() / buckets.elements();
  builder.AddStep(node, [=](StepContext&) {
    std::fill_n(output.data<float>(), buckets.elements() * width, 0.0f);
    for (int64_t i = 0; i < count;) {
      const int64_t bucket = places.Position(buckets, i * rank);
      WeightedSum sum(std::span(output.data<float>() + bucket * width, width));
      for (; i < count && places.Position(buckets, i * rank) == bucket; ++i) {
        CountWork(width);
        sum.Add(table.data<float>() + rows.Below(table_rows, i) * width, weights.data<float>()[i]);
      }
      sum.Finish(op.combiner);
    }
  });
}

// Finds queries among ascending keys.
struct KeySearch {
  Buffer queries;
  Buffer keys;
  int64_t key_count;

  // The row for query i, or -1. Written out, since a model's keys may not really be in order.
  int64_t Row(int64_t i) const {
    const int32_t query = queries.data<int32_t>()[i];
    for (int64_t low = 0, high = key_count; low < high;) {
      const int64_t middle = (low + high) / 2;
      const int32_t key = keys.data<int32_t>()[middle];
      if (key == query) return middle;
      if (key < query) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return -1;
  }
};

void BuildHashtableLookup(const BoundNode& node, PlanBuilder& builder) {
  const KeySearch search{builder.Read(node.Input(0)), builder.Read(node.Input(1)),
                         node.Input(1).elements()};
  const Operand& table = node.Input(2);
  const Buffer rows = builder.Read(table);
  const Shape queries = node.Input(0).shape;
  if (table.dtype == DataType::kString) {
    DynamicTensor* output = &builder.WriteDynamic(node.Output(0));
    DynamicTensor* hits = &builder.WriteDynamic(node.Output(1));
    return builder.AddStep(node, [=](StepContext&) {
      std::byte* hit = hits->Resize(queries, queries.elements());
      WriteStrings(*output, queries, [&](int64_t i) {
        const int64_t row = search.Row(i);
        hit[i] = static_cast<std::byte>(row >= 0);
        return row >= 0 ? StringAt(rows.data(), row) : "";
      });
    });
  }
  const Buffer output = builder.Write(node.Output(0));
  const Buffer hits = builder.Write(node.Output(1));
  const int64_t row_bytes = table.shape.Product(1, table.rank()) * SizeOf(table);
  builder.AddStep(node, [=](StepContext&) {
    std::fill_n(output.data(), queries.elements() * row_bytes, std::byte{0});
    for (int64_t i = 0; i < queries.elements(); ++i) {
      const int64_t row = search.Row(i);
      hits.data<uint8_t>()[i] = row >= 0;
      if (row >= 0)
        std::copy_n(rows.data() + row * row_bytes, row_bytes, output.data() + i * row_bytes);
    }
  });
}

}  // namespace

void RegisterGatherKernels(KernelRegistry& registry) {
  registry.Add<Gather, BuildGather>({kTableTypes, DataType::kString});
  registry.Add<GatherNd, BuildGatherNd>(kPlainOrString);
  registry.Add<EmbeddingLookup, BuildEmbeddingLookup>(kTableTypes);
  registry.Add<EmbeddingLookupSparse, BuildEmbeddingLookupSparse>(DataType::kFloat32);
  registry.Add<HashtableLookup, BuildHashtableLookup>(kPlainOrString);
}

}  // namespace circlet::ref
