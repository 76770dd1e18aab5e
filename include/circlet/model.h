#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "circlet/tensor.h"

namespace circlet {

// A named way into a model. Its tensors are in the subgraph's order, under the signature's names.
struct Signature {
  std::string key;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

// A verified TFLite model, Circle model or nnpackage. Immutable; copies share it, and so does
// everything compiled from it.
class Model {
 public:
  // Maps the file, which must not change while the model is in use.
  static Model Load(const std::string& path);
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

 private:
  friend struct Internals;
  struct Impl;
  explicit Model(std::shared_ptr<const Impl> impl);
  std::shared_ptr<const Impl> impl_;
};

}  // namespace circlet
