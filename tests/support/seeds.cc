#include "support/seeds.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "ops/registry.h"

namespace circlet::test {
namespace {

// Larger models slow a fuzzer down, and reach little that small ones do not.
constexpr size_t kMostNodes = 40;
constexpr size_t kMostBytes = 64 << 10;
// Many tests draw hundreds of models with the same operators and types.
constexpr size_t kVariants = 3;

// Moves a graph to or from a file, so that one list of its parts serves both ways.
class Archive {
 public:
  Archive(const std::string& path, std::ios::openmode mode, Graph& graph)
      : file_(path, mode | std::ios::binary), reading_(mode == std::ios::in), graph_(graph) {
    Move(graph.subgraphs);
    RequireArgument(file_.good(), "cannot use the seed {}", path);
  }

 private:
  template <typename... Parts>
  void MoveAll(Parts&... parts) {
    (Move(parts), ...);
  }

  template <typename T>
  requires std::is_scalar_v<T>
  void Move(T& value) {
    auto* bytes = reinterpret_cast<char*>(&value);
    reading_ ? void(file_.read(bytes, sizeof value)) : void(file_.write(bytes, sizeof value));
  }

  template <typename List>
  requires requires(List list) { list.resize(0); }
  void Move(List& list) {
    size_t size = list.size();
    Move(size);
    list.resize(size);
    for (auto& element : list) Move(element);
  }

  void Move(std::span<const std::byte>& data) {
    bool present = data.data() != nullptr;
    std::vector<std::byte> bytes(data.begin(), data.end());
    MoveAll(present, bytes);
    if (present) data = graph_.Keep(AlignedBytes::CopyOf(bytes));
  }

  void Move(Tensor& tensor) {
    TensorType& type = tensor.type;
    std::vector<int64_t> dims = type.shape.ToVector();
    Quantization q = type.quantized() ? *type.quantization : Quantization();
    MoveAll(type.dtype, dims, q.scales, q.zero_points, q.axis, q.block_size, tensor.shape_signature,
            tensor.data, tensor.is_variable);
    type.shape = dims;
    if (!q.scales.empty()) type.quantization = std::make_shared<Quantization>(q);
  }

  void Move(Attribute& a) { MoveAll(a.name, a.ints, a.floats, a.text); }

  void Move(Subgraph& subgraph) {
    size_t count = subgraph.nodes.size();
    MoveAll(subgraph.tensors, subgraph.inputs, subgraph.outputs, count);
    for (size_t i = 0; i < count; ++i) {
      std::string name(reading_ ? "" : subgraph.nodes[i].op.name());
      Attributes attributes = reading_ ? Attributes() : subgraph.nodes[i].op.attributes();
      MoveAll(name, attributes);
      if (reading_) subgraph.AddNode(Op(*OpRegistry::Get().Find(name), attributes), {}, {});
      Node& node = subgraph.nodes[i];
      MoveAll(node.inputs, node.outputs, node.intermediates);
    }
  }

  std::fstream file_;
  bool reading_;
  Graph& graph_;
};

const char* SeedFolder() { return std::getenv("CIRCLET_SEED_DIR"); }

bool SuitsFuzzing(const Graph& graph) {
  size_t bytes = 0;
  for (const Subgraph& subgraph : graph.subgraphs) {
    if (subgraph.nodes.empty() || subgraph.nodes.size() > kMostNodes) return false;
    for (const Node& node : subgraph.nodes) {
      if (OpRegistry::Get().Find(node.op.name()) == nullptr) return false;
    }
    for (const Tensor& tensor : subgraph.tensors) bytes += tensor.type.bytes();
  }
  return bytes <= kMostBytes;
}

// Graphs of the same operators and types share a few names.
std::string SeedPath(const Graph& graph) {
  std::string kind;
  std::string shapes;
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : subgraph.nodes) kind += node.op.name();
    for (const Tensor& tensor : subgraph.tensors) {
      kind += ToString(tensor.type.dtype);
      shapes += ToString(tensor.type.shape);
    }
  }
  const std::hash<std::string> hash;
  return Format("{}/{}-{}.graph", SeedFolder(), hash(kind), hash(shapes) % kVariants);
}

}  // namespace

void SaveSeed(const Graph& graph, const std::vector<Value>* inputs) {
  if (SeedFolder() == nullptr || !SuitsFuzzing(graph)) return;
  const std::string path = SeedPath(graph);
  if (inputs == nullptr && std::filesystem::exists(path)) return;
  Graph seed = graph;
  Subgraph& main = seed.subgraphs[0];
  for (size_t i = 0; inputs != nullptr && i < inputs->size(); ++i) {
    Tensor& input = main.tensors[main.inputs[i]];
    input.type.shape = (*inputs)[i].type.shape;
    input.data = seed.Keep(AlignedBytes::CopyOf((*inputs)[i].bytes));
  }
  if (!SuitsFuzzing(seed)) return;
  const Archive writer(path, std::ios::out, seed);
}

void SaveSeed(std::span<const std::byte> model_file) {
  if (SeedFolder() == nullptr || model_file.size() > kMostBytes) return;
  const std::string_view bytes = AsText(model_file);
  std::ofstream(Format("{}/{}.model", SeedFolder(), std::hash<std::string_view>()(bytes))) << bytes;
}

Graph LoadSeed(const std::string& path) {
  Graph graph;
  const Archive reader(path, std::ios::in, graph);
  return graph;
}

}  // namespace circlet::test
