#include "tuner.h"

#include <algorithm>
#include <sstream>

namespace circlet::opencl {
namespace {

struct Choice {
  size_t candidate = 0;
  size_t group = 0;
};

// Times kernels on buffers of its own, since a plan has none yet.
class Stopwatch {
 public:
  Stopwatch(const Device& device, const Kernel& kernel)
      : queue_(device.NewQueue(CL_QUEUE_PROFILING_ENABLE)) {
    for (const Buffer buffer : kernel.buffers()) {
      views_.push_back(
          {memory_.emplace_back(device.Allocate(buffer->bytes)).get(), 0, buffer->bytes});
    }
    for (const CircletBuffer& view : views_) buffers_.push_back(&view);
  }

  // Gives up after one run if that is far behind `to_beat`.
  cl_ulong Nanoseconds(Launch& launch, cl_ulong to_beat) {
    constexpr int kRuns = 5;
    launch.Rebind(buffers_);
    cl_ulong least = CL_ULONG_MAX;
    for (int run = 0; run < kRuns && (run == 0 || least / 2 < to_beat); ++run)
      least = std::min(least, RunOnce(launch));
    return least;
  }

 private:
  cl_ulong RunOnce(Launch& launch) {
    cl_event handle = nullptr;
    launch.Enqueue(queue_.get(), &handle);
    const Owned<cl_event> event(handle);
    Check(cl().Finish(queue_.get()), "time a kernel");
    const auto time = [&](cl_profiling_info moment) {
      cl_ulong value = 0;
      Check(cl().GetEventProfilingInfo(handle, moment, sizeof value, &value, nullptr),
            "time a kernel");
      return value;
    };
    return time(CL_PROFILING_COMMAND_END) - time(CL_PROFILING_COMMAND_START);
  }

  Owned<cl_command_queue> queue_;
  std::vector<Owned<cl_mem>> memory_;
  std::vector<CircletBuffer> views_;
  std::vector<Buffer> buffers_;
};

Choice Measure(std::span<const Candidate> candidates, const Settings& settings) {
  Stopwatch stopwatch(*settings.device, candidates[0].kernel);
  Choice best;
  cl_ulong least = CL_ULONG_MAX;
  for (size_t i = 0; i < candidates.size(); ++i) {
    Launch launch(candidates[i].kernel, settings);
    for (size_t j = 0; j < candidates[i].groups.size(); ++j) {
      if (!launch.Fits(candidates[i].groups[j])) continue;
      launch.Cover(candidates[i].items, candidates[i].groups[j]);
      const cl_ulong time = stopwatch.Nanoseconds(launch, least);
      if (time < least) best = {i, j};
      least = std::min(least, time);
    }
  }
  return best;
}

std::string KeyFor(std::span<const Candidate> candidates, const Device& device) {
  std::string all;
  for (const Candidate& candidate : candidates) {
    all += candidate.kernel.Source();
    for (const Range& group : candidate.groups)
      all += Cat(group[0], " ", group[1], " ", group[2], "\n");
  }
  return Cat("work sizes\n", device.identity(), Hash(all), "\n");
}

bool Recall(std::span<const Candidate> candidates, const Settings& settings, Choice& choice) {
  std::istringstream stored(settings.cache.Find(KeyFor(candidates, *settings.device)).value_or(""));
  return stored >> choice.candidate >> choice.group && choice.candidate < candidates.size() &&
         choice.group < candidates[choice.candidate].groups.size();
}

Choice Choose(std::span<const Candidate> candidates, const Settings& settings) {
  Choice choice;
  // What a full tuning has found serves later quick ones too.
  if (settings.tuning == Tuning::kOff || Recall(candidates, settings, choice)) return choice;
  if (settings.tuning == Tuning::kQuick) candidates = candidates.first(1);
  if (Recall(candidates, settings, choice)) return choice;
  choice = Measure(candidates, settings);
  settings.cache.Store(KeyFor(candidates, *settings.device),
                       Cat(choice.candidate, " ", choice.group));
  return choice;
}

}  // namespace

Launch Fastest(std::span<const Candidate> candidates, const Settings& settings) {
  const Choice choice = Choose(candidates, settings);
  const Candidate& candidate = candidates[choice.candidate];
  Launch launch(candidate.kernel, settings);
  launch.Cover(candidate.items, candidate.groups[choice.group]);
  return launch;
}

}  // namespace circlet::opencl
