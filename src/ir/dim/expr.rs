//! A [`Dim`] as an expression tree, for whatever has to print one.

use std::{fmt, sync::Arc};

use rustc_hash::FxHashMap;

use super::{Atom, Dim, Operation, Term};
use crate::ir::limits::MAX_FORMULA;

/// Integer arithmetic.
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
    /// A long part. Whatever prints one names it, in the order of [`Dim::shared_parts`].
    Shared(Dim),
}

impl Dim {
    pub(crate) fn expr(&self) -> Expr {
        self.as_min_or_max().unwrap_or_else(|| self.as_sum())
    }

    fn part_expr(&self) -> Expr {
        if self.is_long() { Expr::Shared(self.clone()) } else { self.expr() }
    }

    /// Writes the formula out, or if that is too long, writes `...` for its shared parts.
    pub(super) fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let expr = self.expr();
        f.write_str(&match self.weight() <= MAX_FORMULA {
            true => {
                let mut parts = FxHashMap::default();
                for part in self.shared_parts(|_| false) {
                    parts.insert(part, part.expr().python(&|inner| Clone::clone(&parts[inner])));
                }
                expr.python(&|part| parts[part].clone()).0
            }
            false => expr.python(&|_| ("...".into(), Level::Atom)).0,
        })
    }

    /// Recovers the `min` or `max` that the normal form spells with a positive part.
    fn as_min_or_max(&self) -> Option<Expr> {
        // With another factor, the `min` or `max` would not give this normal form back.
        let last = self.terms().last().filter(|last| matches!(last.factor, 1 | -1))?;
        let [atom @ Atom::PositivePart(inner)] = &last.product[..] else { return None };
        if inner.is_long() {
            return None;
        }
        let rest = self - atom.clone().into_dim() * last.factor;
        let other = &rest + inner * last.factor;
        if other.overflows() || rest.weight().saturating_add(other.weight()) >= self.weight() {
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
            Atom::Quotient(top, by) => {
                Expr::FloorDivide(Box::new([top.part_expr(), by.part_expr()]))
            }
            Atom::PositivePart(inner) => Expr::Max(Box::new([inner.part_expr(), Expr::Number(0)])),
            Atom::Choice(test, yes, no) => {
                Expr::Choose(Box::new([test.part_expr(), yes.part_expr(), no.part_expr()]))
            }
            Atom::Unreduced(operation, left, right) => {
                let build = match operation {
                    Operation::Add => Expr::Add,
                    Operation::Subtract => Expr::Subtract,
                    Operation::Multiply => Expr::Multiply,
                };
                build(Box::new([left.part_expr(), right.part_expr()]))
            }
        }
    }
}

/// How tightly the outermost operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Sum,
    Product,
    Atom,
}

impl Expr {
    fn python(&self, shared: &dyn Fn(&Dim) -> (String, Level)) -> (String, Level) {
        let text = |expr: &Expr| expr.python(shared).0;
        let operand = |expr: &Expr, at_least: Level| match expr.python(shared) {
            (text, level) if level >= at_least => text,
            (text, _) => format!("({text})"),
        };
        let infix = |[left, right]: &[Expr; 2], symbol: &str, own: Level, tighter: Level| {
            (format!("{} {symbol} {}", operand(left, own), operand(right, tighter)), own)
        };
        let atom = |text: String| (text, Level::Atom);
        match self {
            Expr::Add(pair) => infix(pair, "+", Level::Sum, Level::Product),
            Expr::Subtract(pair) => infix(pair, "-", Level::Sum, Level::Product),
            Expr::Multiply(pair) => infix(pair, "*", Level::Product, Level::Atom),
            Expr::FloorDivide(pair) => infix(pair, "//", Level::Product, Level::Atom),
            Expr::Number(value) => atom(value.to_string()),
            Expr::Length(name) | Expr::Integer(name) => atom(name.to_string()),
            Expr::Min(pair) => atom(format!("min({}, {})", text(&pair[0]), text(&pair[1]))),
            Expr::Max(pair) => atom(format!("max({}, {})", text(&pair[0]), text(&pair[1]))),
            Expr::Choose(parts) => {
                let [test, yes, no] = parts.each_ref().map(text);
                atom(format!("({yes} if {test} >= 0 else {no})"))
            }
            Expr::Shared(part) => shared(part),
        }
    }
}
