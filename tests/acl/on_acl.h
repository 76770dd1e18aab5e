#pragma once

#include <cstdlib>
#include <string>

#include "support/run.h"

namespace circlet::test {

// The back end under test.
inline const std::string kAcl =
    std::getenv("CIRCLET_TEST_ACL") ? std::getenv("CIRCLET_TEST_ACL") : "acl_cl";
inline constexpr const char* kLayouts[] = {"nhwc", "nchw"};

CompileOptions OnAcl(const std::string& layout = "nhwc");

struct AclShare {
  int nodes_on_acl = 0;
  int nodes_elsewhere = 0;
  std::string refusals;  // Why ACL declined those that it did.
};

// Of the session's present plans. ACL must be its first back end.
AclShare ShareOf(Session& session);

// The largest difference: in steps for integers, and as a share of the largest magnitude for
// floats.
double Distance(const Value& actual, const Value& expected);

}  // namespace circlet::test
