//! The core ops. Nothing here broadcasts or promotes by itself: the builder spells that out.

use std::sync::Arc;

use super::{DType, Dim, Opaque, Scalar, Scan, Shape, Sort, Tensor, Type, Window};

/// What a node computes. Each means what NumPy's function of that name means.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// The program's input at this position.
    Input {
        position: usize,
        ty: Type,
    },
    /// Every element is `value`, which is already of the type's dtype.
    Full {
        value: Scalar,
        ty: Type,
    },
    Constant(Arc<Tensor>),
    /// A symbolic integer as an array of rank 0.
    Size {
        value: Dim,
        dtype: DType,
    },
    /// The integers `start + k * step` for `0 <= k < count`, as `int32` or `int64`.
    Arange {
        start: Dim,
        step: Dim,
        count: Dim,
        dtype: DType,
    },

    Unary(Unary),
    /// Both operands have one type.
    Binary(Binary),
    /// `(condition, yes, no)`, all of one shape.
    Where,
    Cast(DType),

    /// Keeps the rank. Each length of the operand is 1 or the result's; with symbolic lengths,
    /// which of the two may depend on the call.
    Broadcast(Shape),
    Reshape(Shape),
    /// Axis `k` of the result is axis `order[k]` of the operand.
    Transpose(Arc<[usize]>),
    Flip(Axes),
    /// Keeps the rank.
    Slice(Window),
    /// `as_strided`: element `i` is element `offset + sum(i[k] * strides[k])` of the operand in
    /// row-major order. Where the result is empty, the strides and the offset mean nothing.
    Strided {
        shape: Shape,
        strides: Arc<[Dim]>,
        offset: Dim,
    },

    /// The gradient of a slice of an array of this shape: the operand, added into zeros.
    SliceGrad {
        window: Window,
        shape: Shape,
    },
    /// `(base, value)`, where the value has the window's shape and the base's dtype.
    Update {
        window: Window,
        mode: Mode,
    },
    /// `(source, index, ...)`: `source[:, ..., :, i, j, ...]` with the first index at `axis`.
    /// The indices have one type, `int32`, `uint32` or `int64`, and may be negative.
    Gather {
        axis: usize,
    },
    /// `(base, value, index, ...)`, where the value has the type of the matching gather.
    Scatter {
        axis: usize,
        mode: Mode,
        repeats: Repeats,
    },
    /// `(source, index)`, whose shapes agree on every other axis.
    TakeAlong {
        axis: usize,
    },

    /// The widths are `(before, after)` for each axis, and never negative.
    Pad {
        widths: Arc<[(Dim, Dim)]>,
        value: Scalar,
    },
    Concatenate {
        axis: usize,
    },
    Roll {
        axis: usize,
        shift: Dim,
    },

    /// Keeps the dtype, and the reduced axes with length 1.
    Reduce {
        kind: Reduction,
        axes: Axes,
    },
    /// Keeps the dtype.
    Scan(Scan),
    /// Of integers or real floats.
    Sort(Sort),
    /// Floating point only. The right operand is a matrix, or has the left one's batch axes.
    Matmul,

    /// One result of a call. Nodes with the same call and operands are one call.
    Opaque {
        call: Arc<Opaque>,
        result: usize,
    },
}

/// What an update does to the elements that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mode {
    Set,
    Inc,
}

/// What a scatter knows, and owes, about an element that it names twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Repeats {
    /// NumPy's meaning: every inc counts, and the last set wins.
    InOrder,
    /// MLX's meaning, for a set: any of the values may win.
    AnyOrder,
    /// No element is named twice.
    Never,
}

/// A set of axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Axes(u64);

impl Axes {
    pub fn all(rank: usize) -> Axes {
        (0..rank).collect()
    }

    pub fn one(axis: usize) -> Axes {
        Axes(1 << axis)
    }

    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The axes in rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..(u64::BITS - self.0.leading_zeros()) as usize).filter(move |&axis| self.contains(axis))
    }

    /// The axes that are in exactly one of the two sets.
    pub fn toggle(self, other: Axes) -> Axes {
        Axes(self.0 ^ other.0)
    }
}

impl FromIterator<usize> for Axes {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Axes {
        Axes(axes.into_iter().fold(0, |bits, axis| bits | 1 << axis))
    }
}

/// Defines an enum of ops together with their names in the program format.
macro_rules! named_ops {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $vis enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            pub(crate) const ALL: &[$name] = &[$($name::$variant),*];

            /// The op's name in the program format.
            $vis fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }

            /// The op with this name in the program format.
            $vis fn from_name(name: &str) -> Option<$name> {
                $name::ALL.iter().copied().find(|op| op.name() == name)
            }
        }
    };
}

