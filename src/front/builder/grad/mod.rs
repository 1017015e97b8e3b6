//! Reverse-mode differentiation. A gradient is made of core ops, so it has a gradient too.

mod elementwise;
mod indexing;
mod reduce;
mod scan;
mod strided;

use std::sync::Arc;

use super::{Builder, shape::inverse};
use crate::error::{Result, ensure};
use crate::ir::{
    Binary, Callee, DType, Mode, Node, Op, Opaque, Range, Reduction, Repeats, Sort, Unary, Value,
    show_shape,
};

/// One backward pass. It covers the nodes from the earliest `x` to `y`.
struct Pass {
    first: usize,
    /// Whether a small change in some `x` changes the value.
    is_active: Vec<bool>,
    cotangents: Vec<Option<Value>>,
}

impl Pass {
    fn is_active(&self, value: Value) -> bool {
        value.index().checked_sub(self.first).is_some_and(|at| self.is_active[at])
    }

    fn cotangent(&self, value: Value) -> Option<Value> {
        *self.cotangents.get(value.index().checked_sub(self.first)?)?
    }
}

impl Builder {
    /// The gradient of the scalar `y` with respect to `x`, which may be any value.
    ///
    /// It counts the uses of `x` itself, and not those of an equal value that was built apart.
    /// It is zero if `y` does not use `x`, or uses it only through integers or rounding.
    /// Tied maxima and minima share the gradient evenly, but in a scan the latest takes it.
    /// For a complex `x = a + bi` and a real `y`, it is `dy/da - i dy/db`.
    pub fn grad(&mut self, y: Value, x: Value) -> Result<Value> {
        Ok(self.grads(y, &[x])?[0])
    }

    /// The gradients of `y` with respect to each of `xs`, from one backward pass.
    pub fn grads(&mut self, y: Value, xs: &[Value]) -> Result<Vec<Value>> {
        self.located(|b| {
            let shape = b.type_of(y)?.shape;
            ensure!(
                shape.is_empty(),
                "`grad` needs a scalar to differentiate, not shape {}; `sum` makes one",
                show_shape(&shape)
            );
            let types = xs.iter().map(|&x| b.type_of(x)).collect::<Result<Vec<_>>>()?;
            let first = b.graph.len();
            let pass = b.sharing(|b| b.backward(y, xs))?;
            let gradient =
                |(&x, ty)| b.op(|b| pass.cotangent(x).map_or_else(|| b.filled(0, ty), Ok));
            let gradients = xs.iter().zip(&types).map(gradient).collect::<Result<_>>()?;
            b.note_gradient(y, xs, first);
            Ok(gradients)
        })
    }

    /// The same elements as `x`. Gradients taken in this builder count them as constants.
    pub fn stop_gradient(&mut self, x: Value) -> Result<Value> {
        self.located(|b| {
            b.type_of(x)?;
            let alias = b.alias(x)?;
            b.detours.insert(alias, None);
            Ok(alias)
        })
    }

    /// The same elements as `x`. Gradients taken in this builder go through `like` in its place,
    /// which must have the type of `x`.
    pub fn with_gradient_of(&mut self, x: Value, like: Value) -> Result<Value> {
        self.located(|b| {
            let (own, other) = (b.type_of(x)?, b.type_of(like)?);
            ensure!(own == other, "a value of {own} cannot have the gradient of one of {other}");
            let alias = b.alias(x)?;
            b.detours.insert(alias, Some(like));
            Ok(alias)
        })
    }

    fn backward(&mut self, y: Value, xs: &[Value]) -> Result<Pass> {
        let mut pass = self.find_active(y, xs);
        if pass.is_active(y) {
            let seed = self.filled(1, &self.ty(y).clone())?;
            self.accumulate(&mut pass, y, seed)?;
        }
        let mut end = y.index() + 1;
        while end > pass.first {
            end -= 1;
            let value = self.graph.value(end);
            let Some(cotangent) = pass.cotangent(value) else { continue };
            if let Some(&detour) = self.detours.get(&value) {
                if let Some(like) = detour.filter(|&like| pass.is_active(like)) {
                    self.accumulate(&mut pass, like, cotangent)?;
                }
                continue;
            }
            let node = self.graph[value].clone();
            if let Op::Opaque { call, .. } = &node.op {
                end = self.pull_back_call(&mut pass, value, call, &node.operands)?;
                continue;
            }
            let parts = self.pull_back(&node, value, cotangent, &|each| pass.is_active(each))?;
            for (operand, part) in parts {
                self.accumulate(&mut pass, operand, part)?;
            }
        }
        Ok(pass)
    }

