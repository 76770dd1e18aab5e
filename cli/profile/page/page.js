"use strict";
// Text from the model enters the page only as text nodes and as values of attributes.

const HOT_SPOTS = 15;
const COLOURS = ["#3f7fc4", "#e8833a", "#4c9f70", "#9467bd", "#d1495b", "#8c6d4f"];
const WIDTH = 1100;

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const steps = profile.steps.map((step, index) => ({ ...step, index }));
const backends = [...new Set(steps.map((step) => step.backend))];

const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
const colour = (backend) => COLOURS[backends.indexOf(backend) % COLOURS.length] ?? "#999";

function scaled(value, base, units) {
  let unit = 0;
  for (; value >= base && unit < units.length - 1; unit++) value /= base;
  return `${value.toFixed(unit === 0 ? 0 : 1)} ${units[unit]}`.trim();
}
const bytes = (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB"]);
const count = (value) => scaled(value, 1000, ["", "k", "M", "G", "T"]);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(byId("timeline").namespaceURI, tag), attributes, children);

const textCell = (text) => html("td", {}, text);
const numberCell = (text) => html("td", { class: "number" }, text);
const shortNames = new Map(profile.short_names);
const nameCell = (text, title = text) =>
  html("td", { class: "name", title }, shortNames.get(text) ?? text);
const backendCell = (id) => html("td", { class: "backend", style: `--colour:${colour(id)}` }, id);
const barCell = (share, full) =>
  html("td", { class: "number bar", style: `--fill:${percent(share / full)}` }, percent(share));

// `columns` maps each heading to the function that makes its cell.
function drawTable(id, columns, items) {
  const rows = items.map((item) => html("tr", {}, ...Object.values(columns).map((f) => f(item))));
  const headings = Object.keys(columns).map((heading, i) => {
    const numeric = rows[0]?.cells[i].classList.contains("number");
    return html("th", numeric ? { class: "number" } : {}, heading);
  });
  byId(id).replaceChildren(html("tr", {}, ...headings));
  fill(byId(id), {}, rows);
}

function drawSummary() {
  document.title = `${profile.model} - circlet profile`;
  byId("model").textContent = profile.model;
  const figures = {
    [`Median of ${profile.runs} runs`]: `${profile.median_ms.toFixed(3)} ms`,
    "Outside any step": `${profile.outside_steps_ms.toFixed(3)} ms`,
    Threads: profile.threads,
    Steps: steps.length,
    "Multiply-adds": count(sum(steps, "multiply_adds")),
    Arena: bytes(profile.arena_bytes),
  };
  for (const [name, value] of Object.entries(figures)) {
    byId("summary").append(html("div", {}, html("dt", {}, name), html("dd", {}, value)));
  }
  for (const peak of profile.peaks) {
    const rate = `${count(peak.multiply_adds_per_second)} multiply-adds/s`;
    const line = `${peak.backend}, ${peak.operands}: ${rate}, on ${peak.measured_on}`;
    byId("peaks").append(html("li", {}, line));
  }
}

function drawOperators() {
  const columns = {
    Operator: (total) => textCell(total.operator),
    "Back end": (total) => backendCell(total.backend),
    Steps: (total) => numberCell(total.steps),
    ms: (total) => numberCell(total.ms.toFixed(4)),
    "Share of the run": (total) => barCell(total.share_of_run, 1),
  };
  drawTable("operators", columns, profile.operators);
}

function drawHotSpots(all) {
  const slowest = [...steps].sort((a, b) => b.median_ms - a.median_ms);
  const nodes = (step) => step.nodes.map((node) => `${node.node} ${node.operator} ${node.name}`);
  const operators = (step) => step.nodes.map((node) => node.operator).join(", ");
  const columns = {
    Step: (step) => numberCell(step.index),
    Name: (step) => nameCell(step.name),
    Kernel: (step) => nameCell(step.kernel || operators(step), nodes(step).join("\n")),
    "Back end": (step) => backendCell(step.backend),
    Calls: (step) => numberCell(step.calls),
    ms: (step) => numberCell(step.median_ms.toFixed(4)),
    "Share of time": (step) => barCell(step.share_of_time, slowest[0].share_of_time),
    "Share of peak": (step) => numberCell(percent(step.share_of_peak)),
  };
  if (steps.every((step) => step.calls === 1)) delete columns.Calls;
  drawTable("steps", columns, all ? slowest : slowest.slice(0, HOT_SPOTS));
  const button = byId("all-steps");
  button.hidden = steps.length <= HOT_SPOTS;
  button.textContent = all ? `Show the slowest ${HOT_SPOTS}` : `Show all ${steps.length} steps`;
  button.onclick = () => drawHotSpots(!all);
}

