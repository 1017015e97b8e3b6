//! The work of one op.

use super::traffic::picked_bytes;
use super::work::{Kind, Work};
use crate::ir::{Binary, Dim, Mode, Op, Opaque, Reach, Repeats, Type, Unary, Window};
use crate::mlx::Layout;

/// What an op does with one of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// Reads it elementwise. `mx.compile` can compute it in the same kernel, with no array between.
    Fused,
    /// Reads all of it from memory.
    Streamed,
    /// Needs it in memory. What it reads is part of its own price.
    Held,
    /// Writes into it: in place if nothing else needs its buffer, else into a copy.
    Overwritten,
}

impl Use {
    pub fn of(op: &Op, operand: usize) -> Use {
        use Op::*;
        match op {
            Unary(_) | Binary(_) | Where | Cast(_) => Use::Fused,
            Update { .. } | Scatter { .. } if operand == 0 => Use::Overwritten,
            Gather { .. } | TakeAlong { .. } if operand == 0 => Use::Held,
            Broadcast(_) | Reshape(_) | Transpose(_) | Flip(_) | Slice(_) | Strided { .. } => {
                Use::Held
            }
            Input { .. } | Full { .. } | Constant(_) | Size { .. } | Arange { .. } => Use::Held,
            Matmul => Use::Held,
            Update { .. } | Scatter { .. } | Gather { .. } | TakeAlong { .. } => Use::Streamed,
            SliceGrad { .. } | Pad { .. } | Concatenate { .. } | Roll { .. } => Use::Streamed,
            Reduce { .. } | Scan(_) | Sort(_) | Opaque { .. } => Use::Streamed,
        }
    }
}

/// The work of an op, less the reads that [`Use`] puts on its operands.
#[derive(Clone, Debug)]
pub(crate) struct Price {
    pub layout: Layout,
    pub work: Work,
    /// Whether it is elementwise, and so writes its result only if some user needs it in memory.
    pub fusable: bool,
    /// Whether the result has a buffer of its own, which its last user may overwrite.
    pub owned: bool,
}

