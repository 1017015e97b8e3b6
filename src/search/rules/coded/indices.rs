//! Constant indices and masks that are slices in disguise. Compilers write a constant `x[t]`, a
//! roll and a reflecting pad as gathers, and `x[2] = v` as a `where` over the whole array.

use rustc_hash::FxHashSet;

use super::Draft;
use super::affine::Affine;
use super::constants::{compact_value_of, value_of};
use crate::ir::{Dim, Mode, Op, Range, Repeats, Scalar, Value, Window};
use crate::search::egraph::{Id, Term};

/// An index with more runs than this stays a gather.
const MAX_RUNS: usize = 6;

/// The most elements of a mask that are looked at, its broadcast axes aside.
const MAX_MASK: usize = 1 << 13;

/// Evenly spaced positions. The step may be zero.
#[derive(Clone, Copy)]
struct Run {
    start: i64,
    step: i64,
    count: i64,
}

fn runs(positions: &[i64]) -> Option<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    for &position in positions {
        match runs.last_mut() {
            // A run that changes sign would wrap around an axis of unknown length.
            Some(run) if (run.start < 0) != (position < 0) => {}
            Some(run) if run.count == 1 || position == run.start + run.step * run.count => {
                run.step = (position - run.start) / run.count;
                run.count += 1;
                continue;
            }
            _ => {}
        }
        (runs.len() < MAX_RUNS).then(|| runs.push(Run { start: position, step: 1, count: 1 }))?;
    }
    Some(runs)
}

/// A run of positions within an axis. Its numbers may depend on the call.
struct Stretch {
    /// Each position once.
    range: Range,
    /// How often its one position comes, if the step is zero.
    repeats: Option<Dim>,
}

/// The runs of an index, by its formula or else by its values.
fn stretches(draft: &Draft, index: Id, length: &Dim) -> Option<Vec<Stretch>> {
    let by_formula = |&piece: &Id| {
        let [count] = &draft.egraph.ty(piece).shape[..] else { return None };
        let Affine { start, steps } = Affine::inside(draft, piece, length)?;
        let range = Range::new(start, &steps[0], count);
        draft.holds(!range.step.equals(0)).then_some(Stretch { range, repeats: None })
    };
    let pieces = draft.find(index, |term| {
        let is_short = term.operands().len() <= MAX_RUNS;
        (matches!(term.op(), Op::Concatenate { .. }) && is_short).then(|| term.operands())
    });
    let formulas: Option<Vec<Stretch>> =
        pieces.unwrap_or(&[index]).iter().map(by_formula).collect();
    formulas.or_else(|| {
        let stretch = |run: Run| Stretch {
            range: run.range(length),
            repeats: (run.step == 0).then(|| run.count.into()),
        };
        Some(runs_of(draft, index, length)?.into_iter().map(stretch).collect())
    })
}

/// The runs of a constant index. A long index is slow to evaluate, so a failure is remembered.
fn runs_of(draft: &Draft, index: Id, length: &Dim) -> Option<Vec<Run>> {
    let key = (draft.egraph.find(index), length.clone());
    if draft.egraph.irregular.borrow().contains(&key) {
        return None;
    }
    let found = runs(&positions(draft, index, length)?);
    if found.is_none() {
        draft.egraph.irregular.borrow_mut().insert(key);
    }
    found
}

impl Run {
    /// The positions, once each, on an axis of this length.
    fn range(self, length: &Dim) -> Range {
        let start = if self.start < 0 { length + self.start } else { self.start.into() };
        Range::new(start, self.step, if self.step == 0 { 1 } else { self.count })
    }
}

/// A constant index in row-major order. It has no negative entry if the length is known.
fn positions(draft: &Draft, index: Id, length: &Dim) -> Option<Vec<i64>> {
    let wrap = |entry: Scalar| {
        let entry = i64::from(i32::try_from(entry.integer()?).ok()?);
        match length.known() {
            Some(length) => (-length..length).contains(&entry).then(|| entry.rem_euclid(length)),
            None => Some(entry),
        }
    };
    value_of(draft.egraph, index, usize::MAX)?.elements().map(wrap).collect()
}

