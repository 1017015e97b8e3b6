//! An e-node.

use std::{
    borrow::Borrow,
    cmp::Ordering,
    hash::{Hash, Hasher},
    sync::Arc,
};

use egg::{Id, Language};
use smallvec::SmallVec;

use crate::ir::Op;

/// An op with its attributes, interned, so that terms compare and hash by a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SharedOp {
    number: u32,
    op: Arc<Op>,
}

impl SharedOp {
    pub fn new(op: Op, number: usize) -> SharedOp {
        SharedOp { number: number as u32, op: Arc::new(op) }
    }
}

impl Borrow<Op> for SharedOp {
    fn borrow(&self) -> &Op {
        &self.op
    }
}

impl Hash for SharedOp {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.op.hash(state);
    }
}

/// An op applied to classes.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    op: SharedOp,
    operands: SmallVec<[Id; 4]>,
    id: Id,
}

impl Term {
    pub(super) fn new(op: SharedOp, operands: SmallVec<[Id; 4]>, id: Id) -> Term {
        Term { op, operands, id }
    }

    pub fn op(&self) -> &Op {
        &self.op.op
    }

    /// The operands, not always by their canonical ids.
    pub fn operands(&self) -> &[Id] {
        &self.operands
    }

    /// The id that egg gave the term when it was added. It names the term's class too, and a lower
    /// one means an older term. It takes no part in equality.
    pub fn id(&self) -> Id {
        self.id
    }

    fn key(&self) -> (u32, &[Id]) {
        (self.op.number, &self.operands)
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Term) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Term {}

impl Ord for Term {
    fn cmp(&self, other: &Term) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Term {
    fn partial_cmp(&self, other: &Term) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl Language for Term {
    // egg indexes classes by this for its own matcher, which is not used.
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Term) -> bool {
        self.op.number == other.op.number && self.operands.len() == other.operands.len()
    }

    fn children(&self) -> &[Id] {
        &self.operands
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands
    }
}
