#pragma once

// An LSTM with an int8 input has int8 matrices, int16 peephole and layer norm weights, int32
// biases, an int8 output state and an int16 cell whose scale is a power of two. The node's
// intermediate tensors carry the other scales, and their number tells TFLite's two schemes apart:
//   5:  each gate's int16 sum (read only with layer norm), then the int8 value before projection.
//   12: for each gate its int16 sum and the two int8 products in it. This scheme needs layer norm
//       and projection, and has no input gate and no peepholes.

#include <array>

#include "ops/sequence/lstm.h"

namespace circlet {

struct IntegerLstm {
  // A matrix's product with the input or with the output state.
  struct Product {
    Multiplier multiplier;
    // With narrow products: the zero point as an int8, and from there to the gate's sum.
    int32_t zero_point = 0;
    Multiplier to_sum;
  };
  struct Gate {
    Product input;
    Product recurrent;
    Multiplier peephole;
    float norm_scale = 0;
    Multiplier norm;             // From the normalized and weighted sum to Q3.12.
    int32_t variance_floor = 1;  // Takes the place of a variance of 0.
  };

  bool narrow_products = false;  // The scheme with 12 intermediates.
  std::array<Gate, kLstmGates> gates;
  int cell_integer_bits = 0;
  Range<int32_t> cell_range = {};
  Multiplier hidden;  // From Q0.30.
  int32_t hidden_zero_point = 0;
  Multiplier projection;
  Range<int32_t> projection_range = {};
};

// Of a pass whose operands' types and shapes are checked. Throws if the quantization does not suit.
IntegerLstm IntegerLstmOf(const LstmOptions& options, const BoundNode& node, const LstmPass& pass);

}  // namespace circlet
