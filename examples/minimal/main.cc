// Runs a model once. Its inputs come from standard input and its outputs go to standard output, as
// raw bytes, one tensor after another.

#include <circlet/circlet.h>

#include <cstdio>

namespace {

void Run(const char* path) {
  const circlet::CompiledModel compiled(circlet::Model::Load(path));
  circlet::Session session(compiled);
  for (size_t i = 0; i < session.input_count(); ++i) {
    const std::span<std::byte> bytes = session.input(i).bytes;
    if (std::fread(bytes.data(), 1, bytes.size(), stdin) != bytes.size()) {
      throw std::runtime_error("standard input is too short for the model's inputs");
    }
  }
  session.Run();
  for (size_t i = 0; i < session.output_count(); ++i) {
    const std::span<const std::byte> bytes = session.output(i).bytes;
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size()) {
      throw std::runtime_error("cannot write to standard output");
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s MODEL < INPUTS > OUTPUTS\n", argv[0]);
    return 2;
  }
  try {
    Run(argv[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
