//! Binds the variables of a left-hand side so that it is a valid program.
//!
//! Each form is asked for a type. It asks its operands for types from which it can make that one,
//! and then picks its attributes to suit what they gave. A variable that is bound already stays as
//! it is, so the wish may go unmet; the form that made it then fails to build, and tries again.

mod core;
mod written;

use super::choices::Choices;
use super::data::Flavor;
use super::draw::{Lengths, lengths_of, shape_of};
use crate::front::builder::Builder;
use crate::ir::{Cond, DType, Mode, Repeats, Scalar, Type, Value, Window};
use crate::search::rules::{Attr, Bindings, Case, Expr, Form, RULE_REDUCTIONS, Rule, Sort};

/// How often one form, and all of them together, may start over.
const RETRIES: (usize, usize) = (3, 12);

/// The most elements of any value in a sample.
const MAX_ELEMENTS: usize = 1 << 13;

/// A left-hand side, built.
pub(super) struct Sample {
    pub builder: Builder,
    pub bindings: Bindings,
    pub left: Value,
}

/// The type that a form is asked for. Without lengths, any shape will do.
#[derive(Clone, Debug)]
pub(super) struct Wish {
    pub dtype: DType,
    pub lengths: Option<Lengths>,
}

impl Wish {
    fn with(&self, lengths: impl Into<Option<Lengths>>) -> Wish {
        Wish { dtype: self.dtype, lengths: lengths.into() }
    }

    fn any(dtype: DType) -> Wish {
        Wish { dtype, lengths: None }
    }
}

/// The type that a form has.
#[derive(Clone, Debug)]
struct Got {
    dtype: DType,
    lengths: Lengths,
}

impl Got {
    fn wish(&self, lengths: Lengths) -> Wish {
        Wish { dtype: self.dtype, lengths: Some(lengths) }
    }
}

/// What the samples of one rule have in common.
pub(super) struct Sampling {
    /// The larger integers in the rule's text. Lengths around them are where it may break.
    landmarks: Vec<usize>,
    /// For the numbers that variables stand for.
    flavor: Flavor,
    /// The largest magnitude of a start, a step or a shift.
    largest: i64,
    /// A length that some axis of each sample reaches.
    long_axis: Option<usize>,
}

impl Sampling {
    pub fn of(rule: &Rule) -> Sampling {
        let words = rule.equation.split(|c: char| !c.is_alphanumeric());
        let landmarks = words.filter_map(|word| word.parse().ok());
        Sampling {
            landmarks: landmarks.filter(|n| (4..MAX_ELEMENTS / 2).contains(n)).collect(),
            flavor: Flavor::Wide,
            largest: i64::MAX,
            long_axis: None,
        }
    }

    pub fn with_long_axis(self, length: usize) -> Sampling {
        Sampling { long_axis: Some(length), ..self }
    }

    fn is_modest(&self, lengths: &[usize]) -> bool {
        lengths.iter().fold(1, |size: usize, &length| size.saturating_mul(length.max(1)))
            <= self.long_axis.map_or(MAX_ELEMENTS, |length| 5 * length)
    }

    /// With no long axes, and no numbers that overflow.
    pub fn tame() -> Sampling {
        Sampling { landmarks: Vec::new(), flavor: Flavor::Special, largest: 1000, long_axis: None }
    }

    pub fn sample(&self, case: &Case, wish: &Wish, choices: &mut Choices) -> Option<Sample> {
        let mut sampler = Sampler {
            sampling: self,
            case,
            usual_dtype: wish.dtype,
            retries: if choices.small().is_some() { 0 } else { RETRIES.1 },
            choices,
            builder: Builder::new(),
            bindings: Bindings::for_case(case),
            windows: Vec::new(),
        };
        sampler.form(&case.left, wish)?;
        let left = sampler.build(&case.left)?;
        let graph = sampler.builder.graph();
        let needed = graph.needed_by([left]);
        let shapes = graph.values().filter(|x| needed[x.index()]).map(|x| &graph.ty(x).shape);
        let longest = shapes.filter_map(|shape| lengths_of(shape)).flatten().max();
        if longest < self.long_axis {
            return None;
        }
        Some(Sample { builder: sampler.builder, bindings: sampler.bindings, left })
    }
}

struct Sampler<'a> {
    sampling: &'a Sampling,
    case: &'a Case,
    choices: &'a mut Choices,
    usual_dtype: DType,
    retries: usize,
    builder: Builder,
    bindings: Bindings,
    /// The windows so far, each with the shape that it lies in.
    windows: Vec<(Lengths, Window)>,
}

