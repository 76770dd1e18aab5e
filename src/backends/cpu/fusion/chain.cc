#include "backends/cpu/fusion/chain.h"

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

void RunTask(const Chain& chain, Index image_part, Piece piece, float* scratch) {
  [[maybe_unused]] const FlushSubnormals flush;
  const Index part = image_part % chain.parts;
  const Index index = image_part * piece.count + piece.index;
  const ChainTask task = {index, image_part / chain.parts,
                          chain.bands.empty() ? nullptr : &chain.bands[part], scratch};
  for (const Chain::Member& member : chain.members) {
    if (member.sums)
      std::fill_n(member.sums.data<float>() + index * SumStride(member), SumStride(member), 0.0f);
  }
  if (task.band == nullptr) {
    const Chain::Member& member = chain.members.front();
    StageCall call = MakeCall(chain, member, task, {0, member.stage->geometry().output.height});
    call.part = part;
    call.parts = chain.parts;
    call.piece = piece;
    return member.stage->Run(call);
  }
  const auto& [following, afresh] = task.band->pieces[piece.index];
  for (const BandSchedule::Call& call : piece.index == 0 || piece.follows ? following : afresh) {
    const Chain::Member& member = chain.members[call.stage];
    member.stage->Run(MakeCall(chain, member, task, call.rows));
  }
}

void FinishMean(const Chain& chain, const Chain::Member& mean) {
  const Extent& input = mean.stage->geometry().input;
  const Index stride = SumStride(mean);
  const float scale = 1.0f / static_cast<float>(input.pixels());
  const Index tasks = chain.parts * chain.pieces;
  for (Index image = 0; image < chain.batch; ++image) {
    float* sums = mean.sums.data<float>() + image * tasks * stride;
    for (Index task = 1; task < tasks; ++task) {
      for (Index c = 0; c < input.channels; ++c) sums[c] += sums[task * stride + c];
    }
    float* output = mean.output.buffer.data<float>() + image * input.channels;
    for (Index c = 0; c < input.channels; ++c) output[c] = sums[c] * scale;
  }
}

}  // namespace

void Chain::operator()(StepContext& context) {
  sharing.Run(context, [this](Index part, Piece piece, std::byte* scratch) {
    RunTask(*this, part, piece, reinterpret_cast<float*>(scratch));
  });
  for (const Member& member : members) {
    if (member.sums) FinishMean(*this, member);
  }
}

}  // namespace circlet::cpu::f32
