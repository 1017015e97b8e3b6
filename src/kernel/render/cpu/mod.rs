//! C for a CPU.

mod rows;
mod scatter;

use super::statements::{self, Style};
use super::{Buffers, Code, Routine};
use crate::kernel::Dialect;
use crate::kernel::body::{Id, Node};
use crate::kernel::element::element_count;
use crate::kernel::loops::{Nest, RowTiling, Tiling, reusable};
use crate::kernel::scalar::storage_type;
pub(in crate::kernel) use scatter::cpu_scatter;

/// Signed overflow wraps in a kernel, so a narrower counter would keep loops from being vectorized.
/// No load is conditional, because gcc 12 mixes up the lanes of interleaved loads under a mask.
const STYLE: Style = Style {
    index_type: "long",
    narrow_type: "int",
    vector_bytes: 0,
    skips_loads: false,
    defers_additions: false,
    copies: &[],
    picks: &[],
    given: &[],
    wanted: &[],
};

/// The width of the vectors that compilers prefer.
const VECTOR_BYTES: i64 = 32;

/// The most operands that a nest copies to its stack.
const MAX_COPIES: usize = 4;

pub(in crate::kernel) fn cpu(tiling: &Tiling, buffers: &Buffers) -> Routine {
    let parts: Vec<_> = tiling.nests.iter().map(|nest| vec![nest]).collect();
    let mut reused = reusable(&parts, &buffers.operands, &buffers.results);
    // A repeated step would read what it has overwritten.
    if tiling.nests.iter().any(|nest| repeats_steps(tiling, nest, lanes(buffers))) {
        reused.fill(None);
    }
    in_tiles(tiling, buffers, reused, |code| {
        tiling.nests.iter().for_each(|nest| Writer { code, tiling, nest, buffers }.write())
    })
}

pub(in crate::kernel) fn cpu_rows(rows: &RowTiling, buffers: &Buffers) -> Routine {
    let parts = rows.passes.iter().map(|passes| passes.all().map(|pass| &pass.nest).collect());
    let reused = reusable(&Vec::from_iter(parts), &buffers.operands, &buffers.results);
    in_tiles(&rows.tiling, buffers, reused, |code| {
        for (nest, passes) in rows.tiling.nests.iter().zip(&rows.passes) {
            rows::write(Writer { code, tiling: &rows.tiling, nest, buffers }, rows, passes);
        }
    })
}

fn in_tiles(
    tiling: &Tiling,
    buffers: &Buffers,
    reused: Vec<Option<usize>>,
    write: impl Fn(&mut Code),
) -> Routine {
    routine(buffers, reused, |code| {
        let mut blocks = 1;
        for (number, tiles) in tiling.tiles().enumerate().rev().filter(|&(_, tiles)| tiles > 1) {
            let (first, side) = (format!("first{number}"), tiling.tile[number]);
            code.line(&format!("const long {first} = block / {blocks} % {tiles} * {side};"));
            blocks *= tiles;
        }
        write(code);
        blocks
    })
}

/// `write_block` gives the number of blocks.
fn routine(
    buffers: &Buffers,
    reused: Vec<Option<usize>>,
    write_block: impl Fn(&mut Code) -> i64,
) -> Routine {
    let mut body = Code::body();
    let blocks = write_block(&mut body);
    body.close_to(1);
    Routine {
        parameters: buffers.parameters(Dialect::C, &reused),
        body,
        blocks,
        threads: 1,
        reused,
    }
}

/// How many steps fill a vector.
fn lanes(buffers: &Buffers) -> i64 {
    let types = buffers.operands.iter().chain(&buffers.results);
    VECTOR_BYTES / types.map(|ty| ty.dtype.bytes()).min().unwrap_or(1) as i64
}

/// Whether the inner loop ends with a whole vector that overlaps the one before.
fn repeats_steps(tiling: &Tiling, nest: &Nest, lanes: i64) -> bool {
    nest.loops.iter().rposition(|each| !each.is_unrolled).is_some_and(|inner| {
        let count = nest.loops[inner].count();
        tiling.tile[inner] >= tiling.counts[inner] && count > lanes && count % lanes != 0
    })
}

/// Writes the part of a nest that lies in the block's tile.
struct Writer<'a> {
    code: &'a mut Code,
    tiling: &'a Tiling,
    nest: &'a Nest,
    buffers: &'a Buffers,
}

