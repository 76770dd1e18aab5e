#include <algorithm>
#include <cmath>
#include <complex>
#include <kissfft/kissfft.hh>
#include <numbers>

#include "backends/ref/registry.h"
#include "ops/audio/spectrum.h"

namespace circlet::ref {
namespace {

using Complex = std::complex<double>;

// The library allocates its own table, so as many untouched bytes stand for it in the budget.
struct FftPlan {
  explicit FftPlan(int64_t length) : reserved(length * sizeof(Complex)), table(length, false) {}

  AlignedBytes reserved;
  kissfft<double> table;
};

// A forward transform whose length is a power of two, with scratch memory in the current step.
class Fft {
 public:
  Fft(const BoundNode& node, PlanBuilder& builder, int64_t length)
      : plan_(builder.Packed(node, length, [&] { return FftPlan(length); }).table),
        length_(length),
        scratch_(builder.Scratch(2 * length * sizeof(Complex))) {}

  // Of the first `count` samples, cropped or padded with zeros. Lasts until the next call.
  template <typename Sample>
  const Complex* Run(int64_t count, const Sample& sample) const {
    auto* samples = scratch_.data<Complex>();
    for (int64_t i = 0; i < length_; ++i) samples[i] = i < count ? Complex(sample(i)) : Complex();
    if (length_ == 1) return samples;  // The library would allocate for this length.
    plan_.transform(samples, samples + length_);
    return samples + length_;
  }

 private:
  const kissfft<double>& plan_;
  int64_t length_;
  Buffer scratch_;
};

void BuildRfft2D(const BoundNode& node, PlanBuilder& builder) {
  const Shape& shape = node.Input(0).shape;
  const int64_t images = shape.Product(0, shape.rank() - 2);
  const int64_t input_height = shape[shape.rank() - 2];
  const int64_t input_width = shape.back();
  const std::vector<int64_t> lengths = node.Ints(1);
  const int64_t height = lengths[0];
  const int64_t rows = std::min(height, input_height);
  const int64_t bins = node.Output().shape.back();
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Buffer scratch = builder.Scratch(rows * bins * sizeof(Complex));
  builder.AddStep(node, [=, down = Fft(node, builder, height),
                         across = Fft(node, builder, lengths[1])](StepContext&) {
    auto* spectra = scratch.data<Complex>();  // Of one image's rows.
    for (int64_t image = 0; image < images; ++image) {
      for (int64_t y = 0; y < rows; ++y) {
        const float* row = input.data<float>() + (image * input_height + y) * input_width;
        std::copy_n(across.Run(input_width, [&](int64_t x) { return row[x]; }), bins,
                    spectra + y * bins);
      }
      auto* result = output.data<std::complex<float>>() + image * height * bins;
      for (int64_t x = 0; x < bins; ++x) {
        const Complex* column = down.Run(rows, [&](int64_t y) { return spectra[y * bins + x]; });
        for (int64_t y = 0; y < height; ++y) result[y * bins + x] = std::complex<float>(column[y]);
      }
    }
  });
}

void BuildAudioSpectrogram(const AudioSpectrogram& op, const BoundNode& node,
                           PlanBuilder& builder) {
  const int64_t channels = node.Output().shape[0];
  const int64_t frames = node.Output().shape[1];
  const int64_t bins = node.Output().shape[2];
  const double* hann =
      builder
          .Packed(node, 0,
                  [&] {
                    AlignedArray<double> window(op.window_size);
                    for (int i = 0; i < op.window_size; ++i) {
                      window[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / op.window_size);
                    }
                    return window;
                  })
          .data();
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=, fft = Fft(node, builder, op.FftLength())](StepContext&) {
    auto* result = output.data<float>();
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t frame = 0; frame < frames; ++frame) {
        const float* first = input.data<float>() + frame * op.stride * channels + channel;
        const Complex* spectrum =
            fft.Run(op.window_size, [&](int64_t i) { return first[i * channels] * hann[i]; });
        for (int64_t bin = 0; bin < bins; ++bin) {
          const auto power = static_cast<float>(std::norm(spectrum[bin]));
          *result++ = op.magnitude_squared ? power : std::sqrt(power);
        }
      }
    }
  });
}

}  // namespace

void RegisterFourierKernels(KernelRegistry& registry) {
  registry.Add<Rfft2D, BuildRfft2D>(DataType::kFloat32);
  registry.Add<AudioSpectrogram, BuildAudioSpectrogram>(DataType::kFloat32);
}

}  // namespace circlet::ref
