#include <map>

#include "base/format.h"
#include "base/text.h"
#include "circlet/inspect.h"

namespace circlet {
namespace {

constexpr size_t kColours = 9;  // In Graphviz's scheme "pastel19".

// A string of several lines. Graphviz would read escapes and entities in the bare text.
std::string Label(const std::vector<std::string>& lines) {
  constexpr size_t kMaxLength = 60;
  std::vector<std::string> escaped;
  for (const std::string& line : lines) {
    std::string& text = escaped.emplace_back();
    for (const char letter : Printable(std::string_view(line).substr(0, kMaxLength))) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
      if (letter == '&') text += "amp;";
    }
    if (line.size() > kMaxLength) text += "...";
  }
  return Format("\"{}\"", Join(escaped, "\\n"));
}

class Drawing {
 public:
  void Draw(const PlanReport& plan, size_t number) {
    Line("  subgraph cluster_{} {{", number);
    Line("    label=\"plan {}, in subgraph {}\";", number + 1, plan.subgraph);
    nodes_.clear();
    writers_.assign(plan.buffers.size(), {});
    for (const NodeReport& node : plan.nodes) {
      nodes_.emplace(node.index, &node);
      if (node.backend != "runtime") continue;
      Line("    p{} [shape=diamond, label={}];", number, Label({Caption(node), node.name}));
    }
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      const StepReport& step = plan.steps[i];
      const std::string id = Format("p{}s{}", number, i);
      DrawStep(step, id);
      for (const int buffer : step.reads) DrawEdges(plan, number, buffer, id);
      for (const int buffer : step.writes) writers_[buffer].push_back(id);
    }
    for (size_t buffer = 0; buffer < plan.buffers.size(); ++buffer) {
      if (plan.buffers[buffer].storage != "dynamic" || writers_[buffer].empty()) continue;
      DrawEdges(plan, number, buffer, DrawTensor(plan, number, buffer));
    }
    Line("  }}");
  }

  const std::string& text() const { return text_; }

 private:
  template <typename... Args>
  void Line(FormatString<Args...> format, const Args&... arguments) {
    text_ += Format<Args...>(format, arguments...) + '\n';
  }

  static std::string Caption(const NodeReport& node) {
    return Format("{} {}", node.index, node.op);
  }

  void DrawStep(const StepReport& step, const std::string& id) {
    const bool kernel = step.kind == "kernel";
    std::vector<std::string> lines = {
        Format("{}: {}", step.backend, kernel ? step.kernel : step.kind)};
    for (const int index : step.nodes) {
      if (const auto node = nodes_.find(index); node != nodes_.end()) {
        lines.push_back(Caption(*node->second));
      }
    }
    const size_t colour = colours_.emplace(step.backend, colours_.size()).first->second;
    Line("    {} [shape={}, style=filled, fillcolor={}, label={}];", id,
         kernel ? "box" : "parallelogram", colour % kColours + 1, Label(lines));
  }

  // One that enters or leaves the plan.
  std::string DrawTensor(const PlanReport& plan, size_t number, size_t buffer) {
    const std::string id = Format("p{}b{}", number, buffer);
    Line("    {} [label={}];", id, Label({plan.buffers[buffer].name}));
    return id;
  }

  void DrawEdges(const PlanReport& plan, size_t number, size_t index, const std::string& target) {
    const BufferReport& buffer = plan.buffers[index];
    if (buffer.storage == "constant" || buffer.tensor < 0) return;
    std::vector<std::string> sources = writers_[index];
    if (sources.empty()) sources.push_back(DrawTensor(plan, number, index));
    for (const std::string& source : sources) {
      Line("    {} -> {} [label=\" {}{}\"];", source, target, ByteCount(buffer.bytes),
           buffer.layout == "NCHW" ? ", NCHW" : "");
    }
  }

  std::string text_;
  std::map<std::string, size_t> colours_;          // By back end.
  std::map<int, const NodeReport*> nodes_;         // By index.
  std::vector<std::vector<std::string>> writers_;  // The steps so far, for each buffer.
};

}  // namespace

std::string DotOf(const std::vector<PlanReport>& plans) {
  Drawing drawing;
  for (size_t i = 0; i < plans.size(); ++i) drawing.Draw(plans[i], i);
  return "digraph plan {\n"
         "  node [colorscheme=pastel19, fontname=sans, fontsize=10];\n"
         "  edge [fontname=sans, fontsize=9];\n" +
         drawing.text() + "}\n";
}

}  // namespace circlet
