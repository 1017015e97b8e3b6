//! C for a CPU.

use super::statements::{self, Style};
use super::{Buffers, Code, ENTRY};
use crate::kernel::Launch;
use crate::kernel::loops::{Nest, Tiling};

/// Signed overflow wraps in a kernel, so a narrower counter would keep loops from being vectorized.
const STYLE: Style = Style { index_type: "long long", vector_bytes: 0 };

pub(in crate::kernel) fn cpu(tiling: &Tiling, buffers: &Buffers) -> (String, Launch) {
    let mut code = Code::default();
    code.open(&format!("static void tile({}, long long block)", buffers.parameters()));
    let mut blocks = 1;
    for (number, tiles) in tiling.tiles().enumerate().rev().filter(|&(_, tiles)| tiles > 1) {
        let side = tiling.tile[number];
        code.line(&format!("const long long first{number} = block / {blocks} % {tiles} * {side};"));
        blocks *= tiles;
    }
    for nest in &tiling.nests {
        write_nest(&mut code, tiling, nest, buffers);
    }
    code.close_to(0);

    code.line("");
    code.open(&format!("void {ENTRY}(void* const* buffers, long long block)"));
    let count = buffers.operands.len() + buffers.results.len();
    let pointers: String = (0..count).map(|k| format!("buffers[{k}], ")).collect();
    code.line(&format!("tile({pointers}block);"));
    code.close_to(0);
    (code.text, Launch { blocks: u32::try_from(blocks).unwrap_or(u32::MAX), threads: 1 })
}

/// The part of the nest that lies in the block's tile.
fn write_nest(code: &mut Code, tiling: &Tiling, nest: &Nest, buffers: &Buffers) {
    let depth = code.depth;
    code.open("");
    let innermost = nest.loops.iter().rposition(|each| !each.is_unrolled);
    for (number, each) in nest.loops.iter().enumerate().filter(|(_, each)| !each.is_unrolled) {
        let (i, first, side) =
            (format!("i{number}"), format!("first{number}"), tiling.tile[number]);
        let (mut start, mut end) = (each.range.start.to_string(), each.range.end.to_string());
        if side < tiling.counts[number] {
            code.line(&format!(
                "const long long end{number} = {first} + {side} < {end} ? {first} + {side} : {end};"
            ));
            start =
                if start == "0" { first } else { format!("{first} > {start} ? {first} : {start}") };
            end = format!("end{number}");
        }
        if Some(number) == innermost {
            // Unrolled, a short loop would no longer be vectorized.
            code.line("#pragma GCC ivdep");
            code.line("#pragma GCC unroll 1");
        }
        code.open(&format!("for (long long {i} = {start}; {i} < {end}; {i}++)"));
    }
    statements::write(code, nest, buffers, STYLE);
    code.close_to(depth);
}
