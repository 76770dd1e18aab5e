#pragma once

#include <map>
#include <string>
#include <string_view>

#include "circlet/model.h"
#include "circlet/options.h"

namespace circlet::nnfw {

// ONE's configuration keys. A call beats the environment, which beats the package's file.
class Config {
 public:
  Config();  // Reads the environment.

  void AddPackage(const Model& model);
  void Set(const std::string& key, const std::string& value) { values_[key] = value; }

  bool Has(const std::string& key) const { return values_.contains(key); }
  std::string Text(const std::string& key) const;
  bool Flag(const std::string& key) const;
  int Number(const std::string& key) const;

  // Whether nnfw_set_config takes the key.
  static bool IsSettable(std::string_view key);

 private:
  template <typename Source>
  void AddMissing(const Source& source);

  std::map<std::string, std::string> values_;
};

// "0=cpu;1=opencl", by node.
std::map<int, std::string> ParseOperationMap(std::string_view text);

CompileOptions CompileOptionsOf(const Config& config, const Model& model);

// Prints a line to stderr, which is where ONE's users look.
void Log(std::string_view message);

}  // namespace circlet::nnfw
