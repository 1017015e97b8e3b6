//! Copies an array of any strides into row-major order.

use super::pool::{self, Shared};

/// The elements in a block of work.
const BLOCK: usize = 1 << 14;

/// The length of an axis, and its stride in elements.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub length: usize,
    pub stride: isize,
}

/// # Safety
///
/// Each element that `axes` reach from `source` must be readable, and `target` must have room
/// for them all. Neither need be aligned.
pub(super) unsafe fn copy(source: *const u8, target: *mut u8, element_bytes: usize, axes: &[Axis]) {
    // SAFETY: passed on from the caller.
    unsafe {
        match element_bytes {
            2 => copy_elements::<[u8; 2]>(source.cast(), target.cast(), axes),
            4 => copy_elements::<[u8; 4]>(source.cast(), target.cast(), axes),
            8 => copy_elements::<[u8; 8]>(source.cast(), target.cast(), axes),
            bytes => {
                let scaled = |axis: &Axis| Axis { stride: axis.stride * bytes as isize, ..*axis };
                let within = Axis { length: bytes, stride: 1 };
                let axes: Vec<_> = axes.iter().map(scaled).chain([within]).collect();
                copy_elements(source, target, &axes);
            }
        }
    }
}

unsafe fn copy_elements<T: Copy>(source: *const T, target: *mut T, axes: &[Axis]) {
    let mut outer = merged(axes);
    let row = outer.pop().unwrap_or(Axis { length: 1, stride: 1 });
    let count = row.length * outer.iter().map(|axis| axis.length).product::<usize>();
    let (source, target) = (Shared(source), Shared(target));
    pool::for_each(count.div_ceil(BLOCK), &|block| {
        let (mut at, end) = (block * BLOCK, count.min((block + 1) * BLOCK));
        while at < end {
            let column = at % row.length;
            let length = (row.length - column).min(end - at);
            let start = offset(&outer, at / row.length) + column as isize * row.stride;
            // SAFETY: these elements are among those of the array, and only this block has them.
            unsafe {
                let (from, to) = (source.get().offset(start), target.get().add(at));
                if row.stride == 1 {
                    to.copy_from_nonoverlapping(from, length);
                } else {
                    (0..length).for_each(|i| *to.add(i) = *from.offset(i as isize * row.stride));
                }
            }
            at += length;
        }
    });
}

/// As few axes as reach the same elements in the same order.
fn merged(axes: &[Axis]) -> Vec<Axis> {
    let mut merged: Vec<Axis> = Vec::new();
    for &axis in axes.iter().filter(|axis| axis.length != 1) {
        match merged.last_mut() {
            Some(last) if last.stride == axis.stride * axis.length as isize => {
                *last = Axis { length: last.length * axis.length, stride: axis.stride };
            }
            _ => merged.push(axis),
        }
    }
    merged
}

/// Where the element at `position` in row-major order lies.
fn offset(axes: &[Axis], mut position: usize) -> isize {
    let mut offset = 0;
    for axis in axes.iter().rev() {
        offset += (position % axis.length) as isize * axis.stride;
        position /= axis.length;
    }
    offset
}
