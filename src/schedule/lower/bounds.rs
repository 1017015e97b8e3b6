//! A window as Python's slices.

use std::sync::Arc;

use crate::ir::{Dim, Range, Window};
use crate::schedule::Bounds;

/// MLX adds a step to a length in 32 bits. Steps below this leave room for that.
const LARGE_STEP: u64 = 1 << 20;

pub(super) fn slices(window: &Window, shape: &[Dim]) -> Arc<[Bounds]> {
    window.iter().zip(shape).map(|(range, length)| bounds(range, length)).collect()
}

fn bounds(range: &Range, length: &Dim) -> Bounds {
    let Range { start, step, count } = range;
    if count.equals(length).proved() && (step.is(1) || step.is(-1)) {
        return Bounds { start: None, stop: None, step: step.clone() };
    }
    // Without two elements the step means nothing, and without one the start: either may be huge.
    let step = match step.known() {
        Some(known) if known.unsigned_abs() < LARGE_STEP => step.clone(),
        _ => (count - 2).choose(step, 1),
    };
    let start = match (start.at_least(0).proved(), start.at_most(length).proved()) {
        (true, true) => start.clone(),
        (true, false) if start.known().is_some_and(|start| start < 1 << 30) => start.clone(),
        (true, false) => start.minimum(length),
        (false, _) => start.maximum(0).minimum(length),
    };
    let past = &step * count + &start;
    // A negative stop would count from the end.
    let stop = past.choose(&past, -length - 1);
    match step.known() {
        Some(1..) => Bounds {
            start: Some(start).filter(|start| !start.is(0)),
            stop: Some(past).filter(|past| !past.at_least(length).proved()),
            step,
        },
        Some(_) => Bounds {
            start: Some(start).filter(|start| *start != length - 1),
            stop: Some(stop).filter(|_| !past.below(0).proved()),
            step,
        },
        None => Bounds { start: Some(start), stop: Some(stop), step },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Sizes;

    /// The positions that Python's slice selects.
    fn selected([start, stop, step]: [i64; 3], length: i64) -> Vec<i64> {
        let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let clamp = |at: i64| if at < 0 { at + length } else { at }.clamp(low, high);
        let positions = (0..).map(|k| clamp(start) + k * step);
        positions.take_while(|at| (clamp(stop) - at) * step > 0).collect()
    }

    #[test]
    fn bounds_select_the_range_whichever_parts_are_known() {
        let starts = [-1 << 40, -3, -1, 0, 1, 2, 3, 1 << 40];
        let steps = [i64::from(i32::MIN), -2, -1, 1, 2, 1 << 33];
        let sizes = (0..5).flat_map(|length| (0..=length).map(move |count| (length, count)));
        for (length, count) in sizes {
            for (start, step) in starts.iter().flat_map(|&a| steps.map(|b| (a, b))) {
                let wanted: Vec<i64> = (0..count).map(|k| start + k * step).collect();
                if wanted.iter().any(|at| !(0..length).contains(at)) {
                    continue;
                }
                let named = [("a", start), ("b", step), ("c", count), ("n", length)];
                let sizes: Sizes = named.iter().map(|&(name, size)| (name.into(), size)).collect();
                for symbolic in 0..16 {
                    let [a, b, c, n] = [0, 1, 2, 3].map(|k| match symbolic >> k & 1 {
                        0 => Dim::from(named[k].1),
                        _ if k < 2 => Dim::integer(named[k].0),
                        _ => Dim::named(named[k].0),
                    });
                    let explicit = bounds(&Range::new(a, b, c), &n).explicit(&n);
                    let numbers = explicit.map(|dim| dim.eval(&sizes).unwrap());
                    assert!(numbers.iter().all(|number| number.abs() < 16), "{named:?}");
                    assert_eq!(selected(numbers, length), wanted, "{named:?} {symbolic:b}");
                }
            }
        }
    }
}
