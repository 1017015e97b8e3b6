//! Whether `--assume-finite` would pay.

use crate::error::Result;
use crate::ir::Program;
use crate::mlx::cost::{Rates, Work};
use crate::pipeline::{Options, observe};

/// A smaller gain is within the cost model's error.
const LEAST_SPEEDUP: f64 = 1.2;

/// How many times faster than `work` the program would be with the option, if that is worth saying.
pub(super) fn speedup(written: &Program, options: &Options, work: &Work) -> Result<Option<f64>> {
    if options.assume_finite || options.budget == 0 {
        return Ok(None);
    }
    let assuming = observe(written, &options.clone().assume_finite(true), &mut ())?;
    let rates = Rates::blended(&options.target);
    let speedup = rates.seconds(work) / rates.seconds(&assuming.listing().work());
    Ok((speedup.is_finite() && speedup >= LEAST_SPEEDUP).then_some(speedup))
}

pub(super) fn advice(speedup: f64) -> String {
    format!(
        "If no value is ever NaN or infinite, --assume-finite or assume_finite=True would make it \
         about {speedup:.1} times faster."
    )
}
