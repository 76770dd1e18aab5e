#include "formats/nnpackage/manifest.h"

#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace circlet::nnpackage {
namespace {

using Json = nlohmann::json;

// Far beyond any real package. They bound the work that a small one can ask for.
constexpr size_t kMaxManifestBytes = 1 << 20;
constexpr size_t kMaxModels = 256;

// A lone string stands for a list of one.
std::vector<std::string> Strings(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return {};
  if (found->is_string()) return {found->get<std::string>()};
  Require(found->is_array(), "\"{}\" is a JSON {}; expected a list of strings", key,
          found->type_name());
  std::vector<std::string> strings;
  for (const Json& item : *found) {
    Require(item.is_string(), "\"{}\" holds a JSON {}; expected strings", key, item.type_name());
    strings.push_back(item.get<std::string>());
  }
  return strings;
}

Port ParsePort(const std::string& text, size_t model_count) {
  size_t numbers[3] = {};
  std::string_view rest = text;
  for (size_t& number : numbers) {
    const size_t colon = &number == &numbers[2] ? rest.size() : rest.find(':');
    const std::string_view digits = Trimmed(rest.substr(0, colon));
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    Require(colon != std::string_view::npos && error == std::errc() && end == digits.end(),
            "port '{}' is malformed; expected \"model:subgraph:position\"", text);
    rest.remove_prefix(std::min(rest.size(), colon + 1));
  }
  Require(numbers[0] < model_count, "port '{}' names model {}, but there are {}", text, numbers[0],
          model_count);
  RequireSupported(numbers[1] == 0, "port '{}' names subgraph {}; only 0 can be connected", text,
                   numbers[1]);
  return {numbers[0], numbers[2]};
}

std::vector<Port> Ports(const Json& object, const char* key, size_t model_count) {
  std::vector<Port> ports;
  for (const std::string& text : Strings(object, key))
    ports.push_back(ParsePort(text, model_count));
  return ports;
}

std::vector<Connection> Connections(const Json& root, size_t model_count) {
  const auto list = root.find("model-connect");
  if (list == root.end() || list->is_null()) return {};
  constexpr std::string_view kForm = R"(a list of {"from": port, "to": [port, ...]})";
  Require(list->is_array(), "\"model-connect\" is not {}", kForm);
  std::vector<Connection> connections;
  for (const Json& entry : *list) {
    const std::vector<Port> from = Ports(entry, "from", model_count);
    Require(from.size() == 1, "\"model-connect\" is not {}", kForm);
    for (const Port& to : Ports(entry, "to", model_count)) connections.push_back({from[0], to});
  }
  return connections;
}

// ONE's parser allows a comma before a closing bracket, and ours does not. Such commas become
// spaces, so that positions in errors stay right.
std::string WithoutTrailingCommas(std::string text) {
  size_t comma = std::string::npos;  // If nothing but blanks and comments have followed it.
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (text.compare(i, 2, "//") == 0) {
      i = std::min(text.find_first_of("\r\n", i), text.size());
    } else if (text.compare(i, 2, "/*") == 0) {
      i = std::min(text.find("*/", i + 2), text.size()) + 1;
    } else if (std::isspace(static_cast<unsigned char>(letter)) == 0) {
      if ((letter == ']' || letter == '}') && comma != std::string::npos) text[comma] = ' ';
      comma = letter == ',' ? i : std::string::npos;
      if (letter != '"') continue;
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
    }
  }
  return text;
}

Json ParseJson(std::string_view text) {
  Require(text.size() <= kMaxManifestBytes, "it has {} bytes; the limit is {}", text.size(),
          kMaxManifestBytes);
  try {
    return Json::parse(WithoutTrailingCommas(std::string(text)), nullptr, true,
                       /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception...] parse error at line..."
    Fail(ErrorCode::kInvalidModel, "it is not valid JSON: {}",
         Trimmed(message.substr(message.find(']') + 1)));
  }
}

}  // namespace

std::string ToString(const Port& port) { return Format("{}:0:{}", port.model, port.position); }

Manifest ParseManifest(std::string_view text) {
  const Json root = ParseJson(text);
  Require(root.is_object(), "it is a JSON {}; expected an object", root.type_name());
  Manifest manifest{Strings(root, "models"), Strings(root, "configs")};
  const size_t count = manifest.models.size();
  Require(count > 0, "\"models\" is missing or empty; expected the paths of the model files");
  RequireSupported(count <= kMaxModels, "it lists {} models; the limit is {}", count, kMaxModels);
  // Between these two, the file's identifier decides.
  for (const std::string& type : Strings(root, "model-types")) {
    RequireSupported(
        strcasecmp(type.c_str(), "tflite") == 0 || strcasecmp(type.c_str(), "circle") == 0,
        "model type '{}' is not supported; expected tflite or circle", type);
  }
  manifest.inputs = Ports(root, "pkg-inputs", count);
  manifest.outputs = Ports(root, "pkg-outputs", count);
  manifest.connections = Connections(root, count);
  return manifest;
}

}  // namespace circlet::nnpackage
