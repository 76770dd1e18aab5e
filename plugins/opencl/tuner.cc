#include "tuner.h"

#include <algorithm>
#include <deque>
#include <map>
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
      buffers_.push_back(&memory_.emplace_back(device, buffer->bytes).view);
    }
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
  std::deque<OwnBuffer> memory_;
  std::vector<Buffer> buffers_;
};

// A candidate that does not build or run loses only itself.
Choice Measure(std::span<const Candidate> candidates, std::span<const BuiltKernel> built,
               const Device& device) {
  Stopwatch stopwatch(device, candidates[0].kernel);
  Choice best;
  cl_ulong least = CL_ULONG_MAX;
  for (size_t i = 0; i < built.size(); ++i) {
    for (size_t j = 0; j < candidates[i].groups.size(); ++j) try {
        Launch launch(candidates[i].kernel, built[i], device);
        if (!launch.Fits(candidates[i].groups[j])) continue;
        launch.Cover(candidates[i].items, candidates[i].groups[j]);
        const cl_ulong time = stopwatch.Nanoseconds(launch, least);
        if (time < least) best = {i, j};
        least = std::min(least, time);
      } catch (const Error&) {
        continue;
      }
  }
  return best;
}

// For a choice among the first `count` candidates. The first one's text tells the work.
std::string KeyFor(std::span<const Candidate> candidates, size_t count, const Device& device) {
  std::string all = candidates[0].kernel.Source().name;
  for (const cl_int size : candidates[0].kernel.sizes()) all += Cat(" ", size);
  for (const Candidate& candidate : candidates.first(count)) {
    for (const Range& group : candidate.groups)
      all += Cat(" ", group[0], " ", group[1], " ", group[2]);
  }
  return Cat("work sizes\n", device.identity(), Hash(all), "\n");
}

std::optional<Choice> Recall(std::span<const Candidate> candidates, size_t count,
                             const Settings& settings) {
  std::istringstream stored(
      settings.cache.Find(KeyFor(candidates, count, *settings.device)).value_or(""));
  Choice choice;
  const bool valid = stored >> choice.candidate >> choice.group && choice.candidate < count &&
                     choice.group < candidates[choice.candidate].groups.size();
  return valid ? std::optional(choice) : std::nullopt;
}

// How many candidates the settings have measured.
size_t Measured(std::span<const Candidate> candidates, const Settings& settings) {
  return settings.tuning == Tuning::kFull ? candidates.size() : 1;
}

// Nothing, if it must be measured. What a full tuning has found serves the lesser ones too.
std::optional<Choice> KnownChoice(std::span<const Candidate> candidates, const Settings& settings) {
  const bool several_groups = candidates[0].groups.size() > 1;
  if (settings.tuning == Tuning::kOff || (candidates.size() == 1 && !several_groups))
    return Choice();
  if (const auto choice = Recall(candidates, candidates.size(), settings)) return choice;
  if (Measured(candidates, settings) > 1) return std::nullopt;
  if (!several_groups) return Choice();
  if (const auto choice = Recall(candidates, 1, settings)) return choice;
  return settings.tuning == Tuning::kRecalled ? std::optional(Choice()) : std::nullopt;
}

}  // namespace

void Complete(std::span<const PendingLaunch> steps, const Settings& settings) {
  Device& device = *settings.device;
  std::vector<std::optional<Choice>> choices;
  std::vector<KernelSource> sources;
  for (const PendingLaunch& step : steps) {
    const std::span<const Candidate> all = step.candidates;
    const std::optional<Choice>& known = choices.emplace_back(KnownChoice(all, settings));
    for (const Candidate& candidate :
         known ? all.subspan(known->candidate, 1) : all.first(Measured(all, settings))) {
      sources.push_back(candidate.kernel.Source());
    }
  }
  const std::vector<BuiltKernel> all_built = device.programs().Build(sources, settings.cache);
  std::span<const BuiltKernel> rest = all_built;
  std::map<std::string, Choice> measured;  // Layers repeat.
  for (size_t i = 0; i < steps.size(); ++i) {
    const std::span<const Candidate> all = steps[i].candidates;
    const auto built = rest.first(choices[i] ? 1 : Measured(all, settings));
    rest = rest.subspan(built.size());
    Choice choice = choices[i].value_or(Choice());
    if (!choices[i]) {
      const auto [entry, is_new] = measured.try_emplace(KeyFor(all, built.size(), device));
      if (is_new) entry->second = Measure(all, built, device);
      choice = entry->second;
      if (is_new) settings.cache.Store(entry->first, Cat(choice.candidate, " ", choice.group));
    }
    const Candidate& chosen = all[choice.candidate];
    steps[i]
        .launch->emplace(chosen.kernel, built[choices[i] ? 0 : choice.candidate], device)
        .Cover(chosen.items, chosen.groups[choice.group]);
  }
}

}  // namespace circlet::opencl
