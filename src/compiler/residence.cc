#include "compiler/residence.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>

#include "compiler/constants.h"
#include "compiler/device_state.h"
#include "compiler/permute.h"

namespace circlet {
namespace {

bool AnyDevice(const Compilation& compilation) {
  return std::ranges::any_of(compilation.backends(), [](const CompiledBackend& backend) {
    return backend.context && backend.context->memory();
  });
}

}  // namespace

int Residence::Newest(TensorId tensor) const {
  const auto found = newest_.find(tensor);
  return found == newest_.end() ? kNone : found->second;
}

int Residence::Find(TensorId tensor, int space, Layout layout) const {
  for (int at = Newest(tensor); at != kNone; at = copies_[at].next) {
    const PlanBuffer& buffer = plan_.buffers[copies_[at].buffer];
    if (buffer.space == space && buffer.layout == layout) return copies_[at].buffer;
  }
  return kNone;
}

int Residence::Record(TensorId tensor, int buffer) {
  const int newest = Newest(tensor);
  copies_.push_back({tensor, buffer, newest, newest});
  newest_[tensor] = static_cast<int>(copies_.size()) - 1;
  return buffer;
}

void Residence::Rewind(size_t mark) {
  for (; copies_.size() > mark; copies_.pop_back())
    newest_[copies_.back().tensor] = copies_.back().before;
}

int Residence::Add(PlanBuffer buffer) {
  PlanBuffer& added = plan_.buffers.emplace_back(buffer);
  added.slot.bytes = added.bytes;
  if (!added.handle) added.handle = Buffer(&added.slot);
  return static_cast<int>(plan_.buffers.size()) - 1;
}

int Residence::AddDynamic(const Operand& tensor) {
  return Add({.storage = Storage::kDynamic,
              .tensor = tensor.id,
              .bytes = tensor.bytes(),
              .handle = Buffer(&scope_.Value(tensor.id).slot())});
}

int Residence::NewPrivate(size_t bytes, int space) { return Add({.space = space, .bytes = bytes}); }

// A tensor that leaves the plan is made where it will stay.
int Residence::NewCopy(const Operand& tensor, int space, Layout layout) {
  if (space == kHostSpace && layout == Layout::kNhwc && scope_.NeededFrom(tensor.id, plan_.end)) {
    const int buffer = AddDynamic(tensor);
    plan_.results.push_back({&scope_.Value(tensor.id), tensor.shape, tensor.bytes(), buffer});
    return Record(tensor.id, buffer);
  }
  return Record(
      tensor.id,
      Add({.space = space, .tensor = tensor.id, .layout = layout, .bytes = tensor.bytes()}));
}

int Residence::Produce(const Operand& tensor, int space, Layout layout) {
  layout = EffectiveLayout(tensor, layout);
  const int begun = Find(tensor.id, space, layout);
  return begun != kNone ? begun : NewCopy(tensor, space, layout);
}

int Residence::ProduceDynamic(const Operand& tensor) {
  return Record(tensor.id, AddDynamic(tensor));
}

int Residence::AnyCopy(const Operand& tensor) {
  if (const int newest = Newest(tensor.id); newest != kNone) return copies_[newest].buffer;
  RequireSupported(scope_.ReadyBefore(tensor.id, plan_.begin), "no step writes tensor {}",
                   tensor.id);
  return Record(tensor.id, AddDynamic(tensor));
}

int Residence::Obtain(const Operand& tensor, int space, Layout layout) {
  layout = EffectiveLayout(tensor, layout);
  if (!tensor.constant()) AnyCopy(tensor);
  if (const int found = Find(tensor.id, space, layout); found != kNone) return found;
  if (tensor.constant()) {
    return Record(tensor.id, Add({.storage = Storage::kConstant,
                                  .space = space,
                                  .tensor = tensor.id,
                                  .layout = layout,
                                  .bytes = tensor.data.size(),
                                  .slot = PlaceConstant(context_, plan_, tensor, space, layout)}));
  }
  if (space == kHostSpace) return BringToHost(tensor, layout);
  const Transfer upload = {Obtain(tensor, kHostSpace, layout), NewCopy(tensor, space, layout)};
  const auto run = [&device = context_.Instance(space),
                    source = plan_.buffers[upload.source].handle,
                    target = plan_.buffers[upload.target].handle](StepContext&) {
    device.Upload(source.data(), target.slot());
  };
  AddTransfer({run, Step::Kind::kCopy, "upload", space}, {&upload, 1});
  return upload.target;
}

int Residence::BringToHost(const Operand& tensor, Layout layout) {
  for (int at = Newest(tensor.id); at != kNone; at = copies_[at].next) {
    const int source = copies_[at].buffer;
    if (plan_.buffers[source].layout != layout) continue;
    const int target = NewCopy(tensor, kHostSpace, layout);
    AddDownloads(plan_.buffers[source].space, {{source, target}});
    return target;
  }
  const Layout other = layout == Layout::kNhwc ? Layout::kNchw : Layout::kNhwc;
  const Transfer permute = {Obtain(tensor, kHostSpace, other), NewCopy(tensor, kHostSpace, layout)};
  const auto run = [permutation = Permutation(tensor, layout),
                    source = plan_.buffers[permute.source].handle,
                    target = plan_.buffers[permute.target].handle](StepContext&) {
    permutation.Run(source.data(), target.data());
  };
  AddTransfer(
      {run, Step::Kind::kPermute, layout == Layout::kNhwc ? "permute to NHWC" : "permute to NCHW"},
      {&permute, 1});
  return permute.target;
}

int Residence::ObtainToUpdate(const Operand& tensor) {
  const int index = Obtain(tensor, kHostSpace, Layout::kNhwc);
  const PlanBuffer& buffer = plan_.buffers[index];
  Require(buffer.storage != Storage::kConstant, "tensor {} is a constant, but is updated in place",
          tensor.id);
  if (buffer.storage == Storage::kDynamic && scope_.ReadyBefore(buffer.tensor, plan_.begin)) {
    plan_.updated.push_back(&scope_.Value(buffer.tensor));
  }
  Record(tensor.id, index);
  copies_.back().next = kNone;
  return index;
}

void Residence::Alias(const Operand& view, const Operand& tensor, int space) {
  Require(view.bytes() == tensor.bytes(), "{} cannot be viewed as {}", tensor, view);
  if (tensor.is_variable) {  // It may change while the view is still needed.
    return AddHostCopy(
        {Obtain(tensor, kHostSpace, Layout::kNhwc), NewCopy(view, kHostSpace, Layout::kNhwc)});
  }
  const auto share = [&] {
    for (int at = Newest(tensor.id); at != kNone; at = copies_[at].next) {
      if (plan_.buffers[copies_[at].buffer].layout == Layout::kNhwc)
        Record(view.id, copies_[at].buffer);
    }
  };
  share();
  if (Newest(view.id) != kNone) return;
  Obtain(tensor, tensor.constant() ? space : kHostSpace, Layout::kNhwc);
  share();
}

void Residence::PlaceState(const Node& node, const Operand& input, const Operand& output,
                           int space) {
  if (input.constant() || !scope_.ReadyBefore(input.id, plan_.begin)) return;
  auto& state = static_cast<DeviceState&>(context_.State(
      &node, DeviceState::kName, []() -> SessionState* { return new DeviceState(); }));
  const auto reads = [&](const Node& other) {
    return std::ranges::count(other.inputs, input.id) != 0;
  };
  const bool stays = space != kHostSpace &&
                     std::ranges::count_if(scope_.subgraph().nodes, reads) == 1 &&
                     !scope_.NeededFrom(input.id, plan_.end) &&
                     state.Reserve(*context_.compilation().MemoryOf(space),
                                   context_.Instance(space), input.bytes());
  const int host = Obtain(input, kHostSpace, Layout::kNhwc);
  const auto bytes = [buffer = plan_.buffers[host].handle] {
    return std::span(buffer.data(), buffer.bytes());
  };
  if (!stays) {
    const Transfer recall = {host, host};
    if (!AnyDevice(context_.compilation())) return;
    return AddTransfer(
        {[&state, bytes](StepContext&) { state.Recall(bytes()); }, Step::Kind::kCopy, "recall"},
        {&recall, 1});
  }
  states_.push_back(&state);
  const Transfer upload = {host, Add({.storage = Storage::kDynamic,
                                      .space = space,
                                      .bytes = input.bytes(),
                                      .handle = Buffer(&state.slot())})};
  Record(input.id, upload.target);
  Record(output.id, upload.target);
  AddTransfer({[&state, bytes](StepContext&) { state.Upload(bytes()); }, Step::Kind::kCopy,
               "upload", space},
              {&upload, 1});
}

DeviceState* Residence::StateIn(Buffer buffer) const {
  const auto found = std::ranges::find(states_, &buffer.slot(),
                                       [](const DeviceState* state) { return &state->slot(); });
  return found == states_.end() ? nullptr : *found;
}

std::vector<int> Residence::Export(const std::vector<const Operand*>& tensors) {
  std::map<int, std::vector<Transfer>> downloads;
  for (const Operand* tensor : tensors) {
    const int source = tensor->constant() ? kNone : AnyCopy(*tensor);
    if (source != kNone && plan_.buffers[source].space != kHostSpace) {
      const Layout layout = plan_.buffers[source].layout;
      if (Find(tensor->id, kHostSpace, layout) == kNone &&
          Find(tensor->id, kHostSpace, Layout::kNhwc) == kNone) {
        downloads[plan_.buffers[source].space].push_back(
            {source, NewCopy(*tensor, kHostSpace, layout)});
      }
    }
  }
  for (const auto& [space, transfers] : downloads) AddDownloads(space, transfers);
  std::vector<int> copies;
  for (const Operand* tensor : tensors) {
    const int source = Obtain(*tensor, kHostSpace, Layout::kNhwc);
    const PlanBuffer& buffer = plan_.buffers[source];
    if (buffer.storage == Storage::kDynamic && buffer.tensor == tensor->id) continue;
    copies.push_back(static_cast<int>(plan_.steps.size()));
    AddHostCopy({source, NewCopy(*tensor, kHostSpace, Layout::kNhwc)});
  }
  return copies;
}

void Residence::AddTransfer(Step step, std::span<const Transfer> transfers) {
  for (const Transfer& transfer : transfers) {
    step.reads.push_back(transfer.source);
    step.writes.push_back(transfer.target);
  }
  plan_.steps.push_back(std::move(step));
}

void Residence::AddDownloads(int space, const std::vector<Transfer>& transfers) {
  std::vector<std::tuple<Buffer, Buffer, DeviceState*>> copies;
  copies.reserve(transfers.size());
  for (const Transfer& transfer : transfers) {
    const Buffer source = plan_.buffers[transfer.source].handle;
    copies.emplace_back(source, plan_.buffers[transfer.target].handle, StateIn(source));
  }
  const auto run = [&device = context_.Instance(space), copies](StepContext&) {
    for (const auto& [source, target, state] : copies) {
      state ? state->Download({target.data(), target.bytes()})
            : device.Download(source.slot(), target.data());
    }
    device.Wait();
  };
  AddTransfer({run, Step::Kind::kCopy, "download", space}, transfers);
}

void Residence::AddHostCopy(Transfer transfer) {
  const auto run = [source = plan_.buffers[transfer.source].handle,
                    target = plan_.buffers[transfer.target].handle](StepContext&) {
    if (target.data() != source.data()) std::memcpy(target.data(), source.data(), target.bytes());
  };
  AddTransfer({run, Step::Kind::kCopy, "copy"}, {&transfer, 1});
}

}  // namespace circlet
