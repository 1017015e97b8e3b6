//! A subscript as MLX's Python API gets it.

use super::Linter;
use crate::front::builder::{Index, Subscripted};
use crate::ir::{DType, Dim};

/// A subscript in the ordinary call, with its `...` spelled out.
pub(super) struct Spelled {
    pub items: Vec<Item>,
    /// The trailing axes that no item names.
    pub unnamed: usize,
    /// Whether Python passes a tuple. MLX has shorter ways for a single item.
    pub is_tuple: bool,
    /// Whether a `...` that covers no axis stands between two arrays or integers.
    pub splits_at_nothing: bool,
}

pub(super) enum Item {
    Int { is_negative: bool, axis: usize },
    Slice(Slice),
    NewAxis,
    Array { shape: Vec<i64> },
}

/// A slice with its defaults filled in, as MLX does it.
pub(super) struct Slice {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
    pub length: i64,
    /// Whether its bounds lie the same way to the axis in every call.
    pub is_fixed: bool,
}

impl Item {
    /// Whether NumPy counts it as an array, where the subscript has one.
    pub fn picks(&self) -> bool {
        matches!(self, Item::Int { .. } | Item::Array { .. })
    }
}

impl Slice {
    /// The bounds, counted from the front.
    pub fn wrapped(&self) -> [i64; 2] {
        [self.start, self.stop].map(|at| if at < 0 { at + self.length } else { at })
    }

    /// The bounds that Python uses.
    pub fn clamped(&self) -> [i64; 2] {
        let (low, high) = if self.step > 0 { (0, self.length) } else { (-1, self.length - 1) };
        self.wrapped().map(|at| at.clamp(low, high))
    }

    pub fn count(&self) -> i64 {
        self.steps(self.clamped())
    }

    fn steps(&self, [start, stop]: [i64; 2]) -> i64 {
        let step = i128::from(self.step);
        let span = (i128::from(stop) - i128::from(start)) * step.signum();
        ((span + step.abs() - 1).max(0) / step.abs()).min(i64::MAX.into()) as i64
    }

    /// Whether a range over these bounds has other positions than Python's slice.
    pub fn strays(&self, bounds: [i64; 2]) -> bool {
        let count = self.count();
        self.steps(bounds) != count || (count > 0 && bounds[0] != self.clamped()[0])
    }

    pub fn overflows(&self) -> bool {
        let [start, stop] = self.clamped();
        let reach = (stop - start).saturating_add(self.step).saturating_sub(self.step.signum());
        [self.start, self.stop, self.step, reach].iter().any(|&n| i32::try_from(n).is_err())
    }
}

impl Spelled {
    pub fn has_array(&self) -> bool {
        self.items.iter().any(|item| matches!(item, Item::Array { .. }))
    }

    /// How many items go into the gather, if MLX reads by one. It does so for a lone integer too.
    pub fn gathered(&self) -> Option<usize> {
        let last = self.items.iter().rposition(Item::picks)?;
        (self.has_array() || !self.is_tuple).then_some(last + 1)
    }

    pub fn slices(&self) -> impl Iterator<Item = (usize, &Slice)> {
        self.items.iter().enumerate().filter_map(|(at, item)| match item {
            Item::Slice(slice) => Some((at, slice)),
            _ => None,
        })
    }
}

impl Linter<'_> {
    /// `None` if the subscript has a mask.
    pub(super) fn spelled_out(&self, note: &Subscripted) -> Option<Spelled> {
        let shape = &self.graph.ty(note.x).shape;
        let names_axis = |item: &&Index| !matches!(item, Index::Ellipsis | Index::NewAxis);
        let spare = shape.len().saturating_sub(note.items.iter().filter(names_axis).count());
        let (mut items, mut axis) = (Vec::new(), 0);
        for item in &note.items {
            match item {
                Index::Array(mask) if self.graph.ty(*mask).dtype == DType::Bool => return None,
                Index::Array(index) => items.push(Item::Array { shape: self.shape(*index) }),
                Index::Int(at) => items.push(Item::Int { is_negative: self.size(at) < 0, axis }),
                Index::NewAxis => items.push(Item::NewAxis),
                Index::Slice { start, stop, step } => {
                    items.push(self.slice([start, stop, step], shape.get(axis)?));
                }
                Index::Ellipsis => {
                    let lengths = shape.get(axis..axis + spare)?;
                    items.extend(lengths.iter().map(|length| self.slice([&None; 3], length)));
                    axis += spare;
                }
            }
            axis += usize::from(names_axis(&item));
        }
        let picks = |item: &Index| matches!(item, Index::Int(_) | Index::Array(_));
        let splits = |run: &[Index]| picks(&run[0]) && run[1] == Index::Ellipsis && picks(&run[2]);
        Some(Spelled {
            items,
            unnamed: shape.len() - axis,
            is_tuple: note.items.len() != 1,
            splits_at_nothing: spare == 0 && note.items.windows(3).any(splits),
        })
    }

    fn slice(&self, [start, stop, step]: [&Option<Dim>; 3], length: &Dim) -> Item {
        let is_fixed = [start, stop].into_iter().flatten().all(|bound| {
            bound.known().and(length.known()).or_else(|| (bound - length).known()).is_some()
        });
        let or = |part: &Option<Dim>, default| part.as_ref().map_or(default, |dim| self.size(dim));
        let (step, length) =
            (Some(or(step, 1)).filter(|&step| step != 0).unwrap_or(1), self.size(length));
        let (first, end) = if step < 0 { (length - 1, -length - 1) } else { (0, length) };
        Item::Slice(Slice { start: or(start, first), stop: or(stop, end), step, length, is_fixed })
    }
}
