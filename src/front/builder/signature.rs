//! A program's inputs and outputs.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Builder;
use crate::error::{Result, bail, ensure};
use crate::ir::limits::MAX_FORMULA;
use crate::ir::{Assertion, Cond, Dim, Graph, Input, Node, Op, Program, Type, Value};

#[derive(Clone, Debug, Default)]
pub(super) struct Signature {
    inputs: Vec<Input>,
    /// How many positions are taken, by inputs or by placeholders.
    positions: usize,
    input_names: FxHashSet<Arc<str>>,
    /// What a call gives a value to: each `int` input, and each name that is a whole input axis.
    sizes: FxHashMap<Arc<str>, Dim>,
}

impl Signature {
    fn declare(&mut self, name: &str, ty: Option<Type>) {
        self.input_names.insert(name.into());
        self.inputs.push(Input { name: name.into(), ty });
        self.positions += 1;
    }

    fn check_unused(&self, name: &str) -> Result<()> {
        ensure!(!self.input_names.contains(name), "there are two inputs named `{name}`");
        Ok(())
    }

    fn check_bound(&self, variables: Vec<Dim>) -> Result<()> {
        for variable in variables {
            match variable.name().and_then(|name| self.sizes.get(name)) {
                Some(bound) => ensure!(
                    *bound == variable,
                    "`{variable}` is both a dimension and an `int` input"
                ),
                None => bail!("the dimension `{variable}` is not the length of any input's axis"),
            }
        }
        Ok(())
    }
}

impl Builder {
    /// The next input: an array. A [`Dim::named`] in its shape is known only at call time.
    pub fn input(&mut self, name: &str, ty: Type) -> Result<Value> {
        self.located(|b| {
            b.signature.check_unused(name)?;
            // Its text has to spell it out, since it may name a dimension that is new.
            ensure!(
                ty.shape.iter().all(|length| length.weight() <= MAX_FORMULA),
                "the formula for an input's length is above the limit of {MAX_FORMULA} terms"
            );
            let named = || ty.shape.iter().filter_map(|length| Some((length.name()?, length)));
            for (name, length) in named() {
                let agrees = b.signature.sizes.get(name).is_none_or(|bound| bound == length);
                ensure!(agrees, "`{name}` is both a dimension and an `int` input");
            }
            let value =
                b.push(Op::Input { position: b.signature.positions, ty: ty.clone() }, &[])?;
            b.signature.sizes.extend(named().map(|(name, length)| (name.clone(), length.clone())));
            b.signature.declare(name, Some(ty));
            b.name(value, name);
            Ok(value)
        })
    }

    /// The next input: an integer, which may stand wherever a [`Dim`] does.
    pub fn int_input(&mut self, name: &str) -> Result<Dim> {
        self.located(|b| {
            b.signature.check_unused(name)?;
            let is_new = !b.signature.sizes.contains_key(name);
            ensure!(is_new, "`{name}` is both a dimension and an `int` input");
            b.signature.sizes.insert(name.into(), Dim::integer(name));
            b.signature.declare(name, None);
            Ok(Dim::integer(name))
        })
    }

    /// A nameless input at the next position, for a scratch graph. From here on equal nodes are
    /// one, and an op that does nothing returns its operand.
    pub(crate) fn placeholder(&mut self, ty: Type) -> Value {
        self.shares = true;
        let position = self.signature.positions;
        self.signature.positions += 1;
        self.graph.push_typed(Op::Input { position, ty: ty.clone() }, &[], ty)
    }

    /// The program with these outputs, less the values that they do not need.
    ///
    /// Fails if it uses a named dimension that is not the length of any input's axis.
    pub fn finish(&self, outputs: &[Value]) -> Result<Program> {
        let checks = self.assertions.iter().map(|assertion| assertion.holds);
        let roots: Vec<Value> = outputs.iter().copied().chain(checks).collect();
        roots.iter().try_for_each(|&root| self.type_of(root).map(drop))?;
        let (graph, mut new_roots) = self.live_graph(&roots);
        let checks = new_roots.split_off(outputs.len());
        let assertions = self.assertions.iter().zip(checks);
        let program = Program {
            inputs: self.signature.inputs.clone(),
            graph,
            outputs: new_roots,
            requirements: self.requirements.clone(),
            assertions: assertions.map(|(old, holds)| Assertion { holds, ..old.clone() }).collect(),
        };
        self.check_sizes_are_bound(&program).map_err(|error| error.at(self.span))?;
        Ok(program)
    }

    /// What `roots` need, without aliases and with equal nodes merged; and their values in it.
    fn live_graph(&self, roots: &[Value]) -> (Graph, Vec<Value>) {
        let needed = self.graph.needed_by(roots.iter().copied());
        let mut live = Graph::default();
        let mut new: Vec<Value> = self.graph.values().collect();
        // Inputs first, as the text of the program has them.
        let mut order: Vec<Value> = self.graph.values().filter(|v| needed[v.index()]).collect();
        order.sort_by_key(|&value| !matches!(self.graph[value].op, Op::Input { .. }));
        for value in order {
            let Node { op, operands } = &self.graph[value];
            let operands: SmallVec<[Value; 4]> = operands.iter().map(|v| new[v.index()]).collect();
            let copy = match self.aliases.contains(&value) {
                true => operands[0],
                false => live.push_typed(op.clone(), &operands, self.ty(value).clone()),
            };
            live.note_origin(copy, self.graph.origin(value));
            new[value.index()] = copy;
        }
        (live, roots.iter().map(|root| new[root.index()]).collect())
    }

    fn check_sizes_are_bound(&self, program: &Program) -> Result<()> {
        let mut seen = FxHashSet::default();
        let mut check = |dim: &Dim| {
            if dim.known().is_some() || !seen.insert(dim.clone()) {
                return Ok(());
            }
            let variables = dim.variables(|part| seen.contains(part));
            seen.extend(dim.shared_parts(|part| seen.contains(part)).into_iter().cloned());
            self.signature.check_bound(variables)
        };
        for value in program.graph.values() {
            let attributes = program.graph[value].op.attribute_dims();
            let mut dims = program.graph.ty(value).shape.iter().chain(attributes);
            dims.try_for_each(&mut check).map_err(|e| e.at(program.graph.origin(value).span))?;
        }
        let input_types = program.inputs.iter().filter_map(|input| input.ty.as_ref());
        let required = program.requirements.iter().flat_map(|each| cond_dims(&each.cond));
        input_types.flat_map(Type::shape).chain(required).try_for_each(check)
    }
}

fn cond_dims(cond: &Cond) -> Vec<&Dim> {
    match cond {
        Cond::Known(_) => Vec::new(),
        Cond::Zero(dim) | Cond::NotNegative(dim) => vec![dim],
        Cond::All(parts) | Cond::Any(parts) => parts.iter().flat_map(cond_dims).collect(),
    }
}
