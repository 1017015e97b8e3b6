//! What `mx.compile` may fuse, for any sizes. The answers err toward "may".

use smallvec::{SmallVec, smallvec};

use super::{Call, Instead, Plan, Step, StepId};
use crate::ir::{DType, Dim, Mode, Unary, same_shape};

/// `mx.compile` fuses no op this far below a kernel's root.
const MAX_DEPTH: usize = 11;

/// `mx.compile` stops fusing when a kernel has this many inputs.
const MAX_INPUTS: usize = 24;

/// The steps in groups, such that no kernel reaches beyond one group.
pub(super) struct Fusion<'a> {
    steps: &'a [Step],
    /// The last step of each step's group.
    root: Vec<StepId>,
    /// At least as much as a step's distance from the root of its kernel.
    depth: Vec<usize>,
    /// How many steps use each step. Being an output counts as two more.
    users: Vec<usize>,
    reached: Vec<bool>,
    /// For each root.
    groups: Vec<Group>,
}

#[derive(Clone, Default)]
struct Group {
    ops: usize,
    /// At least as many as any of its kernels has.
    inputs: usize,
    /// Whether a kernel may get ops and constants that are not in the group's elementwise steps.
    is_open: bool,
}

impl Step {
    pub(super) fn is_elementwise(&self) -> bool {
        matches!(
            self.call,
            Call::Unary(_) | Call::Tan | Call::Binary(_) | Call::Where | Call::AsType
        )
    }

    /// The operand that MLX returns, without adding an op, for some sizes.
    pub(super) fn may_return(&self, steps: &[Step]) -> Option<StepId> {
        let first = *self.operands.first()?;
        let same = |shape: &[Dim]| !same_shape(shape, &steps[first].ty.shape).refuted();
        let forward = |step: &Dim| !step.below(0).proved();
        let skipped = match &self.call {
            Call::Slice(slices) => slices.iter().all(|s| forward(&s.step)) && same(&self.ty.shape),
            Call::Reshape | Call::Reduce { .. } => same(&self.ty.shape),
            Call::Roll { axis, .. } => !self.ty.shape[*axis].at_least(1).proved(),
            Call::SliceUpdate { slices, .. } => {
                let may_cover = slices.iter().zip(self.ty.shape.iter()).all(|(slice, length)| {
                    let [start, stop, step] = slice.explicit(length);
                    let covers = start.equals(0) & stop.at_least(length) & step.equals(1);
                    forward(&step) && !(covers | length.at_most(1)).refuted()
                });
                return may_cover.then_some(self.operands[1]);
            }
            _ => false,
        };
        let bypassed = self.bypass.as_ref().is_some_and(|b| b.result == Instead::FirstOperand);
        (skipped || bypassed).then_some(first)
    }

    fn may_broadcast(&self, operand: &Step) -> bool {
        self.ty.shape != operand.ty.shape
    }

    fn must_broadcast(&self, operand: &Step) -> bool {
        same_shape(&self.ty.shape, &operand.ty.shape).refuted()
    }
}

impl<'a> Fusion<'a> {
    pub fn of(plan: &'a Plan) -> Fusion<'a> {
        let steps = &plan.steps[..];
        // The operands that a step may share a kernel with, and whether it may be a broadcast.
        let mut reaches: Vec<SmallVec<[StepId; 4]>> = Vec::with_capacity(steps.len());
        let mut spreads: Vec<bool> = Vec::with_capacity(steps.len());
        for step in steps {
            let returned = step.may_return(steps);
            let (all, spread) = match (&step.call, returned) {
                (Call::Broadcast | Call::Opaque { .. }, _) => (true, true),
                (Call::SliceUpdate { mode, .. }, Some(_)) => (*mode == Mode::Inc, true),
                (_, Some(operand)) => (false, spreads[operand]),
                _ => (step.is_elementwise(), false),
            };
            reaches.push(if all { step.operands.clone() } else { returned.into_iter().collect() });
            spreads.push(spread);
        }

        let mut users = vec![0; steps.len()];
        plan.roots().for_each(|output| users[output] += 2);
        let mut reached = vec![false; steps.len()];
        let mut depth = vec![0; steps.len()];
        let mut root: Vec<StepId> = (0..steps.len()).collect();
        // An op joins a kernel only if all its users are in it. `Some(None)` says that they are not.
        let mut users_group: Vec<Option<Option<StepId>>> = vec![None; steps.len()];
        for (id, step) in steps.iter().enumerate().rev() {
            match users_group[id].flatten().filter(|_| !reaches[id].is_empty()) {
                Some(group) => root[id] = group,
                None if spreads[id] => {}
                None => depth[id] = 0,
            }
            let mut seen: SmallVec<[StepId; 4]> = smallvec![];
            for &operand in &step.operands {
                let group = reaches[id].contains(&operand).then_some(root[id]);
                if group.is_some() {
                    reached[operand] = true;
                    let between = usize::from(step.may_broadcast(&steps[operand]));
                    depth[operand] = depth[operand].max(depth[id] + 1 + between);
                }
                let agreed = users_group[operand].is_none_or(|earlier| earlier == group);
                users_group[operand] = Some(group.filter(|_| agreed));
                users[operand] += usize::from(!seen.contains(&operand));
                if step.is_elementwise() {
                    seen.push(operand);
                }
            }
        }

        let mut groups = vec![Group::default(); steps.len()];
        for (id, step) in steps.iter().enumerate() {
            let group = &mut groups[root[id]];
            let is_trunc = step.call == Call::Unary(Unary::Trunc);
            group.ops += usize::from(step.is_elementwise());
            group.is_open |= spreads[id] || is_trunc;
            group.inputs += 2 * usize::from(is_trunc);
            for &operand in &reaches[id] {
                group.is_open |= spreads[operand];
                group.inputs += usize::from(root[operand] != root[id] || users[operand] > 1);
            }
        }
        Fusion { steps, root, depth, users, reached, groups }
    }

    pub fn group(&self, id: StepId) -> StepId {
        self.root[id]
    }

    /// Whether a user of the step may take it into a kernel.
    pub fn feeds_kernel(&self, id: StepId) -> bool {
        self.reached[id]
    }

    pub fn is_open(&self, id: StepId) -> bool {
        self.groups[self.root[id]].is_open
    }

    /// Whether an elementwise step may run in a fused kernel, and not in one of MLX's own.
    pub fn may_fuse(&self, id: StepId) -> bool {
        let (step, group) = (&self.steps[id], &self.groups[self.root[id]]);
        let mut operands = step.operands.iter().map(|&operand| &self.steps[operand]);
        let is_two_ops = |operand: &Step| {
            step.call == Call::Unary(Unary::Abs) && operand.ty.dtype == DType::Complex64
        };
        group.ops > 1 || group.is_open || operands.any(|x| step.may_broadcast(x) || is_two_ops(x))
    }

    /// Whether no limit of `mx.compile` keeps an operand's op out of the step's kernel.
    pub fn has_room_below(&self, id: StepId) -> bool {
        self.depth[id] + 1 < MAX_DEPTH && self.groups[self.root[id]].inputs < MAX_INPUTS
    }

    /// Whether, given room, an op that makes this operand is always in the step's kernel.
    pub fn takes_in(&self, id: StepId, operand: StepId) -> bool {
        let (step, source) = (&self.steps[id], &self.steps[operand]);
        let is_own = source.is_elementwise() && self.users[operand] == 1;
        step.must_broadcast(source) || (is_own && source.on_cpu == step.on_cpu)
    }
}
