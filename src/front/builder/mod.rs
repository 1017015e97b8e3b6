//! NumPy's ops, taken apart into the core ops with every cast and broadcast spelled out.

mod bounds;
mod broadcast;
mod constant;
mod create;
mod elementwise;
mod grad;
mod operand;
mod reduce;
mod scan;
mod shape;
mod signature;
mod sort;
mod subscript;
mod written;

pub(crate) use bounds::with_bounds_checks;
pub use operand::Operand;
pub use subscript::{Index, Update};
pub(crate) use written::{Gradient, Subscripted, Written};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Result, Span, ensure};
use crate::ir::{Assertion, Cond, Dim, Graph, Op, Opaque, Origin, Requirement, Type, Value};

/// Builds a [`Program`](crate::Program), one op at a time.
///
/// Each op means what NumPy's function of that name means, with MLX's promotion of dtypes. What is
/// wrong in every call is an error here; what depends on the sizes is checked when the program is
/// called. The builder does not optimize.
///
/// ```
/// use restride::{Binary, Builder, DType, Dim, Index, Tensor, Type};
///
/// // The gradient of sum(x[1:] ** 2), for an x of any length.
/// let mut b = Builder::new();
/// let x = b.input("x", Type::new(DType::Float32, [Dim::named("n")]))?;
/// let tail = b.get(x, &[Index::Slice { start: Some(1.into()), stop: None, step: None }])?;
/// let squares = b.binary(Binary::Power, tail, 2)?;
/// let loss = b.sum(squares, None, false)?;
/// let gradient = b.grad(loss, x)?;
/// let program = b.finish(&[gradient])?;
///
/// let results = program.interpret(&[Tensor::new(DType::Float32, &[3], [1, 2, 3])?])?;
/// assert_eq!(results, [Tensor::new(DType::Float32, &[3], [0, 4, 6])?]);
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Builder {
    graph: Graph,
    signature: signature::Signature,
    constants: constant::Constants,
    requirements: Vec<Requirement>,
    required: FxHashSet<Cond>,
    assertions: Vec<Assertion>,
    span: Option<Span>,
    /// Whether equal nodes are one. As a rule they are not until `finish`, because a gradient with
    /// respect to a value counts the uses of that value, and not those of an equal one.
    shares: bool,
    /// The casts to the same dtype that stand for ops that did nothing. `finish` drops them.
    aliases: FxHashSet<Value>,
    /// The aliases whose gradient does not flow to their operand, and where it flows instead.
    detours: FxHashMap<Value, Option<Value>>,
    /// Pairs of lengths of which the first is required to be 1 or the second.
    stretches: FxHashSet<(Dim, Dim)>,
    /// Taken only when asked for.
    notes: Option<written::Notes>,
}

impl Builder {
    /// A builder with no inputs and no values.
    pub fn new() -> Builder {
        Builder::default()
    }

    /// The dtype and the shape of a value.
    ///
    /// # Panics
    /// May panic if the value is from another builder.
    pub fn ty(&self, value: Value) -> &Type {
        self.graph.ty(value)
    }

    /// Suggests a name, which may be any text, for the value in emitted code.
    pub fn name(&mut self, value: Value, name: &str) {
        if value.index() < self.graph.len() {
            self.graph.note_origin(value, &Origin { name: Some(name.into()), span: None });
        }
    }

    /// The results of a call that the optimizer does not look into.
    pub fn opaque(&mut self, call: Opaque, operands: &[Value]) -> Result<Vec<Value>> {
        self.located(|b| {
            ensure!(!call.results.is_empty(), "the opaque op `{}` has no results", call.name());
            let call = std::sync::Arc::new(call);
            (0..call.results.len())
                .map(|result| b.push_checked(Op::Opaque { call: call.clone(), result }, operands))
                .collect()
        })
    }

