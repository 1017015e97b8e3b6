//! Where NumPy and MLX put the axes of a subscript with index arrays.

use super::spelled::{Item, Spelled};

/// An axis of the elements that a subscript selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Axis {
    /// That of the slice or the `None` at this position of the subscript.
    Of(usize),
    /// This axis of the index arrays.
    Picked(usize),
}

/// How MLX turns an update into a scatter.
pub(super) struct Scatter {
    /// The axes that the value is broadcast to; `None` if MLX loses count of them.
    pub axes: Option<Vec<Option<Axis>>>,
    /// The positions of the slices that are written as one block, and not by an index array.
    pub blocks: Vec<usize>,
}

impl Spelled {
    /// The rank to which the index arrays broadcast.
    fn index_rank(&self) -> usize {
        self.arrays().map(<[i64]>::len).max().unwrap_or(0)
    }

    fn arrays(&self) -> impl Iterator<Item = &[i64]> {
        self.items.iter().filter_map(|item| match item {
            Item::Array { shape } => Some(&shape[..]),
            _ => None,
        })
    }

    /// The shape of what MLX reads, for an array of this shape.
    pub fn selected(&self, shape: &[i64]) -> Vec<i64> {
        let length = |axis: Axis| match axis {
            Axis::Of(at) => match &self.items[at] {
                Item::Slice(slice) => slice.count(),
                _ => 1,
            },
            Axis::Picked(k) => {
                let from_end = self.index_rank() - 1 - k;
                let mut lengths = self.arrays().filter_map(|shape| shape.iter().nth_back(from_end));
                lengths.find(|&&length| length != 1).copied().unwrap_or(1)
            }
        };
        let named =
            self.numpy_axes(self.has_array() && self.is_separated()).into_iter().map(length);
        named.chain(shape[shape.len() - self.unnamed..].iter().copied()).collect()
    }

    /// Whether something stands between the arrays, integers counted among them.
    pub fn is_separated(&self) -> bool {
        let runs = self.items.chunk_by(|a, b| a.picks() == b.picks());
        runs.filter(|run| run[0].picks()).count() > 1
    }

    /// The axes in NumPy's order, without those that the subscript leaves unnamed.
    pub fn numpy_axes(&self, is_separated: bool) -> Vec<Axis> {
        let own = (0..self.items.len()).filter(|&at| !self.items[at].picks());
        let mut axes: Vec<Axis> = own.map(Axis::Of).collect();
        let place = self.items.iter().position(Item::picks).filter(|_| !is_separated).unwrap_or(0);
        axes.splice(place..place, (0..self.index_rank()).map(Axis::Picked));
        axes
    }

    /// MLX gives the arrays, each `None` and most slices an axis of one broadcast index. Trailing
    /// slices of step 1 follow as blocks. It counts those twice, and the counts can disagree.
    pub fn scatter(&self) -> Scatter {
        let items = &self.items;
        let is_array = |item: &Item| matches!(item, Item::Array { .. });
        let is_slice = |item: &&Item| matches!(item, Item::Slice(_));
        let is_strided = |item: &Item| matches!(item, Item::Slice(slice) if slice.step != 1);
        let (first, last) = (items.iter().position(is_array), items.iter().rposition(is_array));
        let between = first.zip(last).map_or(&[][..], |(first, last)| &items[first..last]);
        let arrays_first = between.iter().any(|item| !item.picks());
        let tail = items.iter().rev().take_while(|item| !is_array(item) && !is_strided(item));
        let (rank, own) = (self.index_rank(), items.iter().filter(|item| !item.picks()).count());
        let mut axes = vec![None; (rank + own - tail.filter(is_slice).count()).max(1)];

        let mut strided_left = items.iter().filter(|item| is_strided(item)).count();
        let (mut next, mut is_lost) = (if arrays_first { rank } else { 0 }, false);
        let mut blocks = Vec::new();
        let mut place = |at: usize, axis: Axis| axes.get_mut(at).map(|slot| *slot = Some(axis));
        for (at, item) in items.iter().enumerate() {
            let is_after_arrays = !arrays_first && last.is_none_or(|last| at > last);
            match item {
                Item::Slice(slice) if is_after_arrays && strided_left == 0 && slice.step == 1 => {
                    blocks.push(at);
                }
                Item::Slice(slice) => {
                    is_lost |= place(next, Axis::Of(at)).is_none() && slice.count() != 1;
                    (next, strided_left) = (next + 1, strided_left.saturating_sub(1));
                }
                Item::NewAxis => next += 1,
                Item::Array { .. } if Some(at) == last => {
                    let start = if arrays_first { 0 } else { next };
                    (0..rank).for_each(|k| is_lost |= place(start + k, Axis::Picked(k)).is_none());
                    next += if arrays_first { 0 } else { rank };
                }
                Item::Array { .. } | Item::Int { .. } => {}
            }
        }
        axes.extend(blocks.iter().map(|&at| Some(Axis::Of(at))));
        Scatter { axes: (!is_lost).then_some(axes), blocks }
    }

    /// Whether a value of this shape, laid out for NumPy's axes, means the same on MLX's.
    pub fn suits(&self, value: &[i64], numpy: &[Axis], mlx: &[Option<Axis>]) -> bool {
        let lengths = value.iter().rev().skip(self.unnamed);
        let mlx = mlx.iter().rev().copied().chain(std::iter::repeat(None));
        let mut axes = lengths.zip(numpy.iter().rev()).zip(mlx);
        axes.all(|((&length, &wanted), given)| length == 1 || given == Some(wanted))
    }
}