impl Price {
    pub fn of(op: &Op, ty: &Type, operands: &[&Layout]) -> Price {
        let call = Work::call();
        let view = |layout, work| Price { layout, work, fusable: false, owned: false };
        if let Some(layout) =
            operands.first().and_then(|operand| operand.view(op, ty, &Dim::typical))
        {
            return view(layout, call);
        }
        let result = Layout::dense(ty);
        let elements = result.elements();
        let work = match op {
            Op::Input { .. } => return view(result, Work::default()),
            Op::Full { .. } | Op::Size { .. } => {
                return view(Layout::repeated(ty), Work::default());
            }
            Op::Constant(_) => return view(result, call),
            Op::Unary(op) => unary_work(*op, elements),
            Op::Binary(op) => binary_work(*op, elements),
            Op::Where | Op::Cast(_) => Work::of(Kind::Arithmetic, elements),
            Op::Broadcast(_) | Op::Reshape(_) | Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) => {
                operands[0].copy()
            }
            Op::Strided { .. } => operands[0].copy(),
            // Priced as a scan, so that fewer rows are cheaper unless most of them need a copy.
            Op::Opaque { call, .. } if !call.needs.is_empty() => {
                let cut = operands.iter().enumerate().filter(|(k, _)| call.can_cut(*k));
                let (packing, most) = cut
                    .fold((Work::default(), elements), |(work, most), (_, x)| {
                        (work + x.packing(), most.max(x.elements()))
                    });
                let flops = 2.0 * elements * terms_of_product(call, operands);
                (result.write() + packing).and(Kind::Scanned, most).and(Kind::Flops, flops)
            }
            // A partition costs about six scans, and so does each level of a sort.
            Op::Sort(sort) => {
                let levels = result.length(sort.axis).max(1.0).log2();
                let scans = 6.0 * (operands[0].elements() + levels * elements);
                // However few the rows, a GPU takes as long over a long one as over two launches.
                let delay = if operands[0].length(sort.axis) > 1024.0 { 2.0 } else { 0.0 };
                (result.write() + operands[0].packing())
                    .and(Kind::Scanned, scans)
                    .and(Kind::Kernels, delay)
            }
            Op::Arange { .. } | Op::Opaque { .. } => result.write(),
            Op::SliceGrad { window, .. } => result.write() + result.window(window).write(),
            Op::Update { window, mode: Mode::Set } => result.window(window).write(),
            Op::Update { window, mode: Mode::Inc } => {
                // Most incs run as a read, an add into a temporary, and a write.
                let (place, sum) =
                    (result.window(window), Layout::dense(&ty.with_shape(window.shape())));
                place.read() + sum.write() + place.write()
            }
            Op::Gather { axis } | Op::TakeAlong { axis } => {
                let (lookups, runs) = (operands[1].elements(), runs(*axis, operands, elements));
                (result.read() + result.write())
                    .and(Kind::Indices, lookups * (operands.len() - 1) as f64)
                    // For each index, MLX walks down the axes before it, from line to line.
                    .and(Kind::Rows, 2.0 * (runs - lookups).max(0.0))
            }
            Op::Scatter { mode, repeats, .. } => {
                // To let the last write win on a GPU, the positions are scattered and gathered first.
                let passes =
                    if (*mode, *repeats) == (Mode::Set, Repeats::InOrder) { 3.0 } else { 1.0 };
                let indices = operands[2].elements() * (operands.len() - 2) as f64;
                Work::of(Kind::Kernels, passes)
                    .and(Kind::Indices, passes * indices)
                    .and(Kind::Scattered, operands[1].elements())
            }
            Op::Pad { .. } => result.write() + result.block(operands[0]).write(),
            Op::Concatenate { .. } => operands
                .iter()
                .fold(Work::default(), |work, piece| work + result.block(piece).write()),
            Op::Roll { axis, .. } => {
                let rows: f64 = (0..*axis).map(|outer| result.length(outer)).product();
                result
                    .write()
                    .and(Kind::Kernels, 1.0)
                    .and(Kind::Calls, 2.0)
                    .and(Kind::Rows, 4.0 * rows)
            }
            Op::Reduce { axes, .. } => {
                let is_quick = operands[0].is_quick_to_reduce(*axes);
                let kind = if is_quick { Kind::Reduced } else { Kind::Rows };
                result.write().and(kind, operands[0].elements())
            }
            // MLX scans only dense arrays. Columns go side by side, so no step waits for the last.
            Op::Scan(scan) => {
                let has_columns = result.elements_after(scan.axis) > 1.0;
                let kind = if has_columns { Kind::Arithmetic } else { Kind::Scanned };
                (result.write() + operands[0].packing()).and(kind, elements)
            }
            Op::Matmul => {
                let prepare = |x: &Layout| if x.is_matrix() { Work::default() } else { x.copy() };
                (result.write() + prepare(operands[0]) + prepare(operands[1]))
                    .and(Kind::BytesRead, operands[0].stored_bytes() + operands[1].stored_bytes())
                    .and(Kind::Flops, 2.0 * elements * operands[0].last_length())
            }
        };
        Price { layout: result, work: work + call, fusable: op.is_elementwise(), owned: true }
    }

    /// As [`Price::of`] where kernels are generated, so that an op which moves elements is fusable
    /// and costs a test or an index for each.
    pub fn with_kernels(op: &Op, ty: &Type, operands: &[&Layout]) -> Price {
        let price = Price::of(op, ty, operands);
        let elements = price.layout.elements();
        let work = match op {
            Op::Update { window, .. } if is_small_update(window, ty) => return price,
            Op::Update { .. } | Op::Pad { .. } | Op::Concatenate { .. } | Op::Roll { .. } => {
                Work::of(Kind::Arithmetic, elements)
            }
            Op::Gather { axis } | Op::TakeAlong { axis } => {
                let bytes = match runs(*axis, operands, elements) < elements {
                    true => price.layout.stored_bytes(),
                    false => picked_bytes(elements, operands[0].stored_bytes()),
                };
                Work::of(Kind::BytesRead, bytes)
                    .and(Kind::Arithmetic, 4.0 * operands.len() as f64 * elements)
            }
            Op::Reduce { .. } => Work::of(Kind::Arithmetic, operands[0].elements()),
            _ if op.is_view() && price.owned => Work::of(Kind::Arithmetic, elements),
            _ => return price,
        };
        Price { work: work + Work::call(), fusable: true, ..price }
    }

    /// What the op, which has this price, does with the operand at a position.
    pub fn use_of(&self, op: &Op, operand: usize) -> Use {
        let is_source = matches!(op, Op::Gather { .. } | Op::TakeAlong { .. }) && operand == 0;
        if self.fusable && !is_source { Use::Fused } else { Use::of(op, operand) }
    }

    /// The further work of an elementwise op whose result some user needs in memory.
    pub fn store(&self) -> Work {
        if self.fusable { self.layout.write() } else { Work::default() }
    }
}

