#pragma once
#include <cstdlib>
#include <string>
inline long Tune(const char* name, long fallback) {
  const char* v = std::getenv((std::string("T_") + name).c_str());
  return v ? std::atol(v) : fallback;
}
