//! How rules spell the core ops, and the attributes that each has.

use smallvec::{SmallVec, smallvec};

use super::attr::{Attr, Sort};
use crate::ir::{Binary, Cond, Op, Reduction, Scan, Sort as Sorting, Type, Unary};

/// What the `:kind` of a `reduce` ranges over. Users' rules are true of these, and need not be of a product.
pub(crate) const RULE_REDUCTIONS: &[Reduction] = &[Reduction::Sum, Reduction::Max, Reduction::Min];

/// A core op without its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    /// `(?f ...)`: any elementwise op with that many operands. The op is its one attribute.
    Elementwise,
    Unary(Unary),
    Binary(Binary),
    Where,
    Cast,
    Full,
    Arange,
    Broadcast,
    Reshape,
    Transpose,
    Flip,
    Slice,
    SliceGrad,
    Update,
    Gather,
    Scatter,
    TakeAlong,
    Pad,
    Concatenate,
    Roll,
    Reduce,
    Scan,
    Sort,
    Matmul,
}

/// One attribute of a [`Head`].
pub(super) struct Slot {
    /// [`SUBSCRIPT`], or the name after the colon.
    pub key: &'static str,
    pub sort: Sort,
    pub absent: Absent,
}

/// What it means to leave an attribute out.
pub(super) enum Absent {
    Wrong,
    /// On a left-hand side, any value matches.
    Anything,
    Literal(&'static str),
}

/// The key of a window, which stands after the first operand, as a subscript does in a program.
pub(super) const SUBSCRIPT: &str = "subscript";

const fn slot(key: &'static str, sort: Sort) -> Slot {
    Slot { key, sort, absent: Absent::Wrong }
}

const fn optional(key: &'static str, sort: Sort, absent: Absent) -> Slot {
    Slot { key, sort, absent }
}

const fn flag(key: &'static str) -> Slot {
    optional(key, Sort::Test, Absent::Literal("false"))
}

const AXIS: Slot = slot("axis", Sort::Axis);
const AXES: Slot = slot("axis", Sort::Axes);
const SHAPE: Slot = slot("shape", Sort::Shape);
const WINDOW: Slot = slot(SUBSCRIPT, Sort::Window);
const MODE: Slot = slot("mode", Sort::Mode);
const ANY_DTYPE: Slot = optional("dtype", Sort::DType, Absent::Anything);

impl Head {
    /// The head with this name, and the attribute, if any, that the name itself fixes.
    pub(super) fn named(name: &str) -> Option<(Head, Option<(&'static str, &str)>)> {
        let head = match name {
            "set" | "inc" => return Some((Head::Update, Some(("mode", name)))),
            "sum" | "max" | "min" => return Some((Head::Reduce, Some(("kind", name)))),
            "cumsum" => return Some((Head::Scan, Some(("kind", "sum")))),
            "argsort" => return Some((Head::Sort, Some(("positions", "true")))),
            "where" => Head::Where,
            "astype" => Head::Cast,
            "full" => Head::Full,
            "arange" => Head::Arange,
            "broadcast_to" => Head::Broadcast,
            "reshape" => Head::Reshape,
            "transpose" => Head::Transpose,
            "flip" => Head::Flip,
            "get" => Head::Slice,
            "slice_grad" => Head::SliceGrad,
            "update" => Head::Update,
            "gather" => Head::Gather,
            "scatter" => Head::Scatter,
            "take_along_axis" => Head::TakeAlong,
            "pad" => Head::Pad,
            "concatenate" => Head::Concatenate,
            "roll" => Head::Roll,
            "reduce" => Head::Reduce,
            "scan" => Head::Scan,
            "sort" => Head::Sort,
            "matmul" => Head::Matmul,
            _ => Unary::from_name(name)
                .map(Head::Unary)
                .or(Binary::from_name(name).map(Head::Binary))?,
        };
        Some((head, None))
    }

    /// The most specific head of an op, if rules can name it.
    pub fn of(op: &Op) -> Option<Head> {
        Some(match op {
            Op::Unary(op) => Head::Unary(*op),
            Op::Binary(op) => Head::Binary(*op),
            Op::Where => Head::Where,
            Op::Cast(_) => Head::Cast,
            Op::Full { .. } => Head::Full,
            Op::Arange { .. } => Head::Arange,
            Op::Broadcast(_) => Head::Broadcast,
            Op::Reshape(_) => Head::Reshape,
            Op::Transpose(_) => Head::Transpose,
            Op::Flip(_) => Head::Flip,
            Op::Slice(_) => Head::Slice,
            Op::SliceGrad { .. } => Head::SliceGrad,
            Op::Update { .. } => Head::Update,
            Op::Gather { .. } => Head::Gather,
            Op::Scatter { .. } => Head::Scatter,
            Op::TakeAlong { .. } => Head::TakeAlong,
            Op::Pad { .. } => Head::Pad,
            Op::Concatenate { .. } => Head::Concatenate,
            Op::Roll { .. } => Head::Roll,
            Op::Reduce { kind, .. } if RULE_REDUCTIONS.contains(kind) => Head::Reduce,
            Op::Reduce { .. } => return None,
            Op::Scan(_) => Head::Scan,
            Op::Sort(_) => Head::Sort,
            Op::Matmul => Head::Matmul,
            Op::Input { .. } | Op::Constant(_) | Op::Size { .. } | Op::Opaque { .. } => {
                return None;
            }
            Op::Strided { .. } => return None,
        })
    }

    pub fn accepts(self, op: &Op) -> bool {
        if self == Head::Elementwise { op.is_elementwise() } else { Head::of(op) == Some(self) }
    }

    pub(super) fn operand_counts(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Head::Full | Head::Arange => 0..=0,
            Head::Elementwise => 1..=3,
            Head::Binary(_) | Head::Update | Head::TakeAlong | Head::Matmul => 2..=2,
            Head::Where => 3..=3,
            Head::Concatenate => 1..=usize::MAX,
            Head::Gather => 2..=usize::MAX,
            Head::Scatter => 3..=usize::MAX,
            _ => 1..=1,
        }
    }

