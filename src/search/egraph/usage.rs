//! How the program uses each value. Moving an op past a value that is also needed as it stands
//! only adds work, so rules ask this before they fill the e-graph with such forms.

use super::{Id, Terms};
use crate::ir::{Op, element_count};

/// How a value is used. A value that a rule has just made counts as not used at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    /// It has several users, or is returned.
    pub shared: bool,
    /// Some user needs all of it, or its slices overlap.
    pub whole: bool,
    /// Some user needs it in its own shape.
    pub shaped: bool,
}

impl Usage {
    pub(super) fn merge(self, other: Usage) -> Usage {
        Usage {
            shared: self.shared || other.shared,
            whole: self.whole || other.whole,
            shaped: self.shaped || other.shaped,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Demand {
    usage: Usage,
    last_user: Option<Id>,
    /// The share of the elements that slices and gathers take, added up.
    picked: f64,
    /// The largest share that another user needs.
    passed: f64,
}

impl Terms {
    /// Works out every usage anew, taking each class as its principal term. Classes whose usage
    /// changed count as touched. Returns the classes that the program needs, operands first.
    pub fn update_usage(&mut self) -> Vec<Id> {
        let order = self.operands_first();
        let mut demands = vec![Demand::default(); self.len()];
        for root in self.roots() {
            demands[usize::from(root)].usage = Usage { shared: true, whole: true, shaped: true };
        }
        for &class in order.iter().rev() {
            let Demand { mut usage, picked, passed, .. } = demands[usize::from(class)];
            usage.whole |= picked > 1.001;
            let share = if usage.whole { 1.0 } else { picked.max(passed) };
            let term = self.principal(class);
            for (position, &operand) in term.operands().iter().enumerate() {
                let demand = &mut demands[usize::from(self.find(operand))];
                demand.usage.shared |= demand.last_user.replace(class).is_some_and(|u| u != class);
                demand.usage.shaped |= match term.op() {
                    Op::Reshape(_) => false,
                    op => usage.shaped || !op.is_elementwise(),
                };
                match (term.op(), position) {
                    (Op::Slice(_) | Op::Gather { .. } | Op::TakeAlong { .. }, 0) => {
                        demand.picked += share * self.size(class) / self.size(operand).max(1.0);
                    }
                    (Op::Matmul, 1) => demand.usage.whole = true,
                    (Op::Opaque { call, .. }, _) if !call.can_cut(position) => {
                        demand.usage.whole = true;
                    }
                    _ => {
                        demand.usage.whole |= usage.whole;
                        demand.passed = demand.passed.max(share);
                    }
                }
            }
            if std::mem::replace(&mut self.egraph[class].data.usage, usage) != usage {
                self.egraph.analysis.touched.push(class);
            }
        }
        order
    }

    fn size(&self, class: Id) -> f64 {
        element_count(&self.ty(class).shape).typical() as f64
    }

    fn operands_first(&self) -> Vec<Id> {
        let mut order = Vec::new();
        let mut seen = vec![false; self.len()];
        let mut stack: Vec<(Id, bool)> = self.roots().map(|root| (root, false)).collect();
        while let Some((class, operands_done)) = stack.pop() {
            if operands_done {
                order.push(class);
            } else if !std::mem::replace(&mut seen[usize::from(class)], true) {
                stack.push((class, true));
                let operands = self.principal(class).operands().iter().rev();
                stack.extend(operands.map(|&operand| (self.find(operand), false)));
            }
        }
        order
    }
}
