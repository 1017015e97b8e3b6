//! What `restride run` does not reach. The cases and the random programs are in tests/run/.

use super::*;
use crate::ir::DType;
use crate::pipeline::{Options, optimize};

/// The plan is for every target, so its float64 calls go to the CPU stream.
#[test]
fn a_plan_for_every_target_runs_eagerly_and_compiled() {
    let text = r#"(input x float64 (n)) (input k int) (output (roll (get x "k:") :shift 1))"#;
    let optimized = optimize(&Program::parse(text).unwrap(), &Options::default()).unwrap();
    let x = Tensor::new(DType::Float64, &[4], [0.1, 0.2, 0.3, 0.4]).unwrap();
    let arguments = [x, Tensor::new(DType::Int64, &[], [1]).unwrap()];
    let expected = Tensor::new(DType::Float64, &[3], [0.4, 0.2, 0.3]).unwrap();
    for compiled in [false, true] {
        assert_eq!(execute(optimized.plan(), &arguments, compiled), Ok(vec![expected.clone()]));
    }
}

#[test]
fn an_error_in_mlx_does_not_end_the_process() {
    let program = Program::parse("(input x int32 (6)) (output (reshape x :shape (2 3)))");
    let mut plan = optimize(&program.unwrap(), &Options::default()).unwrap().plan().clone();
    let reshape = &mut plan.steps[plan.outputs[0]];
    reshape.ty = reshape.ty.with_length(0, 5.into());
    let arguments = [Tensor::new(DType::Int32, &[6], 0..6).unwrap()];
    for compiled in [false, true] {
        let error = execute(&plan, &arguments, compiled).unwrap_err();
        assert!(error.message().starts_with("MLX failed: [reshape]"), "{error}");
    }
}

#[test]
fn the_target_is_the_linked_mlx() {
    let target = target().unwrap().to_string();
    assert!(target.starts_with("MLX 0.32.2 on "), "{target}");
}
