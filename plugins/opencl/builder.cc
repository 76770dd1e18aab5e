#include "builder.h"

#include <algorithm>

#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

// Whole warps or wavefronts on every GPU that we know of.
constexpr size_t kGroupSize = 128;
// Each detour multiplies the length of an index's expression.
constexpr size_t kMostDetours = 3;

}  // namespace

void Builder::PlanAll() {
  for (begin_ = 0; begin_ < nodes_.size(); begin_ = end_) {
    end_ = begin_ + 1;
    if (computed_ahead_.contains(nodes_[begin_])) continue;
    OperatorOf(*nodes_[begin_]).plan(*nodes_[begin_], *this);
  }
  Complete(pending_, settings_);
}

std::vector<const Node*> Builder::Ahead() const {
  std::vector<const Node*> ahead;
  std::ranges::copy_if(nodes_.subspan(end_), std::back_inserter(ahead),
                       [&](const Node* node) { return !computed_ahead_.contains(node); });
  return ahead;
}

bool Builder::ComputeAhead(const Node& node, const std::string& value) {
  computed_ahead_[&node] = value;
  const bool joins =
      nodes_[end_] == &node && std::ranges::equal(plugin::Shape(*node.outputs[0]),
                                                  plugin::Shape(*nodes_[begin_]->outputs[0]));
  end_ += joins;
  return joins;
}

// Only tensors that nothing but our kernels will see. With `fast` alone, only those that some
// product rounds anyway, so that sums which may outgrow a half keep their range.
bool Builder::StoresAsHalf(const Tensor& tensor) const {
  const auto is_view = [](const Node* node) { return OperatorOf(*node).plan == PlanView; };
  const auto multiplies = [&](const Node* node) {
    return OperatorOf(*node).check == CheckWeighted && node->inputs[0] == &tensor;
  };
  const plugin::Nodes consumers = plugin::Consumers(tensor);
  return settings_.fast && tensor.type == CIRCLET_FLOAT32 && !tensor.escapes &&
         std::ranges::none_of(consumers, is_view) &&
         (settings_.fp16 || std::ranges::any_of(consumers, multiplies));
}

bool Builder::ReadThrough(const Tensor& tensor, const Walk& source) {
  Detour detour = {{source}, source.Run()};
  if (const auto earlier = detours_.find(&source.tensor); earlier != detours_.end()) {
    const bool is_whole = source.IsDense() && tensor.elements == source.tensor.elements;
    if (is_whole) detour.walks.clear();
    for (const Walk& walk : earlier->second.walks) detour.walks.push_back(walk);
    detour.run = std::min(is_whole ? 8 : detour.run, earlier->second.run);
  }
  // A kernel that reads a value many times needs whole fragments, to be no slower.
  const auto follows = [&](const Node* reader) {
    const auto plan = OperatorOf(*reader).plan;
    return detour.run == 8 || plan == PlanElementwise || plan == PlanView ||
           plan == PlanStridedCopy || plan == PlanJoin || plan == PlanSplit || plan == PlanPad;
  };
  if (tensor.escapes || source.tensor.is_variable || !FewValues(tensor.elements) ||
      detour.walks.size() > kMostDetours ||
      !std::ranges::all_of(plugin::Consumers(tensor), follows)) {
    return false;
  }
  detours_.emplace(&tensor, std::move(detour));
  return true;
}

void Builder::Input(Kernel& kernel, const std::string& name, const Tensor& tensor) {
  const Tensor* stored = &tensor;
  std::string place = "(i)";
  const auto detour = detours_.find(&tensor);
  const bool direct = detour == detours_.end();
  for (size_t i = 0; !direct && i < detour->second.walks.size(); ++i) {
    const Walk& walk = detour->second.walks[i];
    const std::string start = kernel.Size(walk.start);
    kernel.Define(Cat(name, "_step", i, "(i)"), "(", start, " + ", Offset(kernel, "i", walk.axes),
                  ")");
    place = Cat(name, "_step", i, "(", place, ")");
    stored = &walk.tensor;
  }
  const auto half = halves_.find(stored);
  const bool is_half = half != halves_.end();
  kernel.Bind(name, is_half ? CIRCLET_FLOAT16 : stored->type,
              is_half ? planner_.ReadPrivate(half->second) : planner_.Read(*stored), false, place,
              direct || detour->second.run >= 4);
}

void Builder::Output(Kernel& kernel, const std::string& name, const Tensor& tensor) {
  if (!StoresAsHalf(tensor)) return kernel.Bind(name, tensor.type, planner_.Write(tensor), true);
  Buffer& half = halves_[&tensor];
  if (half == nullptr) half = planner_.NewPrivate(tensor.bytes / 2);
  kernel.Bind(name, CIRCLET_FLOAT16, planner_.WritePrivate(half), true);
}

void Builder::Update(Kernel& kernel, const std::string& name, const Tensor& input,
                     const Tensor& output) {
  const Buffer source = planner_.Read(input);
  const Buffer target = planner_.Write(output);
  if (source != target) {
    Kernel copy("copy", source::copy);
    copy.Define("LANES", 1);
    copy.Define("SOURCE(i)", "i");
    copy.Define("TARGET(i)", "i");
    copy.Bind("input", input.type, source, false);
    copy.Bind("output", output.type, target, true);
    Add(copy, input.elements);
  }
  kernel.Bind(name, output.type, planner_.Write(output), true);
}

std::unique_ptr<OwnBuffer> Builder::Upload(std::string bytes, std::string_view table) const {
  if (!table.empty()) bytes.append(-bytes.size() % sizeof(cl_int4), '\0').append(table);
  return std::make_unique<OwnBuffer>(*settings_.device, bytes.size(), bytes.data());
}

void Builder::Table(Kernel& kernel, const std::string& name, int32_t type, const Node& node,
                    const std::string& bytes) {
  Packed(kernel, name, type, node, Hash(bytes), [&] { return bytes; });
}

void Builder::AllowFault(Kernel& kernel, const std::string& message) {
  kernel.Bind("fault", CIRCLET_INT32, queue_.FaultFlag(), true);
  kernel.DefineArgument("FAULT_NUMBER", queue_.FaultNumber(message));
  kernel.Define("FAULT()", "fault[0] = FAULT_NUMBER");
}

void Builder::Add(std::vector<Candidate> candidates) {
  const PendingLaunch& step = pending_.emplace_back(PendingLaunch{std::move(candidates)});
  planner_.AddStep(
      step.candidates[0].kernel.name().c_str(), nodes_.subspan(begin_, end_ - begin_),
      [launch = step.launch, queue = queue_.get()](CircletRun*) { (*launch)->Enqueue(queue); });
}

void Builder::Add(const Kernel& kernel, const Range& items, const Range& group) {
  Add({{kernel, items, {group}}});
}

void Builder::Add(Kernel& kernel, int64_t items) {
  kernel.DefineArgument("ITEMS", items);
  Add(kernel, {static_cast<size_t>(items), 1, 1}, {kGroupSize, 1, 1});
}

}  // namespace circlet::opencl
