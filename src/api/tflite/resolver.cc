#include "resolver.h"

#include <memory>
#include <optional>
#include <set>

#include "base/error.h"
#include "schema/operators_generated.h"

namespace circlet::tflite_c {
namespace {

// Nothing for an operator of Circle's.
std::optional<TfLiteBuiltinOperator> CodeOf(const NodeInfo& node) {
  if (node.custom) return kTfLiteBuiltinCustom;
  for (int code = 0; code <= static_cast<int>(schema::BuiltinOperator::MAX); ++code) {
    if (node.op != EnumNameBuiltinOperator(static_cast<schema::BuiltinOperator>(code))) continue;
    return static_cast<TfLiteBuiltinOperator>(code);
  }
  return std::nullopt;
}

}  // namespace

void Resolver::Add(TfLiteBuiltinOperator code, const char* name, int min_version, int max_version,
                   std::function<Callbacks()> callbacks) {
  offers_.push_back({code, name ? name : "", min_version, max_version, std::move(callbacks)});
}

Callbacks Resolver::Find(const NodeInfo& node) const {
  const std::optional<TfLiteBuiltinOperator> code = CodeOf(node);
  if (!code) return {};
  const auto ask = [&](auto find_custom, auto find_builtin) -> Callbacks {
    if (node.custom) {
      return CallbacksOf(
          find_custom ? find_custom(finders_.user_data, node.op.c_str(), node.version) : nullptr);
    }
    return CallbacksOf(find_builtin ? find_builtin(finders_.user_data, *code, node.version)
                                    : nullptr);
  };
  if (Callbacks found = ask(finders_.custom_operator, finders_.builtin_operator); found.invoke)
    return found;
  if (Callbacks found = ask(finders_.custom, finders_.builtin); found.invoke) return found;
  for (auto offer = offers_.rbegin(); offer != offers_.rend(); ++offer) {
    if (offer->code != *code || (node.custom && offer->name != node.op)) continue;
    if (offer->min_version <= node.version && node.version <= offer->max_version)
      return offer->callbacks();
  }
  return {};
}

CustomOps Resolver::KernelsFor(const KernelHost& host) const {
  CustomOps kernels;
  if (offers_.empty() && finders_ == Finders()) return kernels;
  std::set<std::pair<std::string_view, int>> asked;
  for (size_t subgraph = 0; subgraph < host.model.subgraph_count(); ++subgraph) {
    for (const NodeInfo& node : host.model.subgraph(subgraph).nodes) {
      if (!asked.emplace(node.op, node.version).second) continue;
      Callbacks callbacks = Find(node);
      if (!callbacks.invoke) continue;
      RequireSupported(node.custom, "the program's kernel for the built-in {} cannot be used",
                       node.op);
      RequireSupported(!kernels.contains(node.op), "the model has two versions of {}", node.op);
      kernels[node.op] = [callbacks = std::move(callbacks),
                          host](std::span<const std::byte> options) {
        return std::make_unique<Kernel>(callbacks, host, options);
      };
    }
  }
  return kernels;
}

}  // namespace circlet::tflite_c
