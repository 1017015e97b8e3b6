//! Builds a left-hand side with unknown lengths, for one choice of ranks, axes, modes and dtypes.

use super::choices::Choices;
use super::{Reading, Solved, Sweep};
use crate::front::builder::{Builder, Operand};
use crate::ir::{Cond, DType, Dim, Op, Scalar, Shape, Type, Value};
use crate::search::rules::{Attr, Bindings, Case, Expr, Form, Head, Written};

/// What an unknown integer is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Length,
    /// How many positions a range has.
    Count,
    Width,
    Step,
    /// A start or a shift.
    Offset,
}

/// A number that a variable is bound to.
#[derive(Clone, Copy)]
pub(in super::super) struct Number {
    pub value: Scalar,
    pub dtype: DType,
    pub meaning: Meaning,
}

/// Which numbers a [`Number`] stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in super::super) enum Meaning {
    Itself,
    FiniteNonzero,
    Any,
}

/// A left-hand side, but for its root, with what its variables stand for.
pub(in super::super) struct Left {
    pub(super) builder: Builder,
    pub(super) bindings: Bindings,
    pub(super) unknowns: Vec<(Dim, Role)>,
    /// What makes it a valid program.
    pub(super) assumptions: Vec<Cond>,
    /// The highest rank that was chosen.
    pub(super) rank: usize,
    /// Whether a reshape mixes several axes into several others, as `(2, 3)` into `(3, 2)`.
    pub(super) mixes_axes: bool,
    pub numbers: Vec<Number>,
    /// The ops that stand for any op. Nothing may be assumed of them.
    pub generic_ops: Vec<Op>,
}

/// What an op needs of an operand. It only saves trying what would not fit.
#[derive(Clone, Copy, Default)]
pub(super) struct Hint {
    pub rank: Option<usize>,
    pub dtype: Option<DType>,
}

pub(super) struct Maker<'a> {
    pub case: &'a Case,
    pub reading: &'a Reading,
    pub sweep: &'a Sweep,
    pub choices: &'a mut Choices,
    pub solved: &'a Solved,
    /// The number to take wherever any would do.
    pub stand_in: Option<Scalar>,
    pub left: Left,
}

impl Left {
    pub(super) fn new(case: &Case) -> Left {
        Left {
            builder: Builder::new(),
            bindings: Bindings::for_case(case),
            unknowns: Vec::new(),
            assumptions: Vec::new(),
            rank: 0,
            mixes_axes: false,
            numbers: Vec::new(),
            generic_ops: Vec::new(),
        }
    }
}

