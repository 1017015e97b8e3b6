//! The ops of the format: what each takes, and how it is built.

use std::ops::RangeInclusive;

use super::{Scope, attributes::Given, literal, opaque, subscript::subscript};
use crate::error::{Result, bail, ensure, suggestion};
use crate::front::builder::{Builder, Index, Operand, Update};
use crate::front::text::reader::{Syntax, abridged};
use crate::ir::{Binary, DType, Dim, Mode, Op, Repeats, Scalar, Type, Unary, Value};

/// One operand of a call, after reading.
#[derive(Clone, Debug)]
pub(crate) enum Argument<'a> {
    Operand(Operand),
    /// Quoted text.
    Subscript(&'a Syntax),
}

/// How many operands an op takes, its subscript aside, and which attributes.
type Signature = (RangeInclusive<usize>, &'static [&'static str]);

const MANY: usize = usize::MAX;

/// Every op but those of [`Unary`] and [`Binary`].
const OPS: &[(&[&str], Signature)] = &[
    (&["where"], (3..=3, &["core"])),
    (&["astype"], (1..=1, &["dtype"])),
    (&["zeros", "ones"], (0..=0, &["shape", "dtype"])),
    (&["full"], (0..=0, &["shape", "dtype", "value"])),
    (&["zeros_like", "ones_like"], (1..=1, &[])),
    (&["arange"], (0..=0, &["start", "stop", "step", "dtype", "count"])),
    (&["array"], (0..=0, &["values", "dtype"])),
    (&["get"], (1..=1, &["window"])),
    (&["set", "inc", "inc_once"], (2..=2, &["unique", "window"])),
    (&["slice_grad"], (1..=1, &["shape", "window"])),
    (&["gather"], (2..=MANY, &["axis"])),
    (&["scatter_set", "scatter_inc"], (3..=MANY, &["axis", "unique", "any_order"])),
    (&["take_along_axis"], (2..=2, &["axis", "core"])),
    (&["flip", "expand_dims", "squeeze"], (1..=1, &["axis"])),
    (&["roll"], (1..=1, &["shift", "axis"])),
    (&["pad"], (1..=1, &["width", "value"])),
    (&["concatenate", "stack"], (1..=MANY, &["axis"])),
    (&["reshape"], (1..=1, &["shape"])),
    (&["broadcast_to"], (1..=1, &["shape", "core"])),
    (&["as_strided"], (1..=1, &["shape", "strides", "offset"])),
    (&["transpose"], (1..=1, &["axes"])),
    (&["sum", "prod", "mean", "max", "min", "any", "all"], (1..=1, &["axis", "keepdims"])),
    (&["cumsum", "cumprod", "cummax", "cummin"], (1..=1, &["axis", "reverse", "exclusive"])),
    (&["sort", "argsort"], (1..=1, &["axis", "start", "count"])),
    (&["matmul"], (2..=2, &["core"])),
    (&["grad"], (2..=2, &[])),
    (&["opaque"], (0..=MANY, opaque::ATTRIBUTES)),
];

fn signature(name: &str) -> Option<Signature> {
    let listed = || OPS.iter().find(|(names, _)| names.contains(&name)).map(|(_, s)| s.clone());
    let binary = Binary::from_name(name).map(|_| (2..=2, &["core"][..]));
    binary.or_else(|| Unary::from_name(name).map(|_| (1..=1, &[][..]))).or_else(listed)
}

pub(crate) fn is_op(name: &str) -> bool {
    signature(name).is_some()
}

pub(crate) fn signature_of(head: &Syntax) -> Result<(&str, Signature)> {
    let name = head.atom().ok_or_else(|| head.expected("the name of an op"))?;
    signature(name).map(|signature| (name, signature)).ok_or_else(|| {
        let symbol = match name {
            "add" => "+",
            "subtract" | "sub" => "-",
            "multiply" | "mul" => "*",
            "divide" | "div" => "/",
            "power" | "pow" | "^" => "**",
            "=" => "==",
            "&" => "bitwise_and",
            "|" => "bitwise_or",
            "<<" => "left_shift",
            ">>" => "right_shift",
            "~" => "invert",
            "@" | "dot" => "matmul",
            "concat" | "cat" => "concatenate",
            _ => name,
        };
        let all = OPS.iter().flat_map(|(names, _)| names.iter().copied());
        let all = all.chain(Unary::ALL.iter().map(|op| op.name()));
        let hint = suggestion(symbol, all.chain(Binary::ALL.iter().map(|op| op.name())));
        head.error(format!("unknown op `{}`{hint}", abridged(name)))
    })
}

