// Compiles a model once and serves it from several threads, each with its own session and with
// buffers that the caller owns. The packed weights are shared.
// Usage: example_many_sessions MODEL, for a model with one input

#include <circlet/circlet.h>

#include <cstdio>
#include <future>

namespace {

std::vector<std::byte> Serve(const circlet::CompiledModel& compiled) {
  circlet::Session session(compiled);
  const std::vector<std::byte> input(session.input(0).bytes.size(), std::byte{42});
  std::vector<std::byte> output(session.output(0).bytes.size());
  session.BindInput(0, input);
  session.BindOutput(0, output);
  session.Run();
  return output;
}

bool AllAgree(const char* path, int sessions) {
  const circlet::CompiledModel compiled(circlet::Model::Load(path));
  std::vector<std::future<std::vector<std::byte>>> answers;
  for (int i = 0; i < sessions; ++i) {
    answers.push_back(std::async(std::launch::async, Serve, compiled));
  }
  const std::vector<std::byte> expected = Serve(compiled);
  bool agree = true;
  for (auto& answer : answers) agree &= answer.get() == expected;
  return agree;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s MODEL\n", argv[0]);
    return 2;
  }
  try {
    const bool agree = AllAgree(argv[1], 4);
    std::puts(agree ? "every session gave the same answer" : "the sessions disagree");
    return agree ? 0 : 1;
  } catch (const circlet::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
