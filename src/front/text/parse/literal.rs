//! Dtypes, numbers and constant arrays.

use super::{Scope, names};
use crate::error::{Error, Result, suggestion};
use crate::front::builder::Operand;
use crate::front::text::reader::{self, Syntax};
use crate::ir::{DType, Scalar, Tensor, limits::MAX_RANK};

pub(super) fn dtype(syntax: &Syntax) -> Result<DType> {
    let name = syntax.atom().ok_or_else(|| syntax.expected("a dtype"))?;
    reader::abridged(name).parse().map_err(|error: Error| {
        match suggestion(name, DType::ALL.map(DType::name)) {
            hint if hint.is_empty() => error.at(syntax.span),
            hint => syntax.error(format!("unknown dtype `{name}`{hint}")),
        }
    })
}

/// A number, or the name of one.
pub(super) fn number(syntax: &Syntax, scope: Scope) -> Result<Scalar> {
    let word = syntax.atom().ok_or_else(|| syntax.expected("a number"))?;
    match reader::number(word).map(Operand::Number).or_else(|| scope(word)) {
        Some(Operand::Number(number)) => Ok(number),
        Some(Operand::Dim(dim)) => {
            dim.known().map(Scalar::from).ok_or_else(|| syntax.expected("a constant"))
        }
        Some(Operand::Value(_)) => Err(syntax.expected("a number")),
        None => Err(syntax.error(names::unknown_name(word, []))),
    }
}

/// Nested lists of numbers as an array.
pub(super) fn tensor(values: &Syntax, dtype: Option<DType>, scope: Scope) -> Result<Tensor> {
    let (mut shape, mut level) = (Vec::new(), vec![values]);
    while let Some(length) = level.first().and_then(|first| first.list()).map(<[_]>::len) {
        if shape.len() == MAX_RANK {
            return Err(values.error(format!("the rank is above the limit of {MAX_RANK}")));
        }
        shape.push(length);
        let mut next = Vec::new();
        for row in level {
            let items = row.list().filter(|items| items.len() == length);
            next.extend(items.ok_or_else(|| row.expected(&format!("a list of length {length}")))?);
        }
        level = next;
    }
    let numbers = level.iter().map(|each| number(each, scope)).collect::<Result<Vec<_>>>()?;
    let dtype = dtype.unwrap_or_else(|| natural_dtype(&numbers));
    match level.iter().zip(&numbers).find(|(_, number)| !number.fits(dtype)) {
        Some((misfit, _)) => Err(misfit.expected(&format!("a number that fits {dtype}"))),
        None => Tensor::new(dtype, &shape, numbers),
    }
}

/// The dtype of an array of these numbers, when none is given.
pub(super) fn natural_dtype(numbers: &[Scalar]) -> DType {
    let of_kind = |number: &Scalar| match number {
        Scalar::Bool(_) => DType::Bool,
        Scalar::Int(_) => DType::Int32,
        Scalar::Float(_) => DType::Float32,
        Scalar::Complex(..) => DType::Complex64,
    };
    let holds_all = |dtype: &DType| numbers.iter().all(|number| number.fits(*dtype));
    match numbers.iter().map(of_kind).max().unwrap_or(DType::Float32) {
        DType::Int32 => {
            [DType::Int32, DType::Int64].into_iter().find(holds_all).unwrap_or(DType::Uint64)
        }
        dtype => dtype,
    }
}
