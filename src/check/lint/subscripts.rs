//! The hazards in a subscript as it is written.

use super::Linter;
use super::spelled::{Item, Slice, Spelled};
use crate::front::builder::{Index, Operand, Subscripted, Update};
use crate::ir::Scalar;
use crate::mlx::Hazard;

impl Linter<'_> {
    pub(super) fn check_subscripts(&self) {
        let notes = self.written.notes.subscripts.iter();
        for note in notes.filter(|note| self.is_traced[note.result.index()]) {
            let check = |is_met: bool, hazard| {
                if is_met {
                    self.report(hazard, note.span, None);
                }
            };
            let Some(subscript) = self.spelled_out(note) else {
                self.check_mask(note, &check);
                continue;
            };
            check(subscript.slices().any(|(_, slice)| slice.overflows()), Hazard::GetHugeBound);
            if !matches!(note.write, Some((Update::Set | Update::Inc, _))) {
                self.check_read(note, &subscript, &check);
            }
            if let Some((kind, value)) = &note.write {
                self.check_write(note, &subscript, *kind, value, &check);
            }
        }
    }

    /// MLX takes a mask only in a set, alone, with one value for all or one for each true element.
    fn check_mask(&self, note: &Subscripted, check: &dyn Fn(bool, Hazard)) {
        let (&[Index::Array(mask)], Some((Update::Set, value))) = (&note.items[..], &note.write)
        else {
            return check(true, Hazard::GetMask);
        };
        let listed_rank = self.graph.ty(note.x).rank() - self.graph.ty(mask).rank() + 1;
        let shape = self.operand_shape(value);
        let trues = self.tensor(mask).map(|mask| mask.elements().filter(|x| !x.is_zero()).count());
        let lists_one = shape.len() >= listed_rank && shape[shape.len() - listed_rank] == 1;
        check(lists_one && trues.is_none_or(|count| count > 1), Hazard::SetMaskOneValue);
    }

    fn operand_shape(&self, operand: &Operand) -> Vec<i64> {
        if let Operand::Value(value) = operand { self.shape(*value) } else { Vec::new() }
    }

    fn check_read(&self, note: &Subscripted, subscript: &Spelled, check: &dyn Fn(bool, Hazard)) {
        let Some(gathered) = subscript.gathered().filter(|_| subscript.has_array()) else { return };
        let mut ranges = subscript.slices().filter(|&(at, slice)| at < gathered && slice.is_fixed);
        check(
            ranges.any(|(_, slice)| slice.strays(slice.wrapped())),
            Hazard::GetLongSliceWithArray,
        );
        if subscript.splits_at_nothing && note.write.is_none() {
            let mlx: Vec<_> =
                subscript.numpy_axes(subscript.is_separated()).into_iter().map(Some).collect();
            let is_same =
                subscript.suits(&self.shape(note.result), &subscript.numpy_axes(true), &mlx);
            check(!is_same, Hazard::GetEmptyEllipsis);
        }
    }

    /// Whether MLX makes the update by a scatter, and not by a slice update.
    pub(super) fn scatters(&self, subscript: &Spelled, kind: Update) -> bool {
        subscript.has_array() || (kind == Update::Inc && self.has_old_slice_update())
    }

    /// Before mlx#3266 a slice update cannot add, and its vjp always slices the cotangent.
    pub(super) fn has_old_slice_update(&self) -> bool {
        self.target.has(Hazard::IncNegativeStop)
    }

    fn check_write(
        &self,
        note: &Subscripted,
        subscript: &Spelled,
        kind: Update,
        value: &Operand,
        check: &dyn Fn(bool, Hazard),
    ) {
        let ty = self.graph.ty(note.x);
        check(note.items == [Index::Ellipsis], Hazard::SetBareEllipsis);
        if kind == Update::Inc && ty.dtype.is_integer() {
            let has_fraction = |x: Scalar| x.real().fract() != 0.0;
            let may_have_fraction = match value {
                Operand::Number(number) => has_fraction(*number),
                Operand::Value(value) => {
                    self.graph.ty(*value).dtype.is_inexact()
                        && self.any_element(*value, has_fraction) != Some(false)
                }
                Operand::Dim(_) => false,
            };
            check(may_have_fraction, Hazard::IncFloatIntoInt);
        }
        // `+=` writes back all that it has read.
        let selected = subscript.selected(&self.shape(note.x));
        let shape =
            if kind == Update::IncOnce { selected.clone() } else { self.operand_shape(value) };
        if subscript.has_array() {
            return self.check_scatter(note, subscript, &shape, check);
        }
        let has_new_axis =
            matches!(note.items.first(), Some(Index::NewAxis)) && shape.len() > ty.rank();
        check(has_new_axis && !subscript.is_tuple, Hazard::SetBareNone);
        let is_squeezed = subscript.slices().next().is_some() && shape.iter().any(|&n| n != 1);
        check(has_new_axis && is_squeezed && kind != Update::Inc, Hazard::SetNoneThenSlice);
        if kind == Update::Inc {
            check(self.old_inc_strays(subscript, &shape), Hazard::IncNegativeStop);
            let is_all = |item: &Item| match item {
                Item::Slice(slice) => slice.step == 1 && slice.count() == slice.length,
                other => !other.picks(),
            };
            let is_whole = subscript.items.iter().all(is_all);
            let long = selected.iter().filter(|&&length| length > 1).count();
            check(long > 1 && !is_whole, Hazard::IncBlock2d);
            check(
                ty.dtype.bytes() == 8 && !is_whole && self.scatters(subscript, kind),
                Hazard::IncInt64,
            );
        }
        // MLX counts a negative integer from the end of the axis at its position in the tuple.
        let is_miscounted = subscript.items.iter().enumerate().any(|(at, item)| match item {
            Item::Int { is_negative: true, axis } => ty.shape.get(at) != Some(&ty.shape[*axis]),
            _ => false,
        });
        let only_scatters = self.scatters(subscript, kind) && self.target.only_version().is_some();
        check(is_miscounted && !only_scatters, Hazard::SetNoneThenNegative);
    }

    /// Whether `.at[slices].add` goes wrong where it is a scatter, which takes bounds as they come.
    fn old_inc_strays(&self, subscript: &Spelled, value: &[i64]) -> bool {
        let strays = |(_, slice): (usize, &Slice)| {
            let bounds =
                if subscript.is_tuple { slice.wrapped() } else { [slice.start, slice.stop] };
            let is_negative =
                !subscript.is_tuple && slice.step == 1 && bounds[0].min(bounds[1]) < 0;
            let is_counted_back = !subscript.is_tuple && slice.stop < 0 && slice.start >= 0;
            let is_empty_block = slice.step == 1 && slice.count() == 0;
            is_negative
                || ((slice.is_fixed || is_counted_back) && (slice.strays(bounds) || is_empty_block))
        };
        let mlx = subscript.scatter().axes;
        let suits =
            mlx.is_some_and(|mlx| subscript.suits(value, &subscript.numpy_axes(false), &mlx));
        let names_axis = subscript.items.iter().any(|item| !matches!(item, Item::NewAxis));
        subscript.slices().any(strays) || (subscript.is_tuple && names_axis && !suits)
    }

    fn check_scatter(
        &self,
        note: &Subscripted,
        subscript: &Spelled,
        value: &[i64],
        check: &dyn Fn(bool, Hazard),
    ) {
        let (scatter, shape) = (subscript.scatter(), &self.graph.ty(note.x).shape);
        for (at, slice) in subscript.slices().filter(|(_, slice)| slice.is_fixed) {
            check(slice.strays(slice.wrapped()), Hazard::GetLongSliceWithArray);
            let [start, stop] = slice.clamped();
            check(scatter.blocks.contains(&at) && stop < start, Hazard::SetArrayCrossedSlice);
            check(scatter.blocks.contains(&at) && stop == start, Hazard::SetArrayEmptySlice);
        }
        let (named, unnamed) = shape.split_at(shape.len() - subscript.unnamed);
        check(unnamed.iter().any(|length| length.is(0)), Hazard::SetArrayEmptySlice);
        let empty_blocks =
            subscript.slices().filter(|(at, s)| scatter.blocks.contains(at) && s.length == 0);
        check(
            named.iter().filter(|length| length.is(0)).count() > empty_blocks.count(),
            Hazard::EmptyOperand,
        );

        let is_separated = subscript.is_separated();
        let suits = |is_separated| {
            let numpy = subscript.numpy_axes(is_separated);
            scatter.axes.as_ref().is_some_and(|mlx| subscript.suits(value, &numpy, mlx))
        };
        let has = |test: fn(&Item) -> bool| subscript.items.iter().any(test);
        let hazard = match () {
            () if suits(is_separated || subscript.splits_at_nothing) => return,
            () if suits(is_separated) => Hazard::GetEmptyEllipsis,
            () if scatter.axes.is_none() => Hazard::SetArraysAmongSlices,
            () if is_separated && has(|item| matches!(item, Item::Int { .. })) => {
                Hazard::SetIntSliceArray
            }
            () if has(|item| matches!(item, Item::NewAxis)) => Hazard::SetArraySliceNone,
            () => Hazard::SetArraysAmongSlices,
        };
        check(true, hazard);
    }
}
