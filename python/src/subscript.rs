//! What stands between Python's brackets, as the library's subscripts.

use pyo3::{
    prelude::*,
    types::{PySlice, PyTuple},
};
use restride::{DType, Dim, Index, Repeats, Scalar};

use crate::builder::{Builder, apply};
use crate::constant::tensor;
use crate::convert::{Number, is_list, wrong_type};
use crate::dim::Integer;
use crate::error::Error;
use crate::value::Value;

pub fn subscript(b: &Bound<'_, Builder>, object: &Bound<'_, PyAny>) -> PyResult<Vec<Index>> {
    match object.cast::<PyTuple>() {
        Ok(items) => items.iter().map(|item| index(b, &item)).collect(),
        Err(_) => Ok(vec![index(b, object)?]),
    }
}

fn index(b: &Bound<'_, Builder>, item: &Bound<'_, PyAny>) -> PyResult<Index> {
    if item.is_none() {
        return Ok(Index::NewAxis);
    }
    if item.is(item.py().Ellipsis()) {
        return Ok(Index::Ellipsis);
    }
    if let Ok(value) = item.cast::<Value>() {
        return Ok(Index::Array(value.get().of(b)?));
    }
    if item.is_instance_of::<PySlice>() {
        let part = |name| bound(&item.getattr(name)?);
        return Ok(Index::Slice {
            start: part("start")?,
            stop: part("stop")?,
            step: part("step")?,
        });
    }
    if item.is_instance_of::<crate::dim::Dim>()
        || matches!(item.extract(), Ok(Number(Scalar::Int(_))))
    {
        return Ok(Index::Int(item.extract::<Integer>()?.0));
    }
    if !(is_list(item) || item.hasattr("tolist")? || item.extract::<bool>().is_ok()) {
        return Err(wrong_type(item, "an integer, a slice, `...`, None or an array as an index"));
    }
    let mut positions = tensor(item, None)?;
    if is_list(item) && positions.elements().len() == 0 {
        positions = tensor(item, Some(DType::Int32))?;
    }
    apply(b, |b| b.array(positions)).map(Index::Array)
}

/// A bound of a slice. As in Python, one beyond any length stands for the end.
fn bound(object: &Bound<'_, PyAny>) -> PyResult<Option<Dim>> {
    if object.is_none() {
        return Ok(None);
    }
    if object.is_instance_of::<pyo3::types::PyInt>() && object.extract::<i64>().is_err() {
        return Ok(Some(if object.lt(0)? { -i64::MAX } else { i64::MAX }.into()));
    }
    Ok(Some(object.extract::<Integer>()?.0))
}

pub fn repeats(name: &str) -> PyResult<Repeats> {
    match name {
        "in_order" => Ok(Repeats::InOrder),
        "any_order" => Ok(Repeats::AnyOrder),
        "never" => Ok(Repeats::Never),
        _ => {
            Err(Error::new_err(format!("`repeats` is in_order, any_order or never, not {name:?}")))
        }
    }
}
