//! Computes only the part of a result that a slice or a gather reads.

use super::super::needs::{along, combines, resized};
use super::Draft;
use crate::ir::{Along, Dim, Op, Range, Reach, Shape, Type, Value, Window, element_count};
use crate::search::egraph::Term;

pub(super) fn get_of_lookup(draft: &mut Draft, term: &Term) -> Option<Value> {
    let looks_up = |op: &Op| matches!(op, Op::Gather { .. } | Op::TakeAlong { .. });
    moved_in(draft, term, looks_up, sliced_first)
}

pub(super) fn get_of_combination(draft: &mut Draft, term: &Term) -> Option<Value> {
    moved_in(draft, term, combines, sliced_first)
}

pub(super) fn gather_of_elementwise(draft: &mut Draft, term: &Term) -> Option<Value> {
    moved_in(draft, term, Op::is_elementwise, |draft, term, inner| {
        let mut operands = draft.operands(term);
        let gathered = |source| {
            operands[0] = draft.value(source);
            draft.push(term.op().clone(), &operands)
        };
        let parts: Option<Vec<Value>> = inner.operands().iter().copied().map(gathered).collect();
        draft.push(inner.op().clone(), &parts?)
    })
}

pub(super) fn gather_of_arrangement(draft: &mut Draft, term: &Term) -> Option<Value> {
    moved_in(draft, term, |op| !combines(op) && !op.is_elementwise(), gathered_first)
}

pub(super) fn gather_of_combination(draft: &mut Draft, term: &Term) -> Option<Value> {
    moved_in(draft, term, combines, gathered_first)
}

/// Moves the term into the oldest op of a kind below it that gives a form not yet known.
fn moved_in(
    draft: &mut Draft,
    term: &Term,
    is_of_kind: fn(&Op) -> bool,
    moved: fn(&mut Draft, &Term, &Term) -> Option<Value>,
) -> Option<Value> {
    let (egraph, source) = (draft.egraph, term.operands()[0]);
    let is_worth_it = |inner: &Term| match inner.op() {
        Op::Broadcast(_) | Op::Full { .. } => true,
        // Another user most likely needs the rows that it picks from.
        _ if matches!(term.op(), Op::TakeAlong { .. }) => draft.has_one_user(source),
        _ => draft.is_partly_used(source),
    };
    let terms = egraph.terms(source).iter();
    let mut inner: Vec<&Term> = terms.filter(|t| is_of_kind(t.op()) && is_worth_it(t)).collect();
    inner.sort_by_key(|inner| inner.id());
    inner.into_iter().find_map(|inner| {
        let value = moved(draft, term, inner)?;
        let is_new = draft.lookup(value) != Some(egraph.find(term.id()));
        is_new.then(|| draft.note_match(inner.id())).map(|()| value)
    })
}

fn sliced_first(draft: &mut Draft, term: &Term, inner: &Term) -> Option<Value> {
    let Op::Slice(window) = term.op() else { return None };
    let (types, whole) = (draft.operand_types(inner), &draft.egraph.ty(inner.id()).shape);
    let part = Part::of(draft, inner.op(), &types, whole, window)?;
    let operands = part.operands(draft, inner)?;
    let result = draft.push(resized(inner.op(), part.shape), &operands)?;
    draft.slice(result, part.rest)
}

/// An op, made for little more than a window of its result.
pub(super) struct Part {
    /// Of each operand.
    pub needed: Vec<Window>,
    /// The shape of the new result, and where the window is in it.
    pub shape: Shape,
    pub rest: Window,
}

impl Part {
    /// `None` if it would be no smaller than the `whole` result.
    pub fn of(
        draft: &Draft,
        op: &Op,
        types: &[&Type],
        whole: &[Dim],
        window: &Window,
    ) -> Option<Part> {
        let mut needed: Vec<Window> = types.iter().map(|ty| Window::whole(&ty.shape)).collect();
        let (mut shape, mut rest, mut is_smaller) = (whole.to_vec(), window.clone(), false);
        let cut_axes = (0..whole.len()).filter(|&axis| window[axis] != Range::whole(&whole[axis]));
        for axis in cut_axes {
            let Some(needs) = along(op, types, axis, draft.judge) else { continue };
            let lengths: Vec<&Dim> =
                needs.operands().map(|(k, own)| &types[k].shape[own]).collect();
            let Some(cut) = Cut::of(draft, op, needs.reach, &window[axis], &lengths) else {
                continue;
            };
            for ((operand, own), range) in needs.operands().zip(cut.needed) {
                needed[operand] = needed[operand].with(own, range);
            }
            (shape[axis], rest, is_smaller) = (cut.length, rest.with(axis, cut.rest), true);
        }
        is_smaller.then(|| Part { needed, shape: shape.into(), rest })
    }

    /// The needed parts of a term's first operands.
    pub fn operands(&self, draft: &mut Draft, term: &Term) -> Option<Vec<Value>> {
        let operands = draft.operands(term).into_iter().zip(&self.needed);
        operands.map(|(operand, part)| draft.slice(operand, part.clone())).collect()
    }
}

/// An op, made for less of one axis.
struct Cut {
    /// Of each operand that has the axis.
    needed: Vec<Range>,
    /// The length of the new result, and where the wanted positions are in it.
    length: Dim,
    rest: Range,
}

