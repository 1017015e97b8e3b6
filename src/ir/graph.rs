//! A list of typed nodes in which operands come before their users, and equal nodes are one.

use std::{ops::Index, sync::Arc};

use indexmap::{IndexMap, map::Entry};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Op, Type, limits::MAX_NODES};
use crate::error::{Error, Result, Span, ensure};

/// A value in the program that is being built. It means nothing in another program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// The node's position in its graph.
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: SmallVec<[Value; 4]>,
}

/// Where a value came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The program's name for it: any text, and not always unique.
    pub name: Option<Arc<str>>,
    pub span: Option<Span>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    /// The number in the key is [`SHARED`], except for a node that [`Graph::push_distinct`] added.
    nodes: IndexMap<(Node, u32), (Type, Origin), FxBuildHasher>,
}

const SHARED: u32 = u32::MAX;

impl Graph {
    /// Adds a node after checking its type, or finds the equal one that is already there.
    pub fn push(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        let ty = self.check(&op, operands)?;
        Ok(self.push_typed(op, operands, ty))
    }

    /// Adds a node that stays apart from every equal one until the graph is copied. The builder
    /// needs that, since a gradient tells equal values apart.
    pub fn push_distinct(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        let ty = self.check(&op, operands)?;
        Ok(self.insert(op, operands, ty, self.len() as u32))
    }

    pub fn is_distinct(&self, value: Value) -> bool {
        self.nodes.get_index(value.index()).is_some_and(|((_, copy), _)| *copy != SHARED)
    }

    fn check(&self, op: &Op, operands: &[Value]) -> Result<Type> {
        ensure!(self.len() < MAX_NODES, "the program is above the limit of {MAX_NODES} ops");
        let types: Option<SmallVec<[&Type; 4]>> = operands
            .iter()
            .map(|operand| self.nodes.get_index(operand.index()).map(|(_, (ty, _))| ty))
            .collect();
        let types = types.ok_or_else(|| Error::new("an operand belongs to another program"))?;
        op.result_type(&types)
    }

    /// As [`Graph::push`], for a node whose type has been checked before.
    pub fn push_typed(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        self.insert(op, operands, ty, SHARED)
    }

    fn insert(&mut self, op: Op, operands: &[Value], ty: Type, copy: u32) -> Value {
        let entry = self.nodes.entry((Node { op, operands: SmallVec::from_slice(operands) }, copy));
        let value = Value(entry.index() as u32);
        if let Entry::Vacant(vacant) = entry {
            vacant.insert((ty, Origin::default()));
        }
        value
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Every value, operands before their users.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (0..self.len() as u32).map(Value)
    }

    /// The value at this position.
    pub fn value(&self, index: usize) -> Value {
        debug_assert!(index < self.len());
        Value(index as u32)
    }

    pub fn ty(&self, value: Value) -> &Type {
        &self.nodes[value.index()].0
    }

    pub fn operand_types(&self, value: Value) -> SmallVec<[&Type; 4]> {
        self[value].operands.iter().map(|&operand| self.ty(operand)).collect()
    }

    pub fn origin(&self, value: Value) -> &Origin {
        &self.nodes[value.index()].1
    }

    /// Records where a value came from. The first name and the first span stay.
    pub fn note_origin(&mut self, value: Value, origin: &Origin) {
        let own = &mut self.nodes[value.index()].1;
        own.name = own.name.take().or_else(|| origin.name.clone());
        own.span = own.span.or(origin.span);
    }

    /// For each value, whether one of `roots` needs it.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Value>) -> Vec<bool> {
        let mut needed = vec![false; self.len()];
        roots.into_iter().for_each(|root| needed[root.index()] = true);
        for value in self.values().rev() {
            if needed[value.index()] {
                self[value].operands.iter().for_each(|operand| needed[operand.index()] = true);
            }
        }
        needed
    }

    /// Copies into this graph what `roots` need of `other`, and returns their new values.
    /// `replace` may give a value of this graph to stand for a node without operands.
    pub fn import(
        &mut self,
        other: &Graph,
        roots: &[Value],
        replace: impl Fn(&Op) -> Option<Value>,
    ) -> Vec<Value> {
        let needed = other.needed_by(roots.iter().copied());
        let mut new = vec![Value(0); other.len()];
        for value in other.values().filter(|value| needed[value.index()]) {
            let Node { op, operands } = &other[value];
            let operands: SmallVec<[Value; 4]> = operands.iter().map(|v| new[v.index()]).collect();
            let copy = replace(op)
                .unwrap_or_else(|| self.push_typed(op.clone(), &operands, other.ty(value).clone()));
            self.note_origin(copy, other.origin(value));
            new[value.index()] = copy;
        }
        roots.iter().map(|root| new[root.index()]).collect()
    }
}

impl Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes.get_index(value.index()).expect("the value belongs to this graph").0.0
    }
}
