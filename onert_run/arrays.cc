#include "arrays.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "base/error.h"
#include "graph/shape.h"

namespace circlet::onert_run {
namespace {

constexpr size_t kElementBytes[] = {4, 4, 1, 1, 1, 8, 1, 2};  // By NNFW_TYPE.

template <typename T, typename Distribution>
void Fill(std::string& bytes, Distribution distribution) {
  static std::mt19937 generator;  // NOLINT(cert-msc51-cpp): runs are meant to repeat.
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(T)) {
    const auto value = static_cast<T>(distribution(generator));
    std::memcpy(&bytes[offset], &value, sizeof(T));
  }
}

}  // namespace

size_t ByteCount(const nnfw_tensorinfo& info) {
  return Shape(std::vector<int64_t>(info.dims, info.dims + info.rank)).elements() *
         kElementBytes[info.dtype];
}

void SetShape(nnfw_tensorinfo& info, std::span<const int32_t> dims) {
  RequireArgument(dims.size() <= NNFW_MAX_RANK, "a rank of {} is too high", dims.size());
  info.rank = static_cast<int32_t>(dims.size());
  std::copy(dims.begin(), dims.end(), info.dims);
}

// Wide integers are mostly indices, for which 0 and 1 are the safest values.
void FillRandomly(Array& array) {
  const std::uniform_int_distribution<int> bit(0, 1);
  switch (array.info.dtype) {
    case NNFW_TYPE_TENSOR_FLOAT32:
      return Fill<float>(array.bytes, std::normal_distribution<float>());
    case NNFW_TYPE_TENSOR_INT32:
      return Fill<int32_t>(array.bytes, bit);
    case NNFW_TYPE_TENSOR_INT64:
      return Fill<int64_t>(array.bytes, bit);
    case NNFW_TYPE_TENSOR_BOOL:
      return Fill<uint8_t>(array.bytes, bit);
    default:
      return Fill<uint8_t>(array.bytes, std::uniform_int_distribution<int>(0, UINT8_MAX));
  }
}

}  // namespace circlet::onert_run
