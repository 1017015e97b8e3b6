//! Symbolic integers, conditions and slices as Python expressions.

use super::helpers::Helper;
use super::{Binding, Code, Writer, literals};
use crate::back::plan::Bounds;
use crate::ir::{Cond, Dim, Expr};

/// A formula longer than this gets a variable.
const MAX_INLINE_FORMULA: usize = 32;

/// A condition inside more brackets than this gets a variable. Python reads at most 200.
const MAX_NESTING: usize = 8;

impl Writer<'_> {
    pub(super) fn dim(&mut self, dim: &Dim) -> String {
        if let Some(known) = dim.known() {
            return known.to_string();
        }
        if let Some(text) = self.formulas.get(dim) {
            return text.clone();
        }
        let expr = self.name_parts(dim);
        let text = self.formula(&expr).text;
        self.formulas.insert(dim.clone(), text.clone());
        text
    }

    /// The formula, once each of its shared parts has a variable.
    fn name_parts(&mut self, dim: &Dim) -> Expr {
        for part in dim.shared_parts(|part| self.shared_formulas.contains_key(part)) {
            let code = self.spell(&part.expr());
            let name = self.size_variable(code.text);
            self.shared_formulas.insert(part.clone(), name);
        }
        dim.expr()
    }

    pub(super) fn shape(&mut self, shape: &[Dim]) -> String {
        literals::tuple(&shape.iter().map(|length| self.dim(length)).collect::<Vec<_>>())
    }

    fn formula(&mut self, expr: &Expr) -> Code {
        let code = self.spell(expr);
        if code.text.len() <= MAX_INLINE_FORMULA
            || matches!(expr, Expr::Length(_) | Expr::Integer(_))
        {
            return code;
        }
        Code::atom(self.size_variable(code.text))
    }

    fn size_variable(&mut self, text: String) -> String {
        if let Some(name) = self.long_formulas.get(&text) {
            return name.clone();
        }
        let name = self.names.numbered("size");
        self.line(format!("{name} = {text}"));
        self.long_formulas.insert(text, name.clone());
        name
    }

    fn spell(&mut self, expr: &Expr) -> Code {
        let mut both = |pair: &[Expr; 2]| pair.each_ref().map(|part| self.formula(part));
        let call = |function: &str, [a, b]: [Code; 2]| Code::atom(format!("{function}({a}, {b})"));
        match expr {
            Expr::Number(number) => Code::number(number.to_string()),
            Expr::Length(name) | Expr::Integer(name) => Code::atom(self.size_name(name)),
            Expr::Shared(part) => Code::atom(self.shared_formulas[part].clone()),
            Expr::Add(pair) => Code::infix(both(pair), "+", Binding::Sum),
            Expr::Subtract(pair) => Code::infix(both(pair), "-", Binding::Sum),
            Expr::Multiply(pair) => Code::infix(both(pair), "*", Binding::Product),
            Expr::FloorDivide(pair) if matches!(pair[1], Expr::Number(by) if by != 0) => {
                Code::infix(both(pair), "//", Binding::Product)
            }
            Expr::FloorDivide(pair) => {
                let quotient = call("_quotient", both(pair));
                self.helpers.insert(Helper::Quotient);
                quotient
            }
            Expr::Min(pair) => call("min", both(pair)),
            Expr::Max(pair) => call("max", both(pair)),
            Expr::Choose(parts) => {
                let [test, yes, no] = parts.each_ref().map(|part| self.formula(part));
                Code::atom(format!("({yes} if {test} >= 0 else {no})"))
            }
        }
    }

    pub(super) fn condition(&mut self, cond: &Cond) -> String {
        self.nested_condition(cond, 0)
    }

    fn nested_condition(&mut self, cond: &Cond, depth: usize) -> String {
        let (parts, joint) = match cond {
            Cond::Known(holds) => return if *holds { "True" } else { "False" }.into(),
            Cond::Zero(dim) => return self.comparison(dim, "=="),
            Cond::NotNegative(dim) => return self.comparison(dim, ">="),
            Cond::All(parts) => (parts, " and "),
            Cond::Any(parts) => (parts, " or "),
        };
        let part = |part: &Cond| match part {
            Cond::All(_) | Cond::Any(_) if depth == MAX_NESTING => {
                let (text, name) = (self.condition(part), self.names.numbered("holds"));
                self.line(format!("{name} = {text}"));
                name
            }
            Cond::All(_) | Cond::Any(_) => format!("({})", self.nested_condition(part, depth + 1)),
            _ => self.condition(part),
        };
        parts.iter().map(part).collect::<Vec<_>>().join(joint)
    }

    /// Compares with zero, which reads better as `a >= b` than as `a - b >= 0`.
    fn comparison(&mut self, dim: &Dim, symbol: &str) -> String {
        match self.name_parts(dim) {
            Expr::Subtract(pair) => {
                format!("{} {symbol} {}", self.formula(&pair[0]), self.formula(&pair[1]))
            }
            other => format!("{} {symbol} 0", self.formula(&other)),
        }
    }

    /// What goes between square brackets. The axes for which `is_dropped` holds get an integer.
    pub(super) fn subscript(
        &mut self,
        slices: &[Bounds],
        is_dropped: impl Fn(usize) -> bool,
    ) -> String {
        let mut bound = |bound: Option<&Dim>| bound.map(|dim| self.dim(dim)).unwrap_or_default();
        let entry = |(axis, Bounds { start, stop, step }): (usize, &Bounds)| match is_dropped(axis)
        {
            true => bound(start.as_ref().or(Some(&Dim::ZERO))),
            false if step.is(1) => format!("{}:{}", bound(start.as_ref()), bound(stop.as_ref())),
            false => [start.as_ref(), stop.as_ref(), Some(step)].map(&mut bound).join(":"),
        };
        let mut entries: Vec<String> = slices.iter().enumerate().map(entry).collect();
        let is_whole = |entry: &&String| *entry == ":";
        let leading = entries.iter().take_while(is_whole).count();
        let trailing = entries[1..].iter().rev().take_while(is_whole).count();
        entries.truncate(entries.len() - trailing);
        if trailing == 0 && leading > 1 {
            entries.splice(..leading, ["...".into()]);
        } else if entries.len() == 1 && is_dropped(0) {
            // `x[3]` is a gather, and so a copy. `x[3, ...]` is a view.
            entries.push("...".into());
        }
        entries.join(", ")
    }
}
