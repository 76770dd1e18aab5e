#pragma once

// Turns nodes into a Program. It knows which values hold each tensor, in which layout, and which
// must be copied from and to the host.

#include <circlet/plugin.h>

#include <map>
#include <string_view>
#include <vector>

#include "program.h"

namespace circlet::acl {

using plugin::Float;
using plugin::Floats;
using plugin::Int;
using plugin::Ints;
using plugin::Is;
using plugin::Node;
using plugin::OptionalInput;
using plugin::Require;
using plugin::Tensor;

using Layout = CircletLayout;
inline constexpr Layout kRowMajor = CIRCLET_NHWC;

// Outermost first, and NHWC whatever the layout.
using Dims = std::vector<int64_t>;

Dims DimsOf(const Tensor& tensor);
// ACL counts axes from the innermost. `axis` may count from the end.
unsigned AclAxis(int64_t axis, size_t rank, Layout layout);
// The values of an integer tensor. Throws unless it is constant.
std::vector<int64_t> ConstantInts(const Tensor& tensor);
bool IsQuantized(const Tensor& tensor);
void RequireSameQuantization(const Tensor& a, const Tensor& b);
// For operators with weights.
void RequireOneType(const Tensor& input, const Tensor& weights, const Tensor& output);
arm::ActivationLayerInfo ClampTo(float low, float high);
arm::ActivationLayerInfo FusedActivation(const Node& node);

// A copy between the host and a value, on every run.
struct Transfer {
  plugin::Buffer buffer;
  Value* value;
};

struct Transfers {
  std::vector<Transfer> uploads;
  std::vector<Transfer> downloads;
};

class Lowering {
 public:
  Lowering(Program& program, Layout image_layout)
      : program_(program), image_layout_(image_layout) {}

  // Throws if the node cannot be done.
  void Lower(const Node& node);
  // Configures the program, and declares its buffers as those of one step.
  Transfers Finish(plugin::Planner& planner);

  // The rest is for the functions that lower each operator.

  Layout LayoutOf(const Tensor& tensor) const {
    return tensor.rank == 4 ? image_layout_ : kRowMajor;
  }

  // NCHW needs rank 4, except that a constant is given leading ones.
  Value* In(const Tensor& tensor, Layout layout);
  Value* In(const Tensor& tensor) { return In(tensor, LayoutOf(tensor)); }
  // Row-major, under another shape.
  Value* In(const Tensor& tensor, const Dims& dims);
  // Like In, for what ACL reads only once. Null for an absent tensor.
  Value* Weights(const Tensor* tensor, Layout layout);
  Value* Literal(const std::vector<int32_t>& values);

  // A new value with the type and quantization of `like`.
  Value* New(const Tensor& like, const Dims& dims, Layout layout);
  Value* New(const Tensor& like, Layout layout) { return New(like, DimsOf(like), layout); }
  Value* NewLike(const Value* like);
  // Says that `value` holds the tensor, an output or a variable. If row-major, in any shape.
  void Define(const Tensor& tensor, Value* value, Layout layout);
  // New, then Define.
  Value* Out(const Tensor& tensor, Layout layout);
  Value* Out(const Tensor& tensor) { return Out(tensor, LayoutOf(tensor)); }

  Value* Reshaped(Value* value, const Dims& dims);
  // `value` itself if the activation is none.
  Value* Activated(Value* value, const arm::ActivationLayerInfo& activation);
  // Of floats. `b` is broadcast to `a`.
  Value* Sum(Value* a, Value* b);
  Value* Product(Value* a, Value* b);

  // For an 8-bit operator that ACL lacks, or rounds more than once: it is done in float32.
  Value* Real(Value* value);
  Value* NewReal(const Dims& dims, Layout layout);
  void DefineFromReal(const Tensor& tensor, Value* real, Layout layout);

  template <typename Function, typename... Args>
  void Add(Args... arguments) {
    program_.Add<Function>(arguments...);
  }
  Program& program() { return program_; }

 private:
  using Key = std::pair<const Tensor*, Layout>;
  struct Placed {
    Key key;
    Value* value;
  };
  struct Constant : Placed {
    const Node* reader;
  };

  Value* NewConstant(const Tensor& tensor, const Dims& dims, Layout layout);
  Value* Permuted(const Tensor& tensor, Value* value, Layout layout);
  void FillConstants(plugin::Planner& planner);

  Program& program_;
  Layout image_layout_;
  const Node* node_ = nullptr;
  std::map<Key, Value*> values_;
  std::vector<Placed> inputs_;
  std::vector<Placed> defined_;
  std::vector<Constant> constants_;
  std::vector<std::pair<Value*, std::vector<int32_t>>> literals_;
};

// A row of the kernel table. Each lower_*.cc lists its own.
struct Rule {
  const char* op;
  uint32_t types;
  void (*lower)(const Node& node, Lowering& lowering);
};

inline constexpr uint32_t kFloat = 1 << CIRCLET_FLOAT32;
inline constexpr uint32_t kBytes = 1 << CIRCLET_INT8 | 1 << CIRCLET_UINT8;
inline constexpr uint32_t kReals = kFloat | kBytes;
inline constexpr uint32_t kBool = 1 << CIRCLET_BOOL;

std::vector<Rule> ImageRules();
std::vector<Rule> MathRules();
std::vector<Rule> MatrixRules();
std::vector<Rule> MoveRules();
const std::vector<Rule>& AllRules();

}  // namespace circlet::acl