    fn find_active(&self, y: Value, xs: &[Value]) -> Pass {
        let first = xs.iter().copied().fold(y, Value::min).index();
        let count = y.index() + 1 - first;
        let mut pass = Pass { first, is_active: vec![false; count], cotangents: vec![None; count] };
        xs.iter().filter(|&&x| x <= y).for_each(|x| pass.is_active[x.index() - first] = true);
        for at in 0..count {
            let value = self.graph.value(first + at);
            let feeds =
                self.detours.get(&value).map_or(&self.graph[value].operands[..], Option::as_slice);
            let is_reached = pass.is_active[at] || feeds.iter().any(|&feed| pass.is_active(feed));
            pass.is_active[at] = is_reached && self.ty(value).dtype.is_inexact();
        }
        pass
    }

    fn accumulate(&mut self, pass: &mut Pass, value: Value, part: Value) -> Result<()> {
        // Lengths that are only required to be equal may be spelled differently.
        let part = self.reshaped(part, &self.ty(value).shape.clone())?;
        let total = match pass.cotangent(value) {
            Some(earlier) => self.push(Op::Binary(Binary::Add), &[earlier, part])?,
            None => part,
        };
        pass.cotangents[value.index() - pass.first] = Some(total);
        Ok(())
    }

    /// What the cotangent `g` of the node's value `y` adds to those of its active operands.
    fn pull_back(
        &mut self,
        node: &Node,
        y: Value,
        g: Value,
        is_active: &dyn Fn(Value) -> bool,
    ) -> Result<Vec<(Value, Value)>> {
        let operands = &node.operands[..];
        let mut parts = Vec::new();
        for (position, &x) in operands.iter().enumerate().filter(|(_, x)| is_active(**x)) {
            let shape = self.ty(x).shape.clone();
            let part = match &node.op {
                Op::Input { .. } | Op::Full { .. } | Op::Constant(_) => break,
                Op::Size { .. } | Op::Arange { .. } => break,
                Op::Opaque { .. } => unreachable!("the results of a call are pulled back together"),
                Op::Unary(op) => match self.pull_back_unary(*op, x, y, g)? {
                    Some(part) => part,
                    None => break,
                },
                Op::Binary(op) => match self.pull_back_binary(*op, operands, position, y, g)? {
                    Some(part) => part,
                    None => break,
                },
                Op::Where if position == 1 => self.select(operands[0], g, 0)?,
                Op::Where => self.select(operands[0], 0, g)?,
                Op::Cast(_) => self.cast(g, self.ty(x).dtype)?,

                Op::Broadcast(_) => self.unbroadcast(g, &shape)?,
                Op::Reshape(_) => self.reshaped(g, &shape)?,
                Op::Transpose(order) => self.transposed(g, &inverse(order))?,
                Op::Flip(_) => self.push(node.op.clone(), &[g])?,
                Op::Slice(window) => {
                    self.push(Op::SliceGrad { window: window.clone(), shape }, &[g])?
                }
                Op::Strided { strides, offset, .. } => {
                    self.pull_back_strided(x, strides, offset, g)?
                }

                Op::SliceGrad { window, .. } => self.sliced(g, window)?,
                Op::Update { window, .. } if position == 1 => self.sliced(g, window)?,
                Op::Update { mode: Mode::Set, .. } => {
                    let zeros = self.zeros_like(operands[1])?;
                    self.push(node.op.clone(), &[g, zeros])?
                }
                Op::Gather { axis } => self.inc_into_zeros(x, g, *axis, &operands[1..])?,
                Op::Scatter { axis, mode: Mode::Set, repeats: Repeats::InOrder }
                    if position == 1 =>
                {
                    self.gather_for_last_writes(g, *axis, &operands[2..])?
                }
                Op::Scatter { axis, .. } if position == 1 => {
                    self.gather(g, *axis, &operands[2..])?
                }
                Op::Scatter { axis, mode: Mode::Set, repeats } => {
                    self.clear(g, operands[1], *axis, &operands[2..], *repeats)?
                }
                Op::Update { mode: Mode::Inc, .. } | Op::Scatter { mode: Mode::Inc, .. } => g,
                Op::TakeAlong { axis } => self.pull_back_take_along(x, g, *axis, operands[1])?,

                Op::Pad { widths, .. } => {
                    let inner = widths.iter().zip(shape.iter());
                    self.sliced(g, &inner.map(|((at, _), n)| Range::new(at, 1, n)).collect())?
                }
                Op::Concatenate { axis } => return self.split(g, *axis, operands, is_active),
                Op::Roll { axis, shift } => {
                    self.push(Op::Roll { axis: *axis, shift: -shift }, &[g])?
                }

                Op::Reduce { kind: Reduction::Sum, .. } => self.stretch(g, &shape)?,
                Op::Reduce { kind: Reduction::Max | Reduction::Min, axes } => {
                    self.share_among_ties(g, x, y, *axes)?
                }
                Op::Reduce { kind: Reduction::Prod, axes } => self.times_others(g, x, *axes)?,
                Op::Scan(scan) => self.pull_back_scan(*scan, x, y, g)?,
                Op::Sort(sort) => {
                    let order =
                        self.push(Op::Sort(Sort { positions: true, ..sort.clone() }), &[x])?;
                    self.pull_back_take_along(x, g, sort.axis, order)?
                }
                Op::Matmul => self.pull_back_matmul(operands, position, g)?,
            };
            parts.push((x, part));
        }
        Ok(parts)
    }