impl Writer<'_> {
    fn write(&mut self) {
        let (depth, loops) = (self.code.depth, &self.nest.loops);
        self.code.open("");
        let mut order: Vec<usize> = (0..loops.len()).filter(|&k| !loops[k].is_unrolled).collect();
        let bounds: Vec<_> = (0..loops.len()).map(|number| self.bounds(number)).collect();
        let inner = order.pop();
        let across = self.tiling.across;
        order.retain(|&number| Some(number) != across);
        order.iter().for_each(|&number| self.open_loop(number, &bounds));
        let mut copies = Vec::new();
        if let (Some(inner), Some(across)) = (inner, across) {
            copies = self.copy_transposed(inner, across, &bounds);
            self.open_loop(across, &bounds);
        }
        if let Some(inner) = inner {
            self.open_inner_loop(inner, &bounds);
        }
        statements::write(self.code, self.nest, self.buffers, Style { copies: &copies, ..STYLE });
        self.code.close_to(depth);
    }

    /// The start and the end of a loop within the tile.
    fn bounds(&mut self, number: usize) -> (String, String) {
        let (range, side) = (&self.nest.loops[number].range, self.tiling.tile[number]);
        let (start, end) = (range.start, range.end);
        if side >= self.tiling.counts[number] {
            return (start.to_string(), end.to_string());
        }
        let (first, past) = (format!("first{number}"), format!("first{number} + {side}"));
        self.code.line(&format!(
            "const long start{number} = {first} > {start} ? {first} : {start}, \
             end{number} = {past} < {end} ? {past} : {end};"
        ));
        (format!("start{number}"), format!("end{number}"))
    }

    fn open_loop(&mut self, number: usize, bounds: &[(String, String)]) {
        let (i, (start, end)) = (format!("i{number}"), &bounds[number]);
        self.code.open(&format!("for (long {i} = {start}; {i} < {end}; {i}++)"));
    }

    fn open_inner_loop(&mut self, number: usize, bounds: &[(String, String)]) {
        let lanes = lanes(self.buffers);
        let (count, (start, end)) = (self.nest.loops[number].count(), &bounds[number]);
        if count == 1 || self.nest.stores.iter().any(|store| !store.when.is_empty()) {
            self.open_loop(number, bounds);
            // An edge is not worth the time that it takes to vectorize it, and this prevents that.
            return self.code.line("__asm__(\"\");");
        }
        if !repeats_steps(self.tiling, self.nest, lanes) {
            self.before_vector_loop();
            return self.open_loop(number, bounds);
        }
        // The steps that fill no vector are done, with some before them again, as a whole one.
        self.code.line("#pragma GCC unroll 1");
        self.code.open("for (int tail = 0; tail < 2; tail++)");
        self.code.line(&format!(
            "const long base = tail ? {end} - {lanes} : {start}, vectors = tail ? 1 : {};",
            count / lanes
        ));
        self.before_vector_loop();
        self.code.open(&format!("for (long step = 0; step < vectors * {lanes}; step++)"));
        self.code.line(&format!("const long i{number} = base + step;"));
    }

    fn before_vector_loop(&mut self) {
        self.code.line("#pragma GCC ivdep");
        // Unrolled, a short loop would no longer be vectorized.
        self.code.line("#pragma GCC unroll 1");
    }

    /// Copies the tile of each operand that lies along `across` to the stack, row by row. Read in
    /// place, its rows could all compete for the same few lines of the cache.
    fn copy_transposed(
        &mut self,
        inner: usize,
        across: usize,
        bounds: &[(String, String)],
    ) -> Vec<(Id, String)> {
        let (nest, mut copies) = (self.nest, Vec::new());
        for &id in &nest.nodes {
            let Node::Load { operand, offset, dtype } = &nest.body[id] else { continue };
            let counters: Vec<_> = nest.counters(offset).collect();
            let step = |number| counters.iter().find(|x| x.0 == number).map_or(0, |x| x.1.abs());
            let is_plain = counters.len() == offset.terms.len()
                && nest.body.is_within(offset, element_count(&self.buffers.operands[*operand]));
            if !is_plain || step(across) == 0 || step(inner) <= step(across) {
                continue;
            }
            // The padding of a row keeps its neighbours in other lines.
            let (name, tile) = (format!("copy{}", copies.len()), &self.tiling.tile);
            let (rows, columns) = (tile[inner], tile[across] + 64 / dtype.bytes() as i64);
            self.code.line(&format!("{} {name}[{rows}][{columns}];", storage_type(*dtype)));
            let [row, column] = [inner, across].map(|k| format!("i{k} - {}", bounds[k].0));
            let place = format!("{name}[{row}][{column}]");
            let terms: String =
                counters.iter().map(|(k, times)| format!(" + i{k} * {times}")).collect();
            let depth = self.code.depth;
            self.open_loop(inner, bounds);
            self.open_loop(across, bounds);
            self.code.line(&format!("{place} = x{operand}[{}{terms}];", offset.constant));
            self.code.close_to(depth);
            copies.push((id, place));
            if copies.len() == MAX_COPIES {
                break;
            }
        }
        copies
    }
}