    pub(super) fn slots(self) -> &'static [Slot] {
        use Absent::{Anything, Literal};
        match self {
            Head::Unary(_) | Head::Binary(_) | Head::Where | Head::Matmul => &[],
            Head::Elementwise => const { &[slot("op", Sort::Function)] },
            Head::Cast => const { &[slot("dtype", Sort::DType)] },
            Head::Full => {
                const {
                    &[
                        slot("value", Sort::Number),
                        optional("shape", Sort::Shape, Anything),
                        ANY_DTYPE,
                    ]
                }
            }
            Head::Arange => {
                const {
                    &[
                        slot("start", Sort::Int),
                        slot("step", Sort::Int),
                        slot("count", Sort::Int),
                        ANY_DTYPE,
                    ]
                }
            }
            Head::Broadcast | Head::Reshape => &[SHAPE],
            Head::Transpose => const { &[slot("axes", Sort::Order)] },
            Head::Flip => &[AXES],
            Head::Slice => &[WINDOW],
            Head::SliceGrad => &[WINDOW, SHAPE],
            Head::Update => &[WINDOW, MODE],
            Head::Gather | Head::TakeAlong | Head::Concatenate => &[AXIS],
            Head::Scatter => const { &[AXIS, MODE, optional("repeats", Sort::Repeats, Anything)] },
            Head::Pad => {
                const { &[slot("width", Sort::Widths), optional("value", Sort::Number, Literal("0"))] }
            }
            Head::Roll => const { &[slot("shift", Sort::Int), AXIS] },
            Head::Reduce => const { &[slot("kind", Sort::Reduction), AXES] },
            Head::Scan => {
                const { &[slot("kind", Sort::Reduction), AXIS, flag("reverse"), flag("exclusive")] }
            }
            Head::Sort => {
                const {
                    &[
                        AXIS,
                        optional("start", Sort::Int, Anything),
                        optional("count", Sort::Int, Anything),
                        flag("positions"),
                    ]
                }
            }
        }
    }

