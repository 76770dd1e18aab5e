#include <arm_compute/core/CPP/ICPPKernel.h>
#include <arm_compute/core/ITensorPack.h>
#include <arm_compute/runtime/Scheduler.h>

#include <exception>

#include "device.h"

namespace circlet::acl {
namespace {

// Runs ACL's kernels on the threads of whichever session is calling.
class SessionScheduler : public arm::IScheduler {
 public:
  static inline thread_local int threads = 1;
  static inline thread_local CircletRun* run = nullptr;

  void set_num_threads(unsigned) override {}
  unsigned num_threads() const override { return threads; }

  void schedule(arm::ICPPKernel* kernel, const Hints& hints) override {
    arm::ITensorPack none;
    schedule_common(kernel, hints, kernel->window(), none);
  }
  void schedule_op(arm::ICPPKernel* kernel, const Hints& hints, const arm::Window& window,
                   arm::ITensorPack& tensors) override {
    schedule_common(kernel, hints, window, tensors);
  }

 private:
  // Some kernels find their share of the work from the thread's number, so that is the number of a
  // lane of workloads and not of the thread that happens to take it.
  void run_workloads(std::vector<Workload>& workloads) override {
    const int lanes = static_cast<int>(std::min<size_t>(threads, workloads.size()));
    std::vector<std::exception_ptr> failures(lanes);
    const auto run_lane = [&](size_t lane, int) {
      const arm::ThreadInfo info = {static_cast<int>(lane), lanes, &cpu_info()};
      try {
        for (size_t i = lane; i < workloads.size(); i += lanes) workloads[i](info);
      } catch (...) {
        failures[lane] = std::current_exception();
      }
    };
    if (run) {
      plugin::ParallelFor(run, lanes, run_lane);
    } else {
      for (int lane = 0; lane < lanes; ++lane) run_lane(lane, 0);
    }
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }
};

}  // namespace

std::string OpenDevice() {
  arm::Scheduler::set(std::make_shared<SessionScheduler>());
  const arm::CPUInfo& cpu = arm::Scheduler::get().cpu_info();
  return std::string("NEON") + (cpu.has_dotprod() ? ", dotprod" : "") +
         (cpu.has_i8mm() ? ", i8mm" : "") + (cpu.has_sve() ? ", SVE" : "");
}

void WithDevice(int threads, CircletRun* run, const std::function<void()>& action) {
  SessionScheduler::threads = threads;
  SessionScheduler::run = run;
  action();
}

// On a core with SME, ACL 24.11 validates an int8 multiplication and then crashes in it.
bool CanMultiplyInt8() { return !arm::CPUInfo::get().has_sme(); }

void Map(AclTensor&) {}
void Unmap(AclTensor&) {}

arm::Status Share(AclTensor& owner, AclTensor& tensor) {
  return tensor.allocator()->import_memory(owner.buffer());
}

}  // namespace circlet::acl
