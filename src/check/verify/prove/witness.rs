//! Turns a failed proof into a counterexample, if the reference interpreter agrees that it is one.
//!
//! z3 supplies the lengths and the integers. Floats come from a list of awkward ones, since a float
//! of a model need not be one of the machine.

use std::sync::Arc;

use fastrand::Rng;

use super::encode::{Detail, Model, Query, Question, query};
use super::instances::{Instance, Meaning};
use super::solver::{Answer, Products, Solver};
use crate::error::Result;
use crate::ir::interpret::{Closeness, compare, evaluate};
use crate::ir::{DType, Graph, Op, Origin, Program, Scalar, Sizes, Tensor, Type, Value};

/// Counterexamples are sought with unknowns up to each of these sizes in turn.
const BOUNDS: [i128; 3] = [2, 5, 48];

/// How many ways of filling the arrays are tried, and how many elements they may have in all.
const FILLINGS: usize = 200;
const MAX_ELEMENTS: usize = 1 << 17;

const AWKWARD: [f64; 10] =
    [f64::NAN, -0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY, 1.0, -1.0, 0.5, -2.5, 2.0];

/// Arrays on which the two sides of a rule differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Counterexample {
    /// A program without inputs, whose outputs are the left side and, if it is valid, the right.
    pub program: String,
    pub difference: String,
}

/// An element that z3 chose: the array, the position and the value.
type Chosen = (Value, Vec<i128>, i128);

pub(super) fn search(
    solver: &mut Solver,
    instance: &Instance,
    question: Question,
    model: Model,
) -> Result<Option<Counterexample>> {
    // Without the model's arithmetic z3 still finds lengths at which the sides may differ.
    let models = if model == Model::Uninterpreted {
        vec![model]
    } else {
        vec![Model::Reals, Model::Uninterpreted]
    };
    for model in models {
        let Some(query) = query(instance, question, model, Detail::Whole) else { continue };
        for bound in BOUNDS {
            let Some((sizes, chosen)) = solve(solver, &query, bound)? else { continue };
            let varies = instance.side.numbers.iter().any(|n| n.meaning != Meaning::Itself);
            let stand_ins = AWKWARD.iter().filter(|_| varies).map(|&number| Some(number.into()));
            for stand_in in [None].into_iter().chain(stand_ins) {
                let Some(concrete) = instance.at(&sizes, stand_in) else { continue };
                let renamed = |(array, position, value): &Chosen| {
                    let same = |&own: &Value| {
                        concrete.applied.graph[own].op.name() == "input"
                            && concrete.variable_of(own) == instance.variable_of(*array)
                    };
                    Some((concrete.applied.graph.values().find(same)?, position.clone(), *value))
                };
                let chosen: Vec<Chosen> = chosen.iter().filter_map(renamed).collect();
                if let Some(found) = confirm(&concrete, &chosen) {
                    return Ok(Some(found));
                }
            }
        }
    }
    Ok(None)
}

fn solve(solver: &mut Solver, query: &Query, bound: i128) -> Result<Option<(Sizes, Vec<Chosen>)>> {
    let unknowns = query.unknowns.iter().map(|(_, term)| &**term);
    let bounded = |term| format!("(assert (<= (- {bound}) {term} {bound}))\n");
    let text = query.text.clone() + &unknowns.clone().map(bounded).collect::<String>();
    let reads = query.reads.iter().flat_map(|(_, terms)| terms).map(|term| &**term);
    let wanted: Vec<&str> = unknowns.chain(reads).collect();
    let Answer::Sat(values) = solver.check(&text, Products::Real, &wanted)? else {
        return Ok(None);
    };
    let mut values = values.into_iter();
    let sizes =
        query.unknowns.iter().zip(&mut values).map(|((name, _), n)| (name.clone(), n as i64));
    let sizes = sizes.collect();
    let chosen = query.reads.iter().filter_map(|(array, terms)| {
        Some((*array, values.by_ref().take(terms.len() - 1).collect(), values.next()?))
    });
    Ok(Some((sizes, chosen.collect())))
}