    /// The attributes of an op that this head accepts, in the order of its slots.
    pub(super) fn attributes(self, op: &Op) -> SmallVec<[Attr; 4]> {
        use Attr as A;
        match op.clone() {
            op if self == Head::Elementwise => smallvec![A::Function(op)],
            Op::Cast(dtype) => smallvec![A::DType(dtype)],
            Op::Full { value, ty } => {
                smallvec![A::Number(value), A::Shape(ty.shape), A::DType(ty.dtype)]
            }
            Op::Arange { start, step, count, dtype } => {
                smallvec![A::Int(start), A::Int(step), A::Int(count), A::DType(dtype)]
            }
            Op::Broadcast(shape) | Op::Reshape(shape) => smallvec![A::Shape(shape)],
            Op::Transpose(order) => smallvec![A::Order(order)],
            Op::Flip(axes) => smallvec![A::Axes(axes)],
            Op::Slice(window) => smallvec![A::Window(window)],
            Op::SliceGrad { window, shape } => smallvec![A::Window(window), A::Shape(shape)],
            Op::Update { window, mode } => smallvec![A::Window(window), A::Mode(mode)],
            Op::Gather { axis } | Op::TakeAlong { axis } | Op::Concatenate { axis } => {
                smallvec![A::Axis(axis)]
            }
            Op::Scatter { axis, mode, repeats } => {
                smallvec![A::Axis(axis), A::Mode(mode), A::Repeats(repeats)]
            }
            Op::Pad { widths, value } => smallvec![A::Widths(widths), A::Number(value)],
            Op::Roll { axis, shift } => smallvec![A::Int(shift), A::Axis(axis)],
            Op::Reduce { kind, axes } => smallvec![A::Reduction(kind), A::Axes(axes)],
            Op::Scan(Scan { kind, axis, reverse, exclusive }) => {
                let (reverse, exclusive) = (A::Test(reverse.into()), A::Test(exclusive.into()));
                smallvec![A::Reduction(kind), A::Axis(axis), reverse, exclusive]
            }
            Op::Sort(Sorting { axis, start, count, positions }) => {
                smallvec![A::Axis(axis), A::Int(start), A::Int(count), A::Test(positions.into())]
            }
            Op::Unary(_) | Op::Binary(_) | Op::Where | Op::Matmul | Op::Strided { .. } => {
                smallvec![]
            }
            Op::Input { .. } | Op::Constant(_) | Op::Size { .. } | Op::Opaque { .. } => smallvec![],
        }
    }

    /// The op with these attributes, for a first operand of the type `first`.
    pub fn op(self, attributes: &[Attr], first: Option<&Type>) -> Option<Op> {
        use Attr as A;
        Some(match (self, attributes) {
            (Head::Elementwise, [A::Function(op)]) => op.clone(),
            (Head::Unary(op), []) => Op::Unary(op),
            (Head::Binary(op), []) => Op::Binary(op),
            (Head::Where, []) => Op::Where,
            (Head::Matmul, []) => Op::Matmul,
            (Head::Cast, &[A::DType(dtype)]) => Op::Cast(dtype),
            (Head::Full, &[A::Number(value), A::Shape(ref shape), A::DType(dtype)]) => {
                Op::Full { value: value.cast(dtype), ty: Type { dtype, shape: shape.clone() } }
            }
            (Head::Arange, [A::Int(start), A::Int(step), A::Int(count), A::DType(dtype)]) => {
                let [start, step, count] = [start, step, count].map(Clone::clone);
                Op::Arange { start, step, count, dtype: *dtype }
            }
            (Head::Broadcast, [A::Shape(shape)]) => Op::Broadcast(shape.clone()),
            (Head::Reshape, [A::Shape(shape)]) => Op::Reshape(shape.clone()),
            (Head::Transpose, [A::Order(order)]) => Op::Transpose(order.clone()),
            (Head::Flip, &[A::Axes(axes)]) => Op::Flip(axes),
            (Head::Slice, [A::Window(window)]) => Op::Slice(window.clone()),
            (Head::SliceGrad, [A::Window(window), A::Shape(shape)]) => {
                Op::SliceGrad { window: window.clone(), shape: shape.clone() }
            }
            (Head::Update, &[A::Window(ref window), A::Mode(mode)]) => {
                Op::Update { window: window.clone(), mode }
            }
            (Head::Gather, &[A::Axis(axis)]) => Op::Gather { axis },
            (Head::TakeAlong, &[A::Axis(axis)]) => Op::TakeAlong { axis },
            (Head::Concatenate, &[A::Axis(axis)]) => Op::Concatenate { axis },
            (Head::Scatter, &[A::Axis(axis), A::Mode(mode), A::Repeats(repeats)]) => {
                Op::Scatter { axis, mode, repeats }
            }
            (Head::Pad, [A::Widths(widths), A::Number(value)]) => {
                Op::Pad { widths: widths.clone(), value: value.cast(first?.dtype) }
            }
            (Head::Roll, &[A::Int(ref shift), A::Axis(axis)]) => {
                Op::Roll { axis, shift: shift.clone() }
            }
            (Head::Reduce, &[A::Reduction(kind), A::Axes(axes)]) => Op::Reduce { kind, axes },
            (
                Head::Scan,
                &[
                    A::Reduction(kind),
                    A::Axis(axis),
                    A::Test(Cond::Known(reverse)),
                    A::Test(Cond::Known(exclusive)),
                ],
            ) => Op::Scan(Scan { kind, axis, reverse, exclusive }),
            (
                Head::Sort,
                &[
                    A::Axis(axis),
                    A::Int(ref start),
                    A::Int(ref count),
                    A::Test(Cond::Known(positions)),
                ],
            ) => Op::Sort(Sorting { axis, start: start.clone(), count: count.clone(), positions }),
            _ => return None,
        })
    }
}
