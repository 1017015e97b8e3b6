//! Numbers, formulas, conditions and the arguments of opaque calls, as s-expressions.

use symbolic_expressions::Sexp;

use super::names::Names;
use crate::front::text::sexp::{atom, list, text};
use crate::ir::{Along, Callee, Cond, DType, Dim, Expr, Literal, Opaque, Reach, Scalar, Tensor};

pub(super) fn call(head: &str, rest: impl IntoIterator<Item = Sexp>) -> Sexp {
    list(std::iter::once(atom(head)).chain(rest))
}

/// The number, in the fewest digits that give it back in `dtype`.
pub(super) fn number(value: Scalar, dtype: DType) -> Sexp {
    match value {
        Scalar::Bool(value) => atom(value),
        Scalar::Int(value) => atom(value),
        Scalar::Float(value) => atom(real(value, dtype)),
        Scalar::Complex(re, im) => {
            let [re, im] = [re, im].map(|part| real(part.into(), DType::Float32));
            atom(format!("{re}{}{im}j", if im.starts_with('-') { "" } else { "+" }))
        }
    }
}

fn real(value: f64, dtype: DType) -> String {
    const SINGLE_DIGITS: usize = 9;
    if value.is_nan() {
        return "nan".into();
    }
    let is_plain = dtype == DType::Float64 || (value.fract() == 0.0 && value.abs() < 1e9);
    let rounded = (0..SINGLE_DIGITS).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
    let gives_back = |short: &f64| Scalar::Float(*short).cast(dtype) == Scalar::Float(value);
    let short = rounded.take_while(|_| !is_plain).find(gives_back);
    format!("{:?}", short.unwrap_or(value))
}

/// The elements of an array that is not empty, as nested lists.
pub(super) fn values(tensor: &Tensor) -> Sexp {
    let mut level: Vec<Sexp> = tensor.elements().map(|each| number(each, tensor.dtype())).collect();
    for &length in tensor.shape().iter().rev() {
        let (rows, mut items) = (level.len() / length, level.into_iter());
        level = (0..rows).map(|_| list(items.by_ref().take(length))).collect();
    }
    level.remove(0)
}

/// A formula, with what `shared` gives for each of its shared parts.
pub(super) fn formula(expr: &Expr, shared: &dyn Fn(&Dim) -> Sexp) -> Sexp {
    let (head, parts): (_, &[Expr]) = match expr {
        Expr::Number(value) => return atom(value),
        Expr::Length(name) | Expr::Integer(name) => return atom(name),
        Expr::Shared(part) => return shared(part),
        Expr::Add(pair) => ("+", &**pair),
        Expr::Subtract(pair) => ("-", &**pair),
        Expr::Multiply(pair) => ("*", &**pair),
        Expr::FloorDivide(pair) => ("//", &**pair),
        Expr::Min(pair) => ("min", &**pair),
        Expr::Max(pair) => ("max", &**pair),
        Expr::Choose(parts) => ("choose", &**parts),
    };
    // `(+ (+ a b) c)` is written `(+ a b c)`, so that a long sum is not a deep one.
    let (mut first, mut rest) = (&parts[0], parts[1..].iter().rev().collect::<Vec<_>>());
    while let ("+", Expr::Add(pair)) | ("-", Expr::Subtract(pair)) | ("*", Expr::Multiply(pair)) =
        (head, first)
    {
        first = &pair[0];
        rest.push(&pair[1]);
    }
    call(
        head,
        std::iter::once(first).chain(rest.into_iter().rev()).map(|part| formula(part, shared)),
    )
}

pub(super) fn condition(cond: &Cond, names: &Names) -> Sexp {
    match cond {
        Cond::Known(value) => atom(value),
        Cond::Zero(dim) => call("==", [names.integer(dim), atom(0)]),
        Cond::NotNegative(dim) => call(">=", [names.integer(dim), atom(0)]),
        Cond::All(parts) => call("and", parts.iter().map(|part| condition(part, names))),
        Cond::Any(parts) => call("or", parts.iter().map(|part| condition(part, names))),
    }
}

/// The attributes that describe an opaque call.
pub(super) fn opaque(call: &Opaque, names: &Names) -> Vec<Sexp> {
    let mut items = match &call.callee {
        Callee::Host(name) => vec![atom(":host"), text(name)],
        Callee::Pullback { of, wrt } => {
            vec![
                atom(":pullback"),
                list(opaque(of, names)),
                atom(":wrt"),
                list(wrt.iter().map(atom)),
            ]
        }
        Callee::Mlx { path, positional, keywords } => {
            let mut items = vec![atom(":mlx"), text(path)];
            if !positional.is_empty() {
                let arguments = positional.iter().map(|each| argument(each, names));
                items.extend([atom(":args"), list(arguments)]);
            }
            if !keywords.is_empty() {
                let pair = |(name, value): &(String, _)| list([text(name), argument(value, names)]);
                items.extend([atom(":keywords"), list(keywords.iter().map(pair))]);
            }
            items
        }
    };
    let results = call.results.iter().map(|ty| list([atom(ty.dtype), names.integers(ty.shape())]));
    items.extend([atom(":results"), list(results)]);
    let rows = call.needs.len();
    if Opaque::new(call.callee.clone(), Vec::new()).row_wise(rows).needs != call.needs {
        items.extend([atom(":along"), list(call.needs.iter().map(along))]);
    } else if rows > 0 {
        items.extend([atom(":row_axes"), atom(rows)]);
    }
    items
}

fn along((axis, Along { axes, reach }): &(usize, Along)) -> Sexp {
    let word = Reach::WORDS.iter().find(|(_, own)| own == reach).map_or("window", |(word, _)| word);
    let mut items =
        vec![atom(axis), list(axes.iter().map(|own| own.map_or(atom("None"), atom))), atom(word)];
    if let Reach::Window { size, step, padding: (before, after) } = reach {
        items.extend([size, step, before, after].map(atom));
    }
    list(items)
}

fn argument(literal: &Literal, names: &Names) -> Sexp {
    match literal {
        Literal::None => atom("None"),
        Literal::Number(value) => number(*value, DType::Float64),
        Literal::Dim(dim) => call("int", [names.integer(dim)]),
        Literal::DType(dtype) => call("dtype", [atom(dtype)]),
        Literal::Text(content) => text(content),
        Literal::Tuple(items) => call("tuple", items.iter().map(|item| argument(item, names))),
    }
}
