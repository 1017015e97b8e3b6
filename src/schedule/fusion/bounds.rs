//! What `mx.compile` may fuse, for any sizes. The answers err toward "may".

use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use super::{MAX_DEPTH, MAX_INPUTS};
use crate::ir::{DType, Unary, same_shape};
use crate::schedule::{Call, Calls, Class, Step, StepId};

/// The steps in groups, such that no kernel reaches beyond one group.
pub(crate) struct FusionBounds<'a> {
    steps: &'a [Step],
    /// The group of each step.
    set: Vec<usize>,
    /// At least as much as a step's distance from the root of its kernel.
    depth: Vec<usize>,
    uses: Vec<SmallVec<[Use; 2]>>,
    is_output: Vec<bool>,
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
    fn may_broadcast(&self, operand: &Step) -> bool {
        self.ty.shape != operand.ty.shape
    }

    fn must_broadcast(&self, operand: &Step) -> bool {
        same_shape(&self.ty.shape, &operand.ty.shape).refuted()
    }
}

/// One step's use of another.
#[derive(Clone, Copy)]
struct Use {
    by: StepId,
    /// Whether the two may share a kernel.
    may_join: bool,
    /// Whether MLX's graph has this use at all sizes.
    is_certain: bool,
}

impl<'a> FusionBounds<'a> {
    pub fn of(calls: &'a Calls) -> FusionBounds<'a> {
        let steps = &calls.steps[..];
        let returned: Vec<Option<StepId>> = steps.iter().map(|s| s.may_return(steps)).collect();
        // Whether a step may be a broadcast, which MLX copies into every kernel that reads it.
        let mut spreads: Vec<bool> = Vec::with_capacity(steps.len());
        for (step, returned) in steps.iter().zip(&returned) {
            spreads.push(match step.call.class() {
                Class::Broadcast | Class::Opaque => true,
                // An update of a whole array is a broadcast of its value.
                Class::Update if matches!(step.call, Call::SliceUpdate { .. }) => {
                    returned.is_some()
                }
                Class::Data | Class::Elementwise | Class::Copy => false,
                Class::View | Class::Gather | Class::Update | Class::Library | Class::Generated => {
                    returned.is_some_and(|operand| spreads[operand])
                }
            });
        }

        let mut is_output = vec![false; steps.len()];
        calls.roots.iter().for_each(|&output| is_output[output] = true);
        let mut uses: Vec<SmallVec<[Use; 2]>> = vec![SmallVec::new(); steps.len()];
        let mut is_live = is_output.clone();
        let mut sets = UnionFind::<usize>::new(steps.len());
        let mut depth = vec![0; steps.len()];
        for (id, step) in steps.iter().enumerate().rev() {
            // An op joins a kernel only if all its users are in it.
            let mut certain = uses[id].iter().filter(|user| user.is_certain).peekable();
            let first = certain.peek().map(|user| user.by);
            let joins = (step.is_elementwise() || spreads[id] || returned[id].is_some())
                && certain
                    .all(|user| user.may_join && first.is_some_and(|x| sets.equiv(x, user.by)));
            for user in uses[id].iter().filter(|user| user.may_join && (joins || spreads[id])) {
                // `kernel_names` may yet put an op below one that converts.
                let by = &steps[user.by];
                let between = usize::from(by.may_broadcast(step)) + usize::from(by.converts());
                depth[id] = depth[id].max(depth[user.by] + 1 + between);
                if joins {
                    sets.union(id, user.by);
                }
            }

            let is_opaque = matches!(step.call, Call::Opaque { .. });
            let joins_all = match step.call.class() {
                Class::Elementwise | Class::Broadcast | Class::Opaque => true,
                Class::Update => step.is_window_inc() && spreads[id],
                Class::Data
                | Class::View
                | Class::Copy
                | Class::Gather
                | Class::Library
                | Class::Generated => false,
            };
            let may_drop = step.bypass.is_some() || (returned[id].is_some() && !joins_all);
            for (position, &operand) in step.operands.iter().enumerate() {
                if step.is_elementwise() && step.operands[..position].contains(&operand) {
                    continue;
                }
                let is_returned = returned[id].is_some() && step.may_be(operand, steps);
                let is_needed =
                    is_live[id] && (!may_drop || (is_returned && step.bypass.is_none()));
                is_live[operand] |= is_needed;
                let (may_join, is_certain) = (joins_all || is_returned, is_needed && !is_opaque);
                uses[operand].push(Use { by: id, may_join, is_certain });
            }
        }

        let set = sets.into_labeling();
        let mut groups = vec![Group::default(); steps.len()];
        for (id, step) in steps.iter().enumerate() {
            // `mx.trunc` is several ops and a constant.
            let is_trunc = step.call == Call::Unary(Unary::Trunc);
            groups[set[id]].ops += usize::from(step.is_elementwise());
            groups[set[id]].is_open |= spreads[id] || is_trunc;
            groups[set[id]].inputs += 2 * usize::from(is_trunc);
            for user in uses[id].iter().filter(|user| user.may_join) {
                let may_be_input = set[user.by] != set[id] || uses[id].len() > 1 || is_output[id];
                groups[set[user.by]].is_open |= spreads[id];
                groups[set[user.by]].inputs += usize::from(may_be_input);
            }
        }
        FusionBounds { steps, set, depth, uses, is_output, groups }
    }

    /// Whether no user of the step is in its group, so that it is the root of any kernel it is in.
    pub fn is_root(&self, id: StepId) -> bool {
        self.depth[id] == 0
    }

    pub fn group(&self, id: StepId) -> usize {
        self.set[id]
    }

    /// Whether a user of the step may take it into a kernel.
    pub fn feeds_kernel(&self, id: StepId) -> bool {
        self.uses[id].iter().any(|user| user.may_join)
    }

    pub fn is_open(&self, id: StepId) -> bool {
        self.groups[self.set[id]].is_open
    }

    /// Whether an elementwise step may run in a fused kernel, and not in one of MLX's own.
    pub fn may_fuse(&self, id: StepId) -> bool {
        let (step, group) = (&self.steps[id], &self.groups[self.set[id]]);
        let mut operands = step.operands.iter().map(|&operand| &self.steps[operand]);
        let is_two_ops = |operand: &Step| {
            step.call == Call::Unary(Unary::Abs) && operand.ty.dtype == DType::Complex64
        };
        group.ops > 1 || group.is_open || operands.any(|x| step.may_broadcast(x) || is_two_ops(x))
    }

    /// Whether no limit of `mx.compile` keeps an operand's op out of the step's kernel.
    pub fn has_room_below(&self, id: StepId) -> bool {
        self.depth[id] + 1 < MAX_DEPTH && self.groups[self.set[id]].inputs < MAX_INPUTS
    }

    /// Whether, given room, an op that makes this operand is always in the step's kernel.
    pub fn takes_in(&self, id: StepId, operand: StepId) -> bool {
        let (step, source) = (&self.steps[id], &self.steps[operand]);
        let is_own =
            source.is_elementwise() && self.uses[operand].len() == 1 && !self.is_output[operand];
        let is_own = is_own && source.may_return(self.steps).is_none();
        step.must_broadcast(source) || (is_own && source.on_cpu == step.on_cpu)
    }
}
