//! Sums, maxima, scans, matrix products and the increments of a scatter.
//!
//! Each is an unknown number, related to others by lemmas of the form "if their terms agree at
//! every place, so do they". With a new unknown for the place at which the terms would first
//! differ, such a lemma needs no quantifier.

use super::poly::Poly;
use super::script::{all, equal, implies};
use super::{Element, Encoder};
use crate::ir::{Axes, Binary, DType, Node, Op, Reduction, Scalar, Scan, Sort, Unary, Value};

/// How deep folds may be nested and still be compared.
const MAX_DEPTH: usize = 2;

/// The most terms of a sum of known length that are written out.
const MAX_SPELLED: i128 = 8;

#[derive(Clone)]
pub(super) struct Fold {
    value: Value,
    at: Vec<Poly>,
    /// The axes of the operand that it runs over, and their lengths.
    axes: Vec<usize>,
    lengths: Vec<Poly>,
    result: Element,
}

/// A one-to-one map from the places of one fold to those of another.
#[derive(Clone, PartialEq)]
enum Reordering {
    Mirror(Axes),
    Shift(Vec<Poly>),
}

/// A map that commutes with a sum.
#[derive(Clone, PartialEq)]
enum Linear {
    Identity,
    Negate,
    Scale(Binary, Scalar),
}

