#include "backend_api/plugin_search.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/error.h"

namespace circlet {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "libcirclet-backend-";
constexpr std::string_view kSuffix = ".so";

// An id becomes part of a path and of option names, so it has no slash and no dot.
bool IsValidId(std::string_view id) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !id.empty() && id.find_first_not_of(kAllowed) == id.npos;
}

// Where the public libraries are: around the engine's private folder. With the engine linked in, it
// is the folder of that library, or the lib folder beside that program's.
std::string LibraryFolder() {
  Dl_info symbol;
  link_map* object = nullptr;
  const bool found =
      dladdr1(kPrefix.data(), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0;
  if (found && object->l_name[0] != '\0') {
    // Unlike the library's name, its origin is absolute even if it was loaded by a relative path.
    char origin[PATH_MAX];
    if (dlinfo(object, RTLD_DI_ORIGIN, origin) != 0) return "";
    const fs::path folder = origin;
    return folder.filename() == "circlet" ? folder.parent_path() : folder;
  }
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() / "lib";
}

std::vector<std::string> Folders() {
  std::vector<std::string> folders;
  const char* variable = secure_getenv("CIRCLET_BACKEND_PATH");
  std::istringstream list(variable ? variable : "");
  for (std::string folder; std::getline(list, folder, ':');) folders.push_back(folder);
  folders.push_back(LibraryFolder());
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  return folders;
}

}  // namespace

std::string FindPlugin(const std::string& id) {
  RequireArgument(IsValidId(id), "an id has only letters, digits, '_' and '-'");
  const std::string name = Format("{}{}{}", kPrefix, id, kSuffix);
  const std::vector<std::string> folders = Folders();
  for (const std::string& folder : folders) {
    const fs::path path = fs::path(folder) / name;
    std::error_code error;
    if (fs::is_regular_file(path, error)) return path;
  }
  Fail(ErrorCode::kBackendUnavailable, "no {} in {}", name, Join(folders));
}

std::vector<std::string> FindPluginIds() {
  std::set<std::string> ids;
  for (const std::string& folder : Folders()) {
    std::error_code error;
    for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
      const std::string name = file->path().filename();
      if (!name.starts_with(kPrefix) || !name.ends_with(kSuffix)) continue;
      std::string id = name.substr(kPrefix.size(), name.size() - kPrefix.size() - kSuffix.size());
      if (IsValidId(id)) ids.insert(std::move(id));
    }
  }
  return {ids.begin(), ids.end()};
}

}  // namespace circlet
