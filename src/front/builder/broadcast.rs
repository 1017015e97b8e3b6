//! NumPy's broadcasting, on lengths that may depend on the call.

use super::Builder;
use crate::error::{Result, ensure};
use crate::ir::{Cond, Dim, Op, Shape, Value, show_shape};

impl Builder {
    /// Repeats `x` along new leading axes and along its axes of length 1.
    pub fn broadcast_to(&mut self, x: Value, shape: &[Dim]) -> Result<Value> {
        self.op(|b| {
            b.need_lengths(shape)?;
            b.broadcast(x, shape)
        })
    }

    /// Broadcasts, and requires that it can be done.
    pub(super) fn broadcast(&mut self, x: Value, shape: &[Dim]) -> Result<Value> {
        self.need_broadcast(&self.type_of(x)?.shape, shape)?;
        self.stretch(x, shape)
    }

    pub(super) fn need_broadcast(&mut self, from: &[Dim], to: &[Dim]) -> Result<()> {
        let misfit =
            || format!("shape {} does not broadcast to {}", show_shape(from), show_shape(to));
        ensure!(from.len() <= to.len(), "{}", misfit());
        for (from, to) in from.iter().rev().zip(to.iter().rev()) {
            if !self.stretches_to(from, to) {
                ensure!(!are_unrelated(from, to), "{}{}", misfit(), advice(from, to));
                self.need(from.equals(to) | from.equals(1), misfit)?;
            }
        }
        Ok(())
    }

    /// Broadcasts to a shape that is known to suit.
    pub(super) fn stretch(&mut self, x: Value, shape: &[Dim]) -> Result<Value> {
        let x = self.with_rank(x, shape.len())?;
        if *self.ty(x).shape == *shape {
            return Ok(x);
        }
        self.push(Op::Broadcast(shape.into()), &[x])
    }

    /// Adds leading axes of length 1.
    pub(super) fn with_rank(&mut self, x: Value, rank: usize) -> Result<Value> {
        let own = self.type_of(x)?.shape;
        if own.len() >= rank {
            return Ok(x);
        }
        self.reshaped(x, &[&vec![Dim::ONE; rank - own.len()], &own[..]].concat())
    }

    /// The shape to which both broadcast.
    pub(super) fn common_shape(&mut self, a: &[Dim], b: &[Dim]) -> Result<Shape> {
        let misfit =
            || format!("shapes {} and {} do not broadcast together", show_shape(a), show_shape(b));
        let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        let mut shape = long.to_vec();
        for (length, other) in shape.iter_mut().rev().zip(short.iter().rev()) {
            *length = self.common_length(length, other, misfit)?;
        }
        Ok(shape.into())
    }

    fn common_length(&mut self, a: &Dim, b: &Dim, misfit: impl Fn() -> String) -> Result<Dim> {
        let (simple, other) = if a.sort_key() <= b.sort_key() { (a, b) } else { (b, a) };
        let choices = [(other, simple), (simple, other)];
        if let Some((_, to)) = choices.iter().find(|(from, to)| self.stretches_to(from, to)) {
            return Ok((*to).clone());
        }
        ensure!(!are_unrelated(a, b), "{}{}", misfit(), advice(a, b));
        self.need(Cond::any([other.equals(simple), simple.equals(1), other.equals(1)]), misfit)?;
        let common = match choices.iter().find(|(from, to)| is_one_whenever(from, to)) {
            Some((_, to)) => (*to).clone(),
            None => (a.minimum(b) - 1).choose(a.maximum(b), 0),
        };
        self.stretches.extend([a, b].map(|from| (from.clone(), common.clone())));
        Ok(common)
    }

    fn stretches_to(&self, from: &Dim, to: &Dim) -> bool {
        from == to
            || from.is(1)
            || self.stretches.contains(&(from.clone(), to.clone()))
            || *from == to.minimum(1)
    }
}

/// Whether two different lengths are plain numbers or names. A program that relies on two such
/// to agree has a slip in it more often than not.
fn are_unrelated(a: &Dim, b: &Dim) -> bool {
    [a, b].iter().all(|length| length.known().is_some() || length.name().is_some())
}

fn advice(a: &Dim, b: &Dim) -> String {
    match a.known().and(b.known()) {
        Some(_) => String::new(),
        None => format!(": {a} and {b} may differ; if they cannot, declare them alike"),
    }
}

/// Whether `length` is shown to be 1 in each call in which `other` is 1.
fn is_one_whenever(length: &Dim, other: &Dim) -> bool {
    let by_substitution = || {
        other.name().is_some_and(|name| {
            length.substitute(&|each| (each == &**name).then_some(Dim::ONE)).is(1)
        })
    };
    other.equals(1).refuted()
        || (length.at_most(other) & length.at_least(other.minimum(1))).proved()
        || by_substitution()
}
