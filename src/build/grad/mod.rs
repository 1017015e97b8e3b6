//! Reverse-mode differentiation.

use super::Builder;
use crate::error::{Result, bail};
use crate::ir::Value;

impl Builder {
    /// The gradient of the scalar `y` with respect to the value `x`.
    pub fn grad(&mut self, y: Value, x: Value) -> Result<Value> {
        Ok(self.grads(y, &[x])?[0])
    }

    /// The gradients of `y` with respect to each of `xs`, from one backward pass.
    pub fn grads(&mut self, _y: Value, _xs: &[Value]) -> Result<Vec<Value>> {
        bail!("grad is not written yet")
    }
}
