//! Three ways to add up placed terms without an array of zeros for each.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::super::geometry::{disjoint, extent};
use super::Draft;
use super::assemble::{Write, write_in_turn};
use super::summands::{Summand, summands};
use crate::ir::{Binary, Cond, Dim, Mode, Op, Range, Scalar, Type, Unary, Value, Window};
use crate::search::egraph::{Id, Term};

/// With more windows than this, they are not compared with each other.
const MAX_COMPARED: usize = 32;

/// Values to add, and for each whether to subtract it instead.
type Signed = Vec<(Value, bool)>;

/// A sum in the making: the terms for each window, and those over all of it under `None`.
#[derive(Default)]
struct Sum(IndexMap<Option<Window>, Signed, FxBuildHasher>);

impl Sum {
    fn of(draft: &mut Draft, summands: &[Summand]) -> Option<Sum> {
        let mut sum = Sum::default();
        for summand in summands {
            let value = draft.value(summand.class);
            sum.add(draft, summand, summand.window.clone(), value)?;
        }
        Some(sum)
    }

    fn add(
        &mut self,
        draft: &mut Draft,
        summand: &Summand,
        at: Option<Window>,
        value: Value,
    ) -> Option<()> {
        self.0.entry(at).or_default().push((summand.scale(draft, value)?, summand.negated));
        Some(())
    }

    /// The placed terms, added in place into the sum of the others.
    fn build(mut self, draft: &mut Draft, ty: &Type) -> Option<Value> {
        let whole = self.0.shift_remove(&None);
        let onto_zeros = whole.is_none() && self.0.len() <= MAX_COMPARED;
        let base = match whole {
            Some(terms) => add_up(draft, terms)?,
            None => draft.full(0, ty.clone())?,
        };
        let mut writes: Vec<Write> = Vec::new();
        for (window, terms) in self.0 {
            let window = window?;
            // Where there are only zeros yet, a write does what an add does, and reads nothing.
            let apart = || writes.iter().map(|earlier| disjoint(&earlier.window, &window));
            let mode =
                if onto_zeros && draft.holds(Cond::all(apart())) { Mode::Set } else { Mode::Inc };
            writes.push(Write { window, mode, value: add_up(draft, terms)? });
        }
        write_in_turn(draft, base, writes)
    }
}

fn add_up(draft: &mut Draft, mut terms: Signed) -> Option<Value> {
    let (first, negated) =
        terms.remove(terms.iter().position(|(_, negated)| !negated).unwrap_or(0));
    let first = if negated { draft.push(Op::Unary(Unary::Negative), &[first])? } else { first };
    terms.into_iter().try_fold(first, |sum, (value, negated)| {
        draft.push(Op::Binary(if negated { Binary::Subtract } else { Binary::Add }), &[sum, value])
    })
}

pub(super) fn sum_as_updates(draft: &mut Draft, term: &Term) -> Option<Value> {
    let summands = summands(draft, term)?;
    Sum::of(draft, &summands)?.build(draft, draft.egraph.ty(term.id()))
}

pub(super) fn sum_beside_updates(draft: &mut Draft, term: &Term) -> Option<Value> {
    let summands = summands(draft, term)?;
    let mut placed = Sum::of(draft, &summands)?;
    let mut terms = placed.0.shift_remove(&None).filter(|_| placed.0.len() > 1)?;
    terms.push((placed.build(draft, draft.egraph.ty(term.id()))?, false));
    add_up(draft, terms)
}

pub(super) fn sum_as_shifts(draft: &mut Draft, term: &Term) -> Option<Value> {
    let egraph = draft.egraph;
    let ty = egraph.ty(term.id());
    let is_block =
        |window: &Window| draft.holds(Cond::all(window.iter().map(|range| range.step.equals(1))));
    // Multiples of one value meet at the oldest of them. The innermost would not do: x = -(-x).
    let mut multiples: IndexMap<Id, Vec<Vec<Summand>>, FxBuildHasher> = IndexMap::default();
    let mut others = Vec::new();
    for summand in summands(draft, term)? {
        if summand.window.as_ref().is_some_and(is_block) {
            let forms = summand.unscalings(draft);
            let oldest = forms.iter().map(|form| egraph.principal(form.class).id()).min()?;
            multiples.entry(oldest).or_default().push(forms);
        } else {
            others.push(summand);
        }
    }
    let copies = multiples.values().map(|terms| of_one_value(draft, terms));
    let (shifted, alone): (Vec<_>, Vec<_>) =
        copies.collect::<Option<Vec<_>>>()?.into_iter().partition(|copies| copies.len() > 1);
    (!shifted.is_empty()).then_some(())?;
    let mut sum = Sum::of(draft, &[others, alone.concat()].concat())?;
    for copies in shifted {
        add_shifted(draft, &mut sum, &copies, &ty.shape)?;
    }
    sum.build(draft, ty)
}

/// One form of each term, all of the outermost value that they have in common.
fn of_one_value(draft: &Draft, terms: &[Vec<Summand>]) -> Option<Vec<Summand>> {
    let class = |form: &Summand| draft.egraph.find(form.class);
    terms.first()?.iter().find_map(|model| {
        let like_model =
            |forms: &Vec<Summand>| forms.iter().find(|form| class(form) == class(model)).cloned();
        terms.iter().map(like_model).collect()
    })
}

/// Adds several placed copies of one value as slices of one pad of it.
fn add_shifted(draft: &mut Draft, sum: &mut Sum, copies: &[Summand], shape: &[Dim]) -> Option<()> {
    let offsets = |copy: &Summand| {
        let ranges = copy.window.as_ref()?.iter().zip(shape);
        Some(ranges.map(|(range, length)| extent(range, length).0).collect())
    };
    let offsets: Vec<Vec<Dim>> = copies.iter().map(offsets).collect::<Option<_>>()?;
    let source = draft.value(copies[0].class);
    let own = draft.ty(source).clone();
    let width = |axis: usize| {
        let along = || offsets.iter().map(|offset| offset[axis].clone());
        let (lowest, highest) =
            (along().reduce(|a, b| a.minimum(b))?, along().reduce(|a, b| a.maximum(b))?);
        Some((highest, &shape[axis] - &own.shape[axis] - lowest))
    };
    let widths: Vec<(Dim, Dim)> = (0..shape.len()).map(width).collect::<Option<_>>()?;
    let pad = Op::Pad { widths: widths.as_slice().into(), value: Scalar::Int(0).cast(own.dtype) };
    let padded = draft.push(pad, &[source])?;
    for (copy, offset) in copies.iter().zip(&offsets) {
        let range = |axis: usize| Range::new(&widths[axis].0 - &offset[axis], 1, &shape[axis]);
        let shifted = draft.slice(padded, (0..shape.len()).map(range).collect())?;
        sum.add(draft, copy, None, shifted)?;
    }
    Some(())
}
