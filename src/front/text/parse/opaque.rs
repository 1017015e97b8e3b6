//! The attributes of `opaque`, a call that the optimizer passes through.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{attributes::Given, integer::integer, literal};
use crate::error::{Result, bail, ensure};
use crate::front::text::reader::{Kind, Syntax, split_call};
use crate::ir::{Callee, Literal, Op, Opaque, Reach, Type};

pub(super) const ATTRIBUTES: &[&str] = &[
    "mlx", "args", "keywords", "host", "pullback", "wrt", "results", "result", "row_axes", "along",
];

/// How deeply pullbacks, or tuples, may nest.
const MAX_DEPTH: usize = 32;

pub(super) fn op(given: &Given, operands: usize) -> Result<Op> {
    let call = call(given, operands, 0)?;
    let result = given.find("result").map_or(Ok(0), |value| given.position(value))?;
    ensure!(result < call.results.len(), "the call has no result {result}");
    Ok(Op::Opaque { call: Arc::new(call), result })
}

fn call(given: &Given, operands: usize, depth: usize) -> Result<Opaque> {
    let results = results(given)?;
    let has_any = |names: &[&str]| names.iter().any(|name| given.find(name).is_some());
    let row_axes = given.find("row_axes").map_or(Ok(0), |value| given.position(value))?;
    let call = match ["mlx", "host", "pullback"].map(|name| given.find(name)) {
        [Some(path), None, None] if !has_any(&["wrt"]) => {
            let positional = each(given.find("args"), |item| argument(item, given, 0))?;
            let keywords = each(given.find("keywords"), |pair| match pair.list() {
                Some([name, value]) => Ok((text(name)?.into(), argument(value, given, 0)?)),
                _ => Err(pair.expected("`(\"NAME\" VALUE)`")),
            })?;
            Opaque::mlx(text(path)?, positional, keywords, results)
        }
        [None, Some(name), None] if !has_any(&["args", "keywords", "wrt"]) => {
            Ok(Opaque::host(text(name)?, results))
        }
        [None, None, Some(of)] if !has_any(&["args", "keywords"]) => {
            ensure!(depth < MAX_DEPTH, "the pullbacks are above the limit of {MAX_DEPTH} levels");
            let ([], pairs) = split_call(list(of)?)? else {
                return Err(of.expected("the attributes of a call"));
            };
            let inner = Given::new(of, "opaque", &pairs, ATTRIBUTES, given.scope)?;
            if let Some(result) = inner.find("result") {
                return Err(result.error("a pullback is of the whole call, not of one `:result`"));
            }
            let primals = operands.checked_sub(list(inner.need("results")?)?.len());
            let wrt = each(Some(given.need("wrt")?), |item| given.position(item))?;
            let Some(primals) = primals.filter(|&count| wrt.iter().all(|&at| at < count)) else {
                bail!("a pullback takes the call's operands, then a cotangent for each result");
            };
            let repeats = wrt.iter().collect::<FxHashSet<_>>().len() < wrt.len();
            ensure!(!repeats, "`:wrt` names an operand twice");
            ensure!(wrt.len() == results.len(), "a pullback has one result for each of `:wrt`");
            let of = Arc::new(call(&inner, primals, depth + 1)?);
            Ok(Opaque::new(Callee::Pullback { of, wrt }, results))
        }
        _ => bail!(
            "`opaque` takes `:mlx` with its `:args` and `:keywords`, or `:host`, or `:pullback` \
             with its `:wrt`"
        ),
    };
    let promises = given.find("along").map_or(Ok(&[][..]), list)?;
    promises.iter().try_fold(call?.row_wise(row_axes), |call, promise| along(call, promise, given))
}

fn along(call: Opaque, promise: &Syntax, given: &Given) -> Result<Opaque> {
    let [axis, operands, word, numbers @ ..] = list(promise)? else {
        return Err(promise.expected("`(AXIS (AXIS ...) REACH)`"));
    };
    let operands = each(Some(operands), |own| match own.atom() {
        Some("None") => Ok(None),
        _ => given.position(own).map(Some),
    })?;
    let numbers: Option<Vec<u32>> = numbers.iter().map(|each| each.atom()?.parse().ok()).collect();
    let named = word.atom().and_then(|word| word.parse().ok());
    let reach = match (named, numbers.as_deref()) {
        (Some(reach), Some([])) => reach,
        (None, Some(&[size, step, before, after])) if word.atom() == Some("window") => {
            Reach::Window { size, step, padding: (before, after) }
        }
        _ => {
            return Err(word.expected(
                "`same`, `prefix`, `suffix`, `causal` or `window SIZE STEP BEFORE AFTER`",
            ));
        }
    };
    Ok(call.along(given.position(axis)?, &operands, reach))
}

fn results(given: &Given) -> Result<Vec<Type>> {
    each(Some(given.need("results")?), |ty| match ty.list() {
        Some([dtype, shape]) => Ok(Type::new(literal::dtype(dtype)?, given.integers(shape)?)),
        _ => Err(ty.expected("`(DTYPE (DIM ...))`")),
    })
}

fn argument(syntax: &Syntax, given: &Given, depth: usize) -> Result<Literal> {
    ensure!(depth <= MAX_DEPTH, "the tuples are above the limit of {MAX_DEPTH} levels");
    let parts = match &syntax.kind {
        Kind::Atom(word) if word == "None" => return Ok(Literal::None),
        Kind::Atom(_) => return literal::number(syntax, given.scope).map(Literal::Number),
        Kind::Text(content) => return Ok(Literal::Text(content.clone())),
        Kind::List(items) => items.split_first().map(|(head, rest)| (head.atom(), rest)),
    };
    match parts {
        Some((Some("int"), [value])) => integer(value, given.scope).map(Literal::Dim),
        Some((Some("dtype"), [name])) => literal::dtype(name).map(Literal::DType),
        Some((Some("tuple"), items)) => {
            let items = items.iter().map(|item| argument(item, given, depth + 1));
            items.collect::<Result<_>>().map(Literal::Tuple)
        }
        _ => Err(syntax.expected("`(int ...)`, `(dtype ...)` or `(tuple ...)`")),
    }
}

fn each<T>(items: Option<&Syntax>, read: impl Fn(&Syntax) -> Result<T>) -> Result<Vec<T>> {
    items.map_or(Ok(&[][..]), list)?.iter().map(read).collect()
}

fn list(syntax: &Syntax) -> Result<&[Syntax]> {
    syntax.list().ok_or_else(|| syntax.expected("a list"))
}

fn text(syntax: &Syntax) -> Result<&str> {
    syntax.text().ok_or_else(|| syntax.expected("text in quotes"))
}
