#pragma once

// Operators that work on frequencies. All take float32.

#include "graph/bound_node.h"

namespace circlet {

// Inputs: data, [height, width] to crop or pad its last two axes to, both powers of two.
// Output: complex64 [..., height, width / 2 + 1].
struct Rfft2D {
  static constexpr std::string_view kName = "RFFT2D";

  Shapes Infer(const BoundNode& node) const;
};

// From samples [time, channels] to the magnitudes [channels, frames, bins] under a Hann window.
struct AudioSpectrogram {
  static constexpr std::string_view kName = "AudioSpectrogram";
  static constexpr OpTraits kTraits = {.custom = true};
  int32_t window_size = 0;
  int32_t stride = 0;
  bool magnitude_squared = false;

  void Fields(FieldList& field);
  int64_t FftLength() const;
  Shapes Infer(const BoundNode& node) const;
};

// Mel-frequency cepstral coefficients. Inputs: squared magnitudes [channels, frames, bins], the
// int32 sample rate. As in TFLite, the limits are cut to whole hertz.
struct Mfcc {
  static constexpr std::string_view kName = "Mfcc";
  static constexpr OpTraits kTraits = {.custom = true};
  float upper_frequency_limit = 4000;
  float lower_frequency_limit = 20;
  int32_t filterbank_channel_count = 40;
  int32_t dct_coefficient_count = 13;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
