// Draws the units of one side as SVG.

// The width of a character on the first line of a box, and on the second.
const CHARACTERS = [6.65, 6.05];
const MAX_CAPTION = 28;
const KERNEL_PADDING = 10;
const MARGIN = 18;
// An edge that would cross more rows than this starts at a tag that names its source.
const MAX_SPAN = 6;
const OPERATORS = { "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "**": "power" };

function clipped(text, most = MAX_CAPTION) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

// What the op does. Its type has a line of its own.
function action(op) {
  if (op.fill !== null) return `full ${op.fill}`;
  if (["reshape", "broadcast_to", "astype", "array"].includes(op.op)) return op.op;
  if (op.op === "opaque") return op.label.replace(/^opaque :\w+ | :results.*/g, "");
  if (op.role !== "elementwise") return op.label;
  const words = op.inputs.map((operand) => operand.fill ?? clipped(operand.name ?? "_", 8));
  const name = OPERATORS[op.op] ?? op.op;
  if (words.every((word) => word === "_")) return name;
  return /^\w/.test(op.op) ? [name, ...words].join(" ") : words.join(` ${op.op} `);
}

function caption(op) {
  const isNamed = op.name !== null && op.role !== "input";
  return clipped(isNamed ? `${clipped(op.name, 12)} = ${action(op)}` : action(op));
}

function shortType(op) {
  return clipped(`${op.dtype.replace("float", "f").replace("int", "i")}[${op.shape}]`);
}

function rectangle({ width, height }, attributes = {}) {
  return svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 4, ...attributes });
}

function hazardMark(x, y) {
  const triangle = svg("path", { d: "M0-8 9 7H-9Z" });
  return svg("g", { class: "hazard", transform: `translate(${x} ${y})` }, triangle, svg("text", { y: 5.5 }, "!"));
}

// A copy is two cards, one behind the other.
function card(size, role, copies) {
  const behind = copies && rectangle(size, { transform: "translate(4 -4)" });
  return [behind, rectangle(size, role === "input" ? { rx: size.height / 2 } : {})];
}

function button(element, label, press) {
  filled(element, { tabindex: 0, role: "button", "aria-label": label }, []);
  element.addEventListener("click", press);
  element.addEventListener("keydown", (event) => event.key === "Enter" && press());
  return element;
}

function textBox(kind, lines, height, shapes) {
  const width = Math.max(...lines.map((line, k) => [...line].length * CHARACTERS[k])) + 16;
  const baselines = lines.length > 1 ? [-3, 11] : [4];
  const texts = lines.map((line, k) => svg("text", { y: baselines[k], class: k ? "second" : "first" }, line));
  return { width, height, element: svg("g", { class: kind }, shapes({ width, height }), texts) };
}

function opBox(op, actions) {
  const copies = op.role === "copy" || op.operand_copies > 0;
  const kind = `op ${op.role} ${op.counterpart ? "same" : "changed"}`;
  const box = textBox(kind, [caption(op), shortType(op)], 36, (size) => card(size, op.role, copies));
  const [left, top] = [-box.width / 2, -box.height / 2];
  if (op.hazards.length) box.element.append(hazardMark(-left, top));
  if (!op.counterpart) {
    const sign = [svg("circle", { r: 6 }), svg("text", { y: 3.5 }, op.side.sign)];
    box.element.append(svg("g", { class: "sign", transform: `translate(${left} ${top})` }, sign));
  }
  op.element = button(box.element, caption(op), () => actions.select(op));
  return box;
}

function foldBox(ops, actions) {
  const bytes = ops.reduce((sum, op) => sum + op.bytes, 0);
  const lines = [counted(ops.length, "unchanged op"), `${showBytes(bytes)} moved`];
  const box = textBox("fold", lines, 40, (size) => [rectangle(size, { rx: 10 })]);
  if (ops.some((op) => op.hazards.length)) box.element.append(hazardMark(box.width / 2, -20));
  button(box.element, `Open ${lines[0]}`, () => actions.open(ops));
  return box;
}

// A graph of its own, with a port on its upper edge for each value that it reads.
function kernelBox(ops, actions) {
  const boxes = new Map(ops.map((op) => [op, opBox(op, actions)]));
  const ports = new Map();
  for (const op of ops) {
    boxes.get(op).from = [...new Set(drawnOperands(op))].map((operand) => {
      if (!boxes.has(operand) && !ports.has(operand)) {
        ports.set(operand, { width: 0, height: 0, from: [], staysOnTop: true });
      }
      return boxes.get(operand) ?? ports.get(operand);
    });
  }
  const all = [...ports.values(), ...boxes.values()];
  rank(all);
  const inner = place(all, 18);
  const above = ports.size ? 0 : KERNEL_PADDING;
  const size = { width: Math.max(inner.width + 2 * KERNEL_PADDING, 90), height: above + inner.height + 20 };
  const [left, top] = [-inner.width / 2, above - size.height / 2];
  const name = ops.at(-1).generated ? `kernel ${ops.at(-1).generated[0]}` : "fused";
  const title = svg("text", { x: 6 - size.width / 2, y: size.height / 2 - 6 }, name);
  const content = svg("g", { transform: `translate(${left} ${top})` }, drawing(all));
  const result = boxes.get(ops.at(-1));
  const exit = left + result.x;
  const stem = svg("path", { class: "edge", d: `M${exit} ${top + inner.height}V${size.height / 2}` });
  const element = svg("g", { class: "kernel" }, rectangle(size, { rx: 8 }), title, stem, content);
  const entries = new Map([...ports].map(([operand, port]) => [operand, left + port.x]));
  return { ...size, element, exit, entries };
}

