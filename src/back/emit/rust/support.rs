//! The imports and helper functions of an emitted module. It gets only those that it uses.

use std::collections::BTreeSet;

use super::list;

/// Something that emitted code may refer to. Imports are in rustfmt's order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Max,
    Min,
    HashMap,
    Array,
    Dtype,
    Stream,
    Complex,
    Exception,
    Result,
    Ops,
    ArrayIndex,
    IntoStrideBy,
    TryIndexOp,
    TryIndexUpdateOp,
    UpdateMode,
    Compile,
    WithStream,

    Length,
    Check,
    Require,
    Holds,
    Narrow,
    FloorDiv,
    Half,
    ToException,
    CallC,
}

/// The names that these items use, which no variable may hide.
pub(super) const FUNCTIONS: &[&str] = &[
    "max",
    "min",
    "compile",
    "with_stream",
    "length",
    "check",
    "require",
    "holds",
    "narrow",
    "floor_div",
    "half",
    "to_exception",
    "call_c",
    "c_out",
    "c_stream",
];

enum Source {
    Import(&'static str),
    Helper(&'static str),
}

impl Item {
    fn source(self) -> Source {
        use Source::{Helper, Import};
        match self {
            Item::Max => Import("std::cmp::max"),
            Item::Min => Import("std::cmp::min"),
            Item::HashMap => Import("std::collections::HashMap"),
            Item::Array => Import("mlx_rs::Array"),
            Item::Dtype => Import("mlx_rs::Dtype"),
            Item::Stream => Import("mlx_rs::Stream"),
            Item::Complex => Import("mlx_rs::complex64"),
            Item::Exception => Import("mlx_rs::error::Exception"),
            Item::Result => Import("mlx_rs::error::Result"),
            Item::Ops => Import("mlx_rs::ops"),
            Item::ArrayIndex => Import("mlx_rs::ops::indexing::ArrayIndex"),
            Item::IntoStrideBy => Import("mlx_rs::ops::indexing::IntoStrideBy"),
            Item::TryIndexOp => Import("mlx_rs::ops::indexing::TryIndexOp"),
            Item::TryIndexUpdateOp => Import("mlx_rs::ops::indexing::TryIndexUpdateOp"),
            Item::UpdateMode => Import("mlx_rs::ops::indexing::UpdateMode"),
            Item::Compile => Import("mlx_rs::transforms::compile::compile"),
            Item::WithStream => Import("mlx_rs::with_stream"),
            Item::Length => Helper(LENGTH),
            Item::Check => Helper(CHECK),
            Item::Require => Helper(REQUIRE),
            Item::Holds => Helper(HOLDS),
            Item::Narrow => Helper(NARROW),
            Item::FloorDiv => Helper(FLOOR_DIV),
            Item::Half => Helper(HALF),
            Item::ToException => Helper(TO_EXCEPTION),
            Item::CallC => Helper(CALL_C),
        }
    }
}

/// The `use` lines. The types of mlx-rs's root stand apart, since editions sort them differently.
pub(super) fn imports(items: &BTreeSet<Item>) -> String {
    let mut items = items.clone();
    if helpers(&items).contains("Exception") {
        items.insert(Item::Exception);
    }
    let path = |item: &Item| match item.source() {
        Source::Import(path) => path.rsplit_once("::"),
        Source::Helper(_) => None,
    };
    let paths: Vec<(&str, &str)> = items.iter().filter_map(path).collect();
    let is_type = |name: &str| name.starts_with(char::is_uppercase);
    let mut groups: [String; 3] = Default::default();
    for run in paths.chunk_by(|a, b| a.0 == b.0 && is_type(a.1) && is_type(b.1)) {
        let (parent, first) = run[0];
        let group = match parent {
            "mlx_rs" if is_type(first) => 2,
            _ => usize::from(parent.starts_with("mlx_rs")),
        };
        let names = list(run.iter().map(|(_, name)| name));
        groups[group] += &match run.len() {
            1 => format!("use {parent}::{names};\n"),
            _ => format!("use {parent}::{{{names}}};\n"),
        };
    }
    groups.join("\n")
}

pub(super) fn helpers(items: &BTreeSet<Item>) -> String {
    let text = |item: &Item| match item.source() {
        Source::Helper(text) => text,
        Source::Import(_) => "",
    };
    items.iter().map(text).collect()
}

const LENGTH: &str = r#"
/// The length of an axis. Sizes are `i128`, so that arithmetic on them has room.
fn length(name: &str, array: &Array, axis: usize) -> Result<i128> {
    let shape = array.shape();
    let missing = || Exception::custom(format!("input `{name}` has too few axes: {shape:?}"));
    Ok((*shape.get(axis).ok_or_else(missing)?).into())
}
"#;

const CHECK: &str = r#"
fn check(name: &str, array: &Array, dtype: Dtype, shape: &[i128]) -> Result<()> {
    let lengths = array.shape().iter().map(|&length| i128::from(length));
    if array.dtype() == dtype && lengths.eq(shape.iter().copied()) {
        return Ok(());
    }
    let found = format!("{:?} {:?}", array.dtype(), array.shape());
    let message = format!("input `{name}` must be {dtype:?} {shape:?}, but is {found}");
    Err(Exception::custom(message))
}
"#;

const REQUIRE: &str = r#"
fn require(condition: bool, message: &str) -> Result<()> {
    match condition {
        true => Ok(()),
        false => Err(Exception::custom(message)),
    }
}
"#;

const HOLDS: &str = r#"
/// Evaluates a truth value.
fn holds(condition: &Array) -> Result<bool> {
    condition.try_item_exact().map_err(to_exception)
}
"#;

const NARROW: &str = r#"
/// A size as MLX takes it.
fn narrow(size: i128) -> Result<i32> {
    let message = || format!("the size {size} does not fit in 32 bits");
    i32::try_from(size).map_err(|_| Exception::custom(message()))
}
"#;

const FLOOR_DIV: &str = r#"
/// Rounds down. Division by zero gives zero.
fn floor_div(top: i128, bottom: i128) -> i128 {
    let top = top * bottom.signum();
    top.checked_div_euclid(bottom.abs()).unwrap_or(0)
}
"#;

const HALF: &str = r#"
/// A 16-bit constant. It is evaluated here, so that `compile` sees data and not a cast.
fn half(values: &[f32], shape: &[i32], dtype: Dtype) -> Result<Array> {
    let array = Array::from_slice(values, shape).as_dtype(dtype)?;
    array.eval()?;
    Ok(array)
}
"#;

const TO_EXCEPTION: &str = r#"
fn to_exception(error: impl ToString) -> Exception {
    Exception::custom(error.to_string())
}
"#;

const CALL_C: &str = r#"
/// The result of an op that mlx-rs does not wrap.
fn call_c(call: impl FnOnce(*mut mlx_sys::mlx_array, mlx_sys::mlx_stream) -> i32) -> Result<Array> {
    let stream = Stream::thread_local_or_default();
    // SAFETY: the handle is new, and the array is its only owner.
    let (status, array) = unsafe {
        let mut handle = mlx_sys::mlx_array_new();
        (call(&mut handle, stream.as_ptr()), Array::from_ptr(handle))
    };
    match status {
        0 => Ok(array),
        _ => Err(Exception::custom("a call of MLX's C interface failed")),
    }
}
"#;