    /// Adds exactly this node. Its conditions on symbolic lengths are taken on trust.
    pub(crate) fn push(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        let pushed = match self.shares {
            true => self.graph.push(op, operands),
            false => self.graph.push_distinct(op, operands),
        };
        let value = pushed.map_err(|error| error.at(self.span))?;
        if self.span.is_some() {
            self.graph.note_origin(value, &Origin { name: None, span: self.span });
        }
        Ok(value)
    }

    /// Adds exactly this node, and requires those of its conditions that are not proved.
    pub(crate) fn push_checked(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        self.located(|b| {
            let value = b.push(op, operands)?;
            let (op, types) = (&b.graph[value].op, b.graph.operand_types(value));
            let (name, cond) = (op.name(), op.conditions(&types));
            drop(types);
            b.need(cond.clone(), || format!("`{name}` needs {cond}"))?;
            Ok(value)
        })
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    pub(crate) fn requirements(&self) -> &[Requirement] {
        &self.requirements
    }

    /// Records a requirement, unless its condition is required already.
    pub(crate) fn require(&mut self, requirement: Requirement) {
        if self.required.insert(requirement.cond.clone()) {
            self.requirements.push(requirement);
        }
    }

    pub(crate) fn assert(&mut self, assertion: Assertion) {
        self.assertions.push(assertion);
    }

    /// Sets the position that later nodes and errors get.
    pub(crate) fn set_span(&mut self, span: Option<Span>) {
        self.span = span;
    }

    /// Runs one public op. Its result is a value of its own, even if the op did nothing.
    fn op(&mut self, build: impl FnOnce(&mut Builder) -> Result<Value>) -> Result<Value> {
        let before = self.graph.len();
        let value = self.located(build)?;
        let is_own = value.index() >= before && self.graph.is_distinct(value);
        if is_own { Ok(value) } else { self.alias(value) }
    }

    fn alias(&mut self, value: Value) -> Result<Value> {
        if self.shares {
            return Ok(value);
        }
        let alias = self.push(Op::Cast(self.ty(value).dtype), &[value])?;
        self.aliases.insert(alias);
        Ok(alias)
    }

    /// Gives an error its position, and takes back what the failed op required.
    fn located<T>(&mut self, build: impl FnOnce(&mut Builder) -> Result<T>) -> Result<T> {
        let earlier = self.requirements.len();
        build(self).map_err(|error| {
            for requirement in self.requirements.drain(earlier..) {
                self.required.remove(&requirement.cond);
            }
            self.stretches.clear();
            error.at(self.span)
        })
    }

    /// Builds values that the caller never holds, so that equal ones can be one.
    fn sharing<T>(&mut self, build: impl FnOnce(&mut Builder) -> T) -> T {
        let before = std::mem::replace(&mut self.shares, true);
        let result = build(self);
        self.shares = before;
        result
    }

    /// The type of a value that the caller passed.
    fn type_of(&self, value: Value) -> Result<Type> {
        ensure!(value.index() < self.graph.len(), "an operand belongs to another program");
        Ok(self.ty(value).clone())
    }

    /// Fails if the condition is false in every call, and requires it if it is not proved.
    fn need(&mut self, cond: Cond, message: impl FnOnce() -> String) -> Result<()> {
        self.need_as(false, cond, message)
    }

    /// As [`Builder::need`], where NumPy would raise `IndexError`.
    fn need_index(&mut self, cond: Cond, message: impl FnOnce() -> String) -> Result<()> {
        self.need_as(true, cond, message)
    }

    fn need_as(
        &mut self,
        about_index: bool,
        cond: Cond,
        message: impl FnOnce() -> String,
    ) -> Result<()> {
        if cond == Cond::TRUE || self.required.contains(&cond) || cond.proved() {
            return Ok(());
        }
        let message = message();
        ensure!(!cond.refuted(), "{message}");
        self.require(Requirement { cond, message, about_index });
        Ok(())
    }
}

#[cfg(test)]
mod tests;
