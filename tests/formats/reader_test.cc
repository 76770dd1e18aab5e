// The container and its tensors.

#include <gmock/gmock.h>
#include <sys/mman.h>

#include "formats/load.h"
#include "formats/model_file.h"
#include "ops/math/conversion.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kRelu = 19;
constexpr int kInt8 = static_cast<int>(DataType::kInt8);

std::string ReadError(ModelFile& file) {
  return ErrorOf([&] { file.Read(); });
}

Value ConstantOf(const Graph& graph, TensorId id = 0) {
  const Tensor& tensor = graph.subgraphs[0].tensors[id];
  return {tensor.type, {tensor.data.begin(), tensor.data.end()}};
}

// A [2,4] matrix in blocks of 1x2, of which each row stores one.
void AddSparse(ModelFile& file, const std::vector<int32_t>& segments,
               const std::vector<uint8_t>& indices, int32_t columns = 4) {
  auto& builder = file.builder;
  const auto dense = [&](int size) {
    return schema::CreateDimensionMetadata(builder, schema::DimensionType::DENSE, size);
  };
  const auto stored_segments = schema::CreateInt32VectorDirect(builder, &segments);
  const auto stored_indices = schema::CreateUint8VectorDirect(builder, &indices);
  const auto compressed = schema::CreateDimensionMetadata(
      builder, schema::DimensionType::SPARSE_CSR, 0, schema::SparseIndexVector::Int32Vector,
      stored_segments.Union(), schema::SparseIndexVector::Uint8Vector, stored_indices.Union());
  const std::vector levels = {dense(2), compressed, dense(2)};
  const std::vector<int32_t> order = {0, 1, 2};
  const std::vector<int32_t> blocks = {1};
  file.AddTensor(
      {.shape = {2, columns},
       .buffer = file.AddBuffer(F32({4}, {1, 2, 3, 4})),
       .sparsity = schema::CreateSparsityParametersDirect(builder, &order, &blocks, &levels)});
}

TEST(Reader, NamesWhatIsWrongWithAForeignFile) {
  const auto error = [](std::string_view text) {
    return ErrorOf([&] { ReadGraph(std::as_bytes(std::span(text))); });
  };
  EXPECT_THAT(error(""), HasSubstr("empty"));
  EXPECT_THAT(error("abc"), HasSubstr("3 bytes are too few"));
  EXPECT_THAT(error("....ONNX...."), HasSubstr("is 'ONNX'; expected 'TFL3' or 'CIR0'"));
  EXPECT_THAT(error("....CIR0...."), HasSubstr("the Circle file is truncated or damaged"));
}

TEST(Reader, ChecksEveryIndex) {
  ModelFile buffer;
  buffer.AddTensor({.buffer = 9});
  EXPECT_THAT(ReadError(buffer), HasSubstr("tensor 0 't': buffer index 9 is out of range"));
  ModelFile code;
  code.SetOnlyNode();
  EXPECT_THAT(ReadError(code), HasSubstr("node 0: operator code 0 is out of range"));
  ModelFile operand;
  operand.AddCode(kRelu, kRelu);
  operand.AddNode({{5}, {6}});
  EXPECT_THAT(ReadError(operand), HasSubstr("tensor index 5 is out of range"));
  ModelFile size;
  size.AddTensor({.shape = {3}, .buffer = size.AddBuffer(F32({2}, {1, 2}))});
  EXPECT_THAT(ReadError(size), HasSubstr("holds 8 bytes, but float32[3] needs 12"));
}

TEST(Reader, AnswersAnyDamageWithAGraphOrAnError) {
  ModelFile file;
  AddSparse(file, {0, 1, 2}, {1, 0});
  file.AddCode(kRelu, kRelu);
  file.SetOnlyNode();
  const std::vector<std::byte> whole = file.Finish();
  size_t refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    const std::vector<std::byte> cut(whole.begin(), whole.begin() + at);
    refused += ErrorOf([&] { ReadGraph(cut); }) != "no error";
    for (const int bits : {0x01, 0x80, 0xff}) {
      std::vector<std::byte> damaged = whole;
      damaged[at] ^= static_cast<std::byte>(bits);
      ErrorOf([&] { ReadGraph(damaged); });
    }
  }
  EXPECT_EQ(refused, whole.size());
}

TEST(Reader, TakesBytesAtAnyAlignment) {
  ModelFile file;
  file.AddTensor({.shape = {2}, .buffer = file.AddBuffer(F32({2}, {1, 2}))});
  std::vector<std::byte> bytes = file.Finish();
  bytes.insert(bytes.begin(), std::byte{0});
  EXPECT_EQ(ConstantOf(ReadGraph(std::span(bytes).subspan(1))), F32({2}, {1, 2}));
}

