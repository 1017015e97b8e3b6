//! A window as a NumPy subscript, where there is one that reads back as the same window.

use std::cell::RefCell;

use super::names::Names;
use crate::front::builder::{Builder, Index};
use crate::ir::{DType, Dim, Expr, Op, Range, Sizes, Type, Window};

/// `start:stop:step`.
type Slice = (Option<Dim>, Option<Dim>, Dim);

pub(super) fn subscript(window: &Window, shape: &[Dim], names: &Names) -> Option<String> {
    let slice = |(range, length): (&Range, &Dim)| match *range == Range::whole(length) {
        true => Some(":".into()),
        false => find(range, length).map(|slice| show(&slice, names)),
    };
    let items: Vec<String> = window.iter().zip(shape).map(slice).collect::<Option<_>>()?;
    let is_picked = |item: &String| item != ":";
    Some(match (items.iter().position(is_picked), items.iter().rposition(is_picked)) {
        (Some(first), Some(last)) if first > 1 && last + 1 == items.len() => {
            format!("..., {}", items[first..].join(", "))
        }
        (_, Some(last)) => items[..=last].join(", "),
        (_, None) => "...".into(),
    })
}

fn show((start, stop, step): &Slice, names: &Names) -> String {
    let formula = |dim: &Dim| names.renamed(dim).to_string().replace(' ', "");
    let [start, stop] = [start, stop].map(|bound| bound.as_ref().map(formula).unwrap_or_default());
    if step.is(1) { format!("{start}:{stop}") } else { format!("{start}:{stop}:{}", formula(step)) }
}

fn find(range: &Range, length: &Dim) -> Option<Slice> {
    match [&range.start, &range.step, &range.count, length].map(Dim::known) {
        [Some(start), Some(step), Some(count), Some(length)] => {
            Some(known(start, step, count, length))
        }
        _ => guesses(range, length)?.into_iter().find(|slice| reads_as(slice, range, length)),
    }
}

fn known(start: i64, step: i64, count: i64, length: i64) -> Slice {
    if count == 0 {
        return (None, Some(Dim::ZERO), Dim::ONE);
    }
    let (last, first_of_axis) = (start + step * (count - 1), if step > 0 { 0 } else { length - 1 });
    let has_more = (0..length).contains(&last.saturating_add(step));
    let stop = has_more.then(|| Dim::from(last + step.signum()));
    ((start != first_of_axis).then(|| start.into()), stop, step.into())
}

/// The slices that may have given a symbolic range. They are found where the axis is long and the
/// other sizes are small, since no bound is clamped there.
fn guesses(range: &Range, length: &Dim) -> Option<Vec<Slice>> {
    const LONG: i64 = 720_720;
    const SMALL: i64 = 60;
    const MAX_WEIGHT: usize = 64;
    let weights = [&range.start, &range.count, length].map(Dim::weight);
    if weights.into_iter().fold(0, usize::saturating_add).max(range.step.weight()) > MAX_WEIGHT {
        return None;
    }
    let mut sizes = Sizes::new();
    for (dim, size) in
        [(length, LONG), (&range.start, SMALL), (&range.step, SMALL), (&range.count, SMALL)]
    {
        let names = RefCell::new(&mut sizes);
        dim.substitute(&|name| {
            Some((*names.borrow_mut().entry(name.into()).or_insert(size)).into())
        });
    }
    let [start, step, count, length] =
        [&range.start, &range.step, &range.count, length].map(|dim| unclamped(&dim.expr(), &sizes));
    let (start, step, count, length) = (start?, step?, count?, length?);
    let direction = step.eval(&sizes)?.signum();
    let past_last = &start + &step * (count - 1) + direction;

    let spellings = |bound: Dim| {
        let from_end = &bound - &length;
        let numbers = [&bound, &from_end]
            .map(|each| each.eval(&sizes).filter(|n| n.saturating_abs() < LONG / 8));
        numbers.into_iter().flatten().map(Dim::from).chain([bound, from_end]).map(Some)
    };
    let slack = 0..step.known().map_or(1, |step| step.saturating_abs().min(4));
    let mut stops: Vec<_> =
        slack.flat_map(|extra| spellings(&past_last + extra * direction)).collect();
    stops.sort_by_key(|stop| stop.as_ref().map(Dim::weight));
    let mut slices = Vec::new();
    for start in [None].into_iter().chain(spellings(start)) {
        let stops = [None].into_iter().chain(stops.iter().cloned());
        slices.extend(stops.map(|stop| (start.clone(), stop, step.clone())));
    }
    Some(slices)
}

/// The formula with each `min`, `max` and choice decided as it is for these sizes.
fn unclamped(formula: &Expr, sizes: &Sizes) -> Option<Dim> {
    let both = |[a, b]: &[Expr; 2]| Some((unclamped(a, sizes)?, unclamped(b, sizes)?));
    let is_ordered = |a: &Dim, b: &Dim| a.eval(sizes) <= b.eval(sizes);
    match formula {
        Expr::Number(value) => Some(Dim::from(*value)),
        Expr::Length(name) => Some(Dim::named(name)),
        Expr::Integer(name) => Some(Dim::integer(name)),
        Expr::Add(pair) => both(pair).map(|(a, b)| a + b),
        Expr::Subtract(pair) => both(pair).map(|(a, b)| a - b),
        Expr::Multiply(pair) => both(pair).map(|(a, b)| a * b),
        Expr::FloorDivide(pair) => both(pair).map(|(a, b)| a.floor_div(b)),
        Expr::Min(pair) => both(pair).map(|(a, b)| if is_ordered(&a, &b) { a } else { b }),
        Expr::Max(pair) => both(pair).map(|(a, b)| if is_ordered(&a, &b) { b } else { a }),
        Expr::Shared(_) => None,
        Expr::Choose(parts) => {
            let holds = is_ordered(&Dim::ZERO, &unclamped(&parts[0], sizes)?);
            unclamped(&parts[if holds { 1 } else { 2 }], sizes)
        }
    }
}

fn reads_as((start, stop, step): &Slice, range: &Range, length: &Dim) -> bool {
    let mut scratch = Builder::new();
    let axis = scratch.placeholder(Type::new(DType::Bool, [length]));
    let slice = Index::Slice { start: start.clone(), stop: stop.clone(), step: Some(step.clone()) };
    scratch.get(axis, &[slice]).is_ok_and(
        |picked| matches!(&scratch.graph()[picked].op, Op::Slice(window) if window[0] == *range),
    )
}
