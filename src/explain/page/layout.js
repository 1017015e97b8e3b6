// A layered layout of an acyclic graph. A box is { width, height, from }, where `from` lists the
// boxes that it reads.

const GAP = 14;
const SWEEPS = 6;
// Each sweep draws boxes this much toward the middle, or a repeated pattern would drift sideways.
const PULL = 0.1;

// The boxes with each after those that it reads, and otherwise in the given order.
function operandsFirst(boxes) {
  const [done, pending] = [new Set(), [...boxes].reverse()];
  while (pending.length) {
    const box = pending.at(-1);
    const missing = done.has(box) ? [] : box.from.filter((source) => !done.has(source));
    if (missing.length) missing.reverse().forEach((source) => pending.push(source));
    else done.add(pending.pop());
  }
  return [...done];
}

// Gives each box a `rank`: just above its first reader, or 0 if it `staysOnTop`.
function rank(boxes) {
  const ordered = operandsFirst(boxes);
  const firstReader = new Map();
  for (const box of ordered) box.rank = box.from.reduce((most, x) => Math.max(most, x.rank + 1), 0);
  for (const box of ordered.reverse()) {
    if (firstReader.has(box) && !box.staysOnTop) box.rank = firstReader.get(box) - 1;
    for (const x of box.from) firstReader.set(x, Math.min(firstReader.get(x) ?? Infinity, box.rank));
  }
}

// Gives ranked boxes the `x` and `y` of their centres, and returns the size of the whole. Each box
// gets `routes`: for each source, the bends in the rows between them.
function place(boxes, rowGap) {
  const rows = [];
  const add = (box) => {
    (rows[box.rank] ??= []).push(Object.assign(box, { above: [], below: [] }));
    return box;
  };
  const link = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  for (const box of operandsFirst(boxes)) {
    add(box).routes = new Map();
    for (const source of box.from) {
      // The edges of one source share their bends.
      source.bends ??= [];
      for (let rank = source.rank + 1 + source.bends.length; rank < box.rank; rank++) {
        const bend = add({ rank, width: 0, height: 0 });
        link(source.bends.at(-1) ?? source, bend);
        source.bends.push(bend);
      }
      const route = source.bends.slice(0, box.rank - source.rank - 1);
      link(route.at(-1) ?? source, box);
      box.routes.set(source, route);
    }
  }

  rows.forEach((row) => settle(row, () => 0));
  for (let sweep = 0; sweep < 2 * SWEEPS; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const row of (isDown ? rows : [...rows].reverse()).filter(Boolean)) {
      const wish = (box) => meanX(isDown ? box.above : box.below) ?? box.x;
      if (sweep < SWEEPS) row.sort((a, b) => wish(a) - wish(b));
      const between = (box) => meanX([...box.above, ...box.below]) ?? box.x;
      settle(row, (box) => (1 - PULL) * (sweep < SWEEPS ? wish(box) : between(box)));
    }
  }

  const all = rows.flat();
  const left = all.reduce((least, box) => Math.min(least, box.x - box.width / 2), Infinity);
  let [width, top] = [0, 0];
  for (const row of rows.filter(Boolean)) {
    const height = row.reduce((most, box) => Math.max(most, box.height), 0);
    for (const box of row) {
      Object.assign(box, { x: box.x - left, y: top + height / 2, rowHeight: height });
      width = Math.max(width, box.x + box.width / 2);
    }
    top += height + rowGap;
  }
  return { width, height: top - rowGap };
}

function meanX(boxes) {
  return boxes.length ? boxes.reduce((sum, box) => sum + box.x, 0) / boxes.length : null;
}

// Moves the boxes of a row as near to their wishes as their order allows. Boxes that would overlap
// join into a block, which lies where their wishes balance.
function settle(row, wish) {
  const blocks = [];
  let edge = 0;
  const packed = row.map((box) => (edge += box.width + GAP) - box.width / 2);
  row.forEach((box, k) => {
    const block = { sum: wish(box) - packed[k], count: 1 };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).count > block.sum / block.count) {
      const { sum, count } = blocks.pop();
      block.sum += sum;
      block.count += count;
    }
    blocks.push(block);
  });
  const shifts = blocks.flatMap(({ sum, count }) => Array(count).fill(sum / count));
  row.forEach((box, k) => (box.x = packed[k] + shifts[k]));
}
