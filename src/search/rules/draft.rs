//! A right-hand side in the making. It is built beside the e-graph, so a rule that gives up
//! half-way leaves nothing behind.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::attr::Judge;
use crate::front::builder::Builder;
use crate::ir::{
    Binary, Cond, DType, Dim, Graph, Op, Scalar, Shape, Type, Value, Window, same_shape,
};
use crate::search::egraph::{Id, Term, Terms};

pub(crate) struct Draft<'a> {
    pub egraph: &'a Terms,
    pub judge: Judge<'a>,
    builder: Builder,
    /// The class that each input of the builder stands for.
    inputs: SmallVec<[Id; 4]>,
    values: FxHashMap<Id, Value>,
    matched: RefCell<SmallVec<[Id; 4]>>,
}

/// Another way to compute a class: `value`, in a graph whose input `k` is the class `inputs[k]`.
pub(crate) struct Rewrite {
    builder: Builder,
    pub inputs: SmallVec<[Id; 4]>,
    pub value: Value,
    /// The terms that the rule looked at, below the one that it rewrote. Explanations need them.
    pub matched: SmallVec<[Id; 4]>,
    /// Whether the rule looked at a term newer than the one that it rewrote.
    pub by_newer_term: bool,
}

impl Rewrite {
    pub fn graph(&self) -> &Graph {
        self.builder.graph()
    }
}