/// Builds the op that `head` names. `scope` resolves the names in subscripts and attributes.
pub(crate) fn apply_op(
    builder: &mut Builder,
    head: &Syntax,
    operands: &[Argument],
    attributes: &[(&str, &Syntax)],
    scope: &dyn Fn(&str) -> Option<Operand>,
) -> Result<Value> {
    let (name, (count, allowed)) = signature_of(head)?;
    let given = Given::new(head, name, attributes, allowed, scope)?;
    let takes_subscript =
        matches!(name, "get" | "set" | "inc" | "inc_once") && given.find("window").is_none();
    let (mut arrays, mut text) = (Vec::new(), None);
    for (position, argument) in operands.iter().enumerate() {
        match argument {
            Argument::Operand(operand) => arrays.push(operand.clone()),
            Argument::Subscript(syntax) if takes_subscript && position == 1 => text = Some(*syntax),
            Argument::Subscript(syntax) => return Err(syntax.expected("an array or a number")),
        }
    }
    if takes_subscript && (text.is_none() || !count.contains(&arrays.len())) {
        let value = if name == "get" { "" } else { " VALUE" };
        return Err(
            head.error(format!("`{name}` is written `({name} ARRAY \"SUBSCRIPT\"{value})`"))
        );
    }
    if !count.contains(&arrays.len()) {
        return Err(head.error(wrong_count(name, &count, arrays.len())));
    }
    let built = match text {
        Some(text) => subscripted(builder, name, &arrays, text, &given, scope),
        None if is_core(name, &given)? => core(builder, name, &arrays, &given),
        None => build(builder, name, &arrays, &given),
    };
    built.map_err(|error| error.at(head.span))
}

fn wrong_count(name: &str, count: &RangeInclusive<usize>, found: usize) -> String {
    let least = if *count.end() == MANY { "at least " } else { "" };
    let plural = if *count.start() == 1 { "" } else { "s" };
    let hint = match (name, found) {
        ("-", 1) => "; to negate, use `negative`",
        ("max", 2) => "; for the greater of two arrays, use `maximum`",
        ("min", 2) => "; for the lesser of two arrays, use `minimum`",
        ("+" | "*", 3..) => "; nest the calls",
        _ if found > *count.end()
            && signature(name).is_some_and(|(_, all)| all.iter().any(|a| *a != "core")) =>
        {
            "; the rest are attributes, written `:NAME VALUE`"
        }
        _ => "",
    };
    format!("`{name}` takes {least}{} operand{plural}, but has {found}{hint}", count.start())
}

fn repeats(given: &Given) -> Result<Repeats> {
    Ok(match (given.flag("unique")?, given.flag("any_order")?) {
        (true, true) => bail!("`:unique` leaves nothing for `:any_order` to decide; give one"),
        (true, _) => Repeats::Never,
        (_, true) => Repeats::AnyOrder,
        _ => Repeats::InOrder,
    })
}

fn subscripted(
    b: &mut Builder,
    name: &str,
    operands: &[Operand],
    text: &Syntax,
    given: &Given,
    scope: Scope,
) -> Result<Value> {
    let x = b.asarray(operands[0].clone())?;
    let items: Vec<Index> = subscript(b, text, scope)?;
    let kind = match name {
        "get" => return b.get(x, &items),
        "set" => Update::Set,
        "inc" => Update::Inc,
        _ => Update::IncOnce,
    };
    b.update(kind, x, &items, operands[1].clone(), repeats(given)?)
}

fn arrays(b: &mut Builder, operands: &[Operand]) -> Result<Vec<Value>> {
    operands.iter().map(|operand| b.asarray(operand.clone())).collect()
}

/// The ops that mean what NumPy's do.
fn build(b: &mut Builder, name: &str, operands: &[Operand], given: &Given) -> Result<Value> {
    let operand = |position: usize| operands[position].clone();
    if let Some(op) = Unary::from_name(name) {
        return b.unary(op, operand(0));
    }
    if let Some(op) = Binary::from_name(name) {
        return b.binary(op, operand(0), operand(1));
    }
    match name {
        "where" => b.select(operand(0), operand(1), operand(2)),
        "astype" => b.astype(operand(0), literal::dtype(given.need("dtype")?)?),
        "zeros" | "ones" => {
            let dtype = given.dtype()?.unwrap_or(DType::Float32);
            b.full(i32::from(name == "ones"), Type::new(dtype, given.shape()?))
        }
        "full" => {
            let value = given.operand(given.need("value")?)?;
            let dtype = given.dtype()?.unwrap_or_else(|| match &value {
                Operand::Value(value) => b.ty(*value).dtype,
                Operand::Number(number) => literal::natural_dtype(&[*number]),
                Operand::Dim(_) => DType::Int32,
            });
            b.full(value, Type::new(dtype, given.shape()?))
        }
        "arange" => {
            let or = |name, default: i32| {
                given.find(name).map_or(Ok(default.into()), |v| given.operand(v))
            };
            let stop = given.operand(given.need("stop")?)?;
            b.arange(or("start", 0)?, stop, or("step", 1)?, given.dtype()?)
        }
        "array" => b.array(literal::tensor(given.need("values")?, given.dtype()?, given.scope)?),
        _ => {
            let arrays = arrays(b, operands)?;
            on_arrays(b, name, &arrays, given)
        }
    }
}

