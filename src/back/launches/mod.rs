//! A program as launches of generated kernels, for a host that has the memory and needs no MLX.
//!
//! Besides allocating, such a host has only to multiply matrices.

mod repeat;
mod view;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::sources;
use crate::error::Result;
use crate::ir::{DType, Graph, Op, Program, Tensor, Value};
use crate::kernel::{Bundle, Kernel, element_count, lengths};
use crate::mlx::Target;
use crate::schedule::{Argument, Generator, Kernels, order, reformed};
pub use repeat::Ring;
pub use view::View;

/// The steps of a program with known sizes, in order.
#[derive(Default)]
pub struct Launches {
    /// Each once.
    pub kernels: Vec<Kernel>,
    /// What each of the kernels computes.
    bundles: Vec<Bundle>,
    pub arrays: Vec<Array>,
    pub steps: Vec<Launch>,
    /// Each is all of an array that is made by a step, or is empty, and no two share one.
    pub outputs: Vec<View>,
    /// The array with a `bool` that must be true, and the message if it is not.
    pub assertions: Vec<(usize, String)>,
}

/// An array in row-major order.
#[derive(Clone, Debug)]
pub struct Array {
    pub dtype: DType,
    pub shape: Vec<i64>,
    pub source: Source,
}

impl Array {
    pub(crate) fn bytes(&self) -> usize {
        self.shape.iter().product::<i64>() as usize * self.dtype.bytes()
    }
}

#[derive(Clone, Debug)]
pub enum Source {
    /// The argument at this position.
    Input(usize),
    Constant(Vec<u8>),
    /// The host allocates it.
    Step,
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// A position in [`Launches::kernels`], or `None` for a matrix product.
    pub kernel: Option<usize>,
    /// Those of a kernel are row-major. No stride of a product's is negative.
    pub operands: Vec<View>,
    /// Each is all of a new array.
    pub results: Vec<View>,
}

impl Launches {
    /// `None` if some op has to be MLX's.
    pub(crate) fn of(
        program: &Program,
        target: &Target,
        generator: Generator,
    ) -> Result<Option<Launches>> {
        if program.is_symbolic() || !program.requirements.is_empty() {
            return Ok(None);
        }
        let generator = Generator { without_mlx: true, ..generator };
        let (graph, roots) = (&program.graph, program.roots());
        let (mut graph, roots) =
            reformed(graph, &roots, generator)?.unwrap_or_else(|| (graph.clone(), roots));
        let roots = with_own_memory(&mut graph, &roots);
        let program = program.with_graph(&graph, &roots);
        let kernels = Kernels::of(&program.graph, &program.roots(), target, generator);

        let mut walk = Walk::default();
        let mut values = order(&program.graph, &program.roots(), &kernels).into_iter();
        if values.try_for_each(|value| walk.add(&program.graph, &kernels, value)).is_none() {
            return Ok(None);
        }
        let Walk { mut launches, views } = walk;
        launches.outputs = program.outputs.iter().map(|output| views[output].clone()).collect();
        let checks = program.assertions.iter();
        launches.assertions = checks.map(|x| (views[&x.holds].array, x.message.clone())).collect();

        launches.start_with_work();

        let calls = launches.steps.iter_mut().filter_map(|step| step.kernel.as_mut());
        let (generated, bundles): (Vec<_>, Vec<_>) =
            sources(&program.graph, &kernels, calls.collect()).into_iter().unzip();
        Ok(Some(Launches { kernels: generated, bundles, ..launches }))
    }

    /// What each of the kernels computes.
    pub fn programs(&self) -> Result<Vec<Program>> {
        self.bundles.iter().map(Bundle::program).collect()
    }

    /// Checks are brief, so a GPU would idle if they came first. But a host waits for them, so the
    /// last of the work stays behind them.
    fn start_with_work(&mut self) {
        let mut needed: FxHashSet<usize> = self.outputs.iter().map(|view| view.array).collect();
        let mut work = Vec::new();
        for (position, step) in self.steps.iter().enumerate().rev() {
            if step.results.iter().any(|view| needed.contains(&view.array)) {
                needed.extend(step.operands.iter().map(|view| view.array));
                work.push(position);
            }
        }
        if let [_, .., first] = work[..] {
            self.steps[..=first].rotate_right(1);
        }
    }
}

