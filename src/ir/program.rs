//! A graph with its signature.

use std::sync::Arc;

use super::{Cond, Graph, Op, Type, Value};

/// A typed graph with NumPy's meaning, its inputs and its outputs.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) inputs: Vec<Input>,
    pub(crate) graph: Graph,
    pub(crate) outputs: Vec<Value>,
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) assertions: Vec<Assertion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Input {
    pub name: Arc<str>,
    /// `None` for an `int` input. A named dimension takes its value from the first axis that
    /// has it for its whole length.
    pub ty: Option<Type>,
}

/// What the sizes of a call must satisfy. It is checked, in order, before any array work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Requirement {
    pub cond: Cond,
    pub message: String,
    /// Whether NumPy would raise `IndexError` here, and not `ValueError`.
    pub about_index: bool,
}

/// A `bool` of rank 0 that is false when an index array is out of range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Assertion {
    pub holds: Value,
    pub message: String,
}

impl Program {
    /// No inputs, ops or outputs.
    pub(crate) fn empty() -> Program {
        Program {
            inputs: Vec::new(),
            graph: Graph::default(),
            outputs: Vec::new(),
            requirements: Vec::new(),
            assertions: Vec::new(),
        }
    }

    /// The name and the type of each input, in order. An `int` input has no type.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = (&str, Option<&Type>)> {
        self.inputs.iter().map(|input| (&*input.name, input.ty.as_ref()))
    }

    /// The values that a call must compute: the outputs, then the assertions.
    pub(crate) fn roots(&self) -> Vec<Value> {
        self.outputs.iter().copied().chain(self.assertions.iter().map(|a| a.holds)).collect()
    }

    pub(crate) fn calls_host(&self) -> bool {
        let mut ops = self.graph.values().map(|value| &self.graph[value].op);
        ops.any(|op| matches!(op, Op::Opaque { call, .. } if call.is_of_host()))
    }

    /// The same signature over another graph, less what `roots` do not need.
    /// They stand for [`Program::roots`].
    pub(crate) fn with_graph(&self, graph: &Graph, roots: &[Value]) -> Program {
        let mut live = Graph::default();
        let mut outputs = live.import(graph, roots, |_| None);
        let checks = outputs.split_off(self.outputs.len());
        let assertions = self.assertions.iter().zip(checks);
        Program {
            inputs: self.inputs.clone(),
            graph: live,
            outputs,
            requirements: self.requirements.clone(),
            assertions: assertions.map(|(old, holds)| Assertion { holds, ..old.clone() }).collect(),
        }
    }
}