impl Cut {
    /// `lengths` are those of the operands that have the axis.
    fn of(draft: &Draft, op: &Op, reach: Reach, wanted: &Range, lengths: &[&Dim]) -> Option<Cut> {
        let (all, is_opaque) = (*lengths.first()?, matches!(op, Op::Opaque { .. }));
        if (is_opaque || reach != Reach::Same) && !draft.holds(wanted.step.at_least(1)) {
            return None;
        }
        let (first, end) = (&wanted.start, wanted.last() + 1);
        let span = |from: &Dim, to: &Dim| Range::new(from, 1, to - from);
        let after = |skipped: &Dim| Range::new(first - skipped, &wanted.step, &wanted.count);
        let of_each = |part: Range, length: Dim, rest: Range| {
            Some(Cut { needed: vec![part; lengths.len()], length, rest })
        };
        // MLX cannot be trusted with a scan of one element, which only an inclusive one can skip.
        let shortest =
            all.minimum(if matches!(op, Op::Scan(scan) if !scan.exclusive) { 0 } else { 2 });
        let is_inside = || draft.holds(first.at_least(0) & first.at_most(&end) & end.at_most(all));
        let cut = match reach {
            Reach::Same => {
                return of_each(wanted.clone(), wanted.count.clone(), Range::whole(&wanted.count));
            }
            Reach::Prefix if is_inside() => {
                let end = end.maximum(shortest);
                of_each(Range::whole(&end), end, wanted.clone())
            }
            Reach::Suffix if is_inside() => {
                let from = first.minimum(all - shortest);
                of_each(span(&from, all), all - &from, after(&from))
            }
            Reach::Causal if is_inside() && draft.holds(wanted.count.at_least(1)) => {
                let earlier = lengths[1..].iter().map(|&own| Range::whole(&(own - all + &end)));
                let needed = [span(first, &end)].into_iter().chain(earlier).collect();
                Some(Cut { needed, length: &end - first, rest: after(first) })
            }
            Reach::Prefix | Reach::Suffix | Reach::Causal => None,
            Reach::Window { size, step, padding: (before, behind) } => {
                // The call pads the part as it did the whole. The results that see that are dropped.
                let [size, step, before, behind] = [size, step, before, behind].map(i64::from);
                let skipped = (first * step - before).floor_div(step).maximum(0);
                let (from, to) =
                    (&skipped * step, (wanted.last() * step - before + size).minimum(all));
                draft.holds(wanted.count.at_least(1) & from.below(&to)).then_some(())?;
                let length = (&to - &from + before + behind - size).floor_div(step) + 1;
                of_each(span(&from, &to), length, after(&skipped))
            }
        }?;
        (!draft.holds(cut.needed[0].count.at_least(all))).then_some(cut)
    }
}

/// An op names its axes by position, so the rank must stay. One of the indexed axes takes all the
/// picked elements, and the others get the length 1.
fn gathered_first(draft: &mut Draft, term: &Term, inner: &Term) -> Option<Value> {
    let (&Op::Gather { axis }, indices) = (term.op(), &term.operands()[1..]) else { return None };
    let (egraph, op, types) = (draft.egraph, inner.op(), draft.operand_types(inner));
    let needs = |axis| along(op, &types, axis, draft.judge).filter(|it| it.reach == Reach::Same);
    let needs: Vec<Along> = (axis..axis + indices.len()).map(needs).collect::<Option<_>>()?;
    // Gathers that passed each other, or shared their work, would multiply along a chain.
    if matches!(op, Op::Gather { .. })
        && (draft.is_shared(inner.id()) || needs.iter().any(|it| it.axis_of(0).is_some()))
    {
        return None;
    }
    let can_take_all = |own: &Along| {
        let mut indexed = needs.iter().flat_map(Along::operands);
        indexed.all(|(operand, _)| own.axis_of(operand).is_some())
            && (own.operands().next().is_some() || !matches!(op, Op::Reshape(_)))
    };
    let taker = needs.iter().rposition(can_take_all)?;
    let count = element_count(&egraph.ty(indices[0]).shape);
    let length = |index: usize| if index == taker { count.clone() } else { Dim::ONE };

    let mut operands = Vec::new();
    for (position, &class) in inner.operands().iter().enumerate() {
        let own = |(index, needs): (usize, &Along)| Some((needs.axis_of(position)?, index));
        let mut own: Vec<(usize, usize)> = needs.iter().enumerate().filter_map(own).collect();
        own.sort_unstable();
        let (mut gathered, mut shape) = (vec![draft.value(class)], types[position].shape.to_vec());
        let Some(&(first, _)) = own.first() else {
            operands.push(gathered[0]);
            continue;
        };
        for (adjacent, (axis, index)) in (first..).zip(own) {
            (axis == adjacent).then_some(())?;
            shape[axis] = length(index);
            let index = draft.value(indices[index]);
            gathered.push(draft.reshape(index, Shape::from([count.clone()]))?);
        }
        let gathered = draft.push(Op::Gather { axis: first }, &gathered)?;
        operands.push(draft.reshape(gathered, shape.into())?);
    }
    let mut shape = egraph.ty(inner.id()).shape.to_vec();
    (0..indices.len()).for_each(|index| shape[axis + index] = length(index));
    let result = draft.push(resized(op, shape.into()), &operands)?;
    draft.reshape(result, egraph.ty(term.id()).shape.clone())
}