fn confirm(instance: &Instance, chosen: &[Chosen]) -> Option<Counterexample> {
    let graph = &instance.applied.graph;
    let size = |value| Some(graph.ty(value).known_shape()?.iter().product::<usize>());
    let elements = graph.values().map(size).sum::<Option<usize>>()?;
    let arrays: Vec<Value> =
        graph.values().filter(|&value| matches!(graph[value].op, Op::Input { .. })).collect();
    let mut rng = Rng::with_seed(0);
    (0..FILLINGS.min(MAX_ELEMENTS / elements.max(1))).find_map(|round| {
        let fill = |&array: &Value| {
            let own = chosen.iter().filter(|(own, ..)| *own == array && round % 2 == 0);
            filled(instance, graph.ty(array), own, array.index(), round / 2, &mut rng)
        };
        let tensors: Vec<Tensor> = arrays.iter().map(fill).collect::<Option<_>>()?;
        let difference = difference(instance, &tensors)?;
        Some(Counterexample {
            program: program(instance, &arrays, tensors)?.to_string(),
            difference,
        })
    })
}

/// The first rounds give numbers that are easy to follow, and the later ones awkward numbers.
fn filled<'a>(
    instance: &Instance,
    ty: &Type,
    chosen: impl Iterator<Item = &'a Chosen>,
    serial: usize,
    round: usize,
    rng: &mut Rng,
) -> Option<Tensor> {
    let shape = ty.known_shape()?;
    let written = &instance.reading().numbers;
    let float = |rng: &mut Rng| match rng.u8(..4) {
        0 | 1 => AWKWARD[rng.usize(..AWKWARD.len())],
        2 if !written.is_empty() => written[rng.usize(..written.len())].real(),
        // Rounding counts against a bit-exact rule alone.
        _ if instance.rule().exact => (rng.f64() - 0.5) * 10f64.powi(rng.i32(-2..4)),
        _ => rng.i32(-8..=8).into(),
    };
    let element = |at: usize| match (ty.dtype, ty.dtype.integer_range()) {
        (DType::Bool, _) => rng.bool().into(),
        (_, Some(_)) if round == 0 && ty.dtype.is_index() => Scalar::Int(0),
        _ if round == 0 => Scalar::Int((10 * serial + at + 1) as i128),
        (_, Some(range)) if round % 8 == 7 => {
            Scalar::Int([*range.start(), *range.end(), 1][rng.usize(..3)])
        }
        (_, Some(_)) => Scalar::Int(rng.i128(-(round as i128 % 4)..=round as i128 % 4)),
        (DType::Complex64, _) => Scalar::Complex(float(rng) as f32, float(rng) as f32),
        _ => float(rng).into(),
    };
    let mut elements: Vec<Scalar> = (0..shape.iter().product()).map(element).collect();
    for (_, position, value) in chosen {
        let mut axes = position.iter().zip(&shape);
        let flat = axes.try_fold(0, |outer, (&k, &length)| {
            usize::try_from(k).ok().filter(|&k| k < length).map(|k| outer * length + k)
        });
        if let Some(element) = flat.and_then(|flat| elements.get_mut(flat)) {
            *element = Scalar::Int(*value);
        }
    }
    Tensor::new(ty.dtype, &shape, elements).ok()
}

/// How the right side differs from the left, if the left is valid.
fn difference(instance: &Instance, tensors: &[Tensor]) -> Option<String> {
    let inputs: Vec<Option<&Tensor>> = tensors.iter().map(Some).collect();
    let run = |root| evaluate(&instance.applied.graph, &[root], &inputs, &Sizes::new());
    let expected = run(instance.left).ok()?;
    let closeness = if instance.rule().exact { Closeness::Exact } else { Closeness::Tolerant };
    let found =
        instance.applied.right.clone().and_then(|root| run(root).map_err(|e| e.to_string()));
    match found {
        Ok(found) => compare(&expected[0], &found[0], closeness).err().map(|e| e.to_string()),
        Err(cause) => Some(format!("the right side is not valid: {cause}")),
    }
}

fn program(instance: &Instance, arrays: &[Value], tensors: Vec<Tensor>) -> Option<Program> {
    let mut graph = Graph::default();
    let mut constants = Vec::new();
    for (&array, tensor) in arrays.iter().zip(tensors) {
        let constant = graph.push_distinct(Op::Constant(Arc::new(tensor)), &[]).ok()?;
        let name = instance.variable_of(array).map(|name| name.trim_start_matches('?').into());
        graph.note_origin(constant, &Origin { name, span: None });
        constants.push(constant);
    }
    let roots: Vec<Value> =
        [instance.left].into_iter().chain(instance.applied.right.clone()).collect();
    let outputs = graph.import(&instance.applied.graph, &roots, |op| match op {
        Op::Input { position, .. } => constants.get(*position).copied(),
        _ => None,
    });
    for (&output, name) in outputs.iter().zip(["left", "right"]) {
        graph.note_origin(output, &Origin { name: Some(name.into()), span: None });
    }
    Some(Program { graph, outputs, ..Program::empty() })
}
