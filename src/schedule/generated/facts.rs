//! What can be said of each value from its operands, before its users are given kernels.

use smallvec::SmallVec;

use super::Generator;
use crate::ir::{DType, Graph, Op, Value};
use crate::kernel::{
    Dialect, MAX_ROWS, Spread, can_generate, can_scatter, effort, element_count, lengths,
    needs_doubles, scattered_rows,
};
use crate::mlx::Layout;
use crate::mlx::cost::{Price, Rates, Work, is_small_update};

/// The longest axis of a scan that is written out. Each result may take a step for each element.
pub(super) const LONGEST_SCAN: i64 = 16;

/// A cone remembers this many of the arrays that it reads, the largest ones.
const MAX_SOURCES: usize = 8;

/// The instructions for a load.
pub(super) const LOAD: f64 = 1.0;

/// What it takes to compute a value from arrays that are in memory.
#[derive(Clone, Default)]
pub(super) struct Cone {
    /// For each element.
    pub instructions: f64,
    /// Those arrays, each with the bytes that are read of it.
    pub sources: SmallVec<[(Value, f64); 4]>,
}

pub(super) struct Facts {
    pub elements: f64,
    pub bytes: f64,
    /// Whether a kernel can compute it.
    pub is_fusable: bool,
    /// Whether MLX makes it without a pass over memory: a view, or one number repeated.
    pub is_free: bool,
    /// Whether it is a small update of an array that is in memory, which MLX can do in place.
    pub is_in_place: bool,
    /// Whether it is a scatter that a kernel can be.
    pub is_scatter: bool,
    /// If that kernel has rows, the scatter's values.
    pub scattered: Option<Spread>,
    /// If it is a reduction that needs a loop, its operand.
    pub reduced: Option<Spread>,
    /// The length of such a reduction's rows, if the value has an element for each of them and is
    /// made from it, as a mean is.
    pub row_length: Option<i64>,
    /// Those of its own op, for each element.
    pub instructions: f64,
    pub cone: Cone,
    /// The work of its op as a call of MLX's.
    pub as_call: Work,
}

pub(super) fn of_all(
    graph: &Graph,
    roots: &[Value],
    generator: Generator,
    rates: &Rates,
) -> Vec<Facts> {
    let mut is_factor = vec![false; graph.len()];
    for product in graph.values().filter(|&value| graph[value].op == Op::Matmul) {
        graph[product].operands.iter().for_each(|operand| is_factor[operand.index()] = true);
    }
    let mut layouts: Vec<Layout> = Vec::with_capacity(graph.len());
    let mut facts: Vec<Facts> = Vec::with_capacity(graph.len());
    for value in graph.values() {
        let (node, ty) = (&graph[value], graph.ty(value));
        let operands: SmallVec<[&Layout; 4]> =
            node.operands.iter().map(|operand| &layouts[operand.index()]).collect();
        let price = Price::of(&node.op, ty, &operands);
        let reads = operands.iter().filter(|_| node.op.is_elementwise()).map(|x| x.read());
        let as_call = reads.fold(price.work + price.store(), |work, read| work + read);
        drop(operands);
        // MLX would copy such a view for the product, where a kernel can write it in that layout.
        let is_copied = is_factor[value.index()] && node.op.is_view() && !price.layout.is_matrix();
        let as_call = if is_copied { as_call + price.layout.copy() } else { as_call };
        let elements = element_count(ty) as f64;
        let is_fusable = is_fusable(graph, value, generator);
        let reduced = Spread::of_loop(graph, value).filter(|_| is_fusable);
        let is_scatter = is_fusable && matches!(node.op, Op::Scatter { .. });
        let alike = node.operands.iter().map(|x| &facts[x.index()]);
        let inherited =
            alike.filter(|x| is_fusable && x.elements == elements).find_map(|x| x.row_length);
        facts.push(Facts {
            elements,
            bytes: elements * ty.dtype.bytes() as f64,
            is_fusable,
            row_length: reduced.as_ref().map(Spread::length).or(inherited),
            reduced,
            is_free: !(price.owned || is_copied && is_fusable),
            is_in_place: false,
            is_scatter,
            scattered: is_scatter
                .then(|| scattered_rows(graph, value, generator.dialect))
                .flatten(),
            instructions: instructions(graph, value, generator.dialect),
            cone: Cone::default(),
            as_call,
        });
        layouts.push(if is_copied { Layout::dense(ty) } else { price.layout });
    }

    // What is stored whatever the kernels are, and how many users share each other value.
    let (mut is_stored, mut users) = (vec![false; graph.len()], vec![0.0; graph.len()]);
    roots.iter().for_each(|root| is_stored[root.index()] = true);
    for value in graph.values().rev() {
        let own = &facts[value.index()];
        let needs_operands = !own.is_fusable || (own.is_free && is_stored[value.index()]);
        // These run once, so to their users they are as good as stored.
        let has_loop = own.reduced.is_some() || own.is_scatter;
        is_stored[value.index()] =
            !own.is_fusable || has_loop || (is_stored[value.index()] && !own.is_free);
        for operand in &graph[value].operands {
            is_stored[operand.index()] |= needs_operands;
            users[operand.index()] += 1.0;
        }
    }

    for value in graph.values() {
        if !facts[value.index()].is_fusable {
            continue;
        }
        let node = &graph[value];
        if let Op::Update { window, .. } = &node.op {
            let base = node.operands[0].index();
            // A host's argument is never overwritten.
            let is_kept =
                generator.without_mlx && matches!(graph[node.operands[0]].op, Op::Input { .. });
            facts[value.index()].is_in_place = (is_stored[base] || facts[base].is_in_place)
                && !is_kept
                && is_small_update(window, graph.ty(value));
        }
        let own = &facts[value.index()];
        let terms = terms(graph, value) as f64;
        let mut cone = Cone { instructions: own.instructions, ..Cone::default() };
        for (position, &operand) in node.operands.iter().enumerate() {
            let (other, users) = (&facts[operand.index()], users[operand.index()]);
            let picked = (own.elements * terms / other.elements.max(1.0)).min(1.0);
            let each = if is_stored[operand.index()] {
                cone.read(operand, other.bytes * picked);
                LOAD
            } else {
                other.cone.sources.iter().for_each(|&(x, bytes)| cone.read(x, bytes * picked));
                // One that has several users is either stored, or computed once for them all.
                let stored = rates.seconds(&Work::generated(2.0 * other.bytes, 0.0))
                    / rates.seconds(&Work::generated(0.0, other.elements.max(1.0)));
                match users > 1.0 && !other.is_free {
                    true => LOAD + other.cone.instructions.min(stored) / users,
                    false => other.cone.instructions,
                }
            };
            cone.instructions += each * terms * share(graph, value, position);
        }
        facts[value.index()].cone = cone;
    }
    facts
}

