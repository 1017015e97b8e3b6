//! CUDA C++ with no header, and Metal's language.

mod rows;

use std::collections::BTreeSet;

use super::statements::{self, Style};
use super::{Buffers, Code, Routine};
use crate::kernel::Dialect;
use crate::kernel::body::Index;
use crate::kernel::loops::{Grid, Nest, Part, THREADS, VECTOR_BYTES};
pub(in crate::kernel) use rows::gpu_rows;

pub(super) const VECTORS: &str = "\
template <class T, int N> struct alignas(sizeof(T) * N) Vector {
  typedef T Element;
  T at[N];
};
template <class V, class... T> __device__ inline V pack(T... lanes) {
  return V{{(typename V::Element)lanes...}};
}

";

pub(in crate::kernel) fn gpu(grid: &Grid, buffers: &Buffers, dialect: Dialect) -> Routine {
    let blocks: i64 = grid.parts.iter().map(|part| part.blocks).sum();
    let write_parts = |code: &mut Code| {
        let (mut first, mut aligned) = (0, BTreeSet::new());
        for part in &grid.parts {
            let otherwise = if first == 0 { "" } else { "else " };
            code.open(&format!("{otherwise}if (block < {})", first + part.blocks));
            aligned.extend(write_part(code, part, first, buffers, dialect));
            code.close_to(1);
            first += part.blocks;
        }
        aligned
    };
    let unaligned = |code: &mut Code| write_plain(code, &grid.plain, blocks, buffers);
    routine(buffers, dialect, (blocks, THREADS), write_parts, unaligned)
}

/// `write_main` gives the operands that must be aligned for its code to run.
fn routine(
    buffers: &Buffers,
    dialect: Dialect,
    (blocks, threads): (i64, i64),
    write_main: impl Fn(&mut Code) -> BTreeSet<usize>,
    write_unaligned: impl Fn(&mut Code),
) -> Routine {
    let (mut body, mut main) = (Code::body(), Code::body());
    let aligned = write_main(&mut main);
    if !aligned.is_empty() {
        let addresses: Vec<_> = aligned.iter().map(|k| format!("(unsigned long)x{k}")).collect();
        body.line("// A slice of another array may start anywhere.");
        body.open(&format!("if (({}) % {VECTOR_BYTES} != 0)", addresses.join(" | ")));
        write_unaligned(&mut body);
        body.line("return;");
        body.close_to(1);
    }
    body.text += &main.text;
    Routine {
        parameters: buffers.parameters(dialect, &[]),
        body,
        blocks,
        threads,
        reused: Vec::new(),
    }
}

/// Gives the operands that must be aligned.
fn write_part(
    code: &mut Code,
    part: &Part,
    first_block: i64,
    buffers: &Buffers,
    dialect: Dialect,
) -> Vec<usize> {
    let Part { nest, blocks, repeats } = part;
    let (index_type, count) = (index_type(nest, blocks * THREADS * repeats), nest.iterations());
    let ty = format!("unsigned {index_type}");
    let mut row = match first_block {
        0 => format!("({ty})block"),
        _ => format!("({ty})(block - {first_block})"),
    };
    if *repeats > 1 {
        code.line("#pragma unroll 8");
        code.open(&format!("for (int turn = 0; turn < {repeats}; turn++)"));
        row = format!("({row} * {repeats} + turn)");
    }
    code.line(&format!("{ty} t = {row} * {THREADS} + seat;"));
    let has_spares = count % (THREADS * repeats) != 0;
    if has_spares && nest.additions().next().is_some() {
        code.line(&format!("if (t >= {count}u) return;"));
    } else if has_spares {
        // Spare threads repeat the last iteration, so that no branch stands between the loads.
        code.line(&format!("t = t < {count}u ? t : {}u;", count - 1));
    }
    write_iteration(code, nest, buffers, style(index_type, vector_bytes(dialect)))
}

fn write_plain(code: &mut Code, nest: &Nest, blocks: i64, buffers: &Buffers) {
    let (depth, count, threads) = (code.depth, nest.iterations(), blocks * THREADS);
    let index_type = index_type(nest, count + threads);
    let first = format!("unsigned {index_type} t = block * {THREADS} + seat");
    code.line("#pragma unroll 1");
    code.open(&format!("for ({first}; t < {count}u; t += {threads}u)"));
    write_iteration(code, nest, buffers, style(index_type, 0));
    code.close_to(depth);
}

/// As in MLX's own Metal kernels, a thread there moves adjacent elements one by one, and the
/// compiler may join them. So its operands need no alignment.
fn vector_bytes(dialect: Dialect) -> i64 {
    if dialect == Dialect::Metal { 0 } else { VECTOR_BYTES }
}

fn style(index_type: &'static str, vector_bytes: i64) -> Style<'static> {
    Style {
        index_type,
        narrow_type: index_type,
        vector_bytes,
        skips_loads: true,
        defers_additions: false,
        copies: &[],
        picks: &[],
        given: &[],
        wanted: &[],
    }
}

/// Iteration number `t`.
fn write_iteration(code: &mut Code, nest: &Nest, buffers: &Buffers, style: Style) -> Vec<usize> {
    write_counters(code, nest, false, "t", style);
    statements::write(code, nest, buffers, style).aligned
}

/// Takes the number of an iteration apart, for the loops along the row or for the others.
fn write_counters(code: &mut Code, nest: &Nest, in_row: bool, variable: &str, style: Style) {
    let mut inner = 1;
    for number in nest.rolled().rev().filter(|&number| nest.loops[number].is_in_row == in_row) {
        let each = &nest.loops[number];
        let mut step =
            if inner == 1 { variable.to_owned() } else { format!("{variable} / {inner}u") };
        inner *= each.count();
        if inner < nest.steps(in_row) {
            step += &format!(" % {}u", each.count());
        }
        if each.range.start > 0 {
            step += &format!(" + {}", each.range.start);
        }
        code.line(&format!("const {} i{number} = {step};", style.index_type));
    }
}

/// A GPU's 64-bit arithmetic is slow, so `int` is used if it holds every partial sum of an index.
fn index_type(nest: &Nest, iterations: i64) -> &'static str {
    let magnitude = |index: &Index| {
        let term = |&(node, times): &(_, i64)| nest.body.bounds(&Index::of(node)).1 * times.abs();
        index.terms.iter().map(term).sum::<i64>() + index.constant.abs()
    };
    let indices = nest.nodes.iter().filter_map(|&id| nest.body[id].index());
    let indices = indices.chain(nest.stores.iter().map(|store| &store.offset));
    let largest = indices.map(magnitude).fold(iterations, i64::max);
    if largest < i64::from(i32::MAX) - VECTOR_BYTES { "int" } else { "long" }
}
