//! A scatter, in which each block adds into its own stretch of the result.

use super::{STYLE, routine};
use crate::kernel::loops::ScatterTiling;
use crate::kernel::render::statements::{self, Style};
use crate::kernel::render::{Buffers, Routine};

pub(in crate::kernel) fn cpu_scatter(loops: &ScatterTiling, buffers: &Buffers) -> Routine {
    let ScatterTiling { nest, outer, head, start, length, total } = loops;
    let blocks = (total + length - 1) / length;
    routine(buffers, vec![None], |code| {
        code.line(&format!(
            "const long first = block * {length}, \
             end = first + {length} < {total} ? first + {length} : {total};"
        ));
        code.line("for (long k = first; k < end; k++) y0[k] = 0;");
        for (number, each) in nest.loops.iter().enumerate() {
            if number == *outer && blocks > 1 {
                code.line("long start;");
                code.open("");
                let written =
                    statements::write(code, head, buffers, Style { wanted: &[*start], ..STYLE });
                code.line(&format!("start = {};", written.wanted[0]));
                code.close_to(code.depth - 1);
                code.line("if (start < first || start >= end) continue;");
            }
            if number >= *outer && number + 1 == nest.loops.len() {
                code.line("#pragma GCC ivdep");
            }
            let i = format!("i{number}");
            code.open(&format!("for (long {i} = 0; {i} < {}; {i}++)", each.count()));
        }
        statements::write(code, nest, buffers, STYLE);
        blocks
    })
}
