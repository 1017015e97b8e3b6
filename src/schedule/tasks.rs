//! Groups the values into tasks as their calls will run, and works out layouts and work.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::fusion::kernel_roots;
use super::{Call, Calls, Class, Kernels, StepId, Task, TaskKind};
use crate::ir::{Graph, Value};
use crate::mlx::Layout;
use crate::mlx::cost::{Price, Use, Work};

struct Builder<'a> {
    graph: &'a Graph,
    calls: &'a Calls,
    kernels: &'a Kernels,
    kernel_roots: Vec<StepId>,
    is_root: Vec<bool>,
    /// How often each value is an operand or a root.
    uses: Vec<u32>,
    /// Of each value that has been computed.
    layouts: Vec<Option<Layout>>,
    /// Whether a value has a buffer of its own, which its last user may overwrite.
    is_owned: Vec<bool>,
    /// The `mx.contiguous` steps that each value's steps read.
    copies_read: FxHashMap<Value, SmallVec<[StepId; 2]>>,
    copies_made: FxHashSet<StepId>,
    tasks: Vec<Task>,
}

pub(super) fn tasks(graph: &Graph, roots: &[Value], calls: &Calls, kernels: &Kernels) -> Vec<Task> {
    let mut builder = Builder::new(graph, roots, calls, kernels);
    let last_members = builder.last_members();
    let mut members: Vec<SmallVec<[Value; 2]>> = vec![SmallVec::new(); graph.len()];
    for &value in &calls.order {
        if let Some((kernel, result)) = kernels.maker(value) {
            if result == 0 {
                builder.add_generated(kernel);
            }
            continue;
        }
        let last = last_members[value.index()];
        members[last.index()].push(value);
        if last == value {
            builder.add_task(std::mem::take(&mut members[value.index()]));
        }
    }
    builder.tasks
}

