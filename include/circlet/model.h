#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "circlet/metadata.h"
#include "circlet/tensor.h"

namespace circlet {

// An operator as the model declares it.
struct NodeInfo {
  std::string op;  // "CONV_2D", or a custom operator's code.
  int version = 1;
  bool custom = false;
  bool stateful = false;    // It may give another result for the same inputs.
  std::vector<int> inputs;  // Indices of tensors; -1 for an optional one that is left out.
  std::vector<int> outputs;
};

struct SubgraphInfo {
  std::string name;
  std::vector<TensorInfo> tensors;
  std::vector<NodeInfo> nodes;
  std::vector<int> inputs;  // Indices of tensors.
  std::vector<int> outputs;
};

// A named way into a model. Its tensors are in the subgraph's order, under the signature's names.
struct Signature {
  std::string key;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  int subgraph = 0;
  // Each name with its tensor's index, as the file lists them. A tensor may have several names.
  std::vector<std::pair<std::string, int>> input_names = {};
  std::vector<std::pair<std::string, int>> output_names = {};
};

// Bytes that a Model owns.
struct NamedBytes {
  std::string name;
  std::span<const std::byte> bytes;
};

struct LoadOptions {
  // Uses the file itself, which saves copying it. It must then stay as it is while the model is in
  // use: a change alters the results, and truncation kills the process.
  bool map_file = false;
};

// A verified TFLite model, Circle model or nnpackage. Immutable; copies share it, and so does
// everything compiled from it.
class Model {
 public:
  // Takes a private copy, so that nothing which later happens to the file matters.
  static Model Load(const std::string& path);
  static Model Load(const std::string& path, const LoadOptions& options);
  // Takes the bytes over.
  static Model FromBytes(std::vector<std::byte> bytes);
  // Borrows the bytes. They must outlive the model and everything made from it.
  static Model FromView(std::span<const std::byte> bytes);

  // Writes a Circle file if `path` ends in ".circle", and otherwise a TFLite file, whole or not at
  // all. Fails with kUnsupported if the model has an operator or a type that the format lacks.
  void Save(const std::string& path) const;

  // Of the main subgraph.
  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;

  const std::vector<Signature>& signatures() const;
  // Throws, naming those that there are, if there is none of that key.
  const Signature& signature(std::string_view key) const;

  // "tflite", "circle" or "nnpackage"; empty if it was built in memory.
  const std::string& format() const;
  const std::string& description() const;
  // What it was read from, as it was then: one file without a name, or the files that an nnpackage
  // uses, by their paths in it.
  std::vector<NamedBytes> files() const;
  // Whether a run can depend on the runs before it.
  bool stateful() const;

  // The first subgraph is the main one.
  size_t subgraph_count() const;
  const SubgraphInfo& subgraph(size_t index) const;

  // The file's named buffers, such as "TFLITE_METADATA". The model owns their bytes.
  std::map<std::string, std::span<const std::byte>> metadata() const;
  // The names of the classes of an output of the main subgraph, from the file that its TFLite
  // metadata points to. Empty if there is none.
  std::vector<std::string> labels(size_t output) const;
  // What its TFLite metadata says of a subgraph's inputs and outputs. Throws if that is damaged.
  SubgraphMetadata tensor_metadata(size_t subgraph) const;
  // A file that the TFLite metadata names, from the zip archive that follows the model.
  std::string packed_file(const std::string& name) const;
  // The KEY=value settings of an nnpackage's configuration file.
  std::map<std::string, std::string> package_config() const;

 private:
  friend struct Internals;
  struct Impl;
  explicit Model(std::shared_ptr<const Impl> impl);
  std::shared_ptr<const Impl> impl_;
};

}  // namespace circlet
