#include "shared/catalog.h"

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/format.h"
#include "base/mapped_file.h"
#include "formats/npy.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using Json = nlohmann::json;

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Json LoadJson(const std::string& path) {
  const MappedFile file(path);
  const auto* text = reinterpret_cast<const char*>(file.bytes().data());
  return Json::parse(text, text + file.bytes().size());
}

std::string Text(const Json& object, const char* key) { return object.at(key).get<std::string>(); }

Golden ReadRun(const Json& entry, const std::string& folder) {
  Golden golden;
  for (const Json& input : entry.at("inputs")) {
    StoredInput& stored = golden.inputs.emplace_back(StoredInput{folder + Text(input, "file")});
    if (!input.contains("input_scale")) continue;
    stored.scale = input.at("input_scale").get<float>();
    stored.offset = input.at("input_offset").get<float>();
  }
  for (const Json& output : entry.at("outputs")) {
    golden.outputs.push_back(folder + Text(output, "file"));
  }
  for (const Json& probe : entry.value("probes", Json::array())) {
    golden.probes[probe.at("tensor").get<int>()] = folder + Text(probe, "file");
  }
  return golden;
}

Golden ReadSequence(const Json& entry, const std::string& folder) {
  const auto files = [&](const char* key) { return entry.value(key, std::vector<std::string>()); };
  Golden golden;
  for (const std::string& file : files("inputs")) golden.inputs.push_back({folder + file});
  for (const std::string& file : files("outputs")) golden.outputs.push_back(folder + file);
  for (const std::string& file : files("probes")) {
    golden.probes[std::stoi(file.substr(file.rfind('_') + 1))] = folder + file;
  }
  return golden;
}

}  // namespace

std::map<std::string, std::vector<OperatorCase>> OperatorCases() {
  std::string root = Environment("CIRCLET_CASES_DIR");
  if (root.empty() && Environment("CIRCLET_SHARED_DIR").empty()) return {};
  if (root.empty()) root = CIRCLET_UNPACKED_CASES;
  std::map<std::string, std::vector<OperatorCase>> cases;
  for (const Json& entry : LoadJson(root + "/index.json")) {
    const std::string name = Text(entry, "name");
    const std::string folder = root + "/" + name + "/";
    cases[name.substr(0, name.find('/'))].push_back(
        {name, folder, folder + Text(entry, "file"), Text(entry, "compare")});
  }
  return cases;
}

std::vector<SharedModel> SharedModels() {
  if (Environment("CIRCLET_SHARED_DIR").empty()) return {};
  const std::string root = Environment("CIRCLET_SHARED_DIR") + "/models/";
  const Json index = LoadJson(root + "index.json");
  std::vector<SharedModel> models;
  for (const Json& entry : index.at("models")) {
    const std::string name = Text(entry, "name");
    const std::string folder = root + name + "/";
    models.push_back(
        {name, root + Text(entry, "file"), Text(entry, "precision"), ReadRun(entry, folder)});
    if (entry.contains("sequence")) {
      models.back().sequence = ReadSequence(entry.at("sequence"), folder);
    }
  }
  return models;
}

std::map<std::string, std::string> FaultCases() {
  if (Environment("CIRCLET_SHARED_DIR").empty()) return {};
  std::map<std::string, std::string> folders;
  for (const auto& entry :
       std::filesystem::directory_iterator(Environment("CIRCLET_SHARED_DIR") + "/faults")) {
    if (entry.is_directory()) folders[entry.path().filename()] = entry.path().string() + "/";
  }
  return folders;
}

std::vector<Configuration> Configurations() {
  std::istringstream list(Environment("CIRCLET_TEST_BACKENDS"));
  CompileOptions chosen;
  for (std::string id; std::getline(list, id, ',');) chosen.backends.push_back(id);
  if (!chosen.backends.empty()) return {{"chosen", chosen}};
  return {{"ref", On("ref")}, {"default", {}}};
}

Value LoadValue(const std::string& path) {
  Array array = LoadNpy(path);
  return {Type(array.dtype, array.shape), std::move(array.bytes)};
}

std::vector<Value> LoadNumbered(const std::string& prefix) {
  std::vector<Value> values;
  while (true) {
    const std::string path = Format("{}_{}.npy", prefix, values.size());
    if (!std::filesystem::exists(path)) return values;
    values.push_back(LoadValue(path));
  }
}

std::vector<Value> LoadInputs(const Golden& golden) {
  std::vector<Value> inputs;
  for (const StoredInput& stored : golden.inputs) {
    Value& input = inputs.emplace_back(LoadValue(stored.path));
    if (!stored.scale) continue;
    std::vector<double> values;
    for (const uint8_t code : input.As<uint8_t>()) {
      values.push_back(static_cast<float>(code) * *stored.scale + stored.offset);
    }
    input = F32(input.type.shape, values);
  }
  return inputs;
}

}  // namespace circlet::test