impl<'a> Draft<'a> {
    pub fn new(egraph: &'a Terms, judge: Judge<'a>) -> Draft<'a> {
        let (inputs, values, matched) = Default::default();
        Draft { egraph, judge, builder: Builder::new(), inputs, values, matched }
    }

    pub fn note_match(&self, term: Id) {
        self.matched.borrow_mut().push(term);
    }

    pub fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }

    pub fn holds(&self, cond: Cond) -> bool {
        (self.judge)(&cond)
    }

    /// The value that stands for a class.
    pub fn value(&mut self, class: Id) -> Value {
        let class = self.egraph.find(class);
        *self.values.entry(class).or_insert_with(|| {
            self.inputs.push(class);
            self.builder.placeholder(self.egraph.ty(class).clone())
        })
    }

    /// The values that stand for a term's operands.
    pub fn operands(&mut self, term: &Term) -> Vec<Value> {
        term.operands().iter().map(|&operand| self.value(operand)).collect()
    }

    pub fn operand_types(&self, term: &Term) -> SmallVec<[&'a Type; 4]> {
        term.operands().iter().map(|&operand| self.egraph.ty(operand)).collect()
    }

    pub fn ty(&self, value: Value) -> &Type {
        self.builder.graph().ty(value)
    }

    pub fn push(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        self.builder.push(op, operands).ok()
    }

    pub fn full(&mut self, value: impl Into<Scalar>, ty: Type) -> Option<Value> {
        self.push(Op::Full { value: value.into().cast(ty.dtype), ty }, &[])
    }

    /// An integer as an array of rank 0.
    pub fn integer(&mut self, value: Dim, dtype: DType) -> Option<Value> {
        match value.known() {
            Some(number) => self.full(number, Type::new(dtype, [0; 0])),
            None => self.push(Op::Size { value, dtype }, &[]),
        }
    }

    /// An array in which each element is its own position along an axis.
    pub fn positions(&mut self, ty: &Type, axis: usize) -> Option<Value> {
        self.counting(ty, axis, Dim::ZERO)
    }

    /// An array that counts up from `start` along an axis.
    pub fn counting(&mut self, ty: &Type, axis: usize, start: Dim) -> Option<Value> {
        let (count, mut line) = (ty.shape[axis].clone(), vec![Dim::ONE; ty.rank()]);
        line[axis] = count.clone();
        let range =
            self.push(Op::Arange { start, step: Dim::ONE, count, dtype: DType::Int32 }, &[])?;
        let range = self.cast(range, ty.dtype)?;
        let range = self.reshape(range, line.into())?;
        self.broadcast(range, ty.shape.clone())
    }

    /// It broadcasts its operands.
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        self.builder.binary(op, a, b).ok()
    }

    /// A cast, or the value itself if it has the dtype.
    pub fn cast(&mut self, value: Value, dtype: DType) -> Option<Value> {
        if self.ty(value).dtype == dtype {
            Some(value)
        } else {
            self.push(Op::Cast(dtype), &[value])
        }
    }

    /// A broadcast, or the value itself if it has the shape.
    pub fn broadcast(&mut self, value: Value, shape: Shape) -> Option<Value> {
        if self.ty(value).shape == shape {
            Some(value)
        } else {
            self.push(Op::Broadcast(shape), &[value])
        }
    }

    /// A slice, or the value itself if the window is all of it.
    pub fn slice(&mut self, value: Value, window: Window) -> Option<Value> {
        if window == Window::whole(&self.ty(value).shape) {
            return Some(value);
        }
        self.push(Op::Slice(window), &[value])
    }

    /// A reshape, or the value itself if it has the shape.
    pub fn reshape(&mut self, value: Value, shape: Shape) -> Option<Value> {
        if self.ty(value).shape == shape {
            Some(value)
        } else {
            self.push(Op::Reshape(shape), &[value])
        }
    }

    /// A concatenation, or the piece itself if there is one.
    pub fn concatenate(&mut self, pieces: &[Value], axis: usize) -> Option<Value> {
        if let [piece] = pieces {
            Some(*piece)
        } else {
            self.push(Op::Concatenate { axis }, pieces)
        }
    }

    /// The values side by side along a new axis.
    pub fn stack(&mut self, values: &[Value], axis: usize) -> Option<Value> {
        let expand = |&value: &Value| {
            let mut shape = self.ty(value).shape.to_vec();
            shape.insert(axis, Dim::ONE);
            self.reshape(value, shape.into())
        };
        let pieces: Vec<Value> = values.iter().map(expand).collect::<Option<_>>()?;
        self.concatenate(&pieces, axis)
    }

    /// The oldest term of a class for which `pick` has an answer, and that answer.
    pub fn find<T>(&self, class: Id, pick: impl Fn(&'a Term) -> Option<T>) -> Option<T> {
        let answers =
            self.egraph.terms(class).iter().filter_map(|term| Some((term.id(), pick(term)?)));
        let (term, answer) = answers.min_by_key(|&(id, _)| id)?;
        self.note_match(term);
        Some(answer)
    }

    /// The number that fills a class, if one does.
    pub fn fill(&self, class: Id) -> Option<Scalar> {
        self.find(
            class,
            |term| if let Op::Full { value, .. } = term.op() { Some(*value) } else { None },
        )
    }

    pub fn is_shared(&self, class: Id) -> bool {
        self.egraph.facts(class).usage.shared
    }

    /// As the program uses a class or, if only rules have, as they do.
    pub fn has_one_user(&self, class: Id) -> bool {
        let (egraph, usage) = (self.egraph, self.egraph.facts(class).usage);
        let mut users = egraph.users(class).map(|user| egraph.find(user.id()));
        let first = users.next();
        if usage.shaped { !usage.shared } else { users.all(|user| Some(user) == first) }
    }

    /// Whether it could pay to compute only a part of a class.
    pub fn is_partly_used(&self, class: Id) -> bool {
        super::Worth::PartlyUsed.allows(self.egraph.facts(class).usage)
    }

    /// Whether a class is only a step in a longer chain, which a rule takes whole from its end.
    pub fn is_inner(&self, class: Id, continues: impl Fn(&Term) -> bool) -> bool {
        let other = |user: &&Term| self.egraph.find(user.id()) != self.egraph.find(class);
        !self.is_shared(class) && self.egraph.users(class).filter(other).any(continues)
    }

    pub fn lookup(&self, value: Value) -> Option<Id> {
        self.egraph.lookup(self.builder.graph(), value, &self.inputs)
    }

    pub fn finish(self, value: Value, by_newer_term: bool) -> Rewrite {
        let matched = self.matched.into_inner();
        Rewrite { builder: self.builder, inputs: self.inputs, value, matched, by_newer_term }
    }
}

impl Rewrite {
    /// Whether this can stand for a value of the type in every call, with nothing more to check.
    pub fn fits(&self, ty: &Type) -> bool {
        let own = self.graph().ty(self.value);
        self.builder.requirements().is_empty()
            && own.dtype == ty.dtype
            && same_shape(&own.shape, &ty.shape).proved()
    }
}
