//! The values that depend on no array argument.

use std::{collections::BTreeSet, rc::Rc};

use rustc_hash::FxHashMap;

use super::Linter;
use crate::ir::interpret::apply;
use crate::ir::{Graph, Op, Scalar, Tensor, Value};

/// The most elements to compute for one program.
const BUDGET: i64 = 1 << 23;

pub(super) struct Known {
    is_fixed: Vec<bool>,
    tensors: FxHashMap<Value, Rc<Tensor>>,
    budget: i64,
}

impl Known {
    pub fn new(graph: &Graph) -> Known {
        let mut is_fixed: Vec<bool> = Vec::with_capacity(graph.len());
        for node in graph.values().map(|value| &graph[value]) {
            let is_free = matches!(node.op, Op::Input { .. } | Op::Opaque { .. });
            is_fixed.push(!is_free && node.operands.iter().all(|x| is_fixed[x.index()]));
        }
        Known { is_fixed, tensors: FxHashMap::default(), budget: BUDGET }
    }
}

impl Linter<'_> {
    /// The value in the ordinary call, unless it depends on an array argument or is too large.
    pub(super) fn tensor(&self, root: Value) -> Option<Rc<Tensor>> {
        let known = &mut *self.known.borrow_mut();
        if !known.is_fixed[root.index()] {
            return None;
        }
        let (mut steps, mut open, mut cost) = (BTreeSet::new(), vec![root], 0i64);
        while let Some(value) = open.pop() {
            if !known.tensors.contains_key(&value) && steps.insert(value) {
                cost =
                    cost.saturating_add(self.shape(value).into_iter().fold(1, i64::saturating_mul));
                open.extend(&self.graph[value].operands);
            }
        }
        if cost > known.budget {
            // So that no later question walks these nodes again.
            steps.iter().for_each(|value| known.is_fixed[value.index()] = false);
            return None;
        }
        known.budget -= cost;
        for value in steps {
            let node = &self.graph[value];
            let operands: Vec<&Tensor> = node.operands.iter().map(|x| &*known.tensors[x]).collect();
            let tensor = apply(&node.op, &operands, &self.sizes).ok()?;
            known.tensors.insert(value, Rc::new(tensor));
        }
        known.tensors.get(&root).cloned()
    }

    /// Whether some element passes the test, if the elements are known.
    pub(super) fn any_element(&self, value: Value, test: impl Fn(Scalar) -> bool) -> Option<bool> {
        match &self.graph[value].op {
            Op::Full { value, .. } => Some(test(*value)),
            _ => Some(self.tensor(value)?.elements().any(test)),
        }
    }
}
