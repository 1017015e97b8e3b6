//! The calls that a schedule is carried out by.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::ir::{
    Axes, Binary, Cond, Dim, Mode, Opaque, Origin, Reduction, Scalar, Scan, Tensor, Type, Unary,
    Value,
};

/// The position of a step in its list.
pub(crate) type StepId = usize;

/// One call of MLX and its result.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub call: Call,
    /// Earlier steps.
    pub operands: SmallVec<[StepId; 4]>,
    pub ty: Type,
    pub bypass: Option<Bypass>,
    /// Whether the call must be made on the CPU stream, and not on the default one.
    pub on_cpu: bool,
    /// Whether this is a scatter that owes NumPy's choice among writes to one element. Only the
    /// audit reads it: the operands already see to that.
    pub last_must_win: bool,
    /// The program's value that the step computes, or helps to.
    pub value: Value,
    pub origin: Origin,
}

impl Step {
    /// A call that is always made, on the default stream.
    pub fn new(
        call: Call,
        operands: SmallVec<[StepId; 4]>,
        ty: Type,
        value: Value,
        origin: Origin,
    ) -> Step {
        Step {
            call,
            operands,
            ty,
            bypass: None,
            on_cpu: false,
            last_must_win: false,
            value,
            origin,
        }
    }
}

/// Sizes for which a call must not be made. They are known at trace time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bypass {
    pub when: Cond,
    pub result: Instead,
}

/// The result of a call that is not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instead {
    FirstOperand,
    /// `mx.zeros` of the step's type.
    Zeros,
}

/// A function of MLX, with MLX's meaning. A back end makes the call as it stands.
///
/// The shape and the dtype of a result are in [`Step::ty`]. Operands never need promotion.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Call {
    /// The array argument at this position of the signature.
    Input(usize),
    /// An array of rank 0, made from data and not by an op.
    Scalar(Scalar),
    /// As `Scalar`: the integer, converted to the step's dtype.
    Size(Dim),
    /// An array of two or more elements, made from data.
    Constant(Arc<Tensor>),
    /// `mx.full` of the one operand, which has rank 0.
    Full,
    Arange {
        start: Dim,
        stop: Dim,
        step: Dim,
    },

    Unary(Unary),
    /// The operands broadcast.
    Binary(Binary),
    /// `(condition, yes, no)`, which broadcast.
    Where,
    AsType,

    /// `mx.broadcast_to`, which may add leading axes.
    Broadcast,
    Reshape,
    Squeeze(Axes),
    /// The axes are those of the result.
    ExpandDims(Axes),
    Transpose(Arc<[usize]>),
    /// One slice for each axis.
    Slice(Arc<[Bounds]>),
    /// `mx.as_strided`: a view, of a copy if the operand is not row-major. No number is negative.
    Strided {
        strides: Arc<[Dim]>,
        offset: Dim,
    },
    Contiguous {
        allow_col_major: bool,
    },
    /// `(x, earlier)`: `x`, once `earlier` has been computed. Only the peak of memory needs it.
    Depends,
    /// The operand, once MLX has started the CUDA launches that it has gathered so far.
    EndBatch,

    /// `(base, value)`: `base[slices] = value` on a new handle, or `base.at[slices].add(value)`.
    /// The value broadcasts, and its rank is at most the base's.
    SliceUpdate {
        slices: Arc<[Bounds]>,
        mode: Mode,
    },
    /// `(source, index)`: `mx.take`.
    Take {
        axis: usize,
    },
    /// `(source, index, index, ...)`: `source[i, j, ...]`. The indices broadcast.
    Gather,
    /// `(source, index)`: `mx.take_along_axis`.
    TakeAlong {
        axis: usize,
    },
    /// `(base, value, index, ...)`: an update of `base[i, j, ...]`. The indices broadcast and have
    /// rank 1 or more; the value broadcasts to their shape followed by the base's other axes.
    Scatter(Combine),

    /// `(array, value)`, where the value has rank 0. One `(before, after)` for each axis.
    Pad(Arc<[(Dim, Dim)]>),
    Concatenate {
        axis: usize,
    },
    Roll {
        axis: usize,
        shift: Dim,
    },

    /// With `keepdims`.
    Reduce {
        kind: Reduction,
        axes: Axes,
    },
    Scan(Scan),
    /// `mx.sort`, or with a pivot `mx.partition`; with `positions`, their `arg` forms.
    Sort {
        axis: usize,
        pivot: Option<Dim>,
        positions: bool,
    },
    Matmul,

    /// One result of the generated kernel with this position. It gets its operands in row-major
    /// order, whatever their strides are. Steps with the same kernel and operands are one call.
    Generated {
        kernel: usize,
        result: usize,
    },

    /// One result of a call. Steps with the same call and operands are one call.
    Opaque {
        call: Arc<Opaque>,
        result: usize,
    },
}

/// How a scatter combines a value with the element that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combine {
    Set,
    Add,
    Max,
}

/// Python's `start:stop:step`. Every number fits 32 bits, and the step is not zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bounds {
    /// Left out only where the step is a known number.
    pub start: Option<Dim>,
    /// Left out only where the step is a known number.
    pub stop: Option<Dim>,
    pub step: Dim,
}

impl Bounds {
    /// `[start, stop, step]` as MLX's C++ `slice` takes them, for an axis of this length.
    pub fn explicit(&self, length: &Dim) -> [Dim; 3] {
        let (first, end) = match self.step.known() {
            Some(..0) => (length - 1, -length - 1),
            _ => (Dim::ZERO, length.clone()),
        };
        [self.start.clone().unwrap_or(first), self.stop.clone().unwrap_or(end), self.step.clone()]
    }

    /// Whether this is `:`.
    pub fn is_whole(&self) -> bool {
        self.start.is_none() && self.stop.is_none() && self.step.is(1)
    }
}
