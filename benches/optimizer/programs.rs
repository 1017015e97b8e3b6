//! Families of programs of any size, each hard for the optimizer in its own way.

use restride::{Binary, Builder, DType, Dim, Index, Program, Result, Type, Unary, Value};

/// A name, and a function that builds a program of about that many ops, its gradient expanded.
pub type Family = (&'static str, fn(usize) -> Result<Program>);

pub const FAMILIES: [Family; 4] =
    [("chain", chain), ("wide_sum", wide_sum), ("sharing", sharing), ("writes", writes)];

fn slice(start: Option<i64>, stop: Option<i64>, step: i64) -> [Index; 1] {
    [Index::Slice {
        start: start.map(Dim::from),
        stop: stop.map(Dim::from),
        step: Some(step.into()),
    }]
}

fn row(at: usize) -> [Index; 1] {
    [Index::Int(at.into())]
}

fn matrix(builder: &mut Builder, name: &str, rows: usize) -> Result<Value> {
    builder.input(name, Type::new(DType::Float32, [rows, 256]))
}

/// One long chain of elementwise ops and flips, with a slice at its end that can pass them all.
fn chain(ops: usize) -> Result<Program> {
    let mut builder = Builder::new();
    let (mut x, y) = (matrix(&mut builder, "x", 64)?, matrix(&mut builder, "y", 64)?);
    for _ in 0..ops / 4 {
        x = builder.get(x, &slice(None, None, -1))?;
        x = builder.binary(Binary::Multiply, x, 0.5)?;
        x = builder.binary(Binary::Add, x, y)?;
        x = builder.unary(Unary::Tanh, x)?;
    }
    let x = builder.get(x, &slice(None, Some(8), 1))?;
    builder.finish(&[x])
}

/// The gradient of an unrolled loop over rows: one sum with a placed term for each.
fn wide_sum(ops: usize) -> Result<Program> {
    let mut builder = Builder::new();
    let steps = ops / 11;
    let x = matrix(&mut builder, "x", steps)?;
    let mut loss = None;
    for step in 0..steps {
        let term = builder.get(x, &row(step))?;
        let term = builder.binary(Binary::Power, term, 2)?;
        let term = builder.sum(term, None, false)?;
        let term = builder.binary(Binary::Multiply, term, step as f64 + 1.0)?;
        loss = Some(loss.map_or(Ok(term), |loss: Value| builder.binary(Binary::Add, loss, term))?);
    }
    let gradient = builder.grad(loss.unwrap_or(x), x)?;
    builder.finish(&[gradient])
}

/// Steps of a stencil. Each uses the last four times, so the program is exponential as a tree.
fn sharing(ops: usize) -> Result<Program> {
    let mut builder = Builder::new();
    let mut x = matrix(&mut builder, "x", 64)?;
    for _ in 0..ops / 7 {
        let inner = slice(Some(1), Some(-1), 1);
        let above = builder.get(x, &slice(None, Some(-2), 1))?;
        let below = builder.get(x, &slice(Some(2), None, 1))?;
        let here = builder.get(x, &inner)?;
        let change = builder.binary(Binary::Subtract, above, below)?;
        let change = builder.binary(Binary::Multiply, change, here)?;
        x = builder.inc(x, &inner, change)?;
        x = builder.unary(Unary::Sin, x)?;
    }
    builder.finish(&[x])
}

/// A recurrence that reads and writes one buffer, row by row.
fn writes(ops: usize) -> Result<Program> {
    let mut builder = Builder::new();
    let steps = ops / 8;
    let (mut state, x) =
        (matrix(&mut builder, "state", steps + 1)?, matrix(&mut builder, "x", steps)?);
    for step in 0..steps {
        let (last, input) = (builder.get(state, &row(step))?, builder.get(x, &row(step))?);
        let next = builder.binary(Binary::Add, last, input)?;
        let next = builder.unary(Unary::Tanh, next)?;
        state = builder.set(state, &row(step + 1), next)?;
    }
    builder.finish(&[state])
}
