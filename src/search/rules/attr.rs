//! What a variable of a rule stands for.

use std::{fmt, sync::Arc};

use crate::ir::{
    Axes, Cond, DType, Dim, Mode, Op, Reduction, Repeats, Scalar, Shape, Type, Window,
};

macro_rules! sorts {
    ($($(#[$doc:meta])* $name:ident($inner:ty) = $text:literal,)*) => {
        /// The value of a variable or of a computed attribute.
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) enum Attr {
            $($(#[$doc])* $name($inner),)*
        }

        /// Which kind of [`Attr`] something is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Sort {
            $($name,)*
        }

        impl fmt::Display for Sort {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Sort::$name => $text,)*
                })
            }
        }
    };
}

sorts! {
    /// An operand. Guards and attributes see only its type.
    Array(Type) = "an array",
    Function(Op) = "an elementwise op",
    Int(Dim) = "an integer",
    Axis(usize) = "an axis",
    Axes(Axes) = "a set of axes",
    Order(Arc<[usize]>) = "an order of axes",
    Shape(Shape) = "a shape",
    Window(Window) = "a window",
    Widths(Arc<[(Dim, Dim)]>) = "pad widths",
    Number(Scalar) = "a number",
    DType(DType) = "a dtype",
    Test(Cond) = "a test",
    Mode(Mode) = "an update mode",
    Repeats(Repeats) = "a promise about repeats",
    Reduction(Reduction) = "a kind of reduction",
}

/// Says whether a condition on lengths holds. The optimizer answers yes only for what it can show;
/// the prover tries both answers, and assumes what it said yes to.
pub(crate) type Judge<'a> = &'a dyn Fn(&Cond) -> bool;
