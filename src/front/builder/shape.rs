//! Ops that rearrange elements.

use super::{Builder, operand::convert};
use crate::error::{Result, bail, ensure};
use crate::ir::limits::MAX_RANK;
use crate::ir::{Axes, Cond, DType, Dim, Op, Scalar, Value, Window, element_count, show_shape};

impl Builder {
    /// The same elements in another shape. One length may be -1, for whatever is left.
    pub fn reshape(&mut self, x: Value, shape: &[Dim]) -> Result<Value> {
        self.op(|b| {
            let own = b.type_of(x)?.shape;
            check_rank(shape.len())?;
            let misfit = || format!("cannot reshape {} to {}", show_shape(&own), show_shape(shape));
            let given: Vec<Dim> = shape.iter().filter(|length| !length.is(-1)).cloned().collect();
            ensure!(given.len() + 1 >= shape.len(), "{}: only one length may be -1", misfit());
            b.need_lengths(&given)?;
            let total = element_count(&own);
            let mut shape = shape.to_vec();
            if let Some(open) = shape.iter_mut().find(|length| length.is(-1)) {
                let rest = element_count(&given);
                *open = match total.exact_div(&rest).filter(|_| !rest.is(0)) {
                    Some(length) => length,
                    None => b.need(rest.at_least(1), misfit).map(|()| total.floor_div(&rest))?,
                };
            }
            b.need(element_count(&shape).equals(total), misfit)?;
            b.reshaped(x, &shape)
        })
    }

    /// Axis `k` of the result is axis `axes[k]` of `x`. With no axes, reverses their order.
    pub fn transpose(&mut self, x: Value, axes: Option<&[i64]>) -> Result<Value> {
        self.op(|b| {
            let rank = b.type_of(x)?.rank();
            let order = match axes {
                Some(axes) => distinct_axes(axes, rank)?,
                None => (0..rank).rev().collect(),
            };
            ensure!(order.len() == rank, "`transpose` needs {rank} axes, not {}", order.len());
            b.transposed(x, &order)
        })
    }

    /// Adds axes of length 1, at these positions of the result.
    pub fn expand_dims(&mut self, x: Value, axes: &[i64]) -> Result<Value> {
        self.op(|b| {
            let mut shape = b.type_of(x)?.shape.to_vec();
            let rank = check_rank(shape.len() + axes.len())?;
            axis_set(Some(axes), rank)?.iter().for_each(|axis| shape.insert(axis, Dim::ONE));
            b.reshaped(x, &shape)
        })
    }

    /// Drops axes of length 1. With no axes, drops those that have length 1 in every call.
    pub fn squeeze(&mut self, x: Value, axes: Option<&[i64]>) -> Result<Value> {
        self.op(|b| {
            let shape = b.type_of(x)?.shape;
            let axes = match axes {
                Some(_) => axis_set(axes, shape.len())?,
                None => (0..shape.len()).filter(|&axis| shape[axis].is(1)).collect(),
            };
            for axis in axes.iter() {
                b.need(shape[axis].equals(1), || {
                    format!("cannot squeeze axis {axis}, whose length is {}", shape[axis])
                })?;
            }
            b.without_axes(x, axes)
        })
    }

    /// Reverses these axes, or all.
    pub fn flip(&mut self, x: Value, axes: Option<&[i64]>) -> Result<Value> {
        self.op(|b| b.push(Op::Flip(axis_set(axes, b.type_of(x)?.rank())?), &[x]))
    }

    /// Rotates each axis by its shift; one shift may serve every axis, and one axis every shift.
    /// With no axes, rotates the flattened array.
    pub fn roll(&mut self, x: Value, shifts: &[Dim], axes: Option<&[i64]>) -> Result<Value> {
        self.op(|b| {
            let shape = b.type_of(x)?.shape;
            let mut rolled = if axes.is_some() { x } else { b.flattened(x)? };
            let axes = axes.unwrap_or(&[0]);
            let count = match (shifts.len(), axes.len()) {
                (1, count) | (count, 1) => count,
                (shifts, axes) if shifts == axes => axes,
                (shifts, axes) => bail!("`roll` has {shifts} shifts for {axes} axes"),
            };
            for (shift, &axis) in shifts.iter().cycle().zip(axes.iter().cycle()).take(count) {
                let axis = one_axis(axis, b.ty(rolled).rank())?;
                rolled = b.push(Op::Roll { axis, shift: shift.clone() }, &[rolled])?;
            }
            b.reshaped(rolled, &shape)
        })
    }

    /// Element `i` of the result is element `offset + sum(i[k] * strides[k])` of `x` in row-major
    /// order. A stride may be negative or zero, but every such element must exist.
    pub fn as_strided(
        &mut self,
        x: Value,
        shape: &[Dim],
        strides: &[Dim],
        offset: impl Into<Dim>,
    ) -> Result<Value> {
        self.op(|b| {
            let (ty, count, rank) = (b.type_of(x)?, strides.len(), shape.len());
            ensure!(count == rank, "`as_strided` has {count} strides for {rank} axes");
            b.need_lengths(shape)?;
            let (shape, strides) = (shape.into(), strides.into());
            let op = Op::Strided { shape, strides, offset: offset.into() };
            b.need(op.conditions(&[&ty]), || {
                format!("`as_strided` reads outside an array of shape {}", show_shape(&ty.shape))
            })?;
            b.push(op, &[x])
        })
    }

