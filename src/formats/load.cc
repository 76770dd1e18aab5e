#include "formats/load.h"

#include "base/error.h"
#include "base/mapped_file.h"
#include "formats/tflite/reader.h"

namespace circlet {

Graph LoadGraph(const std::string& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  try {
    Graph graph = ReadGraph(file->bytes());
    graph.mapped_files.push_back(file);
    return graph;
  } catch (...) {
    RethrowAt(path);
  }
}

Graph ReadGraph(std::span<const std::byte> bytes) { return ReadFlatBufferModel(bytes); }

}  // namespace circlet
