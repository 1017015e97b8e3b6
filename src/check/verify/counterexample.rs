//! A failed instance, as a program that can be run.

use std::{fmt, sync::Arc};

use super::data::Inputs;
use super::instance::{Backend, Instance, Mismatch, Outcome};
use crate::front::text::show_values;
use crate::ir::{Graph, Op, Origin, Program, Scalar, Tensor, Value};

/// The most elements that shrinking tries to simplify.
const MAX_SIMPLIFIED: usize = 256;

/// The most elements that it computes again for that, over all tries.
const MAX_RECOMPUTED: usize = 1 << 17;

/// Inputs on which the two sides of a rule differ.
#[derive(Clone, Debug)]
pub(crate) struct Counterexample {
    pub cause: String,
    /// It has no inputs. Its outputs are the left side and, if that is valid, the right side.
    pub program: String,
    pub expected: String,
    pub found: String,
}

impl Counterexample {
    pub(super) fn new(instance: &Instance, mismatch: Mismatch, backend: Option<Backend>) -> Self {
        let mismatch = simplify(&mismatch.inputs.clone(), mismatch, |inputs| {
            match instance.compare(inputs, backend) {
                Outcome::Differs(mismatch) => Some(mismatch),
                Outcome::Void | Outcome::Agrees => None,
            }
        });
        let Mismatch { inputs, expected, found } = mismatch;
        let cause = match &found {
            Err(_) if instance.right.is_err() => "the right side is not a valid program",
            Err(_) => "the right side fails where the left does not",
            Ok(found) if found.dtype() != expected.dtype() => "the dtypes differ",
            Ok(found) if found.shape() != expected.shape() => "the shapes differ",
            Ok(_) if instance.exact && is_near(instance, &inputs, backend) => {
                "the bits differ, and the rule is marked `:exact true`"
            }
            Ok(_) => "the values differ",
        };
        Counterexample {
            cause: cause.into(),
            program: closed(&instance.graph, &instance.roots(), &inputs).to_string(),
            expected: show(&expected),
            found: found.map_or_else(|error| error.message().into(), |found| show(&found)),
        }
    }
}

/// Whether the instance would pass if it were not marked exact.
fn is_near(instance: &Instance, inputs: &Inputs, backend: Option<Backend>) -> bool {
    let lax = Instance { exact: false, ..instance.clone() };
    matches!(lax.compare(inputs.clone(), backend), Outcome::Agrees)
}

/// The program, with the values as comments.
impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counterexample { cause, program, expected, found } = self;
        writeln!(f, "; counterexample: {cause}\n{program}; expected (left): {expected}")?;
        writeln!(f, "; found (right):   {found}")
    }
}

pub(super) fn show(tensor: &Tensor) -> String {
    format!("{} {}", tensor.ty(), show_values(tensor))
}

/// Makes as many elements as it can 0, 1 or 2, while `fails` still finds a failure.
pub(super) fn simplify<T>(
    inputs: &Inputs,
    mut failure: T,
    fails: impl Fn(Inputs) -> Option<T>,
) -> T {
    let mut inputs = inputs.clone();
    let count = |input: &Option<Tensor>| input.as_ref().map_or(0, |tensor| tensor.words().len());
    let places = inputs.iter().enumerate().flat_map(|(k, x)| (0..count(x)).map(move |at| (k, at)));
    let affordable = MAX_RECOMPUTED / inputs.iter().map(count).sum::<usize>().max(1);
    for (position, at) in places.take(MAX_SIMPLIFIED.min(affordable)).collect::<Vec<_>>() {
        let Some(tensor) = inputs[position].clone() else { continue };
        let simple = [0, 1, 2].map(|number| Scalar::Int(number).cast(tensor.dtype()).to_word());
        for word in simple.into_iter().take_while(|&word| word != tensor.words()[at]) {
            let (mut simpler, mut words) = (inputs.clone(), tensor.words().to_vec());
            words[at] = word;
            simpler[position] =
                Some(Tensor::from_words(tensor.dtype(), tensor.shape().into(), words));
            if let Some(still) = fails(simpler.clone()) {
                (inputs, failure) = (simpler, still);
                break;
            }
        }
    }
    failure
}

/// The program that computes the sides from constants.
fn closed(open: &Graph, sides: &[Value], inputs: &Inputs) -> Program {
    let mut graph = Graph::default();
    for value in open.values() {
        let op = match &open[value].op {
            Op::Input { position, .. } => inputs[*position].clone().map(Arc::new).map(Op::Constant),
            _ => None,
        };
        // Distinct, so that equal inputs keep their own names, and every value its position.
        let op = op.unwrap_or_else(|| open[value].op.clone());
        if let Ok(copy) = graph.push_distinct(op, &open[value].operands) {
            graph.note_origin(copy, open.origin(value));
        }
    }
    for (&side, name) in sides.iter().zip(["left", "right"]) {
        graph.note_origin(side, &Origin { name: Some(name.into()), span: None });
    }
    Program { graph, outputs: sides.to_vec(), ..Program::empty() }
}
