// Loads a model, fills its input in the session's own buffer, runs it and reads the result.
// Usage: example_first_run examples/demo/model.tflite

#include <circlet/circlet.h>

#include <algorithm>
#include <cstdio>

namespace {

constexpr int kSide = 28;

// Two bright legs, joined at the top: the demo model's class 1, trousers.
void DrawTrousers(std::span<int8_t> pixels) {
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const bool cloth = x >= 9 && x < 19 && (y < 8 || x < 13 || x >= 15);
      pixels[y * kSide + x] = cloth ? 80 : -128;
    }
  }
}

void Classify(const char* path) {
  const circlet::Model model = circlet::Model::Load(path);
  circlet::CompileOptions options;
  options.threads = 2;
  const circlet::CompiledModel compiled(model, options);
  circlet::Session session(compiled);

  session.ResizeInput(0, std::vector<int64_t>{1, kSide, kSide, 1});
  DrawTrousers(session.input(0).As<int8_t>());
  session.Run();

  const auto scores = session.output(0).As<int8_t>();
  const auto best = std::max_element(scores.begin(), scores.end());
  const circlet::TensorInfo& output = model.outputs()[0];
  std::printf("class %td scores %.2f\n", best - scores.begin(),
              output.scales.at(0) * static_cast<float>(*best - output.zero_points.at(0)));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: %s examples/demo/model.tflite\n", argv[0]);
    return 2;
  }
  try {
    Classify(argv[1]);
  } catch (const circlet::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
