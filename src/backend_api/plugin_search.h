#pragma once

// Plug-ins are the files libcirclet-backend-<id>.so in the folders of CIRCLET_BACKEND_PATH, then
// beside the core. Nothing is ever looked up in the current folder.

#include <string>
#include <vector>

namespace circlet {

// The plug-in's path. Throws if there is none, saying where it looked.
std::string FindPlugin(const std::string& id);

// Sorted, each once.
std::vector<std::string> FindPluginIds();

}  // namespace circlet