pub(super) fn gather_as_slices(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Gather { axis }, &[source, index]) = (term.op(), term.operands()) else {
        return None;
    };
    let ty = draft.egraph.ty(source);
    let stretches = stretches(draft, index, &ty.shape[axis])?;
    let source = draft.value(source);
    let mut pieces = Vec::new();
    for Stretch { range, repeats } in stretches {
        let count = repeats.unwrap_or_else(|| range.count.clone());
        let piece = draft.slice(source, Window::along(&ty.shape, axis, range))?;
        pieces.push(draft.broadcast(piece, ty.with_length(axis, count).shape)?);
    }
    let joined = draft.concatenate(&pieces, axis)?;
    draft.reshape(joined, draft.egraph.ty(term.id()).shape.clone())
}

pub(super) fn scatter_as_update(draft: &mut Draft, term: &Term) -> Option<Value> {
    let (&Op::Scatter { axis, mode, .. }, &[base, value, index]) = (term.op(), term.operands())
    else {
        return None;
    };
    let shape = &draft.egraph.ty(base).shape;
    let [Stretch { range, repeats: None }] = &stretches(draft, index, &shape[axis])?[..] else {
        return None;
    };
    let window = Window::along(shape, axis, range.clone());
    let (base, value) = (draft.value(base), draft.value(value));
    let value = draft.reshape(value, window.shape())?;
    draft.push(Op::Update { window, mode }, &[base, value])
}

pub(super) fn scatter_without_repeats(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &Op::Scatter { axis, mode, repeats: Repeats::InOrder } = term.op() else { return None };
    let lengths = &draft.egraph.ty(term.id()).shape[axis..];
    let indices = term.operands()[2..].iter().zip(lengths);
    let one_sign = |index: &Vec<i64>| index.iter().all(|&entry| (entry < 0) == (index[0] < 0));
    // Where the constant indices differ, the others do not matter.
    let constants = indices.filter_map(|(&index, length)| positions(draft, index, length));
    let indices: Vec<Vec<i64>> = constants.filter(one_sign).collect();
    let mut seen = FxHashSet::default();
    let is_new = |k: usize| seen.insert(indices.iter().map(|index| index[k]).collect::<Vec<_>>());
    (0..indices.first()?.len()).all(is_new).then_some(())?;
    let operands: Vec<Value> =
        term.operands().iter().map(|&operand| draft.value(operand)).collect();
    draft.push(Op::Scatter { axis, mode, repeats: Repeats::Never }, &operands)
}

pub(super) fn where_as_update(draft: &mut Draft, term: &Term) -> Option<Value> {
    let &[mask, yes, no] = term.operands() else { return None };
    let shape = &draft.egraph.ty(mask).shape;
    let mask = compact_value_of(draft.egraph, mask, MAX_MASK)?;
    let window_where = |wanted: bool| {
        let chosen: Vec<usize> =
            (0..mask.words().len()).filter(|&k| (mask.words()[k] != 0) == wanted).collect();
        Some((chosen.len(), window_of(&chosen, mask.shape(), shape)?))
    };
    let (window, value, base) = match (window_where(true), window_where(false)) {
        (Some((trues, _)), Some((falses, window))) if falses < trues => (window, no, yes),
        (Some((_, window)), _) => (window, yes, no),
        (None, falses) => (falses?.1, no, yes),
    };
    let (base, value) = (draft.value(base), draft.value(value));
    let value = draft.slice(value, window.clone())?;
    draft.push(Op::Update { window, mode: Mode::Set }, &[base, value])
}

/// The window that is exactly these row-major positions of an array of the shape `compact`,
/// broadcast to `shape`.
fn window_of(chosen: &[usize], compact: &[usize], shape: &[Dim]) -> Option<Window> {
    let (mut stride, mut covered, mut ranges) = (1, 1, Vec::new());
    for (&size, length) in compact.iter().zip(shape).rev() {
        let mut taken = vec![false; size];
        chosen.iter().for_each(|position| taken[position / stride % size] = true);
        let along: Vec<i64> = (0..size).filter(|&k| taken[k]).map(|k| k as i64).collect();
        let [run] = runs(&along)?[..] else { return None };
        ranges.push(if size == 1 { Range::whole(length) } else { run.range(length) });
        (stride, covered) = (stride * size, covered * along.len());
    }
    (covered == chosen.len()).then(|| ranges.into_iter().rev().collect())
}
