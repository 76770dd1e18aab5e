#include "base/error.h"
#include "circlet/inspect.h"
#include "commands.h"
#include "common/json.h"
#include "common/print.h"

namespace circlet::cli {

void ListBackends(const Arguments& arguments) {
  const std::vector<std::string>& named = arguments.compile.backends;
  Table table = {{"ID", "STATUS", "DEVICE", "FROM"}};
  Json list = Json::array();
  std::vector<std::string> failures;
  for (const std::string& id : named.empty() ? BackendIds() : named) {
    const BackendReport status = ReportBackend(id);
    const std::string& state = status.status;
    const bool ready = state == "ready";
    table.push_back(
        {id, state, ready ? status.device : "-", status.path.empty() ? "built in" : status.path});
    if (!ready) table.back().push_back(status.reason);
    list.push_back({{"id", id},
                    {"status", state},
                    {"device", status.device},
                    {"path", status.path},
                    {"reason", status.reason}});
    if (!ready) failures.push_back(Format("back end '{}' is {}: {}", id, state, status.reason));
  }
  if (!named.empty() && !failures.empty()) Throw(ErrorCode::kBackendUnavailable, failures[0]);
  arguments.json ? PrintJson(list) : PrintTable(table);
}

}  // namespace circlet::cli
