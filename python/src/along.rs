//! What an opaque call promises about the axes of its result.

use pyo3::prelude::*;
use restride::{Opaque, Reach};

use crate::error::OrRaise;

/// An axis of the result, the axis of each operand that goes with it, and the reach.
pub type Along = (usize, Vec<Option<usize>>, GivenReach);

#[derive(FromPyObject)]
pub enum GivenReach {
    #[pyo3(annotation = "str")]
    Word(String),
    #[pyo3(annotation = "tuple[int, int, int, int]")]
    Window((u32, u32, u32, u32)),
}

pub fn with_needs(call: Opaque, needs: Vec<Along>) -> PyResult<Opaque> {
    needs.into_iter().try_fold(call, |call, (axis, operands, reach)| {
        let reach = match reach {
            GivenReach::Word(word) => word.parse().or_raise()?,
            GivenReach::Window((size, step, before, after)) => {
                Reach::Window { size, step, padding: (before, after) }
            }
        };
        Ok(call.along(axis, &operands, reach))
    })
}
