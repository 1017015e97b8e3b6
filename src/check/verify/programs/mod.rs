//! Random programs: every op, subscripts of every kind, gradients, named dimensions, and the
//! patterns that rules rewrite.
//!
//! A program is drawn together with one call's sizes, and a step that those do not allow is undone.

mod idioms;
mod ops;
mod subscripts;

use super::choices::Choices;
use super::data::{Flavor, lengths_in};
use crate::front::builder::{Builder, Operand};
use crate::ir::{DType, Dim, Program, Sizes, Type, Value};
use crate::search::rules::Rule;

/// The names of the dimensions, and of the `int` input, that a program may have.
const DIMENSIONS: [&str; 2] = ["n", "m"];
const INTEGER: &str = "k";

const MAX_STEPS: usize = 12;
const MAX_ELEMENTS: usize = 600;

/// What kind of program to draw.
pub(super) struct Recipe<'a> {
    /// Rules whose left-hand sides are planted in it.
    pub rules: &'a [&'a Rule],
    /// How many steps in a hundred do that.
    pub planted: u32,
    /// Whether it may have named dimensions and an `int` input.
    pub symbolic: bool,
}

impl Recipe<'_> {
    /// A program, and sizes with which it can be called.
    pub fn draw(&self, choices: &mut Choices) -> Option<(Program, Sizes)> {
        let mut sizes = Sizes::new();
        let symbolic = self.symbolic && choices.chance(40);
        if symbolic {
            sizes.extend(DIMENSIONS.map(|name| (name.into(), choices.length() as i64)));
        }
        let mut builder = Builder::new();
        let integer = (symbolic && choices.either()).then(|| builder.int_input(INTEGER).ok());
        sizes.extend(integer.is_some().then(|| (INTEGER.into(), choices.signed(3))));
        let dtype = if choices.chance(40) { choices.dtype() } else { DType::Float32 };
        let (values, integer) = (Vec::new(), integer.flatten());
        let mut draft = Draft { recipe: self, choices, builder, sizes, integer, values, inputs: 0 };
        let shape = draft.shape();
        let first = draft.input(Type::new(dtype, shape))?;
        draft.values.push(first);
        for step in 0..MAX_STEPS {
            if step > 0 && !draft.choices.chance(82) {
                break;
            }
            draft.step();
        }
        let mut outputs = vec![*draft.values.last()?];
        while outputs.len() < 3 && draft.choices.chance(25) {
            outputs.push(draft.earlier());
        }
        Some((draft.builder.finish(&outputs).ok()?, draft.sizes))
    }
}

/// Other sizes for the same names. They may not suit the program.
pub(super) fn other_sizes(sizes: &Sizes, choices: &mut Choices) -> Sizes {
    let mut size =
        |name: &str| if name == INTEGER { choices.signed(5) } else { choices.length() as i64 };
    sizes.keys().map(|name| (name.clone(), size(name))).collect()
}

struct Draft<'a> {
    recipe: &'a Recipe<'a>,
    choices: &'a mut Choices,
    builder: Builder,
    sizes: Sizes,
    integer: Option<Dim>,
    /// What the steps so far gave. It is never empty.
    values: Vec<Value>,
    inputs: usize,
}

impl Draft<'_> {
    fn step(&mut self) {
        let before = (self.builder.clone(), self.values.len());
        let x = if self.choices.chance(25) { self.earlier() } else { self.values[before.1 - 1] };
        let made = match self.choices.weighted(&[100 - self.recipe.planted, self.recipe.planted]) {
            1 => self.planted(x),
            _ if self.choices.chance(25) => self.idiom(x),
            _ => self.op(x),
        };
        let is_callable = self.builder.requirements().iter().all(|r| r.cond.holds_for(&self.sizes));
        let is_modest = |&value: &Value| {
            let lengths = self.lengths(value);
            lengths.is_some_and(|l| l.len() <= 5 && l.iter().product::<usize>() <= MAX_ELEMENTS)
        };
        match made.filter(|value| is_callable && is_modest(value)) {
            Some(value) => self.values.push(value),
            None => {
                self.builder = before.0;
                self.values.truncate(before.1);
            }
        }
    }

    fn earlier(&mut self) -> Value {
        self.values[self.values.len() - 1 - self.choices.below(self.values.len())]
    }

    fn ty(&self, value: Value) -> Type {
        self.builder.ty(value).clone()
    }

    /// The shape of a value in the call that the program is drawn for.
    fn lengths(&self, value: Value) -> Option<Vec<usize>> {
        lengths_in(self.builder.ty(value), &self.sizes)
    }

    fn length(&mut self) -> Dim {
        if !self.sizes.is_empty() && self.choices.either() {
            Dim::named(self.choices.pick(&DIMENSIONS))
        } else {
            self.choices.length().into()
        }
    }

    fn shape(&mut self) -> Vec<Dim> {
        (0..self.choices.weighted(&[1, 12, 14, 6])).map(|_| self.length()).collect()
    }

    /// An axis of a value, counted from either end.
    fn axis(&mut self, rank: usize) -> i64 {
        self.choices.below(rank) as i64 - if self.choices.chance(30) { rank as i64 } else { 0 }
    }

    fn input(&mut self, ty: Type) -> Option<Value> {
        // A length such as `n - 1` needs `n` to be known from elsewhere.
        for name in DIMENSIONS {
            let is_formula = |dim: &Dim| dim.known().is_none() && dim.name().is_none();
            if ty.shape.iter().any(is_formula) {
                let ty = Type::new(DType::Bool, [Dim::named(name)]);
                self.builder.input(&format!("of_{name}"), ty).ok();
            }
        }
        self.inputs += 1;
        self.builder.input(&format!("x{}", self.inputs), ty).ok()
    }

    /// A value of this type: an earlier one, a constant or a new input.
    fn value_of(&mut self, ty: &Type) -> Option<Value> {
        let alike = self.values.iter().rev().filter(|&&value| self.builder.ty(value) == ty);
        let alike: Vec<Value> = alike.copied().collect();
        if !alike.is_empty() && self.choices.chance(55) {
            Some(self.choices.pick(&alike))
        } else if self.choices.chance(15) {
            let number = self.choices.number(ty.dtype, Flavor::Special);
            self.builder.full(number, ty.clone()).ok()
        } else {
            self.input(ty.clone())
        }
    }

    /// A number, or an array that broadcasts to this type.
    fn partner(&mut self, ty: &Type) -> Option<Operand> {
        let mut ty = ty.clone();
        match self.choices.weighted(&[10, 3, 2, 3, 1]) {
            0 => {}
            1 => return Some(self.choices.pick(&[2, 1, 0, -1, 3]).into()),
            2 => return Some(self.choices.number(ty.dtype, Flavor::Special).into()),
            3 => {
                let kept = ty.shape.iter().skip(self.choices.below(2));
                let narrowed =
                    kept.map(|n| if self.choices.either() { Dim::ONE } else { n.clone() });
                ty = Type::new(ty.dtype, narrowed.collect::<Vec<_>>());
            }
            _ => ty.dtype = self.choices.dtype(),
        }
        self.value_of(&ty).map(Operand::from)
    }
}
