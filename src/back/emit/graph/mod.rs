//! An extracted program as a graph for people and tools: each op with what MLX makes of it.

mod dot;
mod json;
mod kernels;

use std::sync::Arc;

use super::python_with_lines;
use crate::back::plan::Plan;
use crate::front::text::reader::clipped;
use crate::front::text::spell;
use crate::ir::{Graph, Op, Program, Type, Value};
use crate::mlx::cost::Work;
use crate::mlx::{Hazard, Layout};
use crate::schedule::{Schedule, Task, TaskKind};
use kernels::ListedKernel;

/// The most characters in a label.
const MAX_LABEL: usize = 60;

#[derive(Clone, Debug)]
pub(crate) struct Listing {
    /// Operands before their users. Each refers to others by their position here.
    pub ops: Vec<Listed>,
    pub tasks: Vec<Task>,
    pub kernels: Vec<ListedKernel>,
    pub outputs: Vec<usize>,
    pub assertions: Vec<usize>,
    /// The emitted module.
    pub python: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Listed {
    pub op: Op,
    pub operands: Vec<usize>,
    pub ty: Type,
    pub name: Option<Arc<str>>,
    pub role: Role,
    /// The last op of the first task that computes it; itself unless it is fused into a user.
    pub kernel: usize,
    /// Whether it is the result of a task, and not only computed inside one.
    pub is_stored: bool,
    /// In elements, at typical sizes.
    pub strides: Vec<i64>,
    /// That of the task that it ends, and of the copies made for that task.
    pub work: Work,
    /// How many operands are copied first: a base that is still needed, or a reversed view.
    pub operand_copies: usize,
    pub hazards: Vec<Hazard>,
    pub source_line: Option<u32>,
    /// The lines of the emitted module that compute it, from 1.
    pub emitted_lines: Vec<usize>,
}

/// What an op does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    Constant,
    /// Only changes strides.
    View,
    /// Moves elements to a new place.
    Copy,
    /// May share a fused kernel.
    Elementwise,
    Compute,
}

impl Role {
    fn of(op: &Op, task: TaskKind) -> Role {
        use Op::*;
        match op {
            Input { .. } => Role::Input,
            Full { .. } | Constant(_) | Size { .. } => Role::Constant,
            Unary(_) | Binary(_) | Where | Cast(_) => Role::Elementwise,
            Broadcast(_) | Reshape(_) | Transpose(_) | Flip(_) | Slice(_) | Strided { .. } => {
                if task == TaskKind::Copy {
                    Role::Copy
                } else {
                    Role::View
                }
            }
            SliceGrad { .. } | Update { .. } | Gather { .. } | Scatter { .. } => Role::Copy,
            TakeAlong { .. } | Pad { .. } | Concatenate { .. } | Roll { .. } => Role::Copy,
            Arange { .. } | Reduce { .. } | Scan(_) | Matmul | Opaque { .. } => Role::Compute,
            Sort(_) => Role::Compute,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Role::Input => "input",
            Role::Constant => "constant",
            Role::View => "view",
            Role::Copy => "copy",
            Role::Elementwise => "elementwise",
            Role::Compute => "compute",
        }
    }
}

impl Listing {
    /// Lists a program that has no unused op, given the schedule and the plan that were made of it.
    pub fn of(program: &Program, schedule: &Schedule, plan: &Plan) -> Listing {
        let graph = &program.graph;
        let mut ops: Vec<Listed> = graph.values().map(|value| Listed::new(graph, value)).collect();
        let (mut copies, mut is_placed) = (Work::default(), vec![false; graph.len()]);
        for task in &schedule.tasks {
            let Some(last) = task.members.last().map(|last| last.index()) else {
                copies += task.work;
                continue;
            };
            for member in &task.members {
                if std::mem::replace(&mut is_placed[member.index()], true) {
                    continue;
                }
                let listed = &mut ops[member.index()];
                (listed.kernel, listed.role) = (last, Role::of(&listed.op, task.kind));
            }
            for (result, layout) in &task.results {
                let listed = &mut ops[result.index()];
                listed.is_stored = true;
                listed.strides = layout.axes.iter().map(|axis| axis.stride).collect();
            }
            ops[last].operand_copies += copies.kernels() as usize;
            ops[last].work += task.work + std::mem::take(&mut copies);
        }
        let (python, lines) = python_with_lines(plan);
        for (step, line) in plan.steps.iter().zip(lines) {
            ops[step.value.index()].emitted_lines.push(line);
        }
        for workaround in &plan.workarounds {
            let hazards = &mut ops[workaround.value.index()].hazards;
            if !hazards.contains(&workaround.hazard) {
                hazards.push(workaround.hazard);
            }
        }
        for op in &mut ops {
            op.emitted_lines.sort_unstable();
            op.emitted_lines.dedup();
        }
        Listing {
            ops,
            tasks: schedule.tasks.clone(),
            kernels: kernels::list(graph, schedule, plan),
            outputs: program.outputs.iter().map(|output| output.index()).collect(),
            assertions: program.assertions.iter().map(|check| check.holds.index()).collect(),
            python,
        }
    }

    pub fn work(&self) -> Work {
        self.tasks.iter().map(|task| task.work).sum()
    }

    /// The op and its attributes, in a few words.
    pub fn label(&self, listed: &Listed) -> String {
        match (&listed.op, &listed.name) {
            (Op::Input { .. }, Some(name)) => clipped(name, MAX_LABEL),
            _ => clipped(&self.spell(listed, |_| String::new()), MAX_LABEL),
        }
    }

    fn spell(&self, listed: &Listed, mention: impl Fn(usize) -> String) -> String {
        let texts: Vec<String> = listed.operands.iter().map(|&operand| mention(operand)).collect();
        let types = listed.operands.iter().map(|&operand| &self.ops[operand].ty);
        let operands: Vec<_> = texts.iter().map(String::as_str).zip(types).collect();
        spell(&listed.op, &operands, &listed.ty)
    }
}

impl Listed {
    /// The op before any task has named it.
    fn new(graph: &Graph, value: Value) -> Listed {
        let (node, origin) = (&graph[value], graph.origin(value));
        let dense = Layout::dense(graph.ty(value));
        Listed {
            op: node.op.clone(),
            operands: node.operands.iter().map(|operand| operand.index()).collect(),
            ty: graph.ty(value).clone(),
            name: origin.name.clone(),
            role: Role::of(&node.op, TaskKind::View),
            kernel: value.index(),
            is_stored: false,
            strides: dense.axes.iter().map(|axis| axis.stride).collect(),
            work: Work::default(),
            operand_copies: 0,
            hazards: Vec::new(),
            source_line: origin.span.map(|span| span.line),
            emitted_lines: Vec::new(),
        }
    }
}