    /// Surrounds `x` with a number. The widths are `(before, after)` for each axis, or for all.
    pub fn pad(
        &mut self,
        x: Value,
        widths: &[(Dim, Dim)],
        value: impl Into<Scalar>,
    ) -> Result<Value> {
        self.op(|b| {
            let ty = b.type_of(x)?;
            let (count, rank) = (widths.len(), ty.rank());
            ensure!(count == rank || count == 1, "`pad` has {count} widths for {rank} axes");
            for width in widths.iter().flat_map(|(before, after)| [before, after]) {
                b.need(width.at_least(0), || format!("`pad` has the negative width {width}"))?;
            }
            let widths = widths.iter().cycle().take(rank).cloned().collect();
            b.push(Op::Pad { widths, value: convert(value.into(), ty.dtype)? }, &[x])
        })
    }

    /// Joins arrays along one of their axes.
    pub fn concatenate(&mut self, parts: &[Value], axis: i64) -> Result<Value> {
        self.op(|b| {
            let parts = b.promoted(parts)?;
            let axis = one_axis(axis, b.ty(parts[0]).rank())?;
            b.need_alike(&parts, Some(axis), "concatenate")?;
            b.push(Op::Concatenate { axis }, &parts)
        })
    }

    /// Joins arrays of one shape along a new axis.
    pub fn stack(&mut self, parts: &[Value], axis: i64) -> Result<Value> {
        self.op(|b| {
            let mut parts = b.promoted(parts)?;
            let mut shape = b.ty(parts[0]).shape.to_vec();
            let axis = one_axis(axis, shape.len() + 1)?;
            b.need_alike(&parts, None, "stack")?;
            shape.insert(axis, Dim::ONE);
            for part in &mut parts {
                *part = b.reshaped(*part, &shape)?;
            }
            b.push(Op::Concatenate { axis }, &parts)
        })
    }

    /// The arrays, at least one, in their common dtype.
    fn promoted(&mut self, parts: &[Value]) -> Result<Vec<Value>> {
        ensure!(!parts.is_empty(), "there must be at least one array to join");
        let mut dtype = DType::Bool;
        for &part in parts {
            dtype = dtype.promote(self.type_of(part)?.dtype);
        }
        parts.iter().map(|&part| self.cast(part, dtype)).collect()
    }

    fn need_alike(&mut self, parts: &[Value], except: Option<usize>, verb: &str) -> Result<()> {
        let first = self.ty(parts[0]).shape.clone();
        for &part in &parts[1..] {
            let other = self.ty(part).shape.clone();
            let pairs = first.iter().zip(other.iter()).enumerate();
            let agree = pairs.filter(|(k, _)| Some(*k) != except).map(|(_, (a, b))| a.equals(b));
            self.need(Cond::from(first.len() == other.len()) & Cond::all(agree), || {
                format!("cannot {verb} shapes {} and {}", show_shape(&first), show_shape(&other))
            })?;
        }
        Ok(())
    }

    pub(super) fn need_lengths(&mut self, shape: &[Dim]) -> Result<()> {
        check_rank(shape.len())?;
        shape.iter().try_for_each(|length| {
            self.need(length.at_least(0), || format!("the length {length} cannot be negative"))
        })
    }

    // The rest trust their arguments, and add no node that would do nothing.

    pub(super) fn reshaped(&mut self, x: Value, shape: &[Dim]) -> Result<Value> {
        if *self.ty(x).shape == *shape { Ok(x) } else { self.push(Op::Reshape(shape.into()), &[x]) }
    }

    pub(super) fn flattened(&mut self, x: Value) -> Result<Value> {
        self.reshaped(x, &[element_count(&self.ty(x).shape)])
    }

    pub(super) fn without_axes(&mut self, x: Value, axes: Axes) -> Result<Value> {
        let lengths = self.ty(x).shape.iter().enumerate();
        let kept = lengths.filter(|(axis, _)| !axes.contains(*axis));
        self.reshaped(x, &kept.map(|(_, length)| length.clone()).collect::<Vec<_>>())
    }

    pub(super) fn transposed(&mut self, x: Value, order: &[usize]) -> Result<Value> {
        if order.is_sorted() { Ok(x) } else { self.push(Op::Transpose(order.into()), &[x]) }
    }

    pub(super) fn sliced(&mut self, x: Value, window: &Window) -> Result<Value> {
        if *window == Window::whole(&self.ty(x).shape) {
            return Ok(x);
        }
        self.push(Op::Slice(window.clone()), &[x])
    }
}

/// The order of axes that undoes `order`.
pub(super) fn inverse(order: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &axis)| inverse[axis] = position);
    inverse
}

pub(super) fn check_rank(rank: usize) -> Result<usize> {
    ensure!(rank <= MAX_RANK, "rank {rank} is above the limit of {MAX_RANK}");
    Ok(rank)
}

/// An axis that may count from the end.
pub(super) fn one_axis(axis: i64, rank: usize) -> Result<usize> {
    let count = rank as i64;
    ensure!((-count..count).contains(&axis), "axis {axis} is out of range for rank {rank}");
    Ok(axis.rem_euclid(count) as usize)
}

fn distinct_axes(axes: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut distinct = Vec::new();
    for &axis in axes {
        let axis = one_axis(axis, rank)?;
        ensure!(!distinct.contains(&axis), "axis {axis} is named twice");
        distinct.push(axis);
    }
    Ok(distinct)
}

/// These axes, or all.
pub(super) fn axis_set(axes: Option<&[i64]>, rank: usize) -> Result<Axes> {
    match axes {
        Some(axes) => Ok(distinct_axes(axes, rank)?.into_iter().collect()),
        None => Ok(Axes::all(rank)),
    }
}
