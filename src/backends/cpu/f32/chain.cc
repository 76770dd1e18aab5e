#include "backends/cpu/f32/chain.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace circlet::cpu::f32 {
namespace {

// While it lives, this thread takes subnormal numbers for zero. Trained weights often hold some,
// and on Intel's processors each costs a hundred cycles.
class FlushSubnormals {
#if defined(__x86_64__)
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | kFlushInputsAndResults); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  const unsigned saved_ = _mm_getcsr();
#endif
};

struct ChainTask {
  Index index;
  Index image;
  const BandSchedule* band;
  float* scratch;
};

Image Locate(const Chain::Place& place, const ChainTask& task) {
  if (place.stage != kNone) {
    return {task.scratch + place.offset, place.pixel_stride, place.row_stride, place.ring_rows,
            task.band->rows[place.stage].begin};
  }
  if (!place.buffer) return {};
  return {place.buffer.data<float>() + task.image * place.offset + place.first_channel,
          place.pixel_stride, place.row_stride};
}

Index SumStride(const Chain::Member& mean) {
  return RoundUp(mean.stage->geometry().input.channels, kLineFloats);
}

StageCall MakeCall(const Chain& chain, const Chain::Member& member, const ChainTask& task,
                   Interval rows) {
  StageCall call = {.input = Locate(member.input, task),
                    .addend = Locate(member.addend, task),
                    .output = Locate(member.output, task),
                    .weights = member.repacked ? member.repacked.data<float>() : member.packed,
                    .scratch = task.scratch + chain.ring_floats,
                    .rows = rows,
                    .upcoming = member.upcoming};
  if (member.scales_by_constants) call.scale = member.constants.data();
  if (member.scale) call.scale = member.scale.data<float>() + task.image * member.scale_stride;
  if (member.sums) call.output.data = member.sums.data<float>() + task.index * SumStride(member);
  return call;
}

void RunTask(const Chain& chain, Index index, int thread) {
  [[maybe_unused]] const FlushSubnormals flush;
  const Index part = index % chain.parts;
  const ChainTask task = {index, index / chain.parts,
                          chain.bands.empty() ? nullptr : &chain.bands[part],
                          chain.scratch.data<float>() +
                              (chain.scratch_by_task ? index : thread) * chain.scratch_stride};
  for (const Chain::Member& member : chain.members) {
    if (member.sums)
      std::fill_n(member.sums.data<float>() + index * SumStride(member), SumStride(member), 0.0f);
  }
  if (task.band == nullptr) {
    const Chain::Member& member = chain.members.front();
    StageCall call = MakeCall(chain, member, task, {0, member.stage->geometry().output.height});
    call.part = part;
    call.parts = chain.parts;
    return member.stage->Run(call);
  }
  for (const BandSchedule::Call& call : task.band->calls) {
    const Chain::Member& member = chain.members[call.stage];
    member.stage->Run(MakeCall(chain, member, task, call.rows));
  }
}

void FinishMean(const Chain& chain, const Chain::Member& mean) {
  const Extent& input = mean.stage->geometry().input;
  const Index stride = SumStride(mean);
  const float scale = 1.0f / static_cast<float>(input.pixels());
  for (Index image = 0; image < chain.batch; ++image) {
    float* sums = mean.sums.data<float>() + image * chain.parts * stride;
    for (Index part = 1; part < chain.parts; ++part) {
      for (Index c = 0; c < input.channels; ++c) sums[c] += sums[part * stride + c];
    }
    float* output = mean.output.buffer.data<float>() + image * input.channels;
    for (Index c = 0; c < input.channels; ++c) output[c] = sums[c] * scale;
  }
}

}  // namespace

void Chain::operator()(StepContext& context) const {
  const Index tasks = batch * parts;
  for (Index first = 0; first < tasks; first += round_tasks) {
    if (first > 0) context.CheckInterrupt();
    context.ParallelFor(std::min(round_tasks, tasks - first), [&](size_t task, int thread) {
      RunTask(*this, first + static_cast<Index>(task), thread);
    });
  }
  for (const Member& member : members) {
    if (member.sums) FinishMean(*this, member);
  }
}

}  // namespace circlet::cpu::f32