fn on_arrays(b: &mut Builder, name: &str, arrays: &[Value], given: &Given) -> Result<Value> {
    let x = arrays[0];
    let (axes, keepdims) = (given.axes("axis")?, given.flag("keepdims")?);
    let axes = axes.as_deref();
    match name {
        "zeros_like" | "ones_like" => b.full(i32::from(name == "ones_like"), b.ty(x).clone()),
        "take_along_axis" => b.take_along_axis(x, arrays[1], given.axis_or(-1)?),
        "flip" => b.flip(x, axes),
        "roll" => b.roll(x, &given.integers(given.need("shift")?)?, axes),
        "pad" => {
            let value = given.find("value").map(|value| literal::number(value, given.scope));
            b.pad(x, &given.widths()?, value.transpose()?.unwrap_or(Scalar::Int(0)))
        }
        "concatenate" => b.concatenate(arrays, given.axis_or(0)?),
        "stack" => b.stack(arrays, given.axis_or(0)?),
        "reshape" => b.reshape(x, &given.shape()?),
        "broadcast_to" => b.broadcast_to(x, &given.shape()?),
        "as_strided" => {
            let offset = given.find("offset").map(|at| super::integer::integer(at, given.scope));
            let strides = given.integers(given.need("strides")?)?;
            b.as_strided(x, &given.shape()?, &strides, offset.transpose()?.unwrap_or(Dim::ZERO))
        }
        "transpose" => b.transpose(x, given.axes("axes")?.as_deref()),
        "expand_dims" => b.expand_dims(x, &given.constants(given.need("axis")?)?),
        "squeeze" => b.squeeze(x, axes),
        "sum" => b.sum(x, axes, keepdims),
        "mean" => b.mean(x, axes, keepdims),
        "max" => b.max(x, axes, keepdims),
        "min" => b.min(x, axes, keepdims),
        "prod" => b.prod(x, axes, keepdims),
        "any" => b.any(x, axes, keepdims),
        "all" => b.all(x, axes, keepdims),
        "cumsum" => scan(b, Binary::Add, x, given),
        "cumprod" => scan(b, Binary::Multiply, x, given),
        "cummax" => scan(b, Binary::Maximum, x, given),
        "cummin" => scan(b, Binary::Minimum, x, given),
        "sort" | "argsort" => {
            let number = |key| super::integer::integer(given.need(key)?, given.scope);
            let is_part = given.find("start").or(given.find("count")).is_some();
            let part = if is_part { Some((number("start")?, number("count")?)) } else { None };
            b.sorted(x, given.axis_or(-1)?, name == "argsort", part)
        }
        "matmul" => b.matmul(x, arrays[1]),
        "grad" => b.grad(x, arrays[1]),
        _ => unreachable!("`{name}` is listed, but not built"),
    }
}

fn is_core(name: &str, given: &Given) -> Result<bool> {
    Ok(matches!(name, "slice_grad" | "gather" | "scatter_set" | "scatter_inc" | "opaque")
        || given.find("window").is_some()
        || (name == "arange" && given.find("count").is_some())
        || given.flag("core")?)
}

/// The forms that spell exactly one core op, with no promotion and no broadcasting.
fn core(b: &mut Builder, name: &str, operands: &[Operand], given: &Given) -> Result<Value> {
    let arrays = arrays(b, operands)?;
    let axis = || given.position(given.need("axis")?);
    let window = || given.window(&b.ty(arrays[0]).shape);
    let mode = if name.ends_with("set") { Mode::Set } else { Mode::Inc };
    let op = match name {
        "arange" => {
            ensure!(given.find("stop").is_none(), "`arange` takes `:stop` or `:count`, not both");
            let integer = |value| super::integer::integer(value, given.scope);
            Op::Arange {
                start: given.find("start").map_or(Ok(Dim::ZERO), integer)?,
                step: given.find("step").map_or(Ok(Dim::ONE), integer)?,
                count: integer(given.need("count")?)?,
                dtype: given.dtype()?.unwrap_or(DType::Int32),
            }
        }
        "get" => Op::Slice(window()?),
        "set" | "inc" | "inc_once" => {
            ensure!(
                given.find("unique").is_none(),
                "`:unique` is for a subscript; a window never repeats"
            );
            Op::Update { window: window()?, mode }
        }
        "slice_grad" => {
            let shape = given.shape()?;
            Op::SliceGrad { window: given.window(&shape)?, shape: shape.into() }
        }
        "gather" => Op::Gather { axis: axis()? },
        "scatter_set" | "scatter_inc" => {
            let repeats = repeats(given)?;
            if (mode, repeats) == (Mode::Inc, Repeats::AnyOrder) {
                bail!("`:any_order` is for a set; every inc counts");
            }
            Op::Scatter { axis: axis()?, mode, repeats }
        }
        "take_along_axis" => Op::TakeAlong { axis: axis()? },
        "broadcast_to" => Op::Broadcast(given.shape()?.into()),
        "matmul" => Op::Matmul,
        "where" => Op::Where,
        "opaque" => opaque::op(given, arrays.len())?,
        _ => Op::Binary(Binary::from_name(name).expect("the other core forms are binary")),
    };
    b.push_checked(op, &arrays)
}

fn scan(b: &mut Builder, step: Binary, x: Value, given: &Given) -> Result<Value> {
    b.scan(step, x, given.axis()?, given.flag("reverse")?, given.flag("exclusive")?)
}