impl Maker<'_> {
    /// The side and its root, unless the choices do not fit together.
    pub fn make(mut self) -> Option<(Left, Value)> {
        let root = self.form(&self.case.left, Hint::default())?;
        let Left { builder, assumptions, .. } = &mut self.left;
        let graph = builder.graph();
        assumptions.extend(builder.requirements().iter().map(|each| each.cond.clone()));
        assumptions.extend(graph.values().map(|v| graph[v].op.conditions(&graph.operand_types(v))));
        (!assumptions.contains(&Cond::FALSE)).then_some((self.left, root))
    }

    fn form(&mut self, form: &Form, hint: Hint) -> Option<Value> {
        match form {
            Form::Variable(variable) => self.array(*variable, hint),
            Form::Number(number) => {
                let ty = self.any_type(hint)?;
                let value = number.cast(ty.dtype);
                let keeps_dtype = match number {
                    Scalar::Bool(_) => true,
                    Scalar::Int(_) => ty.dtype.is_inexact() || value == *number,
                    Scalar::Float(_) | Scalar::Complex(..) => ty.dtype.is_inexact(),
                };
                keeps_dtype.then(|| self.left.builder.push(Op::Full { value, ty }, &[]).ok())?
            }
            Form::Written(written) => self.written(written),
            Form::Core { head, attributes, operands } => {
                self.core(*head, attributes, operands, hint)
            }
        }
    }

    pub(super) fn array(&mut self, variable: usize, hint: Hint) -> Option<Value> {
        if self.left.bindings.values[variable].is_none() {
            let ty = self.any_type(hint)?;
            self.left.bindings.values[variable] = Some(self.left.builder.placeholder(ty.clone()));
            self.left.bindings.attributes[variable] = Some(Attr::Array(ty));
        }
        self.left.bindings.values[variable]
    }

    fn written(&mut self, written: &Written) -> Option<Value> {
        let first_index = written.operands.len() - written.indices.len();
        let takes_along = written.head.atom() == Some("take_along_axis");
        let mut operands = Vec::new();
        for (position, form) in written.operands.iter().enumerate() {
            let dtype = match position >= first_index || (takes_along && position == 1) {
                true => Some(self.choices.among(&[DType::Int32, DType::Bool])?),
                false => None,
            };
            operands.push(match form {
                Form::Number(number) => Operand::Number(*number),
                _ => Operand::Value(self.form(form, Hint { rank: None, dtype })?),
            });
        }
        written.apply(&mut self.left.builder, &operands).ok()
    }

    fn core(&mut self, head: Head, slots: &[Expr], forms: &[Form], hint: Hint) -> Option<Value> {
        let (mut operands, mut types) = (Vec::new(), Vec::new());
        for (position, form) in forms.iter().enumerate() {
            let wanted = self.operand_hint(head, position, forms.len(), &types, hint)?;
            let value = self.form(form, wanted)?;
            types.push(self.left.builder.ty(value).clone());
            operands.push(value);
        }
        let attributes = self.attributes(head, slots, &types, hint)?;
        let op = head.op(&attributes, types.first())?;
        let value = self.left.builder.push(op, &operands).ok()?;
        let ty = self.left.builder.ty(value);
        self.left.rank = self.left.rank.max(ty.rank().min(self.sweep.rank));
        let fits = hint.rank.is_none_or(|rank| rank == ty.rank())
            && hint.dtype.is_none_or(|dtype| dtype == ty.dtype);
        fits.then_some(value)
    }

    /// What an op with `count` operands needs of one, given those before it.
    fn operand_hint(
        &mut self,
        head: Head,
        position: usize,
        count: usize,
        earlier: &[Type],
        own: Hint,
    ) -> Option<Hint> {
        let like = |ty: &Type| Hint { rank: Some(ty.rank()), dtype: Some(ty.dtype) };
        let selects = head == Head::Where || (head == Head::Elementwise && count == 3);
        Some(match (head, position) {
            (_, 0) if selects => Hint { dtype: Some(DType::Bool), ..own },
            (_, 1) if selects => Hint { rank: Some(earlier[0].rank()), ..own },
            (Head::Elementwise | Head::Cast | Head::Unary(_) | Head::Sort, 0) => {
                Hint { dtype: None, ..own }
            }
            (Head::Binary(op), 0) if op.is_comparison() => Hint { dtype: None, ..own },
            (Head::Reshape | Head::Gather, 0) => Hint { rank: None, ..own },
            (_, 0) => own,
            (Head::Gather, 1) => Hint { rank: None, dtype: Some(self.index_dtype(&earlier[0])?) },
            (Head::Matmul | Head::Scatter, 1) => Hint { rank: None, ..like(&earlier[0]) },
            (Head::Scatter, 2) => Hint {
                rank: Some((earlier[1].rank() + count - 2).checked_sub(earlier[0].rank())?),
                dtype: Some(self.index_dtype(&earlier[0])?),
            },
            (Head::TakeAlong, _) => {
                Hint { dtype: Some(self.index_dtype(&earlier[0])?), ..like(&earlier[0]) }
            }
            _ => like(earlier.last()?),
        })
    }

    fn index_dtype(&mut self, source: &Type) -> Option<DType> {
        let varies = self.sweep.has_every_dtype() && source.dtype == DType::Float32;
        let dtypes = [DType::Int32, DType::Int64, DType::Uint32];
        self.choices.among(if varies { &dtypes } else { &dtypes[..1] })
    }

    fn any_type(&mut self, hint: Hint) -> Option<Type> {
        let (rank, dtype) = (self.any_rank(hint)?, self.any_dtype(hint)?);
        Some(Type { dtype, shape: self.any_shape(rank) })
    }

    pub(super) fn any_rank(&mut self, hint: Hint) -> Option<usize> {
        let rank = hint.rank.or_else(|| self.choices.below(self.sweep.rank + 1))?;
        self.left.rank = self.left.rank.max(rank);
        (rank <= self.sweep.rank).then_some(rank)
    }

    pub(super) fn any_dtype(&mut self, hint: Hint) -> Option<DType> {
        hint.dtype.or_else(|| self.choices.among(&self.sweep.dtypes))
    }

    pub(super) fn any_shape(&mut self, rank: usize) -> Shape {
        (0..rank).map(|_| self.unknown(Role::Length)).collect()
    }

    pub(super) fn unknown(&mut self, role: Role) -> Dim {
        let name = format!("n{:02}", self.left.unknowns.len());
        let is_signed = matches!(role, Role::Step | Role::Offset);
        // The builder refuses to broadcast one plain name to another, so there a length is
        // spelled as a formula.
        let disguised = matches!(role, Role::Length | Role::Count) && self.reading.broadcasts;
        let unknown = if is_signed || disguised { Dim::integer(&name) } else { Dim::named(&name) };
        let value = self.solved.apply(&unknown);
        self.left.unknowns.push((unknown, role));
        if !is_signed {
            self.left.assumptions.push(value.at_least(0));
        }
        if disguised { value.positive_part() } else { value }
    }
}
