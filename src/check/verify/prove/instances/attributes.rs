//! Chooses the attributes of the ops on a left-hand side.

use super::left::{Hint, Maker, Meaning, Number, Role};
use crate::ir::{
    Binary, Cond, DType, Dim, Mode, Op, Range, Reduction, Repeats, Scalar, Type, Unary,
    element_count, same_shape,
};
use crate::search::rules::{Attr, Expr, Head, RULE_REDUCTIONS, Sort};

/// Numbers that can stand for an unknown one. Every dtype but `bool` holds them exactly.
const MARKERS: [i32; 8] = [37, 59, 71, 83, 97, 103, 109, 113];

/// Where a variable stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    head: Head,
    operands: &'a [Type],
    /// The rank and the dtype of the first operand, or what is wanted of an op that has none.
    hint: Hint,
    role: Role,
}

impl Maker<'_> {
    /// The attributes of one op, in the order of its slots.
    pub(super) fn attributes(
        &mut self,
        head: Head,
        slots: &[Expr],
        operands: &[Type],
        wanted: Hint,
    ) -> Option<Vec<Attr>> {
        let hint = match (head, operands) {
            (Head::Reshape | Head::Cast, _) | (_, []) => wanted,
            (_, [first, ..]) => Hint { rank: Some(first.rank()), dtype: Some(first.dtype) },
        };
        let mut place = Place { head, operands, hint, role: Role::Offset };
        // Backwards, since a fill's dtype comes after its value.
        let mut attributes = Vec::new();
        for (position, slot) in slots.iter().enumerate().rev() {
            place.role = match (head, position) {
                (Head::Arange, 1) => Role::Step,
                (Head::Arange, 2) => Role::Count,
                _ => Role::Offset,
            };
            let attribute = self.value_of(slot, place)?;
            match (&attribute, slot) {
                (Attr::DType(dtype), _) => place.hint.dtype = Some(*dtype),
                (Attr::Number(number), Expr::Variable(_)) => {
                    (number.cast(place.hint.dtype?) == *number).then_some(())?;
                }
                _ => {}
            }
            attributes.push(attribute);
        }
        attributes.reverse();
        Some(attributes)
    }

    /// Binds the variables of an attribute that are new, and evaluates it.
    fn value_of(&mut self, expr: &Expr, place: Place) -> Option<Attr> {
        match *expr {
            Expr::Variable(variable) if self.left.bindings.attributes[variable].is_none() => {
                match self.case.variables[variable].sort {
                    Sort::Array => drop(self.array(variable, Hint { dtype: None, ..place.hint })?),
                    sort => self.left.bindings.attributes[variable] = Some(self.any(sort, place)?),
                }
            }
            Expr::Call(function, ref arguments) => {
                for (argument, &(name, _)) in arguments.iter().zip(function.parameters) {
                    let role = match name {
                        "step" => Role::Step,
                        "count" => Role::Count,
                        _ => Role::Offset,
                    };
                    self.value_of(argument, Place { role, ..place })?;
                }
            }
            _ => {}
        }
        expr.eval(&self.left.bindings, &Cond::proved)
    }

    fn any(&mut self, sort: Sort, place: Place) -> Option<Attr> {
        let Place { head, operands, hint, role } = place;
        Some(match sort {
            Sort::Array => return None,
            Sort::Function => Attr::Function(self.any_op(operands)?),
            Sort::Int => Attr::Int(self.unknown(role)),
            Sort::Axis => Attr::Axis(self.choices.below(hint.rank?)?),
            Sort::Axes => Attr::Axes((0..hint.rank?).filter(|_| self.choices.either()).collect()),
            Sort::Order => {
                let mut axes: Vec<usize> = (0..hint.rank?).collect();
                let next = |_| self.choices.below(axes.len()).map(|at| axes.remove(at));
                Attr::Order((0..hint.rank?).map(next).collect::<Option<_>>()?)
            }
            Sort::Shape => {
                let rank = self.any_rank(hint)?;
                let shape = self.any_shape(rank);
                if head == Head::Reshape {
                    self.regroup(&operands.first()?.shape, &shape)?;
                }
                Attr::Shape(shape)
            }
            Sort::Window => {
                let roles = [Role::Offset, Role::Step, Role::Count];
                let ranges = (0..hint.rank?).map(|_| roles.map(|role| self.unknown(role)));
                let range = |[start, step, count]: [Dim; 3]| Range::new(start, step, count);
                Attr::Window(ranges.map(range).collect())
            }
            Sort::Widths => {
                let width = |_| (self.unknown(Role::Width), self.unknown(Role::Width));
                Attr::Widths((0..hint.rank?).map(width).collect())
            }
            Sort::Number => Attr::Number(self.any_number(hint.dtype?)?),
            Sort::DType if head == Head::Arange && hint.dtype.is_none() => {
                Attr::DType(self.choices.among(&[DType::Int32, DType::Int64])?)
            }
            Sort::DType => Attr::DType(self.any_dtype(hint)?),
            Sort::Test => Attr::Test(self.choices.either().into()),
            Sort::Mode => Attr::Mode(self.choices.among(&[Mode::Set, Mode::Inc])?),
            Sort::Repeats => Attr::Repeats(self.choices.among(&[
                Repeats::InOrder,
                Repeats::AnyOrder,
                Repeats::Never,
            ])?),
            Sort::Reduction if head == Head::Scan => {
                Attr::Reduction(self.choices.among(Reduction::ALL)?)
            }
            Sort::Reduction => Attr::Reduction(self.choices.among(RULE_REDUCTIONS)?),
        })
    }

    /// Cuts both shapes of a reshape into runs of axes that hold the same elements. One of the
    /// choices is a single run, which is any reshape at all.
    fn regroup(&mut self, mut from: &[Dim], mut to: &[Dim]) -> Option<()> {
        if from.is_empty() || to.is_empty() {
            let lengths = [from, to].concat();
            self.left.assumptions.push(same_shape(&lengths, &vec![Dim::ONE; lengths.len()]));
            return Some(());
        }
        while !from.is_empty() || !to.is_empty() {
            let (before, after) = (self.choices.below(from.len())?, self.choices.below(to.len())?);
            let runs = [&from[..=before], &to[..=after]];
            let is_several = |run: &&[Dim]| run.iter().filter(|length| !length.is(1)).count() > 1;
            self.left.mixes_axes |= runs.iter().all(is_several);
            let counts = runs.map(element_count);
            self.left.assumptions.push(counts[0].equals(&counts[1]));
            (from, to) = (&from[before + 1..], &to[after + 1..]);
        }
        Some(())
    }

    /// One number from each class that the rule can tell apart.
    fn any_number(&mut self, dtype: DType) -> Option<Scalar> {
        let taken = self.left.numbers.iter().map(|number| &number.value);
        let taken: Vec<f64> = taken.chain(&self.reading.numbers).map(|n| n.real()).collect();
        let marker = MARKERS.into_iter().find(|&marker| !taken.contains(&marker.into()))?;
        let itself = |value: Scalar| (value, Meaning::Itself);
        let mut classes = vec![itself(0.into())];
        if dtype == DType::Bool {
            classes.push(itself(true.into()));
        } else if self.reading.tests_numbers {
            classes.push((marker.into(), Meaning::FiniteNonzero));
            if dtype.is_float() {
                let specials = [-0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
                classes.extend(specials.map(|special| itself(special.into())));
            } else if dtype == DType::Complex64 {
                let zeros = [(0.0, -0.0), (-0.0, 0.0), (-0.0, -0.0)];
                classes.extend(zeros.map(|(re, im)| itself(Scalar::Complex(re, im))));
                classes.push((Scalar::Complex(marker as f32, f32::INFINITY), Meaning::Any));
            }
        } else {
            classes.push((marker.into(), Meaning::Any));
        }
        classes.reverse();
        let (value, meaning) = self.choices.among(&classes)?;
        let value = self.stand_in.filter(|_| meaning != Meaning::Itself).unwrap_or(value);
        let value = value.cast(dtype);
        self.left.numbers.push(Number { value, dtype, meaning });
        Some(value)
    }

    /// An op that keeps the dtype or one that changes it, each standing for all of its kind.
    fn any_op(&mut self, operands: &[Type]) -> Option<Op> {
        use {Binary::*, Unary::*};
        let dtype = operands.first()?.dtype;
        let other = if dtype == DType::Float32 { DType::Int32 } else { DType::Float32 };
        let kinds: [Vec<Op>; 2] = match operands.len() {
            1 => [
                [Square, Sign, Negative, LogicalNot, Abs].map(Op::Unary).into(),
                vec![Op::Cast(other)],
            ],
            2 => [
                [Subtract, Multiply, Maximum, Minimum, Add].map(Op::Binary).into(),
                [Less, Greater, LessEqual, GreaterEqual].map(Op::Binary).into(),
            ],
            _ => return Some(Op::Where),
        };
        if self.reading.tests_ops && operands.len() == 1 && self.choices.either() {
            return self.choices.among(&[Floor, Ceil, Trunc, Round]).map(Op::Unary);
        }
        let types: Vec<&Type> = operands.iter().collect();
        let is_free = |op: &Op| {
            op.result_type(&types).is_ok()
                && !self.reading.names(op)
                && !self.left.generic_ops.contains(op)
        };
        let op = self.choices.among(&kinds)?.into_iter().find(is_free)?;
        self.left.generic_ops.push(op.clone());
        Some(op)
    }
}
