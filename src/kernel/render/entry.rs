//! The entry point, which hands each block to its routine.

use super::gpu::VECTORS;
use super::{Buffers, Code, ENTRY};
use crate::kernel::{Dialect, Launch};

/// The code for one region: a function of its buffers and of the number of a `block`. On a GPU
/// it also gets the thread's `seat` in that block.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Routine {
    pub(super) parameters: String,
    pub(super) body: Code,
    pub(super) blocks: i64,
    pub(super) threads: i64,
    /// On a CPU, for each result, the operand over which it may be written.
    pub(super) reused: Vec<Option<usize>>,
}

pub(in crate::kernel) struct Entry {
    /// The routines and, unless MLX writes that, the entry point.
    pub code: String,
    /// The statements of the entry point.
    pub body: String,
    pub launch: Launch,
}

/// What must stand first in a source.
pub(in crate::kernel) fn settings(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::C | Dialect::Cuda => "",
        Dialect::Metal => "#pragma METAL fp contract(off)\n\n",
    }
}

/// Each routine comes with its uses. A use has the position of each of its buffers in `buffers`.
pub(in crate::kernel) fn entry(
    routines: &[(Routine, Vec<Vec<usize>>)],
    buffers: &Buffers,
    dialect: Dialect,
) -> Entry {
    let (mut code, mut body, threads) = (Code::default(), Code::body(), routines[0].0.threads);
    let mentions = |word| routines.iter().any(|(routine, _)| routine.body.text.contains(word));
    let (qualifiers, mut place, mut passed) = match dialect {
        Dialect::C => ("static", "long block", ""),
        Dialect::Cuda | Dialect::Metal => ("INLINE", "unsigned block, unsigned seat", ", seat"),
    };
    match dialect {
        Dialect::C => {}
        Dialect::Cuda => body.line("const unsigned block = blockIdx.x, seat = threadIdx.x;"),
        Dialect::Metal => {
            body.line("const unsigned block = threadgroup_position_in_grid.x;");
            body.line("const unsigned seat = thread_position_in_threadgroup.x;");
            // Only the entry point may declare what the threads share.
            if mentions("shared") {
                body.line(&format!("threadgroup long shared[{threads}];"));
                place = "unsigned block, unsigned seat, threadgroup long* shared";
                passed = ", seat, shared";
            }
        }
    }
    let blocks = write_calls(&mut body, routines, |k| buffers.argument(k, dialect), passed);

    if mentions("Vector<") {
        code.text += VECTORS;
    }
    for (number, (Routine { parameters, body, .. }, _)) in routines.iter().enumerate() {
        let head = format!("{qualifiers} void routine{number}({parameters}, {place})");
        code.text += &format!("{head} {{\n{}}}\n\n", body.text);
    }
    if dialect == Dialect::C {
        code.line("// For each result, the operand whose buffer it may take, or -1.");
        code.line(&format!("const int {ENTRY}_reuses[] = {{{}}};\n", reuses(routines, buffers)));
    }
    let head = match dialect {
        Dialect::C => Some(format!("void {ENTRY}(void* const* buffers, long block)")),
        Dialect::Cuda => Some(format!(
            "extern \"C\" __global__ void __launch_bounds__({threads}) {ENTRY}({})",
            buffers.parameters(dialect, &[])
        )),
        Dialect::Metal => None,
    };
    code.text.extend(head.map(|head| format!("{head} {{\n{}}}\n", body.text)));
    let launch = Launch { blocks: blocks.try_into().unwrap_or(u32::MAX), threads: threads as u32 };
    Entry { code: code.text, body: body.text, launch }
}

/// Routines run side by side, so an operand that two of them read cannot be overwritten.
fn reuses(routines: &[(Routine, Vec<Vec<usize>>)], buffers: &Buffers) -> String {
    let uses =
        || routines.iter().flat_map(|(routine, uses)| uses.iter().map(move |x| (routine, x)));
    let mut readers = vec![0; buffers.operands.len() + buffers.results.len()];
    uses().flat_map(|(_, positions)| positions).for_each(|&position| readers[position] += 1);
    let mut reuses = vec!["-1".to_owned(); buffers.results.len()];
    for (routine, positions) in uses() {
        let results = &positions[positions.len() - routine.reused.len()..];
        for (result, operand) in results.iter().zip(&routine.reused) {
            if let Some(operand) = operand.map(|k| positions[k]).filter(|&k| readers[k] == 1) {
                reuses[result - buffers.operands.len()] = operand.to_string();
            }
        }
    }
    reuses.join(", ")
}

/// Gives the number of blocks. `passed` is what a routine takes after the block's number.
fn write_calls(
    code: &mut Code,
    routines: &[(Routine, Vec<Vec<usize>>)],
    pointer: impl Fn(usize) -> String,
    passed: &str,
) -> i64 {
    let mut first = 0;
    for (number, (Routine { blocks, .. }, uses)) in routines.iter().enumerate() {
        let end = first + blocks * uses.len() as i64;
        let mut block = if first == 0 { "block".to_owned() } else { format!("(block - {first})") };
        if routines.len() > 1 {
            code.open(&format!("{}if (block < {end})", if first == 0 { "" } else { "else " }));
        }
        if uses.len() > 1 {
            code.line(&format!("const unsigned use = {block} / {blocks};"));
            block = format!("{block} % {blocks}");
        }
        let argument = |k: usize| chosen(uses.iter().map(|each| pointer(each[k])).collect());
        let arguments: Vec<String> = (0..uses[0].len()).map(argument).collect();
        code.line(&format!("routine{number}({}, {block}{passed});", arguments.join(", ")));
        code.close_to(1);
        first = end;
    }
    first
}

/// The pointer that belongs to the `use`.
fn chosen(mut pointers: Vec<String>) -> String {
    let last = pointers.pop().expect("a routine has a use");
    let others = pointers.iter().enumerate().filter(|(_, pointer)| **pointer != last);
    others.map(|(k, pointer)| format!("use == {k} ? {pointer} : ")).collect::<String>() + &last
}
