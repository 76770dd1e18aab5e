#pragma once

#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "formats/tflite/source.h"
#include "graph/graph.h"

namespace circlet::tflite {

// The type that a file means by `code`; kOpaque for one that we do not know.
DataType ReadType(int code, bool circle);

// Reads the tensors of each subgraph. What it has to copy, `graph` keeps.
class TensorReader {
 public:
  TensorReader(Source& source, Graph& graph) : source_(source), graph_(graph) {}

  std::vector<Tensor> Read(const schema::SubGraph& subgraph);

 private:
  Tensor ReadTensor(const schema::Tensor& stored);
  Bytes ReadData(const schema::Tensor& stored, const TensorType& type);
  void ReadDetails(const schema::QuantizationParameters& stored, const std::vector<Tensor>& tensors,
                   bool first_is_spare, Tensor& tensor);

  Source& source_;
  Graph& graph_;
  // So that weights which several subgraphs share are still held once.
  std::map<uint32_t, Bytes> aligned_buffers_;
  struct ScaleKey {
    std::vector<std::tuple<const std::byte*, DataType, std::vector<int64_t>>> parts;
    std::vector<int64_t> block;
    auto operator<=>(const ScaleKey&) const = default;
  };
  std::map<ScaleKey, std::pair<TensorType, Bytes>> scaled_;
};

}  // namespace circlet::tflite