    fn zeros_like(&mut self, x: Value) -> Result<Value> {
        self.filled(0, &self.ty(x).clone())
    }

    /// MLX's complex cotangents are the conjugates of those here.
    fn conjugated(&mut self, x: Value) -> Result<Value> {
        match self.ty(x).dtype {
            DType::Complex64 => self.push(Op::Unary(Unary::Conjugate), &[x]),
            _ => Ok(x),
        }
    }

    /// Pulls back, in one call, through the results of an opaque call that end at `last`.
    /// Returns the position of the first of them.
    fn pull_back_call(
        &mut self,
        pass: &mut Pass,
        last: Value,
        call: &Arc<Opaque>,
        operands: &[Value],
    ) -> Result<usize> {
        let mut cotangents = vec![None; call.results.len()];
        let (mut first, mut later_result) = (last.index() + 1, usize::MAX);
        while first > pass.first {
            let value = self.graph.value(first - 1);
            let node = &self.graph[value];
            let Op::Opaque { call: own, result } = &node.op else { break };
            if *result >= later_result || own != call || node.operands[..] != *operands {
                break;
            }
            cotangents[*result] = pass.cotangent(value);
            (first, later_result) = (first - 1, *result);
        }
        let wrt: Vec<usize> =
            (0..operands.len()).filter(|&k| pass.is_active(operands[k])).collect();
        if wrt.is_empty() {
            return Ok(first);
        }
        let mut arguments = operands.to_vec();
        for (cotangent, ty) in cotangents.into_iter().zip(&call.results) {
            arguments.push(match cotangent {
                Some(cotangent) => self.conjugated(cotangent)?,
                None => self.filled(0, ty)?,
            });
        }
        let results = wrt.iter().map(|&k| self.ty(operands[k]).clone()).collect();
        let callee = Callee::Pullback { of: call.clone(), wrt: wrt.clone() };
        let parts = self.opaque(Opaque::new(callee, results), &arguments)?;
        for (k, part) in wrt.into_iter().zip(parts) {
            let part = self.conjugated(part)?;
            self.accumulate(pass, operands[k], part)?;
        }
        Ok(first)
    }
}