function drawTimeline() {
  const height = 36;
  let x = 0;
  const boxes = steps.map((step) => {
    const width = step.share_of_time * WIDTH;
    const title = `step ${step.index}, ${step.backend}, ${step.median_ms.toFixed(4)} ms`;
    const box = { x, y: 0, width, height, fill: colour(step.backend) };
    x += width;
    return svg("rect", box, svg("title", {}, `${title}\n${step.name}`));
  });
  fill(byId("timeline"), { viewBox: `0 0 ${WIDTH} ${height}` }, boxes);
}

function drawPlacement() {
  const stepsOn = (id) => steps.filter((step) => step.backend === id);
  const backendColumns = {
    "Back end": backendCell,
    Device: (id) => textCell(profile.devices[id] ?? ""),
    Steps: (id) => numberCell(stepsOn(id).length),
    ms: (id) => numberCell(sum(stepsOn(id), "median_ms").toFixed(4)),
    "Share of time": (id) => barCell(sum(stepsOn(id), "share_of_time"), 1),
  };
  drawTable("backends", backendColumns, backends);

  const nodes = profile.plans.flatMap(({ subgraph, nodes }) =>
    nodes.map((node) => ({ ...node, key: subgraph ? `${subgraph}:${node.node}` : node.node })));
  const reasons = (node) => node.declined_by.map((by) => `${by.backend}: ${by.reason}`).join("; ");
  const nodeColumns = {
    Node: (node) => numberCell(node.key),
    Operator: (node) => textCell(node.operator),
    Name: (node) => nameCell(node.name),
    "Back end": (node) => backendCell(node.backend),
    "Declined by": (node) => textCell(reasons(node)),
  };
  drawTable("nodes", nodeColumns, nodes);
}

// `numbers` has the profile's number for each of the plan's steps.
function arenaPicture(arena, buffers, numbers) {
  const [left, top, height, bottom, ticks] = [70, 10, 260, 24, 4];
  const x = (position) => left + ((WIDTH - left) * position) / numbers.length;
  const y = (offset) => top + height * (1 - offset / arena.bytes);
  const level = (offset, more) =>
    svg("line", { x1: left, x2: WIDTH, y1: y(offset), y2: y(offset), ...more });
  const parts = [];
  for (let tick = 0; tick <= ticks; tick++) {
    const offset = (arena.bytes * tick) / ticks;
    const place = { x: left - 6, y: y(offset) + 4, "text-anchor": "end" };
    parts.push(level(offset), svg("text", place, bytes(offset)));
  }
  for (let position = 0; position < numbers.length; position += Math.ceil(numbers.length / 12)) {
    const place = { x: x(position) + 2, y: top + height + 16 };
    parts.push(svg("text", place, `step ${numbers[position]}`));
  }
  for (const buffer of buffers) {
    const { first_step: first, last_step: last, offset, tensor } = buffer;
    const scratch = tensor < 0 && first === last;
    const box = {
      class: scratch ? "scratch" : "buffer",
      x: x(first),
      y: y(offset + buffer.bytes),
      width: x(last + 1) - x(first),
      height: Math.max(1, y(0) - y(buffer.bytes)),
    };
    // A back end may keep a result in a layout of its own, under no tensor's number.
    const unnamed = scratch ? "scratch" : `result of ${steps[numbers[first]].name}`;
    const what = tensor < 0 ? unnamed : `tensor ${tensor} ${buffer.name}`;
    const when = `${bytes(buffer.bytes)}, steps ${numbers[first]} to ${numbers[last]}`;
    parts.push(svg("rect", box, svg("title", {}, `${what}\n${when}`)));
  }
  parts.push(level(arena.most_alive_bytes, { class: "alive" }));
  const viewBox = `0 0 ${WIDTH} ${top + height + bottom}`;
  return fill(svg("svg", { viewBox, role: "img", "aria-label": "Buffers by step" }), {}, parts);
}

function drawArenas() {
  profile.plans.forEach((plan, index) => {
    const own = steps.filter((step) => step.plan === index);
    const numbers = plan.steps.map((_, i) => own.find((step) => step.position === i)?.index);
    for (const arena of plan.arenas.filter((arena) => arena.bytes > 0)) {
      const buffers = plan.buffers.filter((b) => b.space === arena.space && b.first_step >= 0);
      const where = profile.plans.length > 1 ? `Plan ${index + 1}, subgraph ${plan.subgraph}, ` : "";
      const sizes = `${bytes(arena.bytes)}, at most ${bytes(arena.most_alive_bytes)} alive`;
      const heading = html("h3", {}, `${where}${arena.space}: ${sizes}`);
      byId("arenas").append(heading, arenaPicture(arena, buffers, numbers));
    }
  });
  if (!byId("arenas").hasChildNodes()) byId("arenas").append("This model needs no arena.");
}

drawSummary();
drawOperators();
drawHotSpots(false);
drawTimeline();
drawPlacement();
drawArenas();
