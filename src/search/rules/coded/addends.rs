//! Placed terms that are added from left to right. Whatever is done to them here, each element
//! gets the same additions of the same numbers, but for those of a zero. So it rounds as before.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::super::geometry::disjoint;
use super::Draft;
use super::assemble::{Write, write_in_turn};
use super::summands::{Summand, scale, signed};
use crate::ir::{Binary, Cond, Mode, Op, Type, Value, Window};

/// With more windows than this, they are not compared pair by pair.
const MAX_COMPARED: usize = 32;

#[derive(Clone)]
struct Addend {
    /// Where it is placed, unless it covers the sum.
    window: Option<Window>,
    value: Value,
    negated: bool,
}

impl Addend {
    /// The sum with another term of the same window.
    fn plus(self, draft: &mut Draft, other: Addend) -> Option<Addend> {
        let op = if self.negated == other.negated { Binary::Add } else { Binary::Subtract };
        let (first, second) =
            if self.negated && !other.negated { (other, self) } else { (self, other) };
        Some(Addend { value: draft.push(Op::Binary(op), &[first.value, second.value])?, ..first })
    }

    fn signed(&self, draft: &mut Draft) -> Option<Value> {
        signed(draft, self.value, self.negated)
    }
}

/// With no term, zeros. The `ty` that methods take is that of the whole sum.
#[derive(Default)]
pub(super) struct Addends(Vec<Addend>);

impl Addends {
    pub fn one(window: Option<Window>, value: Value) -> Addends {
        Addends(vec![Addend { window, value, negated: false }])
    }

    /// The sum of two sums. One's terms can follow the other's if no two of them meet.
    pub fn plus(self, draft: &mut Draft, other: Addends, ty: &Type) -> Option<Addends> {
        let (long, short) =
            if other.0.len() > self.0.len() { (other, self) } else { (self, other) };
        let (mut first, second) = if are_apart(draft, &short.0) {
            (long, short)
        } else if are_apart(draft, &long.0) {
            (short, long)
        } else {
            (long, short.parted(draft, ty)?)
        };
        first.0.extend(second.0);
        Some(first)
    }

    /// With the sign and the factors of a summand. A factor goes only to terms that meet no other.
    pub fn multiple(self, draft: &mut Draft, by: &Summand, ty: &Type) -> Option<Addends> {
        let mut all = if by.factors.is_empty() { self } else { self.parted(draft, ty)? };
        if by.negated || !by.factors.is_empty() {
            for addend in &mut all.0 {
                addend.value = scale(draft, addend.value, &by.factors)?;
                addend.negated ^= by.negated;
            }
        }
        Some(all)
    }

    /// The same sum as terms of which no two meet.
    fn parted(self, draft: &mut Draft, ty: &Type) -> Option<Addends> {
        match self.by_window(draft) {
            Some(parted) => Some(parted),
            None => Some(Addends::one(None, self.build(draft, ty)?)),
        }
    }

    /// One term for each window, if the windows are equal or apart.
    fn by_window(&self, draft: &mut Draft) -> Option<Addends> {
        let mut groups: IndexMap<_, Vec<Addend>, FxBuildHasher> = IndexMap::default();
        for addend in &self.0 {
            groups.entry(&addend.window).or_default().push(addend.clone());
        }
        let firsts: Vec<Addend> = groups.values().map(|group| group[0].clone()).collect();
        if !are_apart(draft, &firsts) {
            return None;
        }
        let add_up = |group: Vec<Addend>| {
            let mut terms = group.into_iter();
            let first = terms.next()?;
            terms.try_fold(first, |sum, next| sum.plus(draft, next))
        };
        groups.into_values().map(add_up).collect::<Option<_>>().map(Addends)
    }

    /// With the first whole term in front, if those before it are apart: two terms commute.
    fn onto_whole(mut self, draft: &Draft) -> Addends {
        let whole = self.0.iter().position(|addend| addend.window.is_none());
        if let Some(at) = whole.filter(|&at| are_apart(draft, &self.0[..at])) {
            self.0[..=at].rotate_right(1);
        }
        self
    }

    /// With each run of placed terms that are apart as one whole term, if there is such a run.
    pub fn with_runs_joined(self, draft: &mut Draft, ty: &Type) -> Option<Addends> {
        let all = self.onto_whole(draft).0;
        let mut joined = Vec::new();
        for run in all.chunk_by(|a, b| a.window.is_some() && b.window.is_some()) {
            if (2..all.len()).contains(&run.len()) && are_apart(draft, run) {
                let value = Addends(run.to_vec()).build(draft, ty)?;
                joined.push(Addend { window: None, value, negated: false });
            } else {
                joined.extend_from_slice(run);
            }
        }
        (joined.len() < all.len()).then_some(Addends(joined))
    }

    /// The sum, with the placed terms added in place.
    pub fn build(self, draft: &mut Draft, ty: &Type) -> Option<Value> {
        let all = self.by_window(draft).unwrap_or_else(|| self.onto_whole(draft)).0;
        let mut total: Option<Addend> = None;
        for run in all.chunk_by(|a, b| a.window.is_some() && b.window.is_some()) {
            total = Some(match (total, &run[0]) {
                (None, whole) if whole.window.is_none() => whole.clone(),
                (Some(total), whole) if whole.window.is_none() => {
                    total.plus(draft, whole.clone())?
                }
                (total, _) => {
                    let value = add_in_place(draft, total, run, ty)?;
                    Addend { window: None, value, negated: false }
                }
            });
        }
        match total {
            Some(total) => total.signed(draft),
            None => draft.full(0, ty.clone()),
        }
    }
}

fn add_in_place(
    draft: &mut Draft,
    base: Option<Addend>,
    placed: &[Addend],
    ty: &Type,
) -> Option<Value> {
    let onto_zeros = base.is_none() && placed.len() <= MAX_COMPARED;
    let base = match base {
        Some(base) => base.signed(draft)?,
        None => draft.full(0, ty.clone())?,
    };
    let mut writes: Vec<Write> = Vec::new();
    for addend in placed {
        let window = addend.window.clone()?;
        // Where there are only zeros yet, a write does what an add does, and reads nothing.
        let apart = || writes.iter().map(|earlier| disjoint(&earlier.window, &window));
        let mode =
            if onto_zeros && draft.holds(Cond::all(apart())) { Mode::Set } else { Mode::Inc };
        writes.push(Write { window, mode, value: addend.signed(draft)? });
    }
    write_in_turn(draft, base, writes)
}

/// Whether no element has two of the terms.
fn are_apart(draft: &Draft, addends: &[Addend]) -> bool {
    let windows: Option<Vec<&Window>> = addends.iter().map(|own| own.window.as_ref()).collect();
    match windows {
        _ if addends.len() < 2 => true,
        None => false,
        Some(windows) if windows.len() <= MAX_COMPARED => (1..windows.len()).all(|next| {
            draft.holds(Cond::all(windows[..next].iter().map(|own| disjoint(own, windows[next]))))
        }),
        Some(windows) => (0..windows[0].len()).any(|axis| follow_each_other(&windows, axis)),
    }
}

/// Whether the windows, which ascend, take known stretches of the axis that do not overlap.
fn follow_each_other(windows: &[&Window], axis: usize) -> bool {
    let ends = |window: &&Window| window[axis].start.known().zip(window[axis].last().known());
    windows.iter().map(ends).collect::<Option<Vec<_>>>().is_some_and(|mut ends| {
        ends.retain(|(first, last)| first <= last);
        ends.sort_unstable();
        ends.windows(2).all(|pair| pair[0].1 < pair[1].0)
    })
}