impl Encoder<'_> {
    pub(super) fn fold(&mut self, value: Value, at: &[Poly]) -> Element {
        let graph = self.graph;
        let Node { op, operands } = &graph[value];
        let over = operands[if matches!(op, Op::Scatter { .. }) { 2 } else { 0 }];
        let shape = self.shape(over);
        let axes: Vec<usize> = match op {
            Op::Reduce { axes, .. } => axes.iter().collect(),
            Op::Scan(Scan { axis, .. }) | Op::Sort(Sort { axis, .. }) => vec![*axis],
            Op::Matmul => vec![shape.len() - 1],
            _ => (0..shape.len()).collect(),
        };
        let lengths = axes.iter().map(|&axis| shape[axis].clone()).collect();
        let dtype = graph.ty(value).dtype;
        let result = self.any_element(dtype);
        let fold = Fold { value, at: at.to_vec(), axes, lengths, result: result.clone() };
        if let [length] = &fold.lengths[..]
            && let Some(count @ 2..=MAX_SPELLED) = length.known()
            && self.is_plain_sum(&fold)
        {
            let sum = (1..count).fold(self.summand(&fold, &[0.into()]), |sum, k| {
                let term = self.summand(&fold, &[k.into()]);
                self.combine(Binary::Add, &sum, &term, dtype)
            });
            let lemma = self.same_unwrapped(&result, &sum, dtype);
            self.script.assert(lemma);
        }
        self.folds.push(fold);
        result
    }

    /// Whether the fold has a term at this place, and that term.
    fn fold_term(&mut self, fold: &Fold, place: &[Poly]) -> (String, Element) {
        let graph = self.graph;
        let (Node { op, operands }, dtype) = (&graph[fold.value], graph.ty(fold.value).dtype);
        let mut from = fold.at.clone();
        if let Op::Scatter { axis, .. } = *op {
            let axes = axis..axis + operands.len() - 2;
            let target: Vec<Poly> = from.splice(axes, place.to_vec()).collect();
            return (self.hits(fold.value, place, &target), self.element(operands[1], &from));
        }
        fold.axes.iter().zip(place).for_each(|(&axis, k)| from[axis] = k.clone());
        let (mut exists, mut term) =
            (self.within(place, &fold.lengths), self.element(operands[0], &from));
        if let Op::Scan(Scan { axis, reverse, exclusive, .. }) = *op {
            let behind = (&fold.at[axis] - &place[0]) * if reverse { -1 } else { 1 };
            let behind = if exclusive { &behind - 1 } else { behind };
            exists = all([exists, self.not_negative(&behind)]);
        } else if *op == Op::Matmul {
            let batch = &fold.at[..graph.ty(operands[1]).rank() - 2];
            let right =
                self.element(operands[1], &[batch, place, &fold.at[from.len() - 1..]].concat());
            term = self.combine(Binary::Multiply, &term, &right, dtype);
        }
        (exists, term)
    }

    /// A term of a sum, or zero where it has none.
    fn summand(&mut self, fold: &Fold, place: &[Poly]) -> Element {
        let dtype = self.graph.ty(fold.value).dtype;
        let (exists, term) = self.fold_term(fold, place);
        let zero = self.constant(Scalar::Int(0).cast(dtype), dtype);
        self.shared(dtype, Encoder::select(&exists, &term, &zero))
    }

    /// Whether the fold is a sum of numbers whose addition is associative in the model.
    fn is_plain_sum(&self, fold: &Fold) -> bool {
        let adds = match self.graph[fold.value].op {
            Op::Reduce { kind, .. } | Op::Scan(Scan { kind, .. }) => kind == Reduction::Sum,
            Op::Sort(_) => false,
            _ => true,
        };
        adds && self.is_associative(self.graph.ty(fold.value).dtype)
    }

    /// Adds the lemmas for the folds that have been met since the last call.
    pub(super) fn relate_folds(&mut self, depth: usize) {
        let folds = std::mem::take(&mut self.folds);
        for (at, fold) in folds.iter().enumerate().filter(|_| depth < MAX_DEPTH) {
            self.relate_to_its_terms(fold);
            self.folds.clear();
            for other in &folds[..at] {
                let dtype = self.graph.ty(fold.value).dtype;
                if !self.is_held_alike(dtype, self.graph.ty(other.value).dtype)
                    || fold.axes.len() != other.axes.len()
                {
                    continue;
                }
                let plain = self.is_plain_sum(fold) && self.is_plain_sum(other);
                for reordering in self.reorderings(fold, plain) {
                    if plain {
                        for linear in self.linear_maps(dtype) {
                            self.relate_sums(other, fold, &reordering, &linear);
                            if linear != Linear::Identity {
                                self.relate_sums(fold, other, &reordering, &linear);
                            }
                        }
                    } else if self.is_same_kind(fold, other) {
                        self.relate_alike(other, fold, &reordering);
                    }
                }
                self.relate_folds(depth + 1);
            }
        }
    }

    /// A fold of one term is that term, and a sum of zeros is zero.
    fn relate_to_its_terms(&mut self, fold: &Fold) {
        let (op, dtype) = (&self.graph[fold.value].op, self.graph.ty(fold.value).dtype);
        let origin = vec![Poly::default(); fold.axes.len()];
        let only_term = if self.is_plain_sum(fold) {
            let place = self.any_position(origin.len());
            let zero = self.constant(Scalar::Int(0).cast(dtype), dtype);
            let term = self.summand(fold, &place);
            let lemma = implies(
                &self.same_unwrapped(&term, &zero, dtype),
                self.same_unwrapped(&fold.result, &zero, dtype),
            );
            self.script.assert(lemma);
            self.summand(fold, &origin)
        } else if matches!(op, Op::Reduce { kind, .. } | Op::Scan(Scan { kind, exclusive: false, .. }) if *kind != Reduction::Sum)
        {
            self.fold_term(fold, &origin).1
        } else {
            return;
        };
        let is_single = self.coincide(&fold.lengths, &vec![Poly::from(1); origin.len()]);
        let lemma = implies(&is_single, self.same_unwrapped(&fold.result, &only_term, dtype));
        self.script.assert(lemma);
    }

    fn is_same_kind(&self, a: &Fold, b: &Fold) -> bool {
        match (&self.graph[a.value].op, &self.graph[b.value].op) {
            (Op::Scan(a), Op::Scan(b)) => {
                a.kind == b.kind && (a.reverse == b.reverse || !self.exact)
            }
            (Op::Scan(Scan { kind, .. }), Op::Reduce { kind: same, .. })
            | (Op::Reduce { kind, .. }, Op::Scan(Scan { kind: same, .. })) => {
                kind == same && !self.exact
            }
            (first, second) => {
                let dtype = |fold: &Fold| self.graph.operand_types(fold.value)[0].dtype;
                first.name() == second.name() && dtype(a) == dtype(b)
            }
        }
    }

    /// Folds of one kind over the same terms are equal.
    fn relate_alike(&mut self, first: &Fold, second: &Fold, reordering: &Reordering) {
        let dtype = self.graph.ty(first.value).dtype;
        let place = self.any_position(first.axes.len());
        let (exists, term) = self.fold_term(first, &place);
        let (also, other) = self.fold_term(second, &reordering.apply(first, &place));
        let terms = self.graph.ty(self.graph[first.value].operands[0]).dtype;
        let mut agree =
            all([equal(&exists, &also), implies(&exists, self.same(&term, &other, terms))]);
        if let (Some(place), Some(other)) =
            (self.place_in_order(first), self.place_in_order(second))
        {
            // The order of equal elements shows in a sort.
            if *reordering != Reordering::Mirror(Axes::default()) {
                return;
            }
            agree = all([agree, self.is_zero(&(place - other))]);
        }
        let lemma = implies(&agree, self.same(&first.result, &second.result, dtype));
        self.script.assert(lemma);
    }

    /// Which place of the whole order an element of a sort is.
    fn place_in_order(&mut self, fold: &Fold) -> Option<Poly> {
        let Op::Sort(sort) = &self.graph[fold.value].op else { return None };
        Some(self.dim(&sort.start) + &fold.at[sort.axis])
    }

    /// If a linear map takes each term of one sum to one of another, it takes the sum there too.
    fn relate_sums(&mut self, from: &Fold, to: &Fold, reordering: &Reordering, linear: &Linear) {
        let dtype = self.graph.ty(from.value).dtype;
        let place = self.any_position(from.axes.len());
        let (term, other) =
            (self.summand(from, &place), self.summand(to, &reordering.apply(from, &place)));
        let [term, sum] = [&term, &from.result].map(|x| match *linear {
            Linear::Identity => x.clone(),
            Linear::Negate => {
                self.defined(&Op::Unary(Unary::Negative), std::slice::from_ref(x), dtype, dtype)
            }
            Linear::Scale(op, factor) => {
                let factor = self.constant(factor, dtype);
                self.combine(op, x, &factor, dtype)
            }
        });
        let agree = self.same_unwrapped(&term, &other, dtype);
        let lemma = implies(&agree, self.same_unwrapped(&sum, &to.result, dtype));
        self.script.assert(lemma);
    }

    /// The maps worth trying: none at all, and those that the rule's own flips and pads make.
    fn reorderings(&mut self, fold: &Fold, plain: bool) -> Vec<Reordering> {
        let (graph, mut found) = (self.graph, vec![Reordering::Mirror(Axes::default())]);
        let rank = graph.ty(graph[fold.value].operands[0]).rank();
        for value in graph.values().filter(|_| plain || !self.exact).collect::<Vec<_>>() {
            let maps = match &graph[value].op {
                Op::Flip(axes) => vec![Reordering::Mirror(
                    fold.axes.iter().copied().filter(|&axis| axes.contains(axis)).collect(),
                )],
                // A scan of a part of its axis.
                Op::Slice(window) | Op::Update { window, .. }
                    if matches!(graph[fold.value].op, Op::Scan(_))
                        && window.get(fold.axes[0]).is_some_and(|range| range.step.is(1)) =>
                {
                    let start = self.dim(&window[fold.axes[0]].start);
                    vec![Reordering::Shift(vec![&start * -1]), Reordering::Shift(vec![start])]
                }
                Op::Slice(window) => {
                    let descends = |&axis: &usize| window[axis].step.is(-1);
                    vec![Reordering::Mirror((0..window.len()).filter(descends).collect())]
                }
                Op::Pad { widths, .. } if widths.len() == rank => {
                    let widths = fold.axes.iter().filter_map(|&axis| widths.get(axis));
                    let shift: Vec<Poly> = widths.map(|(before, _)| self.dim(before)).collect();
                    let back = shift.iter().map(|by| by * -1).collect();
                    vec![Reordering::Shift(shift), Reordering::Shift(back)]
                }
                _ => continue,
            };
            for map in maps {
                if !found.contains(&map) {
                    found.push(map);
                }
            }
        }
        found
    }

    /// The maps worth trying: those that the rule itself applies to something.
    fn linear_maps(&self, dtype: DType) -> Vec<Linear> {
        let (graph, mut found) = (self.graph, vec![Linear::Identity]);
        for value in graph.values().filter(|&v| graph.ty(v).dtype == dtype) {
            let Node { op, operands } = &graph[value];
            let fill = operands.iter().find_map(|&operand| match graph[operand].op {
                Op::Full { value, .. } => Some(value),
                _ => None,
            });
            let map = match (op, fill) {
                _ if self.instance.side.generic_ops.contains(op) => continue,
                (Op::Unary(Unary::Negative) | Op::Binary(Binary::Subtract), _) => Linear::Negate,
                (&Op::Binary(op @ (Binary::Multiply | Binary::Divide)), Some(factor))
                    if self.is_safe_factor(op, factor, dtype) =>
                {
                    Linear::Scale(op, factor)
                }
                _ => continue,
            };
            if !found.contains(&map) {
                found.push(map);
            }
        }
        found
    }
}

impl Reordering {
    fn apply(&self, fold: &Fold, place: &[Poly]) -> Vec<Poly> {
        let moved = |(at, k): (usize, &Poly)| match self {
            Reordering::Mirror(axes) if axes.contains(fold.axes[at]) => &fold.lengths[at] - 1 - k,
            Reordering::Mirror(_) => k.clone(),
            Reordering::Shift(by) => k + by.get(at).cloned().unwrap_or_default(),
        };
        place.iter().enumerate().map(moved).collect()
    }
}
