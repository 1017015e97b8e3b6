// Fills the page from the report.

// A program with more ops than this starts out folded.
const FOLD_ABOVE = 40;

const find = (selector) => document.querySelector(selector);
const report = JSON.parse(find("#report").textContent);
report.sourceLines = report.source.split(/\r\n|\r|\n/);

function readSide(name, sign, fate) {
  const { graph, python } = report[name];
  const side = { name, sign, fate, ops: graph.ops, pythonLines: python.split("\n") };
  for (const op of side.ops) Object.assign(op, { side, inputs: op.operands.map((id) => side.ops[id]) });
  graph.tasks.forEach((task, position) => task.members.forEach((id) => (side.ops[id].task ??= position)));
  for (const [k, kernel] of graph.generated.entries()) {
    graph.tasks[kernel.task].members.forEach((id) => (side.ops[id].generated ??= []).push(k + 1));
    kernel.endings.forEach(({ op, reason }) => (side.ops[op].ending = reason));
  }
  const roots = (kind) => (id, k) => ({ op: side.ops[id], title: `${kind} ${k}` });
  side.roots = [...graph.outputs.map(roots("output")), ...graph.assertions.map(roots("assertion"))];
  side.canvas = find(`#${name} .canvas`);
  return side;
}

const sides = [readSide("before", "−", "removed"), readSide("after", "+", "new")];
report.counterparts.forEach((after, before) => {
  if (after === null) return;
  const pair = [sides[0].ops[before], sides[1].ops[after]];
  [pair[0].counterpart, pair[1].counterpart] = [pair[1], pair[0]];
});

const opened = new Set();
let selected = [];

function drawGraphs() {
  for (const side of sides) {
    const units = find("#fold").checked ? folded(kernelsOf(side), opened) : kernelsOf(side);
    const { scrollTop } = side.canvas;
    side.canvas.replaceChildren(side.ops.length ? drawSide(side, units, { select, open }) : "");
    side.canvas.scrollTo((side.canvas.scrollWidth - side.canvas.clientWidth) / 2, scrollTop);
  }
  selected.forEach((op) => op.element?.classList.add("selected"));
}

function open(ops) {
  ops.forEach((op) => opened.add(op).add(op.counterpart));
  drawGraphs();
  [ops[0], ops[0].counterpart].forEach(reveal);
}

function select(op) {
  selected.forEach((each) => each.element?.classList.remove("selected"));
  selected = op.counterpart ? [op, op.counterpart] : [op];
  if (!op.element) open([op]);
  selected.forEach((each) => each.element?.classList.add("selected"));
  // For an op that changed, the other side shows the place where it would be.
  let near = op;
  while (near && !near.counterpart) near = near.inputs.findLast((operand) => operand.fill === null);
  [op, near?.counterpart].forEach(reveal);
  find("#details").replaceChildren(...details(op, report));
}

// Scrolls the op's side, and not the page, if the op is out of sight.
function reveal(op) {
  if (!op?.element) return;
  const [box, frame] = [op.element, op.side.canvas].map((each) => each.getBoundingClientRect());
  const shift = (low, high) =>
    box[low] < frame[low] || box[high] > frame[high] ? (box[low] + box[high] - frame[low] - frame[high]) / 2 : 0;
  op.side.canvas.scrollBy(shift("left", "right"), shift("top", "bottom"));
}

function figure(title, show, pick) {
  const [before, after] = [pick(report.before), pick(report.after)];
  const percent = before ? Math.round((100 * (after - before)) / before) : 0;
  const change = percent !== 0 && html("em", { class: percent < 0 ? "gain" : "loss" }, `${percent < 0 ? "−" : "+"}${Math.abs(percent)}%`);
  const amounts = html("p", {}, html("span", {}, `${show(before)} → `), html("b", {}, show(after)));
  return html("div", { class: "figure" }, html("h3", {}, title, change), amounts);
}

function writeHeader() {
  document.title = `${report.name} · restride`;
  find("#name").append(report.name);
  find("#target").append(`Optimized by restride for ${report.target}`);
  find("#caveat").append(report.caveat);
  find("#legend").append(...legend());
  const time = (device) => figure(`Time on a ${device.toUpperCase()}`, showSeconds, (side) => side.seconds[device]);
  find("#figures").append(
    figure("Kernels", String, (side) => side.kernels),
    figure("Bytes moved", showBytes, (side) => side.bytes),
    ...Object.keys(report.before.seconds).map(time),
  );
  for (const { name, ops, fate } of sides) {
    const changed = ops.filter((op) => !op.counterpart).length;
    find(`#${name} small`).append(`${counted(ops.length, "op")}, ${changed} ${fate}`);
  }
}

function writeSections() {
  const code = (text) => html("code", {}, text);
  const name = (text) => html("code", { class: "name" }, text);
  const listed = (headings, rows, otherwise) => (rows.length ? table(headings, rows) : html("p", {}, otherwise));
  const step = (step, k) => [
    k + 1,
    [name(step.rule), step.reversed && " right to left"],
    step.line ?? "",
    html("pre", {}, `${step.from}\n`, html("b", {}, "⇒ "), step.to),
  ];
  find("#steps").append(
    listed(["", "Rule", "Line", "Where it applied"], report.steps.map(step), "None: no form that the search found is cheaper."),
  );
  const { generated, tasks, ops } = report.after.graph;
  const kernel = (each, k) => {
    const { members, operands } = tasks[each.task];
    const title = `Kernel ${k + 1}: ${counted(members.length, "op")}, reading ${counted(operands.length, "array")}`;
    const ending = ({ op, reason }) => html("p", {}, "It stores ", code(`%${op} = ${ops[op].label}`), ". ", prose(reason));
    return [html("details", {}, html("summary", {}, title), html("pre", {}, each.source)), ...each.endings.map(ending)];
  };
  find("#kernels").hidden = !generated.length;
  generated.flatMap(kernel).forEach((element) => find("#kernels").append(element));
  const hazard = (each) => [
    name(each.hazard),
    each.outcome,
    prose(each.summary),
    `${each.releases}; ${each.devices}`,
    each.references.join(", "),
    clipped(each.lines.join(", "), 40),
  ];
  const headings = ["Hazard", "Outcome", "What would go wrong", "Where", "Reports", "Lines"];
  find("#hazards").append(listed(headings, report.hazards.map(hazard), "None needs a workaround."));
  const { reason, terms, passes, rules } = report.search;
  const rule = (each) => [name(each.name), each.fired, each.terms_added, each.used, each.exact ? "yes" : "no", code(each.equation)];
  find("#search").append(
    html("p", {}, `${reason} Terms: ${terms}. Passes: ${passes}.`),
    listed(["Rule", "Fired", "Terms added", "Used", "Bit for bit", "Equation"], rules.map(rule), "No rule fired."),
  );
  const texts = [
    ["Source", report.source],
    ["Before, with gradients expanded", report.before.program],
    ["After", report.after.program],
    ["Emitted Python", report.after.python],
  ];
  for (const [title, text] of texts.filter(([, text]) => text)) {
    find("#texts").append(html("details", {}, html("summary", {}, title), html("pre", {}, text)));
  }
}

writeHeader();
writeSections();
find("#details").append(html("p", { class: "hint" }, "Click an op to see its type, layout, source line and emitted line."));
find("#fold").checked = sides[0].ops.length > FOLD_ABOVE;
find("#fold").addEventListener("change", () => {
  opened.clear();
  drawGraphs();
});
drawGraphs();
