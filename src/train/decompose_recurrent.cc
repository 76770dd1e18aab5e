// Recurrent operators, unrolled in time.

#include <algorithm>
#include <map>

#include "base/function.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"
#include "ops/tensor/join.h"
#include "train/decompose.h"

namespace circlet::train {
namespace {

// From a step's input and auxiliary input. It updates the states, whose first is its output.
using Cell = FunctionRef<void(Var x, Var aux, Vars& states)>;

Var Sigmoid(Var x) { return Apply(Logistic{}, {x}); }

Var Clipped(Var x, float limit) {
  if (limit <= 0) return x;
  return Apply(Minimum{}, {Apply(Maximum{}, {x, x.Float(-limit)}), x.Float(limit)});
}

class Unroller {
 public:
  explicit Unroller(const NodeView& node) : n_(node) {}

  // None if there are no weights.
  Var Times(Var x, const Operand* weights, const Operand* bias = nullptr) const {
    return weights == nullptr ? Var() : Apply(FullyConnected{}, {x, n_.Of(weights), n_.Of(bias)});
  }

  void Run(const Pass& pass, Cell cell) {
    const int time = pass.time_major ? 0 : 1;
    const auto steps = static_cast<int32_t>(pass.steps());
    const auto steps_of = [&](const Operand* input) {
      if (input == nullptr || input->rank() == 2) return Vars(steps, n_.Of(input));
      return ApplyMany(Unpack{.num = steps, .axis = time}, {n_.Of(input)}, steps);
    };
    const Vars inputs = steps_of(pass.input);
    const Vars aux = steps_of(pass.aux);
    Vars states;
    for (const RecurrentState& state : pass.states) {
      // A single row of zeros serves any batch.
      const bool starts_empty = state.tensor->is_variable;
      states.push_back(starts_empty ? n_.x().Zeros({1, state.size})
                                    : Reshaped(n_.Of(state.tensor), {pass.batches(), state.size}));
    }
    Vars outputs(steps);
    for (int i = 0; i < steps; ++i) {
      const int step = pass.backward ? steps - 1 - i : i;
      cell(inputs[step], aux[step], states);
      outputs[step] = states[0];
    }
    const bool is_sequence = pass.input->rank() == 3 && !pass.last_step_only;
    pieces_[pass.output->id].push_back(
        is_sequence ? Apply(Pack{.values_count = steps, .axis = time}, outputs) : states[0]);
    for (size_t i = 0; i < states.size(); ++i) {
      if (const Operand* last = pass.states[i].final_value) pieces_[last->id] = {states[i]};
    }
  }

  void RunLstm(const LstmOptions& op, const LstmPass& pass) {
    Run(pass, [&](Var x, Var aux, Vars& states) {
      const auto sum_for = [&](int index) {
        const LstmGate& gate = pass.gates[index];
        Var sum = Plus(Times(x, gate.weights, gate.norm ? nullptr : gate.bias),
                       Times(aux, gate.aux_weights));
        sum =
            sum + (gate.recurrent_weights->rank() == 1 ? states[0] * n_.Of(gate.recurrent_weights)
                                                       : Times(states[0], gate.recurrent_weights));
        if (gate.peephole != nullptr) sum = sum + states[1] * n_.Of(gate.peephole);
        if (gate.norm == nullptr) return sum;
        const Var centered = sum - MeanOver(sum, {1});
        return centered * Apply(Rsqrt{}, {MeanOver(centered * centered, {1}) + 1e-8}) *
                   n_.Of(gate.norm) +
               n_.Of(gate.bias);
      };
      const Var forget = Sigmoid(sum_for(kForgetGate));
      const Var admit = pass.first_gate() == kInputGate ? Sigmoid(sum_for(kInputGate)) : 1 - forget;
      const Var candidate = Activated(sum_for(kCellGate), op.activation);
      states[1] = Clipped(forget * states[1] + admit * candidate, op.cell_clip);
      states[0] = Sigmoid(sum_for(kOutputGate)) * Activated(states[1], op.activation);
      if (pass.projection == nullptr) return;
      states[0] = Clipped(Times(states[0], pass.projection, pass.projection_bias), op.proj_clip);
    });
  }

  void RunRnn(const Rnn& op, const RnnPass& pass) {
    Run(pass, [&](Var x, Var aux, Vars& states) {
      const Var sum = Plus(Times(x, pass.weights, pass.bias), Times(aux, pass.aux_weights));
      states[0] = Activated(sum + Times(states[0], pass.recurrent_weights), op.activation);
    });
  }

  void RunGru(const GruPass& pass) {
    Run(pass, [&](Var x, Var /*aux*/, Vars& states) {
      const Var given = Times(x, pass.weights, pass.bias);
      const Var kept = Times(states[0], pass.recurrent_weights, pass.recurrent_bias);
      const auto part = [&](Var sums, int i) {
        return Sliced(sums, 1, i * pass.units, pass.units);
      };
      const Var update = Sigmoid(part(given, 0) + part(kept, 0));
      const Var reset = Sigmoid(part(given, 1) + part(kept, 1));
      const Var candidate = Apply(Tanh{}, {part(given, 2) + reset * part(kept, 2)});
      states[0] = update * states[0] + (1 - update) * candidate;
    });
  }

  template <typename T>
  void RunIf() {
    const T* op = n_.node().op.As<T>();
    if (op == nullptr) return;
    for (const auto& pass : op->Passes(n_.bound())) {
      if constexpr (std::is_base_of_v<Rnn, T>) {
        RunRnn(*op, pass);
      } else {
        RunLstm(*op, pass);
      }
    }
  }

  Vars Results() const {
    Vars results;
    for (int i = 0; !pieces_.empty() && i < std::ssize(n_.node().outputs); ++i) {
      const Vars& pieces = pieces_.at(n_.y(i).id);
      results.push_back(Reshaped(Joined(pieces, -1), n_.y(i).shape()));
    }
    return results;
  }

 private:
  const NodeView& n_;
  std::map<TensorId, Vars> pieces_;  // Of each output, which two passes may share.
};

}  // namespace

Vars DecomposeRecurrent(const NodeView& node) {
  const Op& op = node.node().op;
  Unroller unroller(node);
  if (op.Is<Lstm>() && op.As<Lstm>()->kernel_type == Lstm::Kernel::kFull) unroller.RunIf<Lstm>();
  unroller.RunIf<SequenceLstm>();
  unroller.RunIf<BidirectionalLstm>();
  unroller.RunIf<Rnn>();
  unroller.RunIf<SequenceRnn>();
  unroller.RunIf<BidirectionalRnn>();
  if (op.Is<Gru>()) unroller.RunGru(op.As<Gru>()->OnlyPass(node.bound()));
  return unroller.Results();
}

}  // namespace circlet::train
