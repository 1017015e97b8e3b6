//! Three ways to add up placed terms without an array of zeros for each.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::super::geometry::extent;
use super::Draft;
use super::addends::Addends;
use super::summands::{Sum, Summand};
use crate::ir::{Cond, Dim, Op, Range, Scalar, Type, Value, Window};
use crate::search::egraph::{Id, Term};

/// The terms that are multiples of one value: the number of each, and the forms of each.
type Multiples = (Vec<usize>, Vec<Vec<Summand>>);

pub(super) fn sum_as_updates(draft: &mut Draft, term: &Term) -> Option<Value> {
    let ty = draft.egraph.ty(term.id());
    Sum::read(draft, term)?.addends(draft, |_| None)?.build(draft, ty)
}

pub(super) fn sum_beside_updates(draft: &mut Draft, term: &Term) -> Option<Value> {
    let ty = draft.egraph.ty(term.id());
    Sum::read(draft, term)?.addends(draft, |_| None)?.with_runs_joined(draft, ty)?.build(draft, ty)
}

pub(super) fn sum_as_shifts(draft: &mut Draft, term: &Term) -> Option<Value> {
    let egraph = draft.egraph;
    let (ty, sum) = (egraph.ty(term.id()), Sum::read(draft, term)?);
    let is_block =
        |window: &Window| draft.holds(Cond::all(window.iter().map(|range| range.step.equals(1))));
    // Multiples of one value meet at the oldest of them. The innermost would not do: x = -(-x).
    let mut multiples: IndexMap<Id, Multiples, FxBuildHasher> = IndexMap::default();
    for (number, summand) in sum.terms() {
        if summand.window.as_ref().is_some_and(is_block) {
            let forms = summand.unscalings(draft);
            let oldest = forms.iter().map(|form| egraph.principal(form.class).id()).min()?;
            let (numbers, terms) = multiples.entry(oldest).or_default();
            numbers.push(number);
            terms.push(forms);
        }
    }
    let mut shifted = FxHashMap::default();
    for (numbers, terms) in multiples.into_values().filter(|(numbers, _)| numbers.len() > 1) {
        let copies = of_one_value(draft, &terms)?;
        shifted.extend(numbers.into_iter().zip(slices_of_a_pad(draft, &copies, ty)?));
    }
    if shifted.is_empty() {
        return None;
    }
    sum.addends(draft, |number| shifted.remove(&number))?.build(draft, ty)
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

/// Several placed copies of one value, each as a slice of one pad of it.
fn slices_of_a_pad(draft: &mut Draft, copies: &[Summand], ty: &Type) -> Option<Vec<Addends>> {
    let shape = &*ty.shape;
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
    let slice = |(copy, offset): (&Summand, &Vec<Dim>)| {
        let range = |axis: usize| Range::new(&widths[axis].0 - &offset[axis], 1, &shape[axis]);
        let shifted = draft.slice(padded, (0..shape.len()).map(range).collect())?;
        Addends::one(None, shifted).multiple(draft, copy, ty)
    };
    copies.iter().zip(&offsets).map(slice).collect()
}
