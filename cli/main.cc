#include <csignal>
#include <cstdio>
#include <new>

#include "arguments.h"
#include "common/print.h"

namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

}  // namespace

int main(int argc, char** argv) {
  using namespace circlet::cli;
  // A write past `ulimit -f` then fails like any other, and its file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (const auto arguments = ParseArguments(argc, argv)) arguments->command(*arguments);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return 0;
    PrintError("cannot write to standard output");
  } catch (const UsageError& error) {
    PrintError(circlet::Format("{} (see --help)", error.what()));
    return kBadUsage;
  } catch (const std::bad_alloc&) {
    PrintError("out of memory");
  } catch (const std::exception& error) {
    PrintError(error.what());
  }
  return kFailed;
}