/// How many runs of adjacent elements a gather with this many elements picks.
fn runs(axis: usize, operands: &[&Layout], elements: f64) -> f64 {
    elements / operands[0].elements_after(axis + operands.len() - 2).max(1.0)
}

/// Whether MLX's update of a window, in place, beats a kernel that writes the whole array.
pub(crate) fn is_small_update(window: &Window, base: &Type) -> bool {
    let whole = Layout::dense(base);
    // The gaps of a strided window are moved with it.
    8.0 * whole.window(window).read().bytes() <= whole.stored_bytes()
}

/// A call that slides a window, or that is cut in several operands, is taken for a product. It sums
/// over the longest axis of a later operand that does not simply follow the result.
fn terms_of_product(call: &Opaque, operands: &[&Layout]) -> f64 {
    let slides = call.needs.iter().any(|(_, along)| matches!(along.reach, Reach::Window { .. }));
    let follows = |k: usize, axis: usize| {
        call.needs.iter().any(|(_, it)| it.reach == Reach::Same && it.axis_of(k) == Some(axis))
    };
    let later = (1..operands.len()).filter(|&k| slides || call.can_cut(k));
    let axes = later.flat_map(|k| (0..operands[k].axes.len()).map(move |axis| (k, axis)));
    axes.filter(|&(k, axis)| !follows(k, axis))
        .map(|(k, axis)| operands[k].length(axis))
        .fold(0.0, f64::max)
}

fn unary_work(op: Unary, elements: f64) -> Work {
    use Unary::*;
    let (kind, weight) = match op {
        Negative | Abs | Sign | Square | Floor | Ceil | Round => (Kind::Arithmetic, 1.0),
        LogicalNot | Invert | Real | Imag | Conjugate => (Kind::Arithmetic, 1.0),
        // `trunc` has the same calls as its lowering.
        Trunc | Sqrt | Rsqrt => (Kind::Arithmetic, 4.0),
        Exp | Expm1 | Log | Log1p | Log2 | Log10 | Sigmoid | Erf | Erfinv => (Kind::Functions, 1.0),
        Sin | Cos | Tan | Arcsin | Arccos | Arctan => (Kind::Functions, 1.0),
        Sinh | Cosh | Tanh | Arcsinh | Arccosh | Arctanh => (Kind::Functions, 1.0),
    };
    Work::of(kind, weight * elements)
}

fn binary_work(op: Binary, elements: f64) -> Work {
    use Binary::*;
    let (kind, weight) = match op {
        Add | Subtract | Multiply | Maximum | Minimum => (Kind::Arithmetic, 1.0),
        Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => (Kind::Arithmetic, 1.0),
        LogicalAnd | LogicalOr | LeftShift | RightShift => (Kind::Arithmetic, 1.0),
        BitwiseAnd | BitwiseOr | BitwiseXor => (Kind::Arithmetic, 1.0),
        Divide => (Kind::Arithmetic, 4.0),
        Power | Remainder | FloorDivide | Arctan2 | Logaddexp => (Kind::Functions, 2.0),
    };
    Work::of(kind, weight * elements)
}
