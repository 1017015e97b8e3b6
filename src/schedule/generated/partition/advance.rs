//! Moves a kernel ahead of a value's users, so that it can store that value too.

use smallvec::{SmallVec, smallvec};

use super::draft::Draft;
use super::{Access, Partition};
use crate::ir::{Op, Value};

/// The most kernels that move together.
const MAX_MOVED: usize = 8;

/// Kernels, and by how much their depths grow.
#[derive(Default)]
pub(super) struct Advance {
    kernels: SmallVec<[usize; MAX_MOVED]>,
    by: u32,
}

impl Advance {
    pub fn apply(self, drafts: &mut [Draft]) {
        self.kernels.iter().for_each(|&kernel| drafts[kernel].section.depth += self.by);
    }
}

impl Partition<'_> {
    /// What it takes for the kernel to run before the value's other users, if it can.
    pub(super) fn advance_for(
        &self,
        value: Value,
        kernel: usize,
        groups: &[&[Access]],
    ) -> Option<Advance> {
        let mut users = groups.iter().map(|group| group[0].kernel).filter(|&user| user != kernel);
        let depths = users.clone().map(|user| self.drafts[user].section.depth);
        let deepest = depths.chain(self.needs[value.index()].map(|(_, depth)| depth)).max();
        let own_depth = self.drafts[kernel].section.depth;
        let Some(lack) = deepest.and_then(|depth| depth.checked_sub(own_depth)) else {
            return Some(Advance::default());
        };
        // A scatter and a sum over the same points seldom lie equally far from the outputs.
        let own = &self.facts[value.index()];
        let has_scatter = self.scatters_of(kernel).next().is_some();
        if own.scattered.is_none() && !(own.reduced.is_some() && has_scatter) {
            return None;
        }
        let kernels = self.with_its_makers(kernel)?;
        users.all(|user| !kernels.contains(&user)).then_some(Advance { kernels, by: lack + 1 })
    }

    /// The kernel and those that it waits for so far, unless it waits for an op of MLX's.
    fn with_its_makers(&self, kernel: usize) -> Option<SmallVec<[usize; MAX_MOVED]>> {
        let (mut kernels, mut done): (SmallVec<[usize; MAX_MOVED]>, _) = (smallvec![kernel], 0);
        while let Some(&next) = kernels.get(done) {
            for operand in &self.drafts[next].section.operands {
                if !matches!(self.graph[operand.value].op, Op::Input { .. } | Op::Constant(_)) {
                    let maker = *self.makers.get(&operand.value)?;
                    kernels.extend(Some(maker).filter(|maker| !kernels.contains(maker)));
                }
            }
            if kernels.len() > MAX_MOVED {
                return None;
            }
            done += 1;
        }
        Some(kernels)
    }
}
