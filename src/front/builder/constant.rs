//! What is known of a mask or an index array when the program is built.

use std::{collections::BTreeSet, sync::Arc};

use rustc_hash::FxHashMap;

use super::Builder;
use crate::error::Result;
use crate::ir::interpret::apply;
use crate::ir::{Cond, DType, Dim, Op, Sizes, Tensor, Value, element_count};

/// The most elements to compute for a check that may be left out.
const CHECK_BUDGET: i64 = 1 << 20;

/// What a node costs beside its elements.
const NODE_COST: i64 = 64;

/// How many views to look through, so that a long chain of them stays linear.
const MAX_VIEWS: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Constants {
    /// For the nodes asked about so far: whether the value is the same in every call.
    is_constant: Vec<bool>,
    values: FxHashMap<Value, Arc<Tensor>>,
}

impl Builder {
    /// Whether the value depends on no input, no symbolic size and no opaque op.
    pub(super) fn is_constant(&mut self, value: Value) -> bool {
        let known = &mut self.constants.is_constant;
        while known.len() <= value.index() {
            let next = self.graph.value(known.len());
            let node = &self.graph[next];
            let dims = || self.graph.ty(next).shape.iter().chain(node.op.attribute_dims());
            known.push(
                !matches!(node.op, Op::Input { .. } | Op::Opaque { .. })
                    && node.operands.iter().all(|operand| known[operand.index()])
                    && dims().all(|dim| dim.known().is_some()),
            );
        }
        known[value.index()]
    }

    /// The elements of a constant, unless it takes more than `budget` elements to find them.
    pub(super) fn constant(&mut self, root: Value, mut budget: i64) -> Result<Option<Arc<Tensor>>> {
        if !self.is_constant(root) {
            return Ok(None);
        }
        let mut found = FxHashMap::default();
        let (mut steps, mut open) = (BTreeSet::new(), vec![root]);
        while let Some(value) = open.pop() {
            match (self.constants.values.get(&value), &self.graph[value].op) {
                (Some(tensor), _) | (_, Op::Constant(tensor)) => {
                    found.insert(value, tensor.clone());
                }
                _ if steps.insert(value) => {
                    budget -= NODE_COST + element_count(&self.ty(value).shape).known().unwrap_or(0);
                    if budget < 0 {
                        return Ok(None);
                    }
                    open.extend(&self.graph[value].operands);
                }
                _ => {}
            }
        }
        for value in steps {
            let node = &self.graph[value];
            let operands: Vec<&Tensor> = node.operands.iter().map(|each| &*found[each]).collect();
            let tensor = apply(&node.op, &operands, &Sizes::new())?;
            found.insert(value, Arc::new(tensor));
        }
        self.constants.values.insert(root, found[&root].clone());
        Ok(found.remove(&root))
    }

    /// `value`, then the value whose elements it repeats, rearranges or widens, and so on.
    pub(super) fn sources(&self, value: Value) -> impl Iterator<Item = Value> {
        let operand = |&value: &Value| {
            let node = &self.graph[value];
            let keeps_elements = match node.op {
                Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) => true,
                Op::Cast(to) => widens(self.ty(node.operands[0]).dtype, to),
                _ => false,
            };
            keeps_elements.then(|| node.operands[0])
        };
        std::iter::successors(Some(value), operand).take(MAX_VIEWS)
    }

    /// The two extreme elements of an index array that is not empty, in either order, if known.
    pub(super) fn extremes(&mut self, index: Value) -> Result<Option<[Dim; 2]>> {
        let source = self.sources(index).last().unwrap_or(index);
        let to_dim = |value: i128| Dim::from(i64::try_from(value).unwrap_or(i64::MAX));
        Ok(match &self.graph[source].op {
            Op::Arange { start, step, count, .. } => {
                Some([start.clone(), start + step * (count - 1)])
            }
            Op::Size { value, .. } => Some([value.clone(), value.clone()]),
            Op::Full { value, .. } => value.integer().map(|value| [value; 2].map(to_dim)),
            _ => self.constant(source, CHECK_BUDGET)?.and_then(|tensor| {
                let values = || tensor.elements().filter_map(|element| element.integer());
                Some([values().min()?, values().max()?].map(to_dim))
            }),
        })
    }

    /// When an index array with these extremes suits an axis of this length.
    pub(super) fn in_range(&self, index: Value, extremes: &[Dim; 2], length: &Dim) -> Cond {
        // Only an array with elements matters, and for one each `count - 1` is at least zero.
        let counts = &self.ty(index).shape;
        let follows = |margin: &Dim| counts.iter().any(|count| margin.at_least(count - 1).proved());
        let margins = extremes.iter().flat_map(|each| [each + length, length - 1 - each]);
        let open = margins.filter(|margin| !follows(margin));
        Cond::all(open.map(Cond::not_negative)) | self.is_empty(index)
    }

    pub(super) fn is_empty(&self, value: Value) -> Cond {
        Cond::any(self.ty(value).shape.iter().map(|length| length.equals(0)))
    }
}

/// Whether every value of the one integer dtype is a value of the other.
fn widens(from: DType, to: DType) -> bool {
    from.is_integer() && to.is_integer() && from.promote(to) == to
}