/// Copies each root that would be a view of another array. The copy joins its operand's kernel.
fn with_own_memory(graph: &mut Graph, roots: &[Value]) -> Vec<Value> {
    let mut taken = Vec::new();
    let own = |&(mut root): &Value| {
        loop {
            let mut base = root;
            while let Op::Reshape(_) = graph[base].op {
                base = graph[base].operands[0];
            }
            let is_made = !graph[base].op.is_view() && !graph[base].operands.is_empty();
            if is_made && !taken.contains(&base) {
                taken.push(base);
                return root;
            }
            let ty = graph.ty(root).clone();
            root = graph.push_typed(Op::Cast(ty.dtype), &[root], ty);
        }
    };
    roots.iter().map(own).collect()
}

#[derive(Default)]
struct Walk {
    launches: Launches,
    views: FxHashMap<Value, View>,
}

impl Walk {
    fn add(&mut self, graph: &Graph, kernels: &Kernels, value: Value) -> Option<()> {
        if let Some((number, position)) = kernels.maker(value) {
            return if position == 0 { self.launch(graph, kernels, number) } else { Some(()) };
        }
        let (node, ty) = (&graph[value], graph.ty(value));
        let view = match &node.op {
            _ if element_count(ty) == 0 => self.array(graph, value, Source::Step),
            Op::Input { position, .. } => self.array(graph, value, Source::Input(*position)),
            Op::Constant(tensor) => self.array(graph, value, Source::Constant(tensor.to_bytes())),
            Op::Full { value, .. } => {
                let source =
                    Source::Constant(Tensor::new(ty.dtype, &[], [*value]).ok()?.to_bytes());
                self.launches.arrays.push(Array { dtype: ty.dtype, shape: Vec::new(), source });
                View::repeated(self.launches.arrays.len() - 1, ty)
            }
            Op::Matmul => self.product(graph, value)?,
            op => self.views[node.operands.first()?].then(op, ty)?,
        };
        self.views.insert(value, view);
        Some(())
    }

    fn array(&mut self, graph: &Graph, value: Value, source: Source) -> View {
        let ty = graph.ty(value);
        self.launches.arrays.push(Array { dtype: ty.dtype, shape: lengths(ty).to_vec(), source });
        View::whole(self.launches.arrays.len() - 1, ty)
    }

    fn launch(&mut self, graph: &Graph, kernels: &Kernels, number: usize) -> Option<()> {
        let operand = |Argument { value, stretch }: &Argument| {
            self.views[value].for_kernel(stretch.as_ref().map_or(0, |own| own.start))
        };
        let operands = kernels.all[number].arguments.iter().map(operand).collect::<Option<_>>()?;
        let mut results = Vec::new();
        for &(result, _) in &kernels.all[number].results {
            results.push(self.array(graph, result, Source::Step));
            self.views.insert(result, results[results.len() - 1].clone());
        }
        self.launches.steps.push(Launch { kernel: Some(number), operands, results });
        Some(())
    }

    fn product(&mut self, graph: &Graph, value: Value) -> Option<View> {
        let whole = self.array(graph, value, Source::Step);
        let [left, right] = [0, 1].map(|k| self.views[&graph[value].operands[k]].clone());
        if left.is_reversed() || right.is_reversed() {
            return None;
        }
        // One product of all the rows reads the right matrix once.
        let (left, result) = match left.as_matrix().filter(|_| right.shape().len() == 2) {
            Some(rows) => (rows, whole.as_matrix()?),
            None => (left, whole.clone()),
        };
        let (operands, results) = (vec![left, right], vec![result]);
        self.launches.steps.push(Launch { kernel: None, operands, results });
        Some(whole)
    }
}
