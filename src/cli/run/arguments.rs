//! The `NAME=VALUE` arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::{fs::File, num::IntErrorKind, str::FromStr};

use crate::cli::failure::{Failure, Outcome};
use crate::error::{Error, Result, bail};
use crate::front::npy;
use crate::ir::{DType, Input, Program, Tensor};

#[derive(Clone)]
pub(super) struct Argument {
    name: String,
    value: String,
}

impl FromStr for Argument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Argument, Self::Err> {
        match text.split_once('=') {
            Some((name, value)) if !name.is_empty() && !value.is_empty() => {
                Ok(Argument { name: name.into(), value: value.into() })
            }
            _ => Err("write it as x=x.npy, or as k=3 for an `int` input"),
        }
    }
}

/// One array for each input, in the program's order.
pub(super) fn load(program: &Program, arguments: &[Argument]) -> Outcome<Vec<Tensor>> {
    let values = match_to_inputs(&program.inputs, arguments)?;
    let load = |(input, value): (&Input, &str)| {
        let blame = |error: Error| Failure::new(format!("{}={value}: {error}", input.name));
        load_one(input, value).map_err(blame)
    };
    program.inputs.iter().zip(values).map(load).collect()
}

fn match_to_inputs<'a>(inputs: &[Input], arguments: &'a [Argument]) -> Result<Vec<&'a str>> {
    let names: BTreeSet<&str> = inputs.iter().map(|input| &*input.name).collect();
    let mut values = BTreeMap::new();
    for Argument { name, value } in arguments {
        if !names.contains(name.as_str()) {
            let known =
                if names.is_empty() { "none".into() } else { Vec::from_iter(names).join(", ") };
            bail!("the program has no input `{name}`; it has {known}");
        }
        if values.insert(name.as_str(), value.as_str()).is_some() {
            bail!("input `{name}` is given twice");
        }
    }
    let value = |Input { name, ty }: &Input| match (values.get(&**name), ty) {
        (Some(value), _) => Ok(*value),
        (None, Some(ty)) => bail!("input `{name}`, {ty}, is missing; pass {name}=FILE.npy"),
        (None, None) => bail!("input `{name}` is missing; pass {name}=INTEGER"),
    };
    inputs.iter().map(value).collect()
}

fn load_one(input: &Input, value: &str) -> Result<Tensor> {
    use IntErrorKind::{NegOverflow, PosOverflow};
    let is_int = input.ty.is_none();
    match value.parse::<i64>() {
        Ok(integer) if is_int => return Tensor::new(DType::Int64, &[], [integer]),
        Err(error) if is_int && matches!(error.kind(), PosOverflow | NegOverflow) => {
            bail!("the integer does not fit in int64")
        }
        _ => {}
    }
    match File::open(value) {
        Ok(file) => npy::read(file),
        Err(cause) if is_int => bail!("this is neither an integer nor a .npy file: {cause}"),
        Err(cause) => bail!("cannot read this .npy file: {cause}"),
    }
}
