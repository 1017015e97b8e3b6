//! Constants from nested lists, buffers and the arrays of other libraries.

use pyo3::{prelude::*, types::PyMemoryView};
use restride::{DType, Scalar, Tensor};

use crate::convert::{self, MAX_DEPTH, Number, is_list};
use crate::error::{Error, OrRaise};

/// A copy of the values. Without a dtype it has their own, or the one that `mx.array` would infer.
pub fn tensor(values: &Bound<'_, PyAny>, dtype: Option<DType>) -> PyResult<Tensor> {
    let (nested, shape, own_dtype) = if values.hasattr("dtype")? && values.hasattr("tolist")? {
        let own = values.getattr("dtype")?.extract::<convert::DType>().map(|own| own.0);
        let own = if dtype.is_none() { Some(own?) } else { own.ok() };
        (values.call_method0("tolist")?, values.getattr("shape")?.extract()?, own)
    } else if let Ok(view) = PyMemoryView::from(values) {
        let own = buffer_dtype(&view)?;
        (view.call_method0("tolist")?, view.getattr("shape")?.extract()?, Some(own))
    } else {
        (values.clone(), shape_of(values)?, None)
    };
    let mut elements = Vec::new();
    flatten(&nested, &shape, &mut elements)?;
    let dtype = dtype.or(own_dtype).unwrap_or_else(|| inferred_dtype(&elements));
    // An array converts as `astype` does, but a Python number must fit.
    if own_dtype.is_none()
        && let Some(misfit) = elements.iter().find(|number| !number.fits(dtype))
    {
        return Err(Error::new_err(format!("the number {misfit} does not fit {dtype}")));
    }
    Tensor::new(dtype, &shape, elements).or_raise()
}

fn buffer_dtype(view: &Bound<'_, PyMemoryView>) -> PyResult<DType> {
    let format: String = view.getattr("format")?.extract()?;
    let bits = 8 * view.getattr("itemsize")?.extract::<usize>()?;
    let name = match format.trim_start_matches('@') {
        "?" => "bool".into(),
        "b" | "h" | "i" | "l" | "q" | "n" => format!("int{bits}"),
        "B" | "H" | "I" | "L" | "Q" | "N" => format!("uint{bits}"),
        "e" | "f" | "d" => format!("float{bits}"),
        _ => return Err(Error::new_err(format!("cannot read a buffer of format {format:?}"))),
    };
    name.parse().or_raise()
}

/// The shape of nested lists, going by their first items.
fn shape_of(values: &Bound<'_, PyAny>) -> PyResult<Vec<usize>> {
    let (mut shape, mut first) = (Vec::new(), values.clone());
    while is_list(&first) {
        if shape.len() == MAX_DEPTH {
            return Err(Error::new_err(format!("lists nest more than {MAX_DEPTH} deep")));
        }
        shape.push(first.len()?);
        if first.is_empty()? {
            break;
        }
        first = first.get_item(0)?;
    }
    Ok(shape)
}

fn flatten(values: &Bound<'_, PyAny>, shape: &[usize], elements: &mut Vec<Scalar>) -> PyResult<()> {
    match shape {
        [] if !is_list(values) => elements.push(values.extract::<Number>()?.0),
        [length, rest @ ..] if is_list(values) && values.len()? == *length => {
            for item in values.try_iter()? {
                flatten(&item?, rest, elements)?;
            }
        }
        _ => return Err(Error::new_err("the nested lists are not all of one shape")),
    }
    Ok(())
}

fn inferred_dtype(elements: &[Scalar]) -> DType {
    let any = |test: fn(&Scalar) -> bool| elements.iter().any(test);
    if any(|each| matches!(each, Scalar::Complex(..))) {
        DType::Complex64
    } else if elements.is_empty() || any(|each| matches!(each, Scalar::Float(_))) {
        DType::Float32
    } else if any(|each| !each.fits(DType::Int32)) {
        DType::Int64
    } else if any(|each| matches!(each, Scalar::Int(_))) {
        DType::Int32
    } else {
        DType::Bool
    }
}
