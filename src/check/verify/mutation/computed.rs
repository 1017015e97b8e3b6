//! Shifts by one the bounds that a right-hand side computes. The language has no way to write that.

use super::Mutant;
use crate::ir::{Dim, Range};
use crate::search::rules::{Attr, Case, Expr, Form, Function, Judge, Rule, Sort, parse_rules};

const fn shift(
    name: &'static str,
    result: Sort,
    call: fn(&[Attr], Judge) -> Option<Attr>,
) -> Function {
    Function { name, doc: "", parameters: &[], result, call }
}

static SHIFTS: [Function; 8] =
    [
        shift("start + 1", Sort::Window, |x, _| {
            last_range(x, |r| Range::new(&r.start + 1, &r.step, &r.count))
        }),
        shift("start - 1", Sort::Window, |x, _| {
            last_range(x, |r| Range::new(&r.start - 1, &r.step, &r.count))
        }),
        shift("count - 1", Sort::Window, |x, _| {
            last_range(x, |r| Range::new(&r.start, &r.step, &r.count - 1))
        }),
        shift("step * 2", Sort::Window, |x, _| {
            last_range(x, |r| Range::new(&r.start, &r.step * 2, &r.count))
        }),
        shift("border moved", Sort::Widths, |x, _| {
            last_width(x, |before, after| (before + 1, after - 1))
        }),
        shift("after + 1", Sort::Widths, |x, _| {
            last_width(x, |before, after| (before.clone(), after + 1))
        }),
        shift(
            "+ 1",
            Sort::Int,
            |x, _| if let [Attr::Int(n)] = x { Some(Attr::Int(n + 1)) } else { None },
        ),
        shift("+ 1", Sort::Axis, |x, _| {
            if let [Attr::Axis(k)] = x { Some(Attr::Axis(k + 1)) } else { None }
        }),
    ];

fn last_range(arguments: &[Attr], change: fn(&Range) -> Range) -> Option<Attr> {
    let [Attr::Window(window)] = arguments else { return None };
    Some(Attr::Window(window.with(window.len().checked_sub(1)?, change(window.last()?))))
}

fn last_width(arguments: &[Attr], change: fn(&Dim, &Dim) -> (Dim, Dim)) -> Option<Attr> {
    let [Attr::Widths(widths)] = arguments else { return None };
    let ((before, after), others) = widths.split_last()?;
    Some(Attr::Widths(others.iter().cloned().chain([change(before, after)]).collect()))
}

pub(super) fn mutants(rule: &Rule) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for shift in &SHIFTS {
        for position in 0.. {
            let mut rule = parse_rules(&rule.syntax.to_string()).unwrap().remove(0);
            let shifted = rule.cases.iter_mut().filter_map(|case| apply(shift, position, case));
            let Some(what) = shifted.last() else { break };
            let change = format!("{} in attribute {position}, {what}", shift.name);
            mutants.push(Mutant { change, rule });
        }
    }
    mutants
}

/// Shifts the attribute at this position among those of its sort, and names it.
fn apply(shift: &'static Function, position: usize, case: &mut Case) -> Option<String> {
    let mut all = Vec::new();
    attributes(case.right.as_mut()?, &mut all);
    let mut described = all.into_iter().filter_map(|expr| {
        let (sort, name) = match &*expr {
            Expr::Variable(at) => (case.variables[*at].sort, case.variables[*at].name.clone()),
            Expr::Call(function, _) => (function.result, function.name.into()),
            Expr::Literal(_) | Expr::And(_) | Expr::Or(_) => return None,
        };
        (sort == shift.result).then_some((expr, name))
    });
    let (expr, name) = described.nth(position)?;
    *expr = Expr::Call(shift, vec![expr.clone()]);
    Some(name)
}

fn attributes<'a>(form: &'a mut Form, all: &mut Vec<&'a mut Expr>) {
    if let Form::Core { attributes: own, operands, .. } = form {
        all.extend(own);
        operands.iter_mut().for_each(|operand| attributes(operand, all));
    }
}
