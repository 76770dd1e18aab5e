#include <exception>

#include "shared/register.h"

namespace {

void AddSuite(const std::string& suite, bool (*add_tests)()) {
  using circlet::test::AddTest;
  try {
    if (add_tests()) return;
    AddTest(suite, "All", [] { GTEST_SKIP() << "CIRCLET_SHARED_DIR is not set"; });
  } catch (const std::exception& error) {
    AddTest(suite, "All", [message = std::string(error.what())] { FAIL() << message; });
  }
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  AddSuite("Cases", circlet::test::AddOperatorCaseTests);
  AddSuite("Faults", circlet::test::AddFaultTests);
  AddSuite("Models", circlet::test::AddModelTests);
  AddSuite("Rewritten", circlet::test::AddRewritingTests);
  return RUN_ALL_TESTS();
}
