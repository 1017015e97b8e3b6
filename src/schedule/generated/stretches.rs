//! The steps of an unrolled loop read one array at different places. Each gets a view of just the
//! stretch that it reads, so that their kernels have the same source and are built once.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Section;
use crate::ir::{Graph, Value};
use crate::kernel::element_count;

/// With fewer sections than this, the builds cost less than a view at each call does.
const MANY: usize = 8;

/// A stretch starts and ends at a multiple of this, so that vectors stay aligned.
const ALIGNMENT: i64 = 16;

/// Each operand comes with the stretch that is read of it, and keeps that only where it helps.
pub(super) fn keep_those_that_help(graph: &Graph, sections: &mut [Section]) {
    let mut counts: FxHashMap<(Value, i64), usize> = FxHashMap::default();
    for operand in sections.iter_mut().flat_map(|section| &mut section.operands) {
        let size = element_count(graph.ty(operand.value));
        let aligned = operand.stretch.take().map(|read| {
            let end = (read.end + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
            read.start.max(0) / ALIGNMENT * ALIGNMENT..end.min(size)
        });
        let is_part = |own: &Range<i64>| (1..size).contains(&(own.end - own.start));
        // MLX cannot flatten a larger array.
        operand.stretch = aligned.filter(|own| is_part(own) && size <= i32::MAX.into());
        if let Some(own) = &operand.stretch {
            *counts.entry((operand.value, own.end - own.start)).or_default() += 1;
        }
    }
    for operand in sections.iter_mut().flat_map(|section| &mut section.operands) {
        operand.stretch.take_if(|own| counts[&(operand.value, own.end - own.start)] < MANY);
    }
}
