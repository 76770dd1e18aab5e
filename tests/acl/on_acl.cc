#include "acl/on_acl.h"

#include <algorithm>
#include <cmath>

#include "api/cpp/internals.h"
#include "compiler/plan.h"

namespace circlet::test {

CompileOptions OnAcl(const std::string& layout) {
  return {.backends = {kAcl}, .backend_options = {{kAcl + ".layout", layout}}, .threads = 2};
}

AclShare ShareOf(Session& session) {
  constexpr int kFirstBackend = 0;
  AclShare share;
  for (const Plan* plan : Internals::PlansOf(session)) {
    for (const Placement& placement : plan->placements) {
      if (placement.backend == kNoBackend) continue;
      ++(placement.backend == kFirstBackend ? share.nodes_on_acl : share.nodes_elsewhere);
      for (const Placement::Refusal& refusal : placement.refusals) {
        if (refusal.backend == kFirstBackend) share.refusals += refusal.reason + "\n";
      }
    }
  }
  return share;
}

double Distance(const Value& actual, const Value& expected) {
  double distance = 0, magnitude = 0;
  for (int64_t i = 0; i < expected.type.elements(); ++i) {
    distance = std::max(distance, std::abs(actual.At(i) - expected.At(i)));
    magnitude = std::max(magnitude, std::abs(expected.At(i)));
  }
  return expected.type.dtype == DataType::kFloat32 ? distance / magnitude : distance;
}

}  // namespace circlet::test
