//! Integers that may depend on the call, and conditions on them.

use super::{Argument, Scope, names::unknown_name};
use crate::error::{Error, Result, bail, ensure};
use crate::front::builder::Operand;
use crate::front::text::reader::{Syntax, abridged, number};
use crate::ir::{Cond, Dim, Scalar};

pub(super) const OPERATORS: [&str; 8] = ["+", "-", "*", "//", "%", "min", "max", "choose"];

/// A number, a name, or `(OPERATOR INTEGER ...)`.
pub(super) fn integer(syntax: &Syntax, scope: Scope) -> Result<Dim> {
    let Some((operator, operands)) = as_arithmetic(syntax, scope) else {
        return leaf(syntax, scope);
    };
    let mut values = Vec::new();
    for operand in operands {
        values.push(integer(operand, scope)?);
    }
    arithmetic(operator, &values).map_err(|error| error.at(syntax.span))
}

fn leaf(syntax: &Syntax, scope: Scope) -> Result<Dim> {
    let word = syntax.atom().ok_or_else(|| syntax.expected("an integer"))?;
    let Some(operand) = number(word).map(Operand::Number).or_else(|| scope(word)) else {
        let is_infix = word.contains(['+', '-', '*', '/']) && word.contains(char::is_alphabetic);
        let hint =
            if is_infix { "; outside a subscript, write arithmetic as `(+ n 1)`" } else { "" };
        return Err(syntax.error(unknown_name(word, []) + hint));
    };
    of_operand(&operand, word).map_err(|error| error.at(syntax.span))
}

/// The integer that `operand`, which was written as `word`, stands for.
pub(super) fn of_operand(operand: &Operand, word: &str) -> Result<Dim> {
    match operand {
        Operand::Dim(dim) => Ok(dim.clone()),
        Operand::Number(Scalar::Int(value)) => {
            i64::try_from(*value).map(Dim::from).map_err(|_| overflow())
        }
        Operand::Number(_) => bail!("expected an integer, found `{}`", abridged(word)),
        Operand::Value(_) => bail!(
            "`{}` is an array, but this must be a number, a dimension or an `int` input",
            abridged(word)
        ),
    }
}

/// The parts of `(OPERATOR ...)`. A list that starts with a dimension named `max` is a plain list.
pub(super) fn as_arithmetic<'a>(
    syntax: &'a Syntax,
    scope: Scope,
) -> Option<(&'a str, &'a [Syntax])> {
    let (head, operands) = syntax.list()?.split_first()?;
    let operator = head.atom().filter(|word| OPERATORS.contains(word))?;
    let is_shadowed = operator.starts_with(char::is_alphabetic)
        && scope(operator).is_some_and(|operand| !matches!(operand, Operand::Value(_)));
    (!is_shadowed).then_some((operator, operands))
}

/// The result of an op on dimensions, `int` inputs and integers, which stays a weak integer.
pub(super) fn on_sizes(head: &Syntax, arguments: &[Argument]) -> Option<Result<Dim>> {
    let operator = match (head.atom()?, arguments.len()) {
        (operator @ ("+" | "-" | "*" | "//" | "%"), 2) => operator,
        ("minimum", 2) => "min",
        ("maximum", 2) => "max",
        ("negative", 1) => "-",
        _ => return None,
    };
    let as_integer = |argument: &Argument| match argument {
        Argument::Operand(Operand::Value(_)) | Argument::Subscript(_) => None,
        Argument::Operand(weak) => of_operand(weak, "").ok(),
    };
    let values: Vec<Dim> = arguments.iter().map(as_integer).collect::<Option<_>>()?;
    values.iter().any(|value| value.known().is_none()).then(|| arithmetic(operator, &values))
}

/// Python's arithmetic, with an error where a [`Dim`] would overflow.
pub(super) fn arithmetic(operator: &str, values: &[Dim]) -> Result<Dim> {
    match (operator, values) {
        ("-", [only]) => step("-", &Dim::ZERO, only),
        ("choose", [test, yes, no]) => within_limits(test.choose(yes, no)),
        ("choose", _) => bail!("`choose` takes a test and two integers"),
        (_, [first, rest @ ..]) if !rest.is_empty() => {
            rest.iter().try_fold(first.clone(), |so_far, next| step(operator, &so_far, next))
        }
        _ => bail!("`{operator}` takes at least two integers"),
    }
}

fn step(operator: &str, a: &Dim, b: &Dim) -> Result<Dim> {
    let divides = matches!(operator, "//" | "%");
    ensure!(!(divides && b.is(0)), "division by zero");
    within_limits(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "//" => a.floor_div(b),
        "%" => a.modulo(b),
        "min" => a.minimum(b),
        _ => a.maximum(b),
    })
}

fn within_limits(dim: Dim) -> Result<Dim> {
    dim.check_length("the formula")?;
    if dim.overflows() { Err(overflow()) } else { Ok(dim) }
}

pub(super) fn overflow() -> Error {
    Error::new("the integer overflows 64 bits")
}

/// A comparison of two integers, `(and ...)` or `(or ...)`.
pub(super) fn condition(syntax: &Syntax, scope: Scope) -> Result<Cond> {
    let Some([head, operands @ ..]) = syntax.list() else { return comparison(syntax, scope) };
    let Some(joint @ ("and" | "or")) = head.atom() else { return comparison(syntax, scope) };
    let mut parts = Vec::new();
    for operand in operands {
        parts.push(condition(operand, scope)?);
    }
    Ok(if joint == "and" { Cond::all(parts) } else { Cond::any(parts) })
}

fn comparison(syntax: &Syntax, scope: Scope) -> Result<Cond> {
    let unknown = || syntax.expected("a condition such as `(>= n 1)`");
    if let Some(Scalar::Bool(value)) = syntax.atom().and_then(number) {
        return Ok(value.into());
    }
    let Some([head, left, right]) = syntax.list() else { return Err(unknown()) };
    let (left, right) = (integer(left, scope)?, integer(right, scope)?);
    Ok(match head.atom().ok_or_else(unknown)? {
        "==" => left.equals(right),
        "!=" => !left.equals(right),
        "<" => left.below(right),
        "<=" => left.at_most(right),
        ">" => right.below(left),
        ">=" => left.at_least(right),
        _ => return Err(unknown()),
    })
}
