#pragma once

// A tensor may reside in several buffers: one for each memory space and layout that some step
// wants it in. Each is made once, when first asked for, so permutes and copies appear only at real
// boundaries and none undoes another.

#include <unordered_map>
#include <vector>

#include "compiler/plan.h"
#include "compiler/plan_context.h"
#include "compiler/plan_scope.h"

namespace circlet {

class DeviceState;

// Adds buffers and transfer steps to a plan. Buffers are known by their index in it.
class Residence {
 public:
  Residence(PlanContext& context, PlanScope& scope, Plan& plan)
      : context_(context), scope_(scope), plan_(plan) {}

  bool Has(const Operand& tensor) const { return Newest(tensor.id) != kNone; }
  // A buffer that holds the tensor's value.
  int Obtain(const Operand& tensor, int space, Layout layout);
  // The buffer for its producer to write.
  int Produce(const Operand& tensor, int space, Layout layout);
  int ProduceDynamic(const Operand& tensor);
  // Its buffer on the host, which is about to change: its other copies are forgotten.
  int ObtainToUpdate(const Operand& tensor);
  // Makes `view` another name for the NHWC buffers of `tensor`.
  void Alias(const Operand& view, const Operand& tensor, int space);
  // Before a node in `space` turns `input` into `output`. On a device they get one buffer that
  // outlives the run, if nothing else needs the input: see DeviceState.
  void PlaceState(const Node& node, const Operand& input, const Operand& output, int space);
  int NewPrivate(size_t bytes, int space);
  // Hands the tensors that leave the plan to the session, waiting once for each device. Returns the
  // steps that it added to copy one host buffer to another.
  std::vector<int> Export(const std::vector<const Operand*>& tensors);

  size_t Mark() const { return copies_.size(); }
  void Rewind(size_t mark);

 private:
  static constexpr int kNone = -1;
  struct Copy {
    TensorId tensor;
    int buffer;
    int next;    // The tensor's next older copy that is still valid.
    int before;  // What was its newest.
  };
  struct Transfer {
    int source;
    int target;
  };

  int Newest(TensorId tensor) const;
  int Find(TensorId tensor, int space, Layout layout) const;
  int AnyCopy(const Operand& tensor);
  int Record(TensorId tensor, int buffer);
  int Add(PlanBuffer buffer);
  int AddDynamic(const Operand& tensor);
  int NewCopy(const Operand& tensor, int space, Layout layout);
  int BringToHost(const Operand& tensor, Layout layout);

  void AddTransfer(Step step, std::span<const Transfer> transfers);
  void AddDownloads(int space, const std::vector<Transfer>& transfers);
  void AddHostCopy(Transfer transfer);
  // The state whose memory a buffer is, or null.
  DeviceState* StateIn(Buffer buffer) const;

  PlanContext& context_;
  PlanScope& scope_;
  Plan& plan_;
  std::vector<Copy> copies_;
  std::unordered_map<TensorId, int> newest_;
  std::vector<DeviceState*> states_;
};

}  // namespace circlet
