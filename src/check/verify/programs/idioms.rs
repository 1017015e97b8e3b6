//! Shapes of code that rules look for, and that single random ops would seldom make.

use super::super::choices::Choices;
use super::super::data::Flavor;
use super::super::draw::lengths_of;
use super::super::sample::{Sample, Sampling, Wish};
use super::Draft;
use crate::front::builder::{Index, Update};
use crate::ir::interpret::evaluate;
use crate::ir::{Binary, Cond, Dim, Op, Repeats, Sizes, Type, Value};

/// How many samples of a rule are drawn in search of one that its guard accepts.
const SAMPLES: usize = 4;

impl Draft<'_> {
    pub(super) fn idiom(&mut self, x: Value) -> Option<Value> {
        let ty = self.ty(x);
        let axis = self.choices.below(ty.rank());
        let length = ty.shape.get(axis)?;
        let made = match self.choices.below(3) {
            0 => self.rejoined(x, axis, length),
            1 => self.tiled(x, axis, length),
            _ => self.stencil(x, axis, length),
        }?;
        if self.choices.chance(35) { self.gradient(made) } else { Some(made) }
    }

    /// Subscripts that share out one axis, in stretches or in turns.
    fn partition(&mut self, axis: usize, length: &Dim) -> Vec<Vec<Index>> {
        let count = self.choices.among(2..=4);
        if self.choices.chance(35) {
            return (0..count)
                .map(|k| along(axis, Some(k.into()), None, Some(count.into())))
                .collect();
        }
        let is_even = self.choices.chance(70);
        let cut = |k: usize| match k {
            _ if k.is_multiple_of(count) => None,
            _ if is_even => Some(length.floor_div(count) * k),
            _ => Some(self.bound(length)),
        };
        let cuts: Vec<Option<Dim>> = (0..=count).map(cut).collect();
        cuts.windows(2).map(|ends| along(axis, ends[0].clone(), ends[1].clone(), None)).collect()
    }

    /// Each part of `x`, after the same op or none.
    fn parts(&mut self, x: Value, subscripts: &[Vec<Index>]) -> Option<Vec<Value>> {
        let (kind, unary, binary) = (self.choices.below(4), self.unary_op(), self.binary_op());
        let other = self.value_of(&self.ty(x))?;
        let part = |subscript: &Vec<Index>| {
            let part = self.builder.get(x, subscript)?;
            match kind {
                0 => Ok(part),
                1 => self.builder.unary(unary, part),
                2 => self.builder.binary(Binary::Multiply, part, self.choices.among(1..=3) as i64),
                _ => self
                    .builder
                    .get(other, subscript)
                    .and_then(|y| self.builder.binary(binary, part, y)),
            }
        };
        subscripts.iter().map(part).collect::<Result<_, _>>().ok()
    }

    fn rejoined(&mut self, x: Value, axis: usize, length: &Dim) -> Option<Value> {
        let mut subscripts = self.partition(axis, length);
        if self.choices.chance(20) {
            self.choices.shuffle(&mut subscripts);
        }
        let parts = self.parts(x, &subscripts)?;
        self.builder.concatenate(&parts, axis as i64).ok()
    }

    fn tiled(&mut self, x: Value, axis: usize, length: &Dim) -> Option<Value> {
        let mut subscripts = self.partition(axis, length);
        self.choices.shuffle(&mut subscripts);
        subscripts.truncate(subscripts.len() - usize::from(self.choices.chance(25)));
        let parts = self.parts(x, &subscripts)?;
        let ty = self.ty(x).with_dtype(self.ty(parts[0]).dtype);
        let zeros = self.choices.either().then(|| self.builder.full(0, ty.clone()).ok()).flatten();
        let base = zeros.or_else(|| self.value_of(&ty))?;
        subscripts.iter().zip(parts).try_fold(base, |base, (subscript, part)| {
            let kind = if self.choices.chance(30) { Update::Inc } else { Update::Set };
            self.builder.update(kind, base, subscript, part, Repeats::InOrder).ok()
        })
    }

    /// A weighted sum of shifted slices.
    fn stencil(&mut self, x: Value, axis: usize, length: &Dim) -> Option<Value> {
        let reach = self.choices.among(1..=2);
        (0..=reach).try_fold(None, |sum, shift| {
            let subscript = along(axis, Some(shift.into()), Some(length + shift - reach), None);
            let shifted = self.builder.get(x, &subscript).ok()?;
            let weight = self.choices.pick(&[1, 2, -4]);
            let term = self.builder.binary(Binary::Multiply, shifted, weight).ok()?;
            let op = self.choices.pick(&[Binary::Add, Binary::Subtract]);
            sum.map_or(Ok(term), |sum: Value| self.builder.binary(op, sum, term)).ok().map(Some)
        })?
    }

    /// The left-hand side of a rule, combined with `x` or on its own.
    pub(super) fn planted(&mut self, x: Value) -> Option<Value> {
        let ty = self.ty(x);
        let combines = self.choices.chance(40);
        let lengths = ty.known_shape().filter(|_| combines);
        let left = self.left_side(&Wish { dtype: ty.dtype, lengths }, 2)?;
        let op = self.binary_op();
        Some(combines.then(|| self.builder.binary(op, x, left).ok()).flatten().unwrap_or(left))
    }

    /// Its arrays may be left-hand sides in turn, down to this depth.
    fn left_side(&mut self, wish: &Wish, depth: usize) -> Option<Value> {
        let rule = self.choices.pick(self.recipe.rules);
        let case = &rule.cases[self.choices.below(rule.cases.len())];
        let sampling = Sampling::tame();
        let applies = |sample: &Sample| case.condition(&sample.bindings, &Cond::proved).proved();
        let mut samples = (0..SAMPLES).filter_map(|_| sampling.sample(case, wish, self.choices));
        let sample = samples.find(|sample| applies(sample) && has_value(sample))?;
        let graph = sample.builder.graph();
        let needed = graph.needed_by([sample.left]);
        let mut copies: Vec<Value> = graph.values().collect();
        for value in graph.values().filter(|value| needed[value.index()]) {
            let operands: Vec<Value> =
                graph[value].operands.iter().map(|v| copies[v.index()]).collect();
            copies[value.index()] = match &graph[value].op {
                Op::Input { ty, .. } => self.operand(ty, depth)?,
                op => self.builder.push(op.clone(), &operands).ok()?,
            };
        }
        Some(copies[sample.left.index()])
    }

    fn operand(&mut self, ty: &Type, depth: usize) -> Option<Value> {
        if ty.dtype.is_index() {
            // It may be an index, and only an input is kept in range.
            return self.input(ty.clone());
        }
        let wish = Wish { dtype: ty.dtype, lengths: lengths_of(&ty.shape) };
        let nested =
            (depth > 0 && self.choices.chance(35)).then(|| self.left_side(&wish, depth - 1));
        let value = nested
            .flatten()
            .filter(|&value| self.ty(value) == *ty)
            .or_else(|| self.value_of(ty))?;
        self.values.push(value);
        Some(value)
    }
}

/// Whether its indices can be in range.
fn has_value(sample: &Sample) -> bool {
    let (graph, roots, sizes) = (sample.builder.graph(), [sample.left], Sizes::new());
    Choices::random(0).inputs(graph, &roots, &sizes, Flavor::Plain).is_some_and(|inputs| {
        let inputs: Vec<_> = inputs.iter().map(Option::as_ref).collect();
        evaluate(graph, &roots, &inputs, &sizes).is_ok()
    })
}

fn along(axis: usize, start: Option<Dim>, stop: Option<Dim>, step: Option<Dim>) -> Vec<Index> {
    let mut subscript = vec![Index::ALL; axis];
    subscript.push(Index::Slice { start, stop, step });
    subscript
}
