//! Tests of the prover.
