//! Finds, while a rule is read, the attributes and subscripts that no program could have.

use super::attr::Attr;
use super::form::{Form, Written};
use crate::error::{Error, Result, ensure};
use crate::front::builder::{Builder, Operand};
use crate::ir::{DType, Dim, Type, limits::MAX_RANK};

/// The dtype of the first operand, and that of the others.
const DTYPES: [(DType, DType); 3] = [
    (DType::Float32, DType::Int32),
    (DType::Complex64, DType::Complex64),
    (DType::Int32, DType::Bool),
];

impl Written {
    /// Fails if the op builds on operands of no rank and no kind of dtype. Its error is then the
    /// most frequent one, which is the one that has nothing to do with the operands.
    pub(super) fn check(&self) -> Result<()> {
        let mut errors: Vec<Error> = Vec::new();
        for rank in 0..=MAX_RANK {
            let unknown = (0..rank).map(|axis| Dim::named(&format!("n{axis}"))).collect();
            for shape in [unknown, vec![Dim::ONE; rank]] {
                for (dtypes, other_rank) in DTYPES.into_iter().flat_map(|d| [(d, rank), (d, 0)]) {
                    match self.try_on(dtypes, &shape, &shape[..other_rank]) {
                        Ok(()) => return Ok(()),
                        Err(error) => errors.push(error),
                    }
                }
            }
        }
        let frequency = |error: &&Error| errors.iter().filter(|other| other == error).count();
        errors.iter().rev().max_by_key(frequency).cloned().map_or(Ok(()), Err)
    }

    fn try_on(&self, dtypes: (DType, DType), first: &[Dim], others: &[Dim]) -> Result<()> {
        let mut builder = Builder::new();
        let operand = |(position, form): (usize, &Form)| match form {
            Form::Number(number) => Operand::Number(*number),
            _ if position == 0 => builder.placeholder(Type::new(dtypes.0, first)).into(),
            _ => builder.placeholder(Type::new(dtypes.1, others)).into(),
        };
        let operands: Vec<Operand> = self.operands.iter().enumerate().map(operand).collect();
        self.apply(&mut builder, &operands).map(drop)
    }
}

impl Attr {
    /// Fails if no core op could have this for an attribute.
    pub(super) fn check(self) -> Result<Attr> {
        let is_negative = |dim: &Dim| dim.known().is_some_and(i64::is_negative);
        match &self {
            Attr::Shape(shape) => {
                ensure!(!shape.iter().any(is_negative), "a length here cannot be negative")
            }
            Attr::Widths(widths) => {
                let mut all = widths.iter().flat_map(|(before, after)| [before, after]);
                ensure!(!all.any(is_negative), "a width cannot be negative");
            }
            Attr::Order(order) => {
                let is_complete = (0..order.len()).all(|axis| order.contains(&axis));
                ensure!(is_complete, "an order of axes names each axis once");
            }
            _ => {}
        }
        Ok(self)
    }
}