TEST(Reader, FindsMisalignedDataPastTwoGigabytes) {
  constexpr size_t kOffset = (size_t{1} << 31) + 1;
  const Value value = F32({2}, {1, 2});
  ModelFile file;
  file.buffers.push_back(schema::CreateBuffer(file.builder, 0, kOffset, value.bytes.size()));
  file.AddTensor({.shape = {2}, .buffer = 1});
  const std::vector<std::byte> head = file.Finish();
  const size_t size = kOffset + value.bytes.size();
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const std::span bytes(static_cast<std::byte*>(memory), size);
  std::copy(head.begin(), head.end(), bytes.begin());
  std::copy(value.bytes.begin(), value.bytes.end(), bytes.begin() + kOffset);
  EXPECT_EQ(ConstantOf(ReadGraph(bytes)), value);
  EXPECT_THAT(ErrorOf([&] { ReadGraph(bytes.first(size - 1)); }), HasSubstr("truncated"));
  munmap(memory, size);
}

TEST(Reader, PassesTheMillionTablesThatTheVerifierAllowsByDefault) {
  constexpr int kNodes = 510'000;
  ModelFile file;
  file.AddCode(kRelu, kRelu);
  file.inputs = {file.AddTensor({})};
  const Offset<void> options = schema::CreateOptions(file.builder).Union();
  file.AddNode({file.inputs, {}, 0, options});
  file.nodes.resize(kNodes, file.nodes[0]);
  EXPECT_EQ(file.Read().subgraphs[0].nodes.size(), kNodes);
}