impl Facts {
    /// What its op runs over, if that is rows.
    pub fn rows(&self) -> Option<&Spread> {
        self.reduced.as_ref().or(self.scattered.as_ref())
    }
}

impl Cone {
    fn read(&mut self, source: Value, bytes: f64) {
        match self.sources.iter_mut().find(|own| own.0 == source) {
            Some(own) => own.1 = own.1.max(bytes),
            None => self.sources.push((source, bytes)),
        }
        if self.sources.len() > MAX_SOURCES {
            self.sources.sort_by(|a, b| b.1.total_cmp(&a.1));
            self.sources.pop();
        }
    }

    pub fn bytes(&self) -> f64 {
        self.sources.iter().map(|source| source.1).sum()
    }
}

/// How many elements of an operand are read for each element of a value.
fn terms(graph: &Graph, value: Value) -> i64 {
    match graph[value].op {
        Op::Scan(scan) => lengths(graph.ty(value))[scan.axis],
        _ => Spread::of_reduction(graph, value).map_or(1, |spread| spread.length()),
    }
}

/// The part of a value's elements for which the operand at this position is read.
pub(super) fn share(graph: &Graph, value: Value, position: usize) -> f64 {
    let node = &graph[value];
    if !matches!(
        (&node.op, position),
        (Op::Pad { .. } | Op::Concatenate { .. }, _) | (Op::Update { .. }, 1)
    ) {
        return 1.0;
    }
    let [piece, whole] = [node.operands[position], value].map(|x| element_count(graph.ty(x)));
    piece as f64 / whole as f64
}

pub(super) fn is_fusable(graph: &Graph, value: Value, generator: Generator) -> bool {
    let node = &graph[value];
    let mut dtypes = node.operands.iter().chain([&value]).map(|&x| graph.ty(x).dtype);
    let first = graph.ty(*node.operands.first().unwrap_or(&value)).dtype;
    // MLX rounds these twice, by way of float32.
    let narrows = graph.ty(value).dtype.is_half() && first.bytes() >= 4 && first != DType::Float32;
    let can_reduce = |spread: Spread| {
        spread.length() > 0 && spread.rows() <= MAX_ROWS && first != DType::Complex64
    };
    (can_generate(&node.op) || can_scatter(graph, value, generator.dialect))
        && element_count(graph.ty(value)) > 0
        && Spread::of_reduction(graph, value).is_none_or(can_reduce)
        && (!matches!(node.op, Op::Scan(_)) || terms(graph, value) <= LONGEST_SCAN)
        && node.operands.len() < generator.dialect.max_buffers()
        && (!generator.exact || (node.op.is_reproducible(first) && !narrows))
        // MLX keeps float64 off a GPU.
        && (generator.dialect == Dialect::C || dtypes.all(|dtype| dtype != DType::Float64))
        && (generator.dialect != Dialect::Metal || !needs_doubles(&node.op, first))
}

fn instructions(graph: &Graph, value: Value, dialect: Dialect) -> f64 {
    let node = &graph[value];
    match (&node.op, node.operands.last()) {
        (Op::Pad { .. } | Op::Update { .. } | Op::Concatenate { .. } | Op::Roll { .. }, _) => 1.0,
        (Op::Gather { .. } | Op::TakeAlong { .. } | Op::Scatter { .. }, _) => {
            4.0 * node.operands.len() as f64
        }
        (Op::Reduce { .. }, Some(&x)) => {
            element_count(graph.ty(x)) as f64 / element_count(graph.ty(value)).max(1) as f64
        }
        // A step and a choice for each term.
        (Op::Scan(_), _) => 2.0 * terms(graph, value) as f64,
        (op, Some(&last)) => effort(op, graph.ty(last).dtype, dialect),
        (_, None) => 0.0,
    }
}
