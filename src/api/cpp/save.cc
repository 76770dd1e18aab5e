#include "api/cpp/boundary.h"
#include "api/cpp/internals.h"
#include "base/output_files.h"
#include "circlet/model.h"
#include "formats/tflite/writer.h"

namespace circlet {

// In a file of its own, so that a static program which only runs models links no writer.
void Model::Save(const std::string& path) const {
  AtBoundary([&] {
    WriteWholeFile(path, WriteFlatBufferModel(Internals::GraphOf(*this), FormatOfPath(path)));
  });
}

}  // namespace circlet