function tagBox(op, actions) {
  const name = `↑ ${clipped(op.name ?? action(op), 14)}`;
  const box = textBox("tag", [name], 18, (size) => [rectangle(size, { rx: 9 })]);
  button(box.element, `Go to ${caption(op)}`, () => actions.select(op));
  return { ...box, from: [] };
}

function edge(source, target, offset) {
  let [x, y] = [source.x + (source.exit ?? 0), source.y + source.rowHeight / 2];
  let d = `M${x} ${source.y + source.height / 2}V${y}`;
  const curveTo = (toX, toY) => {
    d += `C${x} ${(y + toY) / 2} ${toX} ${(y + toY) / 2} ${toX} ${toY}`;
    x = toX;
  };
  for (const bend of target.routes.get(source)) {
    curveTo(bend.x, bend.y - bend.rowHeight / 2);
    d += `V${(y = bend.y + bend.rowHeight / 2)}`;
  }
  curveTo(target.x + offset, target.y - target.rowHeight / 2);
  return svg("path", { class: "edge", d: `${d}V${target.y - target.height / 2}` });
}

// The edges of placed boxes, and over them the boxes.
function drawing(boxes) {
  const edges = boxes.flatMap((box) => {
    if (box.entries) return [...box.reads].map(([op, source]) => edge(source, box, box.entries.get(op)));
    const lastX = (source) => (box.routes.get(source).at(-1) ?? source).x;
    const spacing = Math.min(16, (box.width - 20) / box.from.length);
    const sources = [...box.from].sort((a, b) => lastX(a) - lastX(b));
    return sources.map((source, k) => edge(source, box, (k - (sources.length - 1) / 2) * spacing));
  });
  const moved = (box) => filled(box.element, { transform: `translate(${box.x} ${box.y})` }, []);
  return [...edges, ...boxes.filter((box) => box.element).map(moved)];
}

// `actions` has `select(op)` and `open(ops)`. Each op that is drawn gets its `element`.
function drawSide(side, units, actions) {
  side.ops.forEach((op) => (op.element = null));
  const boxOf = new Map();
  const boxes = units.map(({ ops, isFold }) => {
    const draw = isFold ? foldBox : ops.length > 1 ? kernelBox : ([op]) => opBox(op, actions);
    const box = { ...draw(ops, actions), isFold, operands: ops.flatMap(drawnOperands) };
    ops.forEach((op) => boxOf.set(op, box));
    return box;
  });
  for (const { op, title } of side.roots) {
    boxes.push({ ...textBox("result", [title], 16, () => []), operands: [op] });
  }
  const connect = (box) => (box.from = [...new Set(box.reads.values())]);
  for (const box of boxes) {
    box.reads = new Map(box.operands.map((op) => [op, boxOf.get(op)]).filter(([, x]) => x !== box));
    connect(box);
  }
  rank(boxes);

  for (const box of [...boxes]) {
    for (const [op, source] of box.reads) {
      if (box.rank - source.rank <= MAX_SPAN) continue;
      if (box.isFold) box.reads.delete(op);
      else box.reads.set(op, boxes[boxes.push({ ...tagBox(op, actions), rank: box.rank - 1 }) - 1]);
    }
    connect(box);
  }
  const size = place(boxes, 26);
  const [width, height] = [size.width + 2 * MARGIN, size.height + 2 * MARGIN];
  const picture = svg("svg", { viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}` }, drawing(boxes));
  // It shrinks to fit, as far as its text stays legible.
  Object.assign(picture.style, { maxWidth: `${width}px`, minWidth: `${0.65 * width}px` });
  return picture;
}

function legend() {
  const size = { width: 24, height: 12 };
  const sample = (name, kind, shapes) => {
    const picture = svg("svg", { viewBox: "-16 -11 34 20", width: 34, height: 20 }, svg("g", { class: kind }, shapes));
    return html("span", {}, picture, name);
  };
  const ops = ["input", "view", "copy", "elementwise", "compute"];
  const sign = svg("g", { class: "sign" }, svg("circle", { r: 6 }), svg("text", { y: 3.5 }, "±"));
  return [
    ...ops.map((role) => sample(role, `op ${role}`, card(size, role, role === "copy"))),
    sample("fused kernel", "kernel", [rectangle({ width: 28, height: 16 })]),
    sample("hazard avoided", "", [hazardMark(4, 0)]),
    sample("changed", "", [sign]),
  ];
}