named_ops! {
    /// An elementwise op with one operand.
    #[non_exhaustive]
    pub enum Unary {
        Negative = "negative",
        Abs = "abs",
        Sign = "sign",
        Square = "square",
        Floor = "floor",
        Ceil = "ceil",
        Trunc = "trunc",
        Exp = "exp",
        Expm1 = "expm1",
        Log = "log",
        Log1p = "log1p",
        Sqrt = "sqrt",
        Rsqrt = "rsqrt",
        Sin = "sin",
        Cos = "cos",
        Sinh = "sinh",
        Cosh = "cosh",
        Tanh = "tanh",
        Sigmoid = "sigmoid",
        Erf = "erf",
        LogicalNot = "logical_not",
        Tan = "tan",
        Arcsin = "arcsin",
        Arccos = "arccos",
        Arctan = "arctan",
        Arcsinh = "arcsinh",
        Arccosh = "arccosh",
        Arctanh = "arctanh",
        Log2 = "log2",
        Log10 = "log10",
        Erfinv = "erfinv",
        Round = "round",
        Invert = "invert",
        Real = "real",
        Imag = "imag",
        Conjugate = "conjugate",
    }
}

named_ops! {
    /// An elementwise op with two operands.
    #[non_exhaustive]
    pub enum Binary {
        Add = "+",
        Subtract = "-",
        Multiply = "*",
        Divide = "/",
        FloorDivide = "//",
        Remainder = "%",
        Power = "**",
        Maximum = "maximum",
        Minimum = "minimum",
        Less = "<",
        LessEqual = "<=",
        Greater = ">",
        GreaterEqual = ">=",
        Equal = "==",
        NotEqual = "!=",
        LogicalAnd = "logical_and",
        LogicalOr = "logical_or",
        Arctan2 = "arctan2",
        Logaddexp = "logaddexp",
        BitwiseAnd = "bitwise_and",
        BitwiseOr = "bitwise_or",
        BitwiseXor = "bitwise_xor",
        LeftShift = "left_shift",
        RightShift = "right_shift",
    }
}

named_ops! {
    pub(crate) enum Reduction {
        Sum = "sum",
        Prod = "prod",
        Max = "max",
        Min = "min",
    }
}

impl Unary {
    fn is_reproducible(self, dtype: DType) -> bool {
        use Unary::*;
        let is_integral = !dtype.is_inexact();
        match self {
            Real | Imag | Conjugate => true,
            Negative | Abs | Sign | Square | Floor | Ceil | Trunc | Round => {
                is_integral || dtype.is_float()
            }
            LogicalNot | Invert | Sqrt | Rsqrt | Sigmoid | Erf | Erfinv => is_integral,
            Exp | Expm1 | Log | Log1p | Log2 | Log10 => is_integral,
            Sin | Cos | Tan | Arcsin | Arccos | Arctan => is_integral,
            Sinh | Cosh | Tanh | Arcsinh | Arccosh | Arctanh => is_integral,
        }
    }
}

impl Binary {
    pub(crate) fn is_comparison(self) -> bool {
        use Binary::*;
        match self {
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => true,
            Add | Subtract | Multiply | Divide | FloorDivide | Remainder | Power => false,
            Maximum | Minimum | Arctan2 | Logaddexp | LogicalAnd | LogicalOr => false,
            BitwiseAnd | BitwiseOr | BitwiseXor | LeftShift | RightShift => false,
        }
    }

    fn is_reproducible(self, dtype: DType) -> bool {
        use Binary::*;
        let is_exact_on_floats = match self {
            Add | Subtract | Multiply | Divide | Maximum | Minimum => true,
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => true,
            FloorDivide | Remainder | Power | Arctan2 | Logaddexp | LogicalAnd | LogicalOr => false,
            BitwiseAnd | BitwiseOr | BitwiseXor | LeftShift | RightShift => false,
        };
        !dtype.is_inexact() || (dtype.is_float() && is_exact_on_floats)
    }
}

/// Ops that rules, cost and lowering treat alike.
#[derive(PartialEq, Eq)]
enum Family {
    Free,
    Elementwise,
    View,
    Other,
}

impl Op {
    fn family(&self) -> Family {
        use Op::*;
        match self {
            Input { .. } | Full { .. } => Family::Free,
            Unary(_) | Binary(_) | Where | Cast(_) => Family::Elementwise,
            Broadcast(_) | Reshape(_) | Transpose(_) | Flip(_) | Slice(_) | Strided { .. } => {
                Family::View
            }
            Constant(_) | Size { .. } | Arange { .. } | SliceGrad { .. } => Family::Other,
            Update { .. } | Gather { .. } | Scatter { .. } | TakeAlong { .. } => Family::Other,
            Pad { .. } | Concatenate { .. } | Roll { .. } => Family::Other,
            Reduce { .. } | Scan(_) | Sort(_) | Matmul | Opaque { .. } => Family::Other,
        }
    }

