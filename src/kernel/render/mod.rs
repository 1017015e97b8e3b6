//! Loops as source code. The dialects differ only in how iterations reach threads.

mod cpu;
mod cuda;
mod entry;
mod guards;
mod statements;
mod vectors;

use super::body::{Id, Node};
use super::loops::Nest;
use super::scalar::{binary, storage_type};
use crate::ir::{DType, Reduction, Type};
pub(super) use cpu::{cpu, cpu_rows, cpu_scatter};
pub(super) use cuda::{cuda, cuda_rows};
pub(super) use entry::{Routine, entry};

/// Stands for the entry point until the source, and so its hash, is known.
pub(super) const ENTRY: &str = "ENTRY_POINT";

/// A kernel's operands, which are `x0`, `x1`, ... in its source, and its results, `y0`, `y1`, ...
pub(super) struct Buffers {
    pub operands: Vec<Type>,
    pub results: Vec<Type>,
}

impl Buffers {
    fn parameters(&self) -> String {
        let pointer = |(k, ty): (usize, &Type), qualifier: &str, letter: char| {
            format!("{qualifier}{}* __restrict {letter}{k}", storage_type(ty.dtype))
        };
        let operands = self.operands.iter().enumerate().map(|each| pointer(each, "const ", 'x'));
        let results = self.results.iter().enumerate().map(|each| pointer(each, "", 'y'));
        operands.chain(results).collect::<Vec<_>>().join(", ")
    }
}

fn total_of(nest: &Nest, total: Id) -> Reduction {
    let Node::Total(kind, _) = nest.body[total] else { unreachable!("it is a total") };
    kind
}

/// Two partial results as one.
fn combined(kind: Reduction, dtype: DType, a: &str, b: &str) -> String {
    binary(kind.step(), dtype, a, b)
}

/// Indented lines.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Code {
    text: String,
    depth: usize,
}

impl Code {
    /// The inside of a function.
    fn body() -> Code {
        Code { depth: 1, ..Code::default() }
    }

    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line, "\n"]));
    }

    fn open(&mut self, head: &str) {
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
    }

    /// Ends blocks until this many are left open.
    fn close_to(&mut self, depth: usize) {
        while self.depth > depth {
            self.depth -= 1;
            self.line("}");
        }
    }
}