TEST(Reader, RefusesAFileThatRepeatsItselfIntoAHugeGraph) {
  ModelFile file;
  file.AddTensor({.name = std::string(100'000, 'x')});
  file.tensors.resize(100'000, file.tensors[0]);
  EXPECT_THAT(ReadError(file), HasSubstr("exceed 64 times its size"));
}

TEST(Tensors, HaveEachFormatsOwnTypeCodes) {
  const auto type = [](const char* identifier, int code) {
    ModelFile file;
    file.AddTensor({.shape = {32}, .type = code});
    return file.Read(identifier).subgraphs[0].tensors[0].type.dtype;
  };
  EXPECT_EQ(type("TFL3", 20), DataType::kUint4);
  EXPECT_EQ(type("TFL3", 21), DataType::kOpaque);
  EXPECT_EQ(type("CIR0", -1), DataType::kUint4);
  EXPECT_EQ(type("CIR0", -2), DataType::kGgmlQ4);
  EXPECT_EQ(type("CIR0", -3), DataType::kOpaque);
  EXPECT_EQ(type("CIR0", -4), DataType::kGgmlQ8);
}

TEST(Tensors, MayLeaveASizeOpenInTheShapeItself) {
  ModelFile file;
  file.AddTensor({.shape = {-1, 3, -1}});
  const Graph graph = file.Read();
  EXPECT_EQ(graph.subgraphs[0].tensors[0].type.shape, Shape({1, 3, 1}));
  EXPECT_THAT(graph.subgraphs[0].tensors[0].shape_signature, ElementsAre(-1, 3, -1));
}

TEST(Quantization, ToleratesOneZeroPointAndABiasWithItsWeightsAxis) {
  ModelFile file;
  const std::vector<float> scales = {1, 2};
  const std::vector<int64_t> zero_points = {5};
  file.AddTensor({.shape = {2},
                  .type = kInt8,
                  .quantization = schema::CreateQuantizationParametersDirect(
                      file.builder, &scales, &zero_points, 0, 0, 3)});
  EXPECT_EQ(*file.Read().subgraphs[0].tensors[0].type.quantization,
            (Quantization{{1, 2}, {5, 5}, 0}));
}

TEST(Quantization, ByBlocksTakesItsScalesFromATensor) {
  for (const auto& [identifier, kind] : {std::pair("TFL3", 2), std::pair("CIR0", 3)}) {
    ModelFile file;
    const auto details = schema::CreateQuantizationDetails(file.builder, 1, -1, 4);
    file.AddTensor(
        {.shape = {1, 8},
         .type = kInt8,
         .quantization = schema::CreateQuantizationParameters(file.builder, 0, 0, kind, details)});
    const Value scales = Make(Type(DataType::kFloat16, {2}), {0.5, 2});
    file.AddTensor({.shape = {2}, .type = 1, .buffer = file.AddBuffer(scales)});
    EXPECT_EQ(*file.Read(identifier).subgraphs[0].tensors[0].type.quantization,
              (Quantization{{0.5, 2}, {0, 0}, 0, 4}));
  }
}

// The real values of int8 ones [2,4]. Tensor 0 is an input, 2 the scales and 3 any zero points.
std::vector<float> DecodedOnes(const std::vector<int32_t>& block_shape, const Value& scales,
                               int32_t zero_points_index = -1,
                               const Value& zero_points = Ints({0})) {
  ModelFile file;
  const auto details = schema::CreateQuantizationDetailsDirect(file.builder, 2, zero_points_index,
                                                               /*block_size=*/2, &block_shape);
  file.inputs = {file.AddTensor({.shape = {1}})};
  file.AddTensor(
      {.shape = {2, 4},
       .type = kInt8,
       .buffer = file.AddBuffer(Make(Type(DataType::kInt8, {8}), std::vector(8, 1.0))),
       .quantization = schema::CreateQuantizationParameters(file.builder, 0, 0, 2, details)});
  for (const Value* value : {&scales, &zero_points}) {
    const auto dims = value->type.shape.dims();
    file.AddTensor({.shape = {dims.begin(), dims.end()},
                    .type = static_cast<int>(value->type.dtype),
                    .buffer = file.AddBuffer(*value)});
  }
  return Eval(Dequantize{}, {ConstantOf(file.Read(), 1)}, Type(DataType::kFloat32)).As<float>();
}

TEST(Quantization, ByBlocksFollowsTheBlockShape) {
  EXPECT_THAT(DecodedOnes({2, 1}, F32({1, 4}, {1, 2, 3, 4})), ElementsAre(1, 2, 3, 4, 1, 2, 3, 4));
  EXPECT_THAT(DecodedOnes({2, 2}, F32({1, 2}, {1, 2})), ElementsAre(1, 1, 2, 2, 1, 1, 2, 2));
  EXPECT_THAT(DecodedOnes({1, 3}, F32({2, 2}, {1, 2, 3, 4})), ElementsAre(1, 1, 1, 2, 3, 3, 3, 4));
  EXPECT_THAT(DecodedOnes({1, 2}, F32({2, 1}, {1, 2})), ElementsAre(1, 1, 1, 1, 2, 2, 2, 2));
  EXPECT_THAT(ErrorOf([] {
                DecodedOnes({1, 2}, F32({3}, {1, 2, 3}));
              }),
              HasSubstr("scales float32[3] do not cover [2,4] in blocks of [1,2]"));
}

TEST(Quantization, ByBlocksTakesZeroPointsThatAreFloatsOrLeftAtTheirDefault) {
  const Value twos = F32({2, 2}, {2, 2, 2, 2});
  EXPECT_THAT(DecodedOnes({}, twos, 0), testing::Each(2));
  EXPECT_THAT(DecodedOnes({}, twos, 3, F32({2, 2}, {0, 1, 2, -3})),
              ElementsAre(2, 2, 0, 0, -2, -2, 8, 8));
  EXPECT_THAT(DecodedOnes({}, twos, 3, F32({1}, {0.25})), testing::Each(1.5));
}

TEST(Tensors, WithAFieldFromANewerSchemaAreOpaque) {
  ModelFile file;
  const auto start = file.builder.StartTable();
  file.builder.AddElement<int32_t>(flatbuffers::FieldIndexToOffset(8), 7, 0);
  file.AddTensor({.type = kInt8, .quantization = file.builder.EndTable(start)});
  EXPECT_EQ(file.Read().subgraphs[0].tensors[0].type.dtype, DataType::kOpaque);
}

TEST(Tensors, MayHaveABufferThatIsLongerThanTheyAre) {
  ModelFile file;
  file.AddTensor({.shape = {2}, .buffer = file.AddBuffer(F32({3}, {1, 2, 3}))});
  EXPECT_EQ(ConstantOf(file.Read()), F32({2}, {1, 2}));
}

TEST(SparseTensors, BecomeDense) {
  ModelFile file;
  AddSparse(file, {0, 1, 2}, {1, 0});
  EXPECT_EQ(ConstantOf(file.Read()), F32({2, 4}, {0, 0, 1, 2, 3, 4, 0, 0}));
}

TEST(SparseTensors, AreChecked) {
  const auto error = [](const std::vector<int32_t>& segments, const std::vector<uint8_t>& indices,
                        int32_t columns = 4) {
    ModelFile file;
    AddSparse(file, segments, indices, columns);
    return ReadError(file);
  };
  EXPECT_THAT(error({0, 1, 2}, {1, 2}), HasSubstr("sparse index 2 is out of range"));
  EXPECT_THAT(error({0, 2, 1}, {1, 0}), HasSubstr("segments do not match"));
  EXPECT_THAT(error({0, 1}, {1, 0}), HasSubstr("segments do not match"));
  EXPECT_THAT(error({0, 1, 3}, {1, 0, 1}), HasSubstr("6 sparse values need 24"));
  EXPECT_THAT(error({0, 1, 2}, {1, 0}, 5), HasSubstr("blocks of 2 do not divide"));
  EXPECT_THAT(error({0, 1, 2}, {1, 0}, 1 << 27), HasSubstr("expand past the limit"));
}

}  // namespace
}  // namespace circlet::test