impl Sampler<'_> {
    fn form(&mut self, form: &Form, wish: &Wish) -> Option<Got> {
        let before = (self.retries > 0).then(|| self.bindings.clone());
        for tries_left in (0..=RETRIES.0).rev() {
            let got = self.bind(form, wish).and_then(|()| self.type_of(form));
            let suits = |got: &Got| wish.lengths.as_ref().is_none_or(|wish| *wish == got.lengths);
            let is_final =
                tries_left == 0 || self.retries == 0 || matches!(form, Form::Variable(_));
            if is_final || got.as_ref().is_some_and(suits) {
                return got;
            }
            self.retries -= 1;
            self.bindings.clone_from(before.as_ref()?);
        }
        None
    }

    fn bind(&mut self, form: &Form, wish: &Wish) -> Option<()> {
        match form {
            Form::Variable(variable) => self.array(*variable, wish),
            Form::Number(_) => None,
            Form::Core { head, attributes, operands } => {
                self.core(*head, attributes, operands, wish)
            }
            Form::Written(written) => self.written(written, wish),
        }
    }

    fn build(&mut self, form: &Form) -> Option<Value> {
        form.build(&mut self.builder, &self.bindings, None, &Cond::proved).ok()
    }

    fn type_of(&mut self, form: &Form) -> Option<Got> {
        let value = self.build(form)?;
        let ty = self.builder.ty(value);
        let lengths = lengths_of(&ty.shape).filter(|lengths| self.sampling.is_modest(lengths))?;
        Some(Got { dtype: ty.dtype, lengths })
    }

    /// The type of a form whose variables are all bound.
    fn settled(&mut self, form: &Form) -> Option<Got> {
        matches!(form, Form::Variable(_)).then(|| self.type_of(form))?
    }

    /// As [`Sampler::form`], for an operand that may be a weak number.
    fn operand(&mut self, form: &Form, wish: &Wish) -> Option<()> {
        if matches!(form, Form::Number(_)) { Some(()) } else { self.form(form, wish).map(drop) }
    }

    fn array(&mut self, variable: usize, wish: &Wish) -> Option<()> {
        if self.bindings.values[variable].is_none() {
            let lengths =
                Some(self.lengths(wish)).filter(|lengths| self.sampling.is_modest(lengths))?;
            let ty = Type { dtype: wish.dtype, shape: shape_of(&lengths) };
            let value = self.builder.placeholder(ty.clone());
            self.builder.name(value, self.case.variables[variable].name.trim_start_matches('?'));
            self.bindings.values[variable] = Some(value);
            self.bindings.attributes[variable] = Some(Attr::Array(ty));
        }
        Some(())
    }

    fn lengths(&mut self, wish: &Wish) -> Lengths {
        wish.lengths.clone().unwrap_or_else(|| {
            let mut lengths = self.choices.lengths();
            for length in &mut lengths {
                *length = self.landmark().unwrap_or(*length);
            }
            self.lengthened(lengths)
        })
    }

    /// The long length, half of the time, if the samples have one.
    fn long_axis(&mut self) -> Option<usize> {
        self.sampling.long_axis.filter(|_| self.choices.either())
    }

    /// The lengths; or one long axis among short ones.
    fn lengthened(&mut self, mut lengths: Lengths) -> Lengths {
        if let Some(long) = self.long_axis().filter(|_| !lengths.is_empty()) {
            lengths.fill_with(|| self.choices.among(1..=2));
            let axis = self.choices.below(lengths.len());
            lengths[axis] = long;
        }
        lengths
    }

    fn landmark(&mut self) -> Option<usize> {
        let landmarks = &self.sampling.landmarks;
        let wanted = !landmarks.is_empty() && self.choices.chance(25);
        wanted.then(|| self.choices.pick(landmarks) + self.choices.below(4) - 1)
    }

    /// A dtype that the wish leaves open.
    fn other_dtype(&mut self) -> DType {
        if self.choices.chance(50) { self.usual_dtype } else { self.choices.dtype() }
    }

    fn known(&self, attribute: &Expr) -> Option<Attr> {
        attribute.eval(&self.bindings, &Cond::proved)
    }

    /// The value of an attribute. If it is a variable that has none yet, `choose` gives it one.
    fn attribute(&mut self, expr: &Expr, choose: impl FnOnce(&mut Self) -> Attr) -> Option<Attr> {
        match expr {
            Expr::Variable(variable) if self.bindings.attributes[*variable].is_none() => {
                self.bindings.attributes[*variable] = Some(choose(self));
            }
            _ => self.bind_arguments(expr)?,
        }
        self.known(expr)
    }

    /// An attribute of which any value suits its op.
    fn free(&mut self, expr: &Expr) -> Option<Attr> {
        self.bind_arguments(expr)?;
        self.known(expr)
    }

    /// Binds the variables in an attribute, knowing only their sorts.
    fn bind_arguments(&mut self, expr: &Expr) -> Option<()> {
        let variable = match expr {
            Expr::Variable(variable) if self.bindings.attributes[*variable].is_none() => *variable,
            Expr::Variable(_) | Expr::Literal(_) => return Some(()),
            Expr::Call(_, parts) | Expr::And(parts) | Expr::Or(parts) => {
                return parts.iter().try_for_each(|part| self.bind_arguments(part));
            }
        };
        let choices = &mut *self.choices;
        self.bindings.attributes[variable] = Some(match self.case.variables[variable].sort {
            Sort::Array => return self.array(variable, &Wish::any(self.usual_dtype)),
            Sort::Int => Attr::Int((choices.few() + choices.few()).into()),
            Sort::Axis => Attr::Axis(choices.few()),
            Sort::Axes => Attr::Axes(choices.axes(2)),
            Sort::Shape => Attr::Shape(shape_of(&choices.lengths())),
            Sort::DType => Attr::DType(choices.dtype()),
            Sort::Test => Attr::Test(choices.either().into()),
            Sort::Mode => Attr::Mode(choices.pick(&[Mode::Set, Mode::Inc])),
            Sort::Repeats => Attr::Repeats(choices.pick(&[Repeats::InOrder, Repeats::Never])),
            Sort::Reduction => Attr::Reduction(choices.pick(RULE_REDUCTIONS)),
            Sort::Function | Sort::Order | Sort::Window | Sort::Widths | Sort::Number => {
                return None;
            }
        });
        Some(())
    }

    fn integer(&mut self, expr: &Expr) -> Option<Attr> {
        self.attribute(expr, |this| {
            let integer = this.landmark().map_or_else(|| this.choices.integer(), |n| n as i64);
            Attr::Int(integer.clamp(-this.sampling.largest, this.sampling.largest).into())
        })
    }

    /// A match binds a variable to the number as its op holds it, and to only one.
    fn number(&mut self, expr: &Expr, dtype: DType) -> Option<()> {
        let number = self.attribute(expr, |Sampler { choices, sampling, .. }| {
            Attr::Number(match choices.small().is_some() || choices.chance(50) {
                true => Scalar::from(choices.weighted(&[3, 1, 1]) as i64).cast(dtype),
                false => choices.number(dtype, sampling.flavor),
            })
        })?;
        let is_held = matches!(number, Attr::Number(number) if number.cast(dtype) == number);
        (is_held || !matches!(expr, Expr::Variable(_))).then_some(())
    }

    /// The operands of an elementwise op. Now and then they differ in shape or dtype.
    fn elementwise(&mut self, operands: &[Form], dtypes: &[DType], wish: &Wish) -> Option<()> {
        let arrays = variables_last(operands).filter(|(_, form)| !matches!(form, Form::Number(_)));
        let arrays: Vec<_> = arrays.collect();
        let mut lengths = wish.lengths.clone();
        for &(position, operand) in &arrays {
            let mixes = arrays.len() > 1 && self.choices.chance(8);
            let dtype = if mixes { self.choices.dtype() } else { dtypes[position] };
            let own = match lengths.as_deref().filter(|_| arrays.len() > 1) {
                Some(all) if self.choices.chance(10) => {
                    let dropped = self.choices.few().min(all.len());
                    Some(self.choices.narrowed(&all[dropped..]))
                }
                Some(all) if wish.lengths.is_none() && self.choices.chance(8) => {
                    let leading = vec![1; self.choices.below(2)];
                    Some(self.choices.stretched(&[&leading, all].concat()))
                }
                _ => lengths.clone(),
            };
            let got = self.form(operand, &Wish { dtype, lengths: own })?;
            lengths.get_or_insert(got.lengths);
        }
        Some(())
    }

    /// The pieces of a concatenation. `axis` finds the axis for their rank.
    fn pieces(
        &mut self,
        operands: &[Form],
        wish: &Wish,
        axis: impl Fn(&mut Self, usize) -> Option<usize>,
    ) -> Option<()> {
        let (mut model, mut done): (Option<Got>, usize) = (None, 0);
        for (position, (_, operand)) in variables_last(operands).enumerate() {
            let mut own = model.as_ref().map_or(wish.clone(), |got| got.wish(got.lengths.clone()));
            if let Some(lengths) = &mut own.lengths {
                let axis = axis(self, lengths.len())?;
                let total = wish.lengths.as_ref().and_then(|lengths| lengths.get(axis));
                lengths[axis] = match total.map(|total| total.saturating_sub(done)) {
                    Some(rest) if position + 1 == operands.len() => rest,
                    Some(rest) => self.choices.among(0..=rest),
                    None if self.choices.chance(40) => lengths[axis],
                    None => self.choices.length(),
                };
            }
            let got = self.form(operand, &own)?;
            done += got.lengths[axis(self, got.lengths.len())?];
            model = Some(got);
        }
        Some(())
    }

    /// Index arrays of one type, which is returned.
    fn indices(&mut self, indices: &[Form], lengths: Option<Lengths>) -> Option<Got> {
        let (first, rest) = indices.split_first()?;
        let is_free = lengths.is_none() && !matches!(first, Form::Variable(_));
        let lengths = lengths.or_else(|| {
            let short = (!is_free).then(|| self.choices.index_lengths())?;
            Some(self.lengthened(short))
        });
        let dtype = self.choices.index_dtype();
        let got = self.form(first, &Wish { dtype, lengths })?;
        rest.iter().try_for_each(|index| self.operand(index, &got.wish(got.lengths.clone())))?;
        Some(got)
    }
}

/// The operands with their positions. A variable can take any shape, so it adapts to the others.
fn variables_last(operands: &[Form]) -> impl Iterator<Item = (usize, &Form)> {
    let those = move |variables: bool| {
        let all = operands.iter().enumerate();
        all.filter(move |(_, form)| matches!(form, Form::Variable(_)) == variables)
    };
    those(false).chain(those(true))
}