impl<'a> Builder<'a> {
    fn new(
        graph: &'a Graph,
        roots: &[Value],
        calls: &'a Calls,
        kernels: &'a Kernels,
    ) -> Builder<'a> {
        let (mut is_root, mut uses) = (vec![false; graph.len()], vec![0; graph.len()]);
        roots.iter().for_each(|root| is_root[root.index()] = true);
        for used in
            calls.order.iter().flat_map(|&value| kernels.operands(graph, value)).chain(roots)
        {
            uses[used.index()] += 1;
        }
        let mut copies_read: FxHashMap<Value, SmallVec<_>> = FxHashMap::default();
        for step in calls.steps.iter().filter(|step| step.call.class() != Class::Copy) {
            for &operand in &step.operands {
                if calls.steps[operand].call.class() == Class::Copy {
                    copies_read.entry(step.value).or_default().push(operand);
                }
            }
        }
        Builder {
            graph,
            calls,
            kernels,
            kernel_roots: kernel_roots(calls),
            is_root,
            uses,
            layouts: vec![None; graph.len()],
            is_owned: vec![false; graph.len()],
            copies_read,
            copies_made: FxHashSet::default(),
            tasks: Vec::with_capacity(calls.order.len()),
        }
    }

    /// The last step of the kernel that the value is fused into, unless the value ends that kernel.
    fn fused_into(&self, value: Value) -> Option<StepId> {
        let op = &self.graph[value].op;
        let mut step = self.calls.step_of[value.index()]?;
        while self.calls.steps[step].call == Call::Broadcast {
            step = self.calls.steps[step].operands[0];
        }
        // A view with an elementwise step is one that MLX's broadcasting makes needless.
        let root = self.kernel_roots[step];
        (root != step && (op.is_elementwise() || op.is_view())).then_some(root)
    }

    /// For each value, the last member of its task. A fused value is in the task of its users.
    fn last_members(&self) -> Vec<Value> {
        #[derive(Clone, Copy, PartialEq)]
        enum Users {
            None,
            In(Value),
            Apart,
        }
        let mut users = vec![Users::None; self.graph.len()];
        let mut last: Vec<Value> = self.graph.values().collect();
        for &value in self.calls.order.iter().rev() {
            if let (Users::In(task), Some(_)) = (users[value.index()], self.fused_into(value)) {
                last[value.index()] = task;
            }
            let own = Users::In(last[value.index()]);
            for operand in self.kernels.operands(self.graph, value) {
                let users = &mut users[operand.index()];
                *users = if *users == Users::None || *users == own { own } else { Users::Apart };
            }
        }
        last
    }

    fn add_generated(&mut self, kernel: usize) {
        let (graph, generated) = (self.graph, &self.kernels.all[kernel]);
        for &operand in &generated.operands {
            let layout = self.layouts[operand.index()].as_ref().expect("operands come first");
            if !layout.is_row_major() {
                self.add_copy(operand, Layout::dense(graph.ty(operand)), layout.copy());
            }
        }
        let dense = |&(result, _): &(Value, _)| (result, Layout::dense(graph.ty(result)));
        let results: SmallVec<[_; 1]> = generated.results.iter().map(dense).collect();
        for (result, layout) in &results {
            self.layouts[result.index()] = Some(layout.clone());
            self.is_owned[result.index()] = true;
        }
        self.tasks.push(Task {
            kind: TaskKind::Generated(kernel),
            members: SmallVec::from_slice(&generated.members),
            operands: SmallVec::from_slice(&generated.operands),
            results,
            work: generated.work,
        });
    }

    /// Adds the task that computes these values, after the copies that it needs.
    fn add_task(&mut self, mut members: SmallVec<[Value; 2]>) {
        members.sort_unstable();
        let graph = self.graph;
        let (mut operands, mut results) = (SmallVec::new(), SmallVec::new());
        let (mut work, mut seen) = (Work::default(), FxHashSet::default());
        let last = members[members.len() - 1];
        for &value in &members {
            let node = &graph[value];
            let layouts = self.operand_layouts(value);
            for (position, (&operand, layout)) in node.operands.iter().zip(&layouts).enumerate() {
                if members.binary_search(&operand).is_ok() {
                    continue;
                }
                let is_new = seen.insert(operand);
                if is_new {
                    operands.push(operand);
                }
                match Use::of(&node.op, position) {
                    Use::Fused if is_new => work += layout.read(),
                    Use::Streamed => work += layout.read(),
                    Use::Overwritten if !self.can_overwrite(operand) => {
                        self.add_copy(operand, Layout::dense(graph.ty(operand)), layout.copy());
                    }
                    Use::Fused | Use::Overwritten | Use::Held => {}
                }
            }

            let layouts: SmallVec<[&Layout; 4]> = layouts.iter().collect();
            let mut price = Price::of(&node.op, graph.ty(value), &layouts);
            if value == last {
                price.work += price.store();
            } else {
                price = self.price_inside_kernel(value, price);
            }
            if value == last || self.is_root[value.index()] {
                results.push((value, price.layout.clone()));
            }
            work += price.work;
            self.is_owned[value.index()] = price.owned;
            self.layouts[value.index()] = Some(price.layout);
        }
        self.tasks.push(Task { kind: self.kind(last), members, operands, results, work });
    }

    /// A kernel computes each member once for every element of its result, and stores the roots.
    fn price_inside_kernel(&self, value: Value, mut price: Price) -> Price {
        let (op, ty) = (&self.graph[value].op, self.graph.ty(value));
        if let Some(root) = self.fused_into(value).filter(|_| price.fusable) {
            let shape = &self.calls.steps[root].ty.shape;
            if *shape != ty.shape {
                price.work = Price::of(op, &ty.with_shape(shape.clone()), &[]).work;
            }
        }
        if self.is_root[value.index()] {
            price.layout = Layout::dense(ty);
            price.work += price.layout.write().traffic();
        }
        price
    }

    fn kind(&self, last: Value) -> TaskKind {
        let node = &self.graph[last];
        let is_owned = self.is_owned[last.index()];
        if node.op.is_elementwise() {
            TaskKind::Kernel
        } else if node.op.is_view() {
            if is_owned { TaskKind::Copy } else { TaskKind::View }
        } else if is_owned {
            TaskKind::LibraryCall
        } else {
            TaskKind::Data
        }
    }

    fn can_overwrite(&self, value: Value) -> bool {
        self.is_owned[value.index()] && self.uses[value.index()] == 1
    }

    /// The layouts in which the value's op finds its operands. Adds the copies that make them.
    fn operand_layouts(&mut self, value: Value) -> SmallVec<[Layout; 4]> {
        let (graph, steps) = (self.graph, &self.calls.steps);
        let operands = &graph[value].operands;
        let layout = |x: &Value| self.layouts[x.index()].clone().expect("operands come first");
        let mut layouts: SmallVec<[Layout; 4]> = operands.iter().map(layout).collect();
        for copy in self.copies_read.remove(&value).unwrap_or_default() {
            let Some(position) = self.copied_operand(value, copy) else { continue };
            let (operand, source) = (operands[position], steps[copy].operands[0]);
            let layout = &mut layouts[position];
            let mut work = Work::call();
            if self.calls.step_of[operand.index()] == Some(source) {
                let takes_columns = steps[copy].call == Call::Contiguous { allow_col_major: true };
                let stored = layout.without_repeats();
                if !(stored.is_row_major() || (takes_columns && stored.is_column_major())) {
                    work += stored.copy();
                    *layout = layout.packed();
                }
            } else {
                work += Layout::dense(&steps[source].ty).copy();
                *layout = Layout::dense(graph.ty(operand));
            }
            if self.copies_made.insert(copy) {
                self.add_copy(operand, layout.clone(), work);
            }
        }
        layouts
    }

    /// The position of the operand that the step copies, as it is or through views.
    fn copied_operand(&self, value: Value, copy: StepId) -> Option<usize> {
        let mut id = copy;
        while matches!(
            self.calls.steps[id].call.class(),
            Class::Copy | Class::View | Class::Broadcast
        ) {
            id = self.calls.steps[id].operands[0];
            let mut operands = self.graph[value].operands.iter();
            if let Some(found) = operands.position(|x| self.calls.step_of[x.index()] == Some(id)) {
                return Some(found);
            }
        }
        // The op reads past its first operand, as a slice of a slice does.
        (!self.graph[value].operands.is_empty()).then_some(0)
    }

    fn add_copy(&mut self, value: Value, layout: Layout, work: Work) {
        self.tasks.push(Task {
            kind: TaskKind::Copy,
            members: SmallVec::new(),
            operands: smallvec![value],
            results: smallvec![(value, layout)],
            work,
        });
    }
}
