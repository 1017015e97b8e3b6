//! Facts about a program as it was written, which its core ops no longer show.

use std::ops::Range;

use super::{Builder, Index, Operand, Update};
use crate::error::{Result, Span};
use crate::ir::{Program, Value};

/// One `get`, `set`, `inc` or `inc_once`.
#[derive(Clone, Debug)]
pub(crate) struct Subscripted {
    pub x: Value,
    pub items: Vec<Index>,
    /// `None` for a `get`.
    pub write: Option<(Update, Operand)>,
    pub result: Value,
    /// The positions of the nodes that spell it.
    pub nodes: Range<usize>,
    pub span: Option<Span>,
}

/// One backward pass.
#[derive(Clone, Debug)]
pub(crate) struct Gradient {
    pub y: Value,
    pub xs: Vec<Value>,
    /// The positions of the nodes that spell it.
    pub nodes: Range<usize>,
    pub span: Option<Span>,
}

/// In the order in which they were written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub subscripts: Vec<Subscripted>,
    pub gradients: Vec<Gradient>,
}

/// A program with its notes. Its graph is the builder's own: unused and equal nodes are still
/// there, and a cast to the same dtype stands for an op that made no node of its own.
pub(crate) struct Written {
    pub program: Program,
    pub notes: Notes,
}

impl Builder {
    /// A builder that takes notes, for [`Builder::into_written`].
    pub(crate) fn noting() -> Builder {
        Builder { notes: Some(Notes::default()), ..Builder::default() }
    }

    /// `finished` is what [`Builder::finish`] gave for these outputs.
    pub(crate) fn into_written(self, finished: Program, outputs: Vec<Value>) -> Written {
        let program =
            Program { graph: self.graph, outputs, assertions: self.assertions, ..finished };
        Written { program, notes: self.notes.unwrap_or_default() }
    }

    /// Runs the public op for a subscript.
    pub(super) fn subscripted(
        &mut self,
        (x, items): (Value, &[Index]),
        write: Option<(Update, &Operand)>,
        build: impl FnOnce(&mut Builder) -> Result<Value>,
    ) -> Result<Value> {
        let first = self.graph.len();
        let result = self.op(build)?;
        if let Some(notes) = &mut self.notes {
            let (items, write) = (items.to_vec(), write.map(|(kind, v)| (kind, v.clone())));
            let (nodes, span) = (first..self.graph.len(), self.span);
            notes.subscripts.push(Subscripted { x, items, write, result, nodes, span });
        }
        Ok(result)
    }

    /// Notes the backward pass that made the nodes from `first` on.
    pub(super) fn note_gradient(&mut self, y: Value, xs: &[Value], first: usize) {
        if let Some(notes) = &mut self.notes {
            let (nodes, span) = (first..self.graph.len(), self.span);
            notes.gradients.push(Gradient { y, xs: xs.to_vec(), nodes, span });
        }
    }
}
