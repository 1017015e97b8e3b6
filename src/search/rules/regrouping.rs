//! What a reshape does to axes and to windows.

use super::attr::Judge;
use crate::ir::{Cond, Dim, Range, Window, element_count};

/// Splits a reshape into independent ones: each is some axes before it, and the axes after it that
/// hold the same elements. Axes of length 1 are in none.
pub(super) fn groups(
    from: &[Dim],
    to: &[Dim],
    judge: Judge,
) -> Option<Vec<(Vec<usize>, Vec<usize>)>> {
    let mut sources = (0..from.len()).filter(|&axis| !from[axis].is(1));
    let mut targets = (0..to.len()).filter(|&axis| !to[axis].is(1));
    let mut groups = Vec::new();
    while let Some(first) = sources.next() {
        let (mut before, mut after) = (vec![first], vec![targets.next()?]);
        loop {
            let (left, right) =
                (element_count(&pick(from, &before)), element_count(&pick(to, &after)));
            if judge(&left.equals(&right)) {
                break;
            } else if left.typical() < right.typical() {
                before.push(sources.next()?);
            } else {
                after.push(targets.next()?);
            }
        }
        groups.push((before, after));
    }
    targets.next().is_none().then_some(groups)
}

fn pick<T: Clone>(items: &[T], axes: &[usize]) -> Vec<T> {
    axes.iter().map(|&axis| items[axis].clone()).collect()
}

/// The place of an axis after a reshape that neither splits nor merges it.
pub(super) fn kept_axis(axis: usize, from: &[Dim], to: &[Dim], judge: Judge) -> Option<usize> {
    let (_, after) = groups(from, to, judge)?.into_iter().find(|(before, _)| *before == [axis])?;
    (after.len() == 1).then(|| after[0])
}

/// The window that selects the same elements in the same order after a reshape, if there is one.
pub(super) fn reshape_window(
    window: &Window,
    from: &[Dim],
    to: &[Dim],
    judge: Judge,
) -> Option<Window> {
    let units = window.iter().zip(from).filter(|(_, length)| length.is(1));
    judge(&Cond::all(units.map(|(range, _)| range.count.equals(1)))).then_some(())?;
    let mut result = Window::whole(to).to_vec();
    for (before, after) in groups(from, to, judge)? {
        let flat = flatten(&pick(window, &before), &pick(from, &before), judge)?;
        for (axis, range) in after.iter().zip(unflatten(&flat, &pick(to, &after), judge)?) {
            result[*axis] = range;
        }
    }
    Some(result.into_iter().collect())
}

/// The positions that the ranges select in row-major order, if they are evenly spaced.
fn flatten(ranges: &[Range], lengths: &[Dim], judge: Judge) -> Option<Range> {
    let (mut flat, mut stride) = (Range::whole(&Dim::ONE), Dim::ONE);
    for (range, length) in ranges.iter().zip(lengths).rev() {
        let (start, step) = (&range.start * &stride + &flat.start, &range.step * &stride);
        flat = if flat.count.is(1) {
            Range::new(start, step, &range.count)
        } else {
            let continues = step.equals(&flat.step * &flat.count);
            (judge(&range.count.equals(1)) || judge(&continues)).then_some(())?;
            Range::new(start, &flat.step, &flat.count * &range.count)
        };
        stride = stride * length;
    }
    Some(flat)
}

/// The ranges of axes with these lengths that select the positions of `flat`.
fn unflatten(flat: &Range, lengths: &[Dim], judge: Judge) -> Option<Vec<Range>> {
    let (last, outer) = lengths.split_last()?;
    if outer.is_empty() {
        return Some(vec![flat.clone()]);
    }
    let divide = |value: &Dim| value.exact_div(last).unwrap_or_else(|| value.floor_div(last));
    let row = divide(&flat.start);
    let column = &flat.start - &row * last;
    let in_row = |position: &Dim| position.at_least(0) & position.below(last);
    let (rows, row_step) = (divide(&flat.count), divide(&flat.step));
    let one_row = Range::new(&column, &flat.step, &flat.count);
    let (outer_range, inner_range) =
        if judge(&(flat.step.equals(1) & column.equals(0) & flat.count.equals(&rows * last))) {
            (Range::new(row, 1, rows), Range::whole(last))
        } else if judge(&(in_row(&column) & in_row(&one_row.last()) & flat.count.at_least(1))) {
            (Range::new(row, 1, 1), one_row)
        } else if judge(&(in_row(&column) & flat.step.equals(&row_step * last))) {
            (Range::new(row, row_step, &flat.count), Range::new(column, 1, 1))
        } else {
            return None;
        };
    let mut ranges = unflatten(&outer_range, outer, judge)?;
    ranges.push(inner_range);
    Some(ranges)
}
