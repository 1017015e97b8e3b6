//! Lengths and positions.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Encoder;
use super::poly::Poly;
use super::script::{FALSE, TRUE, all, any, implies, integer, ite, not};
use crate::ir::{Cond, Dim, Expr};

#[derive(Default)]
pub(super) struct Integers {
    dims: FxHashMap<Dim, Poly>,
    quotients: FxHashMap<(Poly, Poly), Poly>,
    /// The test and the two sides of each term that is an `ite`.
    pub choices: FxHashMap<String, (String, Poly, Poly)>,
    /// The unknowns of the instance itself. The others are positions, or come from them.
    pub sizes: IndexSet<String>,
    /// The steps, strides and divisors.
    pub scales: IndexSet<String>,
    pub nonlinear: IndexSet<Poly>,
    /// What has been compared with zero, by `=` and by `>=`.
    pub equations: IndexSet<Poly>,
    pub inequalities: IndexSet<Poly>,
    /// Unknowns that are assumed to equal a product, in the order in which they were found.
    eliminated: Vec<(String, Poly)>,
}

impl Integers {
    pub fn is_linear(&self) -> bool {
        self.nonlinear.is_empty()
    }
}

impl Encoder<'_> {
    pub(super) fn dim(&mut self, dim: &Dim) -> Poly {
        let poly = self.integers.dims.get(dim).cloned();
        let poly = poly.unwrap_or_else(|| self.expr(&self.solved.apply(dim).expr()));
        self.integers.dims.insert(dim.clone(), poly.clone());
        self.integers.eliminated.iter().fold(poly, |poly, (term, value)| {
            let times = poly.cofactor(term);
            poly + times * (value - Poly::of(term.clone()))
        })
    }

    pub(super) fn dims(&mut self, dims: &[Dim]) -> Vec<Poly> {
        dims.iter().map(|dim| self.dim(dim)).collect()
    }

    fn expr(&mut self, expr: &Expr) -> Poly {
        match expr {
            Expr::Number(value) => i128::from(*value).into(),
            Expr::Length(name) | Expr::Integer(name) => {
                let unknown = self.script.call(name, &[], "Int");
                if matches!(expr, Expr::Length(_)) {
                    self.script.assert(format!("(>= {unknown} 0)"));
                }
                self.integers.sizes.insert(unknown.clone());
                Poly::of(unknown)
            }
            Expr::Shared(part) => self.dim(part),
            Expr::Add(pair) => self.expr(&pair[0]) + self.expr(&pair[1]),
            Expr::Subtract(pair) => self.expr(&pair[0]) - self.expr(&pair[1]),
            Expr::Multiply(pair) => self.expr(&pair[0]) * self.expr(&pair[1]),
            Expr::FloorDivide(pair) => {
                let (top, by) = (self.expr(&pair[0]), self.expr(&pair[1]));
                self.quotient(&top, &by)
            }
            Expr::Min(pair) | Expr::Max(pair) => {
                let (a, b) = (self.expr(&pair[0]), self.expr(&pair[1]));
                // One spelling for a maximum, whichever way round it is written.
                let (a, b) = if (&a - &b).upright() == &a - &b { (a, b) } else { (b, a) };
                let a_is_greater = self.not_negative(&(&a - &b));
                let excess = self.choose(&a_is_greater, &(&a - &b), &Poly::default());
                if matches!(expr, Expr::Max(_)) { b + excess } else { a - excess }
            }
            Expr::Choose(parts) => {
                let [test, yes, no] = parts.each_ref().map(|part| self.expr(part));
                let test = self.not_negative(&test);
                self.choose(&test, &yes, &no)
            }
        }
    }

    pub(super) fn cond(&mut self, cond: &Cond) -> String {
        match cond {
            Cond::Known(holds) => holds.to_string(),
            Cond::Zero(dim) => {
                let poly = self.dim(dim);
                self.is_zero(&poly)
            }
            Cond::NotNegative(dim) => {
                let poly = self.dim(dim);
                self.not_negative(&poly)
            }
            Cond::All(parts) => all(parts.iter().map(|part| self.cond(part))),
            Cond::Any(parts) => any(parts.iter().map(|part| self.cond(part))),
        }
    }

    pub(super) fn term(&mut self, poly: &Poly) -> String {
        if !poly.is_linear() {
            self.integers.nonlinear.insert(poly.clone());
        }
        written(poly)
    }

    pub(super) fn not_negative(&mut self, poly: &Poly) -> String {
        self.integers.inequalities.insert(poly.clone());
        let known = poly.known().map(|value| (value >= 0).to_string());
        known.unwrap_or_else(|| format!("(>= {} 0)", self.term(poly)))
    }

    pub(super) fn is_zero(&mut self, poly: &Poly) -> String {
        self.integers.equations.insert(poly.clone());
        let known = poly.known().map(|value| (value == 0).to_string());
        known.unwrap_or_else(|| format!("(= {} 0)", self.term(poly)))
    }

    /// Whether each coordinate is from zero to below its length.
    pub(super) fn within(&mut self, position: &[Poly], lengths: &[Poly]) -> String {
        let margins = position.iter().zip(lengths).flat_map(|(k, n)| [k.clone(), n - k - 1]);
        let inside = all(margins.map(|margin| self.not_negative(&margin)));
        self.script.share("Bool", inside)
    }

    pub(super) fn coincide(&mut self, left: &[Poly], right: &[Poly]) -> String {
        all(left.iter().zip(right).map(|(left, right)| self.is_zero(&(left - right))))
    }

    pub(super) fn choose(&mut self, test: &str, yes: &Poly, no: &Poly) -> Poly {
        match test {
            FALSE => no.clone(),
            _ if test == TRUE || yes == no => yes.clone(),
            _ => {
                let choice = ite(test, &self.term(yes), &self.term(no));
                let choice = self.script.share("Int", choice);
                self.integers
                    .choices
                    .insert(choice.clone(), (test.into(), yes.clone(), no.clone()));
                Poly::of(choice)
            }
        }
    }

    pub(super) fn any_position(&mut self, rank: usize) -> Vec<Poly> {
        (0..rank).map(|_| Poly::of(self.script.unknown("Int"))).collect()
    }

    /// Python's `//`, and zero for a division by zero.
    pub(super) fn quotient(&mut self, top: &Poly, by: &Poly) -> Poly {
        if let Some(sign @ -1..=1) = by.known() {
            return top * sign;
        }
        let key = (top.clone(), by.clone());
        if let Some(quotient) = self.integers.quotients.get(&key) {
            return quotient.clone();
        }
        self.note_scale(by);
        let quotient = Poly::of(self.script.unknown("Int"));
        let remainder = top - by * &quotient;
        for sign in [1, -1] {
            let (remainder, size) = (&remainder * sign, by * sign);
            let applies = self.not_negative(&(&size - 1));
            let bounded = self.within(&[remainder], &[size]);
            self.script.assert(implies(&applies, bounded));
        }
        let by_zero = any([not(&self.is_zero(by)), self.is_zero(&quotient)]);
        self.script.assert(by_zero);
        self.integers.quotients.insert(key, quotient.clone());
        quotient
    }

    /// Assumes that an integer is zero. If that determines an unknown, later terms do without it.
    pub(super) fn assume_zero(&mut self, dim: &Dim) {
        let poly = self.dim(dim);
        let fact = self.is_zero(&poly);
        self.script.assert(fact);
        let lone = poly.products().find_map(|(product, factor)| match product {
            [term] if factor.abs() == 1 && poly.cofactor(term).known().is_some() => {
                Some((term.clone(), Poly::of(term.clone()) - &poly * factor))
            }
            _ => None,
        });
        self.integers.eliminated.extend(lone.filter(|_| !poly.is_linear()));
    }
}

pub(super) fn written(poly: &Poly) -> String {
    let summand = |(product, factor): (&[String], i128)| match (product, factor) {
        ([], _) => integer(factor),
        (_, 1) => written_product(product),
        _ => format!("(* {} {})", integer(factor), written_product(product)),
    };
    let mut summands: Vec<String> = poly.products().map(summand).collect();
    match summands.len() {
        0 | 1 => summands.pop().unwrap_or_else(|| "0".into()),
        _ => format!("(+ {})", summands.join(" ")),
    }
}

pub(super) fn written_product(terms: &[String]) -> String {
    let product = terms.iter().rev().cloned().reduce(|rest, term| format!("(mul {term} {rest})"));
    product.unwrap_or_else(|| "1".into())
}