    pub fn is_elementwise(&self) -> bool {
        self.family() == Family::Elementwise
    }

    /// Whether the op takes no work at all.
    pub fn is_free(&self) -> bool {
        self.family() == Family::Free
    }

    /// Whether the op only picks or rearranges the elements of its one operand, by strides.
    pub fn is_view(&self) -> bool {
        self.family() == Family::View
    }

    /// Whether a float result jumps as an operand changes smoothly.
    pub fn has_steps(&self) -> bool {
        use {Binary::*, Unary::*};
        match *self {
            Op::Unary(op) => match op {
                Sign | Floor | Ceil | Trunc | Round => true,
                Negative | Abs | Square | Sqrt | Rsqrt | LogicalNot | Invert => false,
                Exp | Expm1 | Log | Log1p | Log2 | Log10 | Sigmoid | Erf | Erfinv => false,
                Sin | Cos | Tan | Arcsin | Arccos | Arctan | Real | Imag | Conjugate => false,
                Sinh | Cosh | Tanh | Arcsinh | Arccosh | Arctanh => false,
            },
            Op::Binary(op) => match op {
                FloorDivide | Remainder => true,
                Add | Subtract | Multiply | Divide | Power | Arctan2 | Logaddexp => false,
                Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => false,
                Maximum | Minimum | LogicalAnd | LogicalOr | LeftShift | RightShift => false,
                BitwiseAnd | BitwiseOr | BitwiseXor => false,
            },
            Op::Input { .. } | Op::Full { .. } | Op::Constant(_) | Op::Size { .. } => false,
            Op::Arange { .. } | Op::Where | Op::Cast(_) | Op::Broadcast(_) | Op::Reshape(_) => {
                false
            }
            Op::Transpose(_) | Op::Flip(_) | Op::Slice(_) | Op::Strided { .. } => false,
            Op::SliceGrad { .. } | Op::Update { .. } | Op::Gather { .. } | Op::Scatter { .. } => {
                false
            }
            Op::TakeAlong { .. } | Op::Pad { .. } | Op::Concatenate { .. } | Op::Roll { .. } => {
                false
            }
            Op::Reduce { .. } | Op::Scan(_) | Op::Sort(_) | Op::Matmul | Op::Opaque { .. } => false,
        }
    }

    /// Whether every device gives the same bits for a first operand of this dtype, so that the op
    /// can be worked out ahead of time.
    pub fn is_reproducible(&self, dtype: DType) -> bool {
        use Op::*;
        match self {
            Opaque { .. } => false,
            Unary(op) => op.is_reproducible(dtype),
            Binary(op) => op.is_reproducible(dtype),
            // The order of a sum is the device's choice.
            Reduce { .. } | Scan(_) | Matmul | Scatter { .. } => !dtype.is_inexact(),
            // So is the order of the two zeros.
            Sort(_) => !dtype.is_inexact(),
            Input { .. } | Full { .. } | Constant(_) | Size { .. } | Arange { .. } => true,
            Broadcast(_) | Reshape(_) | Transpose(_) | Flip(_) | Slice(_) | Strided { .. } => true,
            Where | Cast(_) | SliceGrad { .. } | Update { .. } | Gather { .. } => true,
            TakeAlong { .. } | Pad { .. } | Concatenate { .. } | Roll { .. } => true,
        }
    }

    /// What to call the op in a message or a dump.
    pub fn name(&self) -> &'static str {
        match self {
            Op::Input { .. } => "input",
            Op::Full { .. } => "full",
            Op::Constant(_) => "array",
            Op::Size { .. } => "size",
            Op::Arange { .. } => "arange",
            Op::Unary(op) => op.name(),
            Op::Binary(op) => op.name(),
            Op::Where => "where",
            Op::Cast(_) => "astype",
            Op::Broadcast(_) => "broadcast_to",
            Op::Reshape(_) => "reshape",
            Op::Transpose(_) => "transpose",
            Op::Flip(_) => "flip",
            Op::Slice(_) => "get",
            Op::Strided { .. } => "as_strided",
            Op::SliceGrad { .. } => "slice_grad",
            Op::Update { mode: Mode::Set, .. } => "set",
            Op::Update { mode: Mode::Inc, .. } => "inc",
            Op::Gather { .. } => "gather",
            Op::Scatter { mode: Mode::Set, .. } => "scatter_set",
            Op::Scatter { mode: Mode::Inc, .. } => "scatter_inc",
            Op::TakeAlong { .. } => "take_along_axis",
            Op::Pad { .. } => "pad",
            Op::Concatenate { .. } => "concatenate",
            Op::Roll { .. } => "roll",
            Op::Reduce { kind, .. } => kind.name(),
            Op::Scan(scan) => scan.name(),
            Op::Sort(sort) => sort.name(),
            Op::Matmul => "matmul",
            Op::Opaque { .. } => "opaque",
        }
    }
}
