#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "backends/cpu/machine/isa.h"
#include "base/format.h"
#include "support/run.h"

namespace circlet::test {

// Sets CIRCLET_MAX_ISA while it lives.
class IsaCap {
 public:
  explicit IsaCap(std::string_view name) {
    if (const char* outer = std::getenv(kVariable)) outer_ = outer;
    setenv(kVariable, std::string(name).c_str(), 1);
  }
  explicit IsaCap(cpu::Isa isa) : IsaCap(cpu::IsaName(isa)) {}
  IsaCap(const IsaCap&) = delete;
  IsaCap& operator=(const IsaCap&) = delete;
  ~IsaCap() { outer_ ? setenv(kVariable, outer_->c_str(), 1) : unsetenv(kVariable); }

 private:
  static constexpr char kVariable[] = "CIRCLET_MAX_ISA";
  std::optional<std::string> outer_;
};

// Where `cpu` first departs from `ref`, at every instruction set of this machine and on 1 to 4
// threads. Empty if it does not. `ref` runs `truth`, if that is given.
inline std::string DifferenceOnEveryIsa(const Model& model, const std::vector<Value>& inputs,
                                        double tolerance = 1e-4, const Model* truth = nullptr) {
  Session reference(CompiledModel(truth ? *truth : model, On("ref")));
  const std::vector<Value> expected = RunSession(reference, inputs);
  for (const cpu::Isa isa : cpu::MachineIsas()) {
    const IsaCap cap(isa);
    for (int threads = 1; threads <= 4; ++threads) {
      const std::vector<Value> actual = RunModel(model, inputs, On("cpu", threads));
      for (size_t i = 0; i < expected.size(); ++i) {
        const std::string difference = Difference(actual[i], expected[i], tolerance);
        if (difference.empty()) continue;
        return Format("{} on {} threads, output {}: {}", cpu::IsaName(isa), threads, i, difference);
      }
    }
  }
  return "";
}

}  // namespace circlet::test
