//! The functions that an emitted module defines if it uses them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Helper {
    Host,
    Check,
    Integer,
    Quotient,
    Verified,
}

impl Helper {
    pub fn source(self) -> &'static str {
        match self {
            Helper::Host => {
                "HOST = {}  # The host puts its functions here, by name, before a call."
            }
            Helper::Check => {
                r#"def _check(name, array, dtype, shape):
    if not isinstance(array, mx.array):
        raise TypeError(f"{name} must be an MLX array, not {type(array).__name__}")
    if array.dtype != dtype:
        raise TypeError(f"{name} must have dtype {dtype}, not {array.dtype}")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape)):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted}, not {tuple(array.shape)}")"#
            }
            Helper::Integer => {
                r#"def _integer(name, value):
    number = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(number, bool) or not isinstance(number, int):
        raise TypeError(f"{name} must be an int or an integer array of rank 0, not {value!r}")
    return number"#
            }
            Helper::Quotient => "def _quotient(a, b):\n    return a // b if b else 0",
            Helper::Verified => {
                r#"def _verified(results):
    count = len(results) - len(ASSERTIONS)
    mx.eval(results[count:])
    for holds, message in zip(results[count:], ASSERTIONS):
        if not holds.item():
            raise IndexError(message)
    return results[:count]"#
            }
        }
    }
}
