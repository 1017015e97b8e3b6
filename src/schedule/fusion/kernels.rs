//! The kernels that `mx.compile` makes of the calls, at typical sizes.
//!
//! It grows each kernel from its root, depth first. An op joins when the last of its users has
//! joined. A broadcast with other users too is duplicated, and the duplicate joins.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::{MAX_DEPTH, MAX_INPUTS};
use crate::ir::Dim;
use crate::schedule::{Call, Calls, Class, StepId};

/// A position among the nodes. The first ones stand for the steps at the same positions.
type NodeId = usize;

/// A node of MLX's graph, which has a broadcast wherever an operand lacks its user's shape.
#[derive(Clone)]
struct Node {
    class: Class,
    inputs: SmallVec<[NodeId; 3]>,
    /// Equal shapes have equal numbers.
    shape: usize,
    on_cpu: bool,
    is_output: bool,
    uses: usize,
    /// The root of the kernel that it is in.
    root: Option<NodeId>,
}

/// For each step, the last step of its kernel. That is the step itself unless it is elementwise
/// and fused into a user.
pub(in crate::schedule) fn kernel_roots(calls: &Calls) -> Vec<StepId> {
    let mut kernel = Kernel { nodes: nodes(calls), ..Kernel::default() };
    let mut roots: Vec<StepId> = (0..calls.steps.len()).collect();
    for (id, step) in calls.steps.iter().enumerate().rev() {
        if step.is_elementwise() {
            roots[id] = kernel.nodes[id].root.unwrap_or_else(|| kernel.grow_from(id));
        }
    }
    roots
}

/// The steps, in order, of each kernel that reads and writes more than `most` arrays.
pub(crate) fn crowded_kernels(calls: &Calls, most: usize) -> Vec<Vec<StepId>> {
    let mut kernel = Kernel { nodes: nodes(calls), ..Kernel::default() };
    let is_in_text = |id: NodeId| {
        calls.steps.get(id).is_some_and(|step| matches!(step.call, Call::Scalar(_) | Call::Size(_)))
    };
    let mut crowded = Vec::new();
    for (id, step) in calls.steps.iter().enumerate().rev() {
        if !step.is_elementwise() || kernel.nodes[id].root.is_some() {
            continue;
        }
        kernel.grow_from(id);
        let Kernel { nodes, members, .. } = &kernel;
        let inputs = members.iter().flat_map(|&member| nodes[member].inputs.iter().copied());
        let read = inputs.filter(|&input| nodes[input].root != Some(id) && !is_in_text(input));
        let written = members.iter().copied().filter(|&x| x == id || nodes[x].is_output);
        if read.chain(written).collect::<FxHashSet<_>>().len() > most {
            let mut steps = members.clone();
            steps.retain(|&member| member < calls.steps.len());
            steps.sort_unstable();
            crowded.push(steps);
        }
    }
    crowded
}

fn nodes(calls: &Calls) -> Vec<Node> {
    let mut shapes: FxHashMap<SmallVec<[i64; 4]>, usize> = FxHashMap::default();
    let mut nodes: Vec<Node> = Vec::with_capacity(2 * calls.steps.len());
    for step in &calls.steps {
        let next = shapes.len();
        let shape = *shapes.entry(step.ty.shape.iter().map(Dim::typical).collect()).or_insert(next);
        nodes.push(Node {
            class: step.call.class(),
            inputs: SmallVec::new(),
            shape,
            on_cpu: step.on_cpu,
            is_output: false,
            uses: 0,
            root: None,
        });
    }

    // Each step's node, which for a broadcast may be its operand's or an equal broadcast.
    let mut node_of: Vec<NodeId> = (0..nodes.len()).collect();
    let mut broadcasts: FxHashMap<(NodeId, usize, bool), NodeId> = FxHashMap::default();
    for (id, step) in calls.steps.iter().enumerate() {
        let Node { class, shape, on_cpu, .. } = nodes[id];
        for &operand in &step.operands {
            let mut input = node_of[operand];
            let broadcasts_operand = class == Class::Elementwise || class == Class::Broadcast;
            if broadcasts_operand && nodes[input].shape != shape {
                input = *broadcasts.entry((input, shape, on_cpu)).or_insert_with(|| {
                    nodes[input].uses += 1;
                    let (class, inputs) = (Class::Broadcast, smallvec![input]);
                    nodes.push(Node { class, inputs, ..nodes[id] });
                    nodes.len() - 1
                });
            }
            if class == Class::Broadcast {
                node_of[id] = input;
            } else {
                nodes[input].uses += 1;
                nodes[id].inputs.push(input);
            }
        }
    }
    calls.roots.iter().for_each(|&root| nodes[node_of[root]].is_output = true);
    nodes
}

/// The kernel that is being grown.
#[derive(Default)]
struct Kernel {
    nodes: Vec<Node>,
    root: NodeId,
    members: Vec<NodeId>,
    /// How many of a node's uses are by members.
    uses_inside: FxHashMap<NodeId, usize>,
    /// What counts against [`MAX_INPUTS`]: the inputs so far, and the program's outputs.
    buffers: FxHashSet<NodeId>,
}

impl Kernel {
    fn grow_from(&mut self, root: NodeId) -> NodeId {
        self.root = root;
        self.members.clear();
        self.uses_inside.clear();
        self.buffers.clear();
        self.visit(root, 0);
        root
    }

    fn visit(&mut self, id: NodeId, depth: usize) {
        let (node, root) = (&self.nodes[id], &self.nodes[self.root]);
        if node.root.is_some() {
            return;
        }
        let fits = depth < MAX_DEPTH
            && (node.class == Class::Elementwise || node.class == Class::Broadcast)
            && node.on_cpu == root.on_cpu
            && (!node.is_output || node.shape == root.shape);
        let is_shared = depth > 0 && self.uses_inside[&id] < node.uses;
        if fits && !is_shared {
            self.join(id, depth);
        } else if fits && node.class == Class::Broadcast && self.buffers.len() < MAX_INPUTS {
            let duplicate = self.duplicate(id);
            self.join(duplicate, depth);
        } else {
            self.buffers.insert(id);
        }
    }

    fn join(&mut self, id: NodeId, depth: usize) {
        if self.nodes[id].is_output {
            self.buffers.insert(id);
        } else {
            self.buffers.remove(&id);
        }
        if self.buffers.len() >= MAX_INPUTS {
            return;
        }
        self.nodes[id].root = Some(self.root);
        self.members.push(id);
        for &input in &self.nodes[id].inputs {
            *self.uses_inside.entry(input).or_default() += 1;
        }
        for position in 0..self.nodes[id].inputs.len() {
            self.visit(self.nodes[id].inputs[position], depth + 1);
        }
    }

    /// Gives the members a broadcast of their own in place of this one.
    fn duplicate(&mut self, id: NodeId) -> NodeId {
        let (duplicate, uses) = (self.nodes.len(), self.uses_inside.remove(&id).unwrap_or(0));
        self.nodes.push(Node { uses, is_output: false, ..self.nodes[id].clone() });
        self.nodes[id].uses -= uses;
        let source = self.nodes[id].inputs[0];
        self.nodes[source].uses += 1;
        for &member in &self.members {
            for input in self.nodes[member].inputs.iter_mut().filter(|input| **input == id) {
                *input = duplicate;
            }
        }
        duplicate
    }
}
