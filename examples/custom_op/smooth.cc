// Usage: smooth MODEL
// Feeds a constant to a model that has a MovingAverage node, and prints how the output nears it.

#include <circlet/circlet.h>

#include <iostream>

#include "moving_average.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: smooth MODEL");
  circlet::CompileOptions options;
  MovingAverage::Register(options.custom_ops);
  circlet::Session session(circlet::CompiledModel(circlet::Model::Load(argv[1]), options));

  for (float& x : session.input(0).As<float>()) x = 8;
  for (int run = 0; run < 3; ++run) {
    session.Run();
    std::cout << session.output(0).As<float>()[0] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
