// From a list of ops to the units that are drawn: ops, fused kernels and folded stretches.

const SHORTEST_FOLD = 4;

// A number is written into the caption of the elementwise op that uses it.
function drawnOperands(op) {
  return op.inputs.filter((operand) => op.role !== "elementwise" || operand.fill === null);
}

// One unit for each kernel, operands first. A unit is { ops, isFold }.
function kernelsOf(side) {
  const isDrawn = new Set(side.roots.map((root) => root.op));
  side.ops.forEach((op) => drawnOperands(op).forEach((operand) => isDrawn.add(operand)));
  const members = side.ops.map(() => []);
  side.ops.filter((op) => isDrawn.has(op)).forEach((op) => members[op.kernel].push(op));
  const units = members.filter((ops) => ops.length).map((ops) => ({ ops, isFold: false }));
  return units.sort((a, b) => a.ops[0].task - b.ops[0].task);
}

// Keeps what changed, what that reads directly, and the ops in `opened`. The rest is folded.
function folded(units, opened) {
  const unitOf = new Map(units.flatMap((unit) => unit.ops.map((op) => [op, unit])));
  const sources = (unit) =>
    unit.ops.flatMap(drawnOperands).map((op) => unitOf.get(op)).filter((other) => other !== unit);
  const shown = new Set(units.filter((unit) => unit.ops.some((op) => opened.has(op))));
  for (const unit of units.filter((unit) => unit.ops.some((op) => !op.counterpart))) {
    [unit, ...sources(unit)].forEach((each) => shown.add(each));
  }

  // A stretch has the hidden units with equally many shown stretches below them, so that no path
  // leaves it and comes back.
  const depths = new Map();
  const stretches = new Map();
  for (const unit of [...units].reverse()) {
    const depth = depths.get(unit) ?? 0;
    for (const source of sources(unit)) {
      const step = shown.has(unit) && !shown.has(source) ? 1 : 0;
      depths.set(source, Math.max(depths.get(source) ?? 0, depth + step));
    }
    if (shown.has(unit)) continue;
    if (!stretches.has(depth)) stretches.set(depth, []);
    stretches.get(depth).push(unit);
  }

  const result = [...shown];
  for (const stretch of stretches.values()) {
    const ops = stretch.flatMap((unit) => unit.ops).sort((a, b) => a.id - b.id);
    result.push(...(ops.length < SHORTEST_FOLD ? stretch : [{ ops, isFold: true }]));
  }
  return result.sort((a, b) => a.ops.at(-1).id - b.ops.at(-1).id);
}
