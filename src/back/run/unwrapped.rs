//! The ops of MLX's C interface that mlx-rs does not wrap.

use mlx_rs::error::{Exception, Result};
use mlx_rs::{Array, Stream};
use mlx_sys::{mlx_array, mlx_stream};

type Unary = unsafe extern "C" fn(*mut mlx_array, mlx_array, mlx_stream) -> i32;
type Binary = unsafe extern "C" fn(*mut mlx_array, mlx_array, mlx_array, mlx_stream) -> i32;

pub(super) fn c_unary(op: Unary, x: &Array) -> Result<Array> {
    // SAFETY: every handle is live during the call.
    call_c(|result, stream| unsafe { op(result, x.as_ptr(), stream) })
}

pub(super) fn c_binary(op: Binary, a: &Array, b: &Array) -> Result<Array> {
    // SAFETY: every handle is live during the call.
    call_c(|result, stream| unsafe { op(result, a.as_ptr(), b.as_ptr(), stream) })
}

fn call_c(call: impl FnOnce(*mut mlx_array, mlx_stream) -> i32) -> Result<Array> {
    let stream = Stream::thread_local_or_default();
    // SAFETY: the handle is new, and the array is its only owner.
    let (status, array) = unsafe {
        let mut handle = mlx_sys::mlx_array_new();
        (call(&mut handle, stream.as_ptr()), Array::from_ptr(handle))
    };
    match status {
        0 => Ok(array),
        _ => Err(Exception::custom("a call of MLX's C interface failed")),
    }
}
