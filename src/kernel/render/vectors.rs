//! Groups the loads and the stores of an iteration that lie in one aligned stretch of memory.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::ir::Type;
use crate::kernel::body::{Index, gcd};
use crate::kernel::element::element_count;

/// Adjacent elements of a buffer, which start at a multiple of their count.
#[derive(Clone, Debug)]
pub(super) struct Vector<T> {
    pub buffer: usize,
    pub offset: Index,
    pub width: i64,
    /// The accesses that it serves, each with its lane.
    pub members: Vec<(T, i64)>,
}

/// One vector of at most `bytes` for each group of accesses, which are `(member, buffer, offset)`.
pub(super) fn group<'a, T>(
    accesses: impl Iterator<Item = (T, usize, &'a Index)>,
    buffers: &[Type],
    bytes: i64,
) -> Vec<Vector<T>> {
    let mut groups: IndexMap<_, Vector<T>, FxBuildHasher> = IndexMap::default();
    for (member, buffer, offset) in accesses {
        // A vector then lies wholly inside its buffer, or wholly outside.
        let ty = &buffers[buffer];
        let widest = gcd((bytes / ty.dtype.bytes() as i64).max(1), element_count(ty));
        let width = offset.terms.iter().fold(widest, |width, term| gcd(width, term.1));
        let lane = offset.constant.rem_euclid(width);
        let offset = offset.clone() - lane;
        let new = Vector { buffer, offset: offset.clone(), width, members: Vec::new() };
        groups.entry((buffer, offset)).or_insert(new).members.push((member, lane));
    }
    groups.into_values().map(narrowed).collect()
}

/// The least aligned part of a vector that holds its members.
fn narrowed<T>(mut vector: Vector<T>) -> Vector<T> {
    while vector.width > 1 {
        let half = vector.width / 2;
        let start = vector.members[0].1 / half * half;
        if vector.members.iter().any(|(_, lane)| lane / half * half != start) {
            break;
        }
        vector.members.iter_mut().for_each(|(_, lane)| *lane -= start);
        (vector.offset.constant, vector.width) = (vector.offset.constant + start, half);
    }
    vector
}
