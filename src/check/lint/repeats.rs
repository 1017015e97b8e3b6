//! Sets that may name an element twice.

use rustc_hash::FxHashSet;

use super::{Linter, Maker};
use crate::ir::{Binary, Mode, Op, Repeats, Tensor, Value};
use crate::mlx::Hazard;

impl Linter<'_> {
    pub(super) fn check_repeats(&self) {
        let values = self.graph.values().filter(|value| self.is_needed[value.index()]);
        for value in values.filter(|&value| self.may_overwrite(value)) {
            let Op::Scatter { axis, .. } = self.graph[value].op else { continue };
            let operands = &self.graph[value].operands;
            let picked = (axis..axis + self.graph.ty(operands[2]).rank()).collect();
            self.report_if(
                self.varies(operands[1], picked, &operands[2..]),
                Hazard::SetDuplicates,
                value,
            );
        }
    }

    /// Whether this is a set of the source whose indices are not known, or promised, to differ.
    pub(super) fn may_overwrite(&self, value: Value) -> bool {
        let node = &self.graph[value];
        let Op::Scatter { axis, mode: Mode::Set, repeats: Repeats::InOrder } = node.op else {
            return false;
        };
        if self.makers[value.index()] == Maker::Gradient
            || self.shape(node.operands[1]).contains(&0)
        {
            return false;
        }
        let count = self.shape(node.operands[2]).into_iter().fold(1, i64::saturating_mul);
        let lengths = self.shape(value).split_off(axis);
        // If the known indices alone tell the writes apart, the others do not matter.
        let indices = node.operands[2..].iter().zip(lengths);
        let known: Vec<_> = indices.filter_map(|(&i, n)| Some((self.tensor(i)?, n))).collect();
        let mut seen = FxHashSet::default();
        (0..count as usize).any(|write| {
            let positions = known.iter().map(|(index, length)| {
                index.element(write).integer().map(|at| at.rem_euclid(i128::from(*length).max(1)))
            });
            !seen.insert(positions.collect::<Vec<_>>())
        })
    }

    /// Whether two writes to one element may have different values. They lie along `axes`.
    fn varies(&self, mut value: Value, mut axes: Vec<usize>, indices: &[Value]) -> bool {
        let uncast = |value: Value| match self.graph[value].op {
            Op::Cast(_) => self.graph[value].operands[0],
            _ => value,
        };
        // What `inc_once` reads at one index is the same each time.
        let is_read_back = |value: Value| {
            let node = &self.graph[uncast(value)];
            matches!(node.op, Op::Gather { .. }) && node.operands[1..] == *indices
        };
        loop {
            let (node, shape) = (&self.graph[value], self.shape(value));
            axes.retain(|&axis| shape[axis] > 1);
            value = match &node.op {
                _ if axes.is_empty() => return false,
                Op::Full { .. } => return false,
                Op::Cast(_) | Op::Broadcast(_) => node.operands[0],
                Op::Transpose(order) => {
                    axes.iter_mut().for_each(|axis| *axis = order[*axis]);
                    node.operands[0]
                }
                Op::Binary(Binary::Add) if is_read_back(node.operands[0]) => node.operands[1],
                _ => {
                    let is_uniform =
                        |tensor: &Tensor| tensor.words().windows(2).all(|pair| pair[0] == pair[1]);
                    return !self.tensor(value).is_some_and(|tensor| is_uniform(&tensor));
                }
            };
        }
    }
}
