// Making elements. A string among the children is always text, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child !== null && child !== false) element.append(child);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function table(headings, rows) {
  const cell = (tag) => (content) =>
    html(tag, typeof content === "number" ? { class: "number" } : {}, content);
  const row = (tag) => (cells) => html("tr", {}, cells.map(cell(tag)));
  const head = html("thead", {}, row("th")(headings));
  return html("div", { class: "table" }, html("table", {}, head, html("tbody", {}, rows.map(row("td")))));
}

// Text in which backticks enclose code.
function prose(text) {
  return text.split("`").map((part, k) => (k % 2 ? html("code", {}, part) : part));
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Three digits of an amount. Each unit is a thousand of the one before.
function scaled(amount, units) {
  let unit = 0;
  for (; amount >= 999.5 && unit + 1 < units.length; unit++) amount /= 1000;
  return `${Number(amount.toPrecision(3))} ${units[unit]}`;
}

const showBytes = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
const showSeconds = (seconds) => scaled(seconds * 1e9, ["ns", "µs", "ms", "s"]);
