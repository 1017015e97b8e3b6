//! Divides a graph into generated kernels, and decides what they store and what they recompute.

mod bundles;
mod facts;
mod forms;
mod partition;
mod rounding;
mod stretches;

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Graph, Op, Scalar, Type, Value};
use crate::kernel::{Bundle, Dialect, Kind, Region};
use crate::mlx::cost::Work;
use crate::mlx::{Target, cost::Rates};
pub(crate) use forms::reformed;

/// How kernels are to be generated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Generator {
    pub dialect: Dialect,
    /// Whether a kernel must give the bits that MLX's own ops give.
    pub exact: bool,
    /// Whether a host is to launch them itself, and so can leave no op to MLX.
    pub without_mlx: bool,
}

/// The generated kernels of a graph.
#[derive(Clone, Debug, Default)]
pub(crate) struct Kernels {
    pub all: Vec<Generated>,
    /// Whether nothing tells equal floats apart: the code is neither exact nor differentiable.
    pub may_reorder_ties: bool,
    makers: FxHashMap<Value, (usize, usize)>,
}

impl Kernels {
    /// The graph's sizes must all be known.
    pub fn of(graph: &Graph, roots: &[Value], target: &Target, generator: Generator) -> Kernels {
        let rates = Rates::blended(target);
        let facts = facts::of_all(graph, roots, generator, &rates);
        let max_buffers = generator.dialect.max_buffers();
        let mut sections = partition::partition(graph, roots, &facts, &rates, max_buffers);
        rounding::mark(graph, &facts, generator.exact, &mut sections);
        stretches::keep_those_that_help(graph, &mut sections);
        let all = bundles::bundles(graph, &facts, sections, generator, &rates);
        let mut makers = FxHashMap::default();
        for (kernel, generated) in all.iter().enumerate() {
            let results = generated.results.iter().enumerate();
            makers.extend(results.map(|(position, &(result, _))| (result, (kernel, position))));
        }
        Kernels { all, may_reorder_ties: !generator.exact, makers }
    }

    /// What must be in memory for the value to be made, by a kernel or else by its own op.
    pub fn operands<'a>(&'a self, graph: &'a Graph, value: Value) -> &'a [Value] {
        self.maker(value).map_or(&graph[value].operands, |(kernel, _)| &self.all[kernel].operands)
    }

    /// The kernel that stores the value, and the position of that result.
    pub fn maker(&self, value: Value) -> Option<(usize, usize)> {
        self.makers.get(&value).copied()
    }
}

/// The ops that one generated kernel computes.
#[derive(Clone, Debug)]
pub(crate) struct Generated {
    pub dialect: Dialect,
    /// Operands first. A value that is recomputed is a member of several kernels.
    pub members: Vec<Value>,
    /// What it reads from memory, each value once.
    pub operands: Vec<Value>,
    /// How it is given those.
    pub arguments: Vec<Argument>,
    /// The members that it stores.
    pub results: Vec<(Value, Ending)>,
    pub work: Work,
    sections: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Argument {
    pub value: Value,
    /// If there is one, the kernel gets only these elements of the flattened value.
    pub stretch: Option<Range<i64>>,
}

impl Argument {
    fn ty(&self, graph: &Graph) -> Type {
        let whole = graph.ty(self.value);
        self.stretch
            .as_ref()
            .map_or(whole.clone(), |own| Type::new(whole.dtype, [own.end - own.start]))
    }
}

/// A part of a kernel with loops and blocks of its own. Most kernels have one.
#[derive(Clone, Debug, Default)]
struct Section {
    members: Vec<Value>,
    operands: Vec<Argument>,
    results: Vec<(Value, Ending)>,
    /// The members that are 16-bit floats and may not keep more digits than that.
    rounded: Vec<Value>,
    kind: Kind,
    /// Tasks run in falling order of this, so a result may join only a section of a greater depth
    /// than its users'. That keeps the schedule free of cycles.
    depth: u32,
    /// Without the launch.
    work: Work,
}

/// Why a kernel stores a value, where it could have gone on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Output,
    /// This op of MLX's reads it.
    Call(Value),
    /// To recompute it for each use would cost more.
    Shared,
    /// It is a long reduction or a scatter, whose loops its users do not share.
    OwnLoops,
    /// The kernel of its user has no room for it.
    Full,
}

impl Generated {
    /// The kernel's ops as graphs of their own.
    pub fn bundle(&self, graph: &Graph) -> Bundle {
        let position = |operand: &Argument| self.arguments.iter().position(|own| own == operand);
        let region = |section: &Section| {
            (section.region(graph), section.operands.iter().filter_map(position).collect())
        };
        Bundle {
            operands: self.arguments.iter().map(|argument| argument.ty(graph)).collect(),
            regions: self.sections.iter().map(region).collect(),
        }
    }
}

impl Section {
    fn region(&self, graph: &Graph) -> Region {
        let (mut own, mut copies) = (Graph::default(), FxHashMap::default());
        for (position, &Argument { value: operand, .. }) in self.operands.iter().enumerate() {
            let ty = graph.ty(operand).clone();
            copies.insert(operand, own.push_typed(Op::Input { position, ty: ty.clone() }, &[], ty));
        }
        for &member in &self.members {
            // What is neither an operand nor a member is empty, and only its shape counts.
            let mut copy = |operand: &Value| {
                copies.get(operand).copied().unwrap_or_else(|| {
                    let ty = graph.ty(*operand).clone();
                    let value = Scalar::from(0).cast(ty.dtype);
                    own.push_typed(Op::Full { value, ty: ty.clone() }, &[], ty)
                })
            };
            let operands: SmallVec<[Value; 4]> =
                graph[member].operands.iter().map(&mut copy).collect();
            let ty = graph.ty(member);
            let mut copy = own.push_typed(graph[member].op.clone(), &operands, ty.clone());
            if self.rounded.binary_search(&member).is_ok() {
                copy = own.push_typed(Op::Cast(ty.dtype), &[copy], ty.clone());
            }
            copies.insert(member, copy);
        }
        let results = self.results.iter().map(|(result, _)| copies[result]).collect();
        let buffer = |x: &Argument| (x.ty(graph), x.stretch.as_ref().map_or(0, |own| own.start));
        let buffers = self.operands.iter().map(buffer).collect();
        Region { graph: own, buffers, results, kind: self.kind.clone() }
    }
}

/// The values that are made one by one or as a kernel's results, operands first. The results of
/// one kernel are adjacent.
pub(crate) fn order(graph: &Graph, roots: &[Value], kernels: &Kernels) -> Vec<Value> {
    let operands = |value: Value| kernels.operands(graph, value);
    let (mut is_needed, mut pending) = (vec![false; graph.len()], roots.to_vec());
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_needed[value.index()], true) {
            pending.extend(operands(value));
        }
    }

    let (mut order, mut is_done) = (Vec::new(), vec![false; graph.len()]);
    pending.extend(graph.values().rev().filter(|value| is_needed[value.index()]));
    while let Some(&value) = pending.last() {
        let count = pending.len();
        pending.extend(operands(value).iter().rev().filter(|operand| !is_done[operand.index()]));
        if pending.len() > count {
            continue;
        }
        pending.pop();
        let own = [(value, Ending::Output)];
        let made =
            kernels.maker(value).map_or(&own[..], |(kernel, _)| &kernels.all[kernel].results);
        for &(result, _) in made {
            if !std::mem::replace(&mut is_done[result.index()], true) {
                order.push(result);
            }
        }
    }
    order
}
