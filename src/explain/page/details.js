// What a click on an op shows.

const ROLES = {
  input: "An argument.",
  constant: "A constant.",
  view: "A view: only the strides change.",
  copy: "Moves elements to a new place.",
  elementwise: "An elementwise op.",
  compute: "Has a kernel of its own.",
};

function layoutOf(op) {
  if (!op.stored) return "Never stored: it stays inside a fused kernel.";
  const traits = [
    op.strides.some((stride) => stride < 0) && "reversed",
    op.strides.includes(0) && "broadcast",
    !["view", "constant"].includes(op.role) && "dense",
  ].filter(Boolean);
  return [`strides (${op.strides.join(", ")})`, ...traits].join(", ");
}

function quotation(lines, number) {
  return html("pre", {}, html("span", { class: "line" }, `${number}`), lines[number - 1]?.trim() ?? "");
}

function details(op, report) {
  const fact = (title, ...content) => [html("dt", {}, title), html("dd", {}, ...content)];
  const hazard = (name) => {
    const { summary } = report.hazards.find((each) => each.hazard === name);
    return html("p", {}, html("code", {}, name), ": ", prose(summary));
  };
  const copies = op.operand_copies ? ` It first copies ${counted(op.operand_copies, "operand")}.` : "";
  const emitted = op.emitted_lines.map((number) => quotation(op.side.pythonLines, number));
  const facts = [
    fact("Op", html("pre", {}, `%${op.id} = ${clipped(op.form, 400)}`), ROLES[op.role] + copies),
    fact("Type", html("code", {}, `${op.dtype} (${op.shape.join(", ")})`)),
    fact("Layout", layoutOf(op)),
    op.generated ? fact("Generated kernel", `${op.generated.join(", ")}. `, op.ending ? prose(op.ending) : "") : [],
    fact("Bytes moved", showBytes(op.bytes)),
    fact("Source line", op.source_line ? quotation(report.sourceLines, op.source_line) : "None: it was not read from text."),
    fact("Emitted line", emitted.length ? emitted : "None: it needs no call of its own."),
    op.hazards.length ? fact("Hazards avoided", op.hazards.map(hazard)) : [],
  ];
  const fate = op.counterpart ? "unchanged" : op.side.fate;
  return [html("h2", {}, op.name ?? op.op, " ", html("small", {}, fate)), html("dl", {}, facts.flat())];
}
