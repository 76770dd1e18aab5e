#include "backends/cpu/fusion/chain.h"

#include <cstring>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace circlet::cpu {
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

// One piece of one part of one image.
class ChainTask {
 public:
  ChainTask(const Chain& chain, Index image_part, Piece piece, std::byte* scratch)
      : chain_(chain),
        piece_(piece),
        image_(chain.batch == 1 ? 0 : image_part / chain.parts),
        part_(image_part - image_ * chain.parts),
        index_(image_part * piece.count + piece.index),
        scratch_(reinterpret_cast<uint8_t*>(scratch)),
        origins_(reinterpret_cast<Index*>(scratch)) {}

  void Run() const {
    for (const Chain::Member& member : chain_.members) {
      if (member.totals) std::memset(TotalsOf(member), 0, member.totals_bytes());
    }
    if (chain_.bands.empty()) {
      const Chain::Member& member = chain_.members.front();
      StageCall call = MakeCall(member, {0, member.stage->geometry().output.height});
      call.part = part_;
      call.parts = chain_.parts;
      call.piece = piece_;
      return member.stage->Run(call);
    }
    const BandSchedule& band = chain_.bands[part_];
    const auto& [following, afresh] = band.pieces[piece_.index];
    if (!piece_.follows) {
      for (size_t s = 0; s < band.rows.size(); ++s) origins_[s] = band.rows[s].begin;
    }
    for (const BandSchedule::Call& call :
         piece_.index == 0 || piece_.follows ? following : afresh) {
      const Chain::Member& member = chain_.members[call.stage];
      if (member.output.stage != kNone && member.output.ring_rows == 0)
        MoveToFront(member.output, call);
      member.stage->Run(MakeCall(member, call.rows));
    }
  }

 private:
  uint8_t* TotalsOf(const Chain::Member& mean) const {
    return mean.totals.data<uint8_t>() + index_ * mean.totals_bytes();
  }

  Image Locate(const Chain::Place& place) const {
    if (place.stage != kNone) {
      return {scratch_ + place.offset, place.pixel_stride, place.row_stride, place.ring_rows,
              origins_[place.stage]};
    }
    if (!place.buffer) return {};
    return {place.buffer.data<uint8_t>() + image_ * place.image_stride + place.offset,
            place.pixel_stride, place.row_stride};
  }

  void MoveToFront(const Chain::Place& place, const BandSchedule::Call& call) const {
    if (const Index kept = call.rows.begin - call.first_live; kept > 0) {
      const Image image = Locate(place);
      std::memmove(image.data, image.Row(call.first_live), kept * image.row_stride);
    }
    origins_[call.stage] = call.first_live;
  }

  StageCall MakeCall(const Chain::Member& member, Interval rows) const {
    StageCall call = {.input = Locate(member.input),
                      .addend = Locate(member.addend),
                      .output = Locate(member.output),
                      .weights = member.repacked ? member.repacked.data<uint8_t>() : member.packed,
                      .scratch = scratch_ + chain_.stage_scratch,
                      .rows = rows,
                      .upcoming = member.upcoming};
    if (member.scales_by_constants)
      call.scale = reinterpret_cast<const uint8_t*>(member.constants.data());
    if (member.scale) call.scale = member.scale.data<uint8_t>() + image_ * member.scale_stride;
    if (member.totals) call.output.data = TotalsOf(member);
    return call;
  }

  const Chain& chain_;
  const Piece piece_;
  const Index image_;
  const Index part_;
  const Index index_;
  uint8_t* const scratch_;
  Index* const origins_;
};

void FinishMean(const Chain& chain, const Chain::Member& mean) {
  const Index tasks = chain.parts * chain.pieces;
  const Index stride = mean.totals_bytes();
  for (Index image = 0; image < chain.batch; ++image) {
    mean.stage->Conclude({mean.totals.data<uint8_t>() + image * tasks * stride, stride, stride},
                         tasks,
                         mean.output.buffer.data<uint8_t>() + image * mean.output.pixel_stride);
  }
}

}  // namespace

void Chain::operator()(StepContext& context) {
  sharing.Run(context, [this](Index part, Piece piece, std::byte* scratch) {
    const ChainTask task(*this, part, piece, scratch);
    if (!floats) return task.Run();
    [[maybe_unused]] const FlushSubnormals flush;
    task.Run();
  });
  for (const Member& member : members) {
    if (member.totals) FinishMean(*this, member);
  }
}

}  // namespace circlet::cpu
