//! A [`Dim`] as an expression tree, for whatever has to print one.

use std::{fmt, sync::Arc};

use super::{Atom, Dim, Operation, Term};

/// Integer arithmetic. It displays as Python.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Expr {
    Number(i64),
    /// A named dimension.
    Length(Arc<str>),
    /// An `int` input.
    Integer(Arc<str>),
    Add(Box<[Expr; 2]>),
    Subtract(Box<[Expr; 2]>),
    Multiply(Box<[Expr; 2]>),
    /// Rounds down. Division by zero gives zero.
    FloorDivide(Box<[Expr; 2]>),
    Min(Box<[Expr; 2]>),
    Max(Box<[Expr; 2]>),
    /// The second if the first is at least zero, else the third.
    Choose(Box<[Expr; 3]>),
}

impl Dim {
    pub(crate) fn expr(&self) -> Expr {
        self.as_min_or_max().unwrap_or_else(|| self.as_sum())
    }

    /// Recovers the `min` or `max` that the normal form spells with a positive part.
    fn as_min_or_max(&self) -> Option<Expr> {
        // With another factor, the `min` or `max` would not give this normal form back.
        let last = self.terms().last().filter(|last| matches!(last.factor, 1 | -1))?;
        let [atom @ Atom::PositivePart(inner)] = &last.product[..] else { return None };
        let rest = self - atom.clone().into_dim() * last.factor;
        let other = &rest + inner * last.factor;
        if other.overflows() || rest.weight() + other.weight() >= self.weight() {
            return None;
        }
        let build = if last.factor > 0 { Expr::Max } else { Expr::Min };
        Some(build(Box::new([other.expr(), rest.expr()])))
    }

    fn as_sum(&self) -> Expr {
        let (mut added, mut subtracted) = (Vec::new(), Vec::new());
        for term in self.terms() {
            if term.factor > 0 { &mut added } else { &mut subtracted }.push(term.magnitude());
        }
        match self.constant() {
            constant if constant > 0 || added.is_empty() => added.push(Expr::Number(constant)),
            0 => {}
            constant => subtracted.push(Expr::Number(-constant)),
        }
        let sum = added.into_iter().reduce(|sum, term| Expr::Add(Box::new([sum, term])));
        let sum = sum.unwrap_or(Expr::Number(0));
        subtracted.into_iter().fold(sum, |sum, term| Expr::Subtract(Box::new([sum, term])))
    }
}

impl Term {
    fn magnitude(&self) -> Expr {
        let factor = Some(self.factor.abs()).filter(|&factor| factor != 1);
        let factors =
            factor.map(Expr::Number).into_iter().chain(self.product.iter().map(Atom::expr));
        let product = factors.reduce(|product, next| Expr::Multiply(Box::new([product, next])));
        product.unwrap_or(Expr::Number(1))
    }
}

impl Atom {
    fn expr(&self) -> Expr {
        match self {
            Atom::Length(name) => Expr::Length(name.clone()),
            Atom::Integer(name) => Expr::Integer(name.clone()),
            Atom::Quotient(top, by) => Expr::FloorDivide(Box::new([top.expr(), by.expr()])),
            Atom::PositivePart(inner) => Expr::Max(Box::new([inner.expr(), Expr::Number(0)])),
            Atom::Choice(test, yes, no) => {
                Expr::Choose(Box::new([test.expr(), yes.expr(), no.expr()]))
            }
            Atom::Unreduced(operation, left, right) => {
                let build = match operation {
                    Operation::Add => Expr::Add,
                    Operation::Subtract => Expr::Subtract,
                    Operation::Multiply => Expr::Multiply,
                };
                build(Box::new([left.expr(), right.expr()]))
            }
        }
    }
}

impl Expr {
    /// How tightly the outermost operator binds.
    fn precedence(&self) -> u8 {
        match self {
            Expr::Add(_) | Expr::Subtract(_) => 0,
            Expr::Multiply(_) | Expr::FloorDivide(_) => 1,
            _ => 2,
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operand = |expr: &Expr, at_least: u8| match expr.precedence() >= at_least {
            true => expr.to_string(),
            false => format!("({expr})"),
        };
        let mut infix = |[left, right]: &[Expr; 2], symbol: &str| {
            let level = self.precedence();
            write!(f, "{} {symbol} {}", operand(left, level), operand(right, level + 1))
        };
        match self {
            Expr::Add(pair) => infix(pair, "+"),
            Expr::Subtract(pair) => infix(pair, "-"),
            Expr::Multiply(pair) => infix(pair, "*"),
            Expr::FloorDivide(pair) => infix(pair, "//"),
            Expr::Number(value) => write!(f, "{value}"),
            Expr::Length(name) | Expr::Integer(name) => f.write_str(name),
            Expr::Min(pair) => write!(f, "min({}, {})", pair[0], pair[1]),
            Expr::Max(pair) => write!(f, "max({}, {})", pair[0], pair[1]),
            Expr::Choose(parts) => {
                write!(f, "({} if {} >= 0 else {})", parts[1], parts[0], parts[2])
            }
        }
    }
}
