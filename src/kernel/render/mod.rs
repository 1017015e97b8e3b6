//! Loops as source code. The dialects differ only in how iterations reach threads.

mod buffers;
mod cpu;
mod entry;
mod gpu;
mod guards;
mod statements;
mod vectors;

use super::body::{Id, Node};
use super::loops::Nest;
use super::scalar::binary;
use crate::ir::{DType, Reduction};
pub(super) use buffers::Buffers;
pub(super) use cpu::{cpu, cpu_rows, cpu_scatter};
pub(super) use entry::{Entry, Routine, entry, settings};
pub(super) use gpu::{gpu, gpu_rows};

/// Stands for the entry point until the source, and so its hash, is known.
pub(super) const ENTRY: &str = "ENTRY_POINT";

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
