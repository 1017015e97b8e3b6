//! Ops that the optimizer does not know.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::limits::MAX_RANK;
use super::{Along, Cond, DType, Dim, Reach, Scalar, Type};
use crate::error::{Result, ensure};

/// A call that the optimizer treats as a black box with typed results.
///
/// It must be a function of its operands: equal calls on equal operands may be merged, and a call
/// whose results reach no output is dropped.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opaque {
    pub(crate) callee: Callee,
    pub(crate) results: Vec<Type>,
    /// What some axes of its one result need of the operands, in the order of those axes.
    pub(crate) needs: Vec<(usize, Along)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callee {
    /// A function of `mlx.core`. The operands come first, then `positional`, then `keywords`.
    Mlx { path: String, positional: Vec<Literal>, keywords: Vec<(String, Literal)> },
    /// A function that the host supplies under this name, which may be any text.
    Host(String),
    /// MLX's vjp of a call. The operands are those of `of`, then one cotangent for each of its
    /// results; there is one result for each operand position in `wrt`.
    Pullback { of: Arc<Opaque>, wrt: Vec<usize> },
}

/// An argument of an opaque call that is not an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Literal {
    /// Python's `None`.
    None,
    /// A number or a truth value.
    Number(Scalar),
    /// An integer that may depend on the call.
    Dim(Dim),
    /// An MLX dtype.
    DType(DType),
    /// A string.
    Text(String),
    /// A tuple.
    Tuple(Vec<Literal>),
}

impl Opaque {
    /// A call of the function at `path` in `mlx.core`, such as `conv2d` or `fast.rms_norm`.
    /// It gets the operands, then `positional`, then `keywords`.
    pub fn mlx(
        path: &str,
        positional: Vec<Literal>,
        keywords: Vec<(String, Literal)>,
        results: Vec<Type>,
    ) -> Result<Opaque> {
        for word in path.split('.').chain(keywords.iter().map(|(name, _)| name.as_str())) {
            let plain = word.starts_with(|first: char| first.is_ascii_alphabetic())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            ensure!(plain, "{word:?} is not a public name in MLX");
        }
        let mut seen = FxHashSet::default();
        for (name, _) in &keywords {
            ensure!(seen.insert(name), "the keyword {name:?} is given twice");
        }
        Ok(Opaque::new(Callee::Mlx { path: path.into(), positional, keywords }, results))
    }

    /// A call of a function that the host hands to the emitted code under `name`.
    pub fn host(name: &str, results: Vec<Type>) -> Opaque {
        Opaque::new(Callee::Host(name.into()), results)
    }

    /// Promises that the call works row by row, so that rows which nothing reads can be left out.
    ///
    /// The call has one result, which shares its first `axes` axes with the first operand. Each
    /// position on those axes is computed from the same position of that operand, and from the
    /// whole of the others. The call may then be made with any lengths on those axes.
    /// It replaces the promises that were made before.
    pub fn row_wise(mut self, axes: usize) -> Opaque {
        self.needs.clear();
        let row = |call: Opaque, axis| call.along(axis, &[Some(axis)], Reach::Same);
        (0..axes.min(MAX_RANK + 1)).fold(self, row)
    }

    /// Promises what one axis of the call's one result needs, so that a part which nothing reads
    /// can be left out.
    ///
    /// `operands` has, for each operand from the first, the axis that goes with `axis`, or `None`
    /// if all of that operand is needed. The call may then be made on a part of those axes.
    pub fn along(mut self, axis: usize, operands: &[Option<usize>], reach: Reach) -> Opaque {
        self.needs.retain(|(own, _)| *own != axis);
        self.needs.push((axis, Along { axes: operands.into(), reach }));
        self.needs.sort_by_key(|(own, _)| *own);
        self
    }

    pub(crate) fn along_axis(&self, axis: usize) -> Option<&Along> {
        self.needs.iter().find(|(own, _)| *own == axis).map(|(_, along)| along)
    }

    /// Whether a part of the result needs only a part of the operand at this position.
    pub(crate) fn can_cut(&self, operand: usize) -> bool {
        self.needs.iter().any(|(_, along)| along.axis_of(operand).is_some())
    }

    /// What the lengths must satisfy for the promises to make sense. `None` if they never can.
    pub(crate) fn fits(&self, operands: &[&Type]) -> Option<Cond> {
        let mut conditions = Vec::new();
        if let Callee::Pullback { of, .. } = &self.callee {
            let primals = operands.len().checked_sub(of.results.len())?;
            conditions.push(of.fits(&operands[..primals])?);
        }
        for (at, (axis, along)) in self.needs.iter().enumerate() {
            let [result] = &self.results[..] else { return None };
            let length = result.shape.get(*axis)?;
            along.operands().next()?;
            for (rank, (operand, own)) in along.operands().enumerate() {
                let mut earlier = self.needs[..at].iter();
                earlier.all(|(_, other)| other.axis_of(operand) != Some(own)).then_some(())?;
                let own = operands.get(operand)?.shape.get(own)?;
                conditions.push(match along.reach {
                    Reach::Causal if rank > 0 => own.at_least(length),
                    Reach::Same | Reach::Prefix | Reach::Suffix | Reach::Causal => {
                        own.equals(length)
                    }
                    Reach::Window { size: 0, .. } | Reach::Window { step: 0, .. } => return None,
                    Reach::Window { size, step, padding: (before, after) } => {
                        let [size, step, before, after] =
                            [size, step, before, after].map(i64::from);
                        ((own + before + after - size).floor_div(step) + 1).equals(length)
                    }
                });
            }
        }
        Some(Cond::all(conditions))
    }

    pub(crate) fn new(callee: Callee, results: Vec<Type>) -> Opaque {
        Opaque { callee, results, needs: Vec::new() }
    }

    /// The integers among its arguments.
    pub(crate) fn dims(&self) -> Vec<&Dim> {
        let mut open: Vec<&Literal> = match &self.callee {
            Callee::Mlx { positional, keywords, .. } => {
                positional.iter().chain(keywords.iter().map(|(_, literal)| literal)).collect()
            }
            Callee::Host(_) => Vec::new(),
            Callee::Pullback { of, .. } => return of.dims(),
        };
        let mut dims = Vec::new();
        while let Some(literal) = open.pop() {
            match literal {
                Literal::Dim(dim) => dims.push(dim),
                Literal::Tuple(items) => open.extend(items),
                Literal::None | Literal::Number(_) | Literal::DType(_) | Literal::Text(_) => {}
            }
        }
        dims
    }

    /// Whether it runs a function of the host's.
    pub(crate) fn is_of_host(&self) -> bool {
        match &self.callee {
            Callee::Mlx { .. } => false,
            Callee::Host(_) => true,
            Callee::Pullback { of, .. } => of.is_of_host(),
        }
    }

    /// What to call it in a message.
    pub(crate) fn name(&self) -> String {
        match &self.callee {
            Callee::Mlx { path: name, .. } | Callee::Host(name) => name.clone(),
            Callee::Pullback { of, .. } => format!("vjp of {}", of.name()),
        }
    }
}
