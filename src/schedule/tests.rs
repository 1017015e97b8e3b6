//! tests/emitted/test_fusion.py holds the kernels to those of MLX itself.

use super::*;
use crate::ir::Program;

const INPUTS: &str = "(input x float32 (512 512)) (input y float32 (512 512))
    (input row float32 (512)) (input i int32 (8))";

/// Each task but those of data, as its kind, its members' ops and the kernels that it launches.
fn tasks(outputs: &str, version: &str, device: &str) -> Vec<String> {
    let target = Target::default().mlx(version.parse().unwrap()).device(device.parse().unwrap());
    let program = Program::parse(&format!("{INPUTS} (output {outputs})")).unwrap();
    let graph = &program.graph;
    let schedule = Schedule::of(graph, &program.roots(), &target, None).unwrap();

    let mut in_memory = Vec::new();
    for task in &schedule.tasks {
        assert!(task.operands.iter().all(|operand| in_memory.contains(operand)), "{task:?}");
        in_memory.extend(task.results.iter().map(|(value, _)| *value));
    }
    assert!(program.roots().iter().all(|root| in_memory.contains(root)));

    let show = |task: &Task| {
        let ops: Vec<&str> = task.members.iter().map(|&member| graph[member].op.name()).collect();
        format!("{:?}({}) {}", task.kind, ops.join(" "), task.work.kernels())
    };
    schedule.tasks.iter().filter(|task| task.kind != TaskKind::Data).map(show).collect()
}

#[test]
fn elementwise_ops_are_one_kernel_even_if_some_are_outputs() {
    assert_eq!(tasks("(+ (tan (* 2 x)) 1)", "0.32.5", "cpu"), ["Kernel(* tan +) 1"]);
    assert_eq!(tasks("(exp x) (sin (exp x))", "0.32.5", "cpu"), ["Kernel(exp sin) 1"]);
}

#[test]
fn a_value_with_users_in_two_tasks_is_stored() {
    assert_eq!(
        tasks("(sin (exp x)) (cumsum (exp x) :axis 0)", "0.32.5", "cpu"),
        ["Kernel(exp) 1", "Kernel(sin) 1", "LibraryCall(cumsum) 1"]
    );
}

#[test]
fn a_barrier_keeps_only_dear_work_out_of_a_broadcast() {
    assert_eq!(tasks("(* x (+ row 1))", "0.32.5", "cpu"), ["Kernel(+ reshape broadcast_to *) 1"]);
    assert_eq!(
        tasks("(* x (cos row))", "0.32.5", "cpu"),
        ["Kernel(cos) 1", "View(reshape) 0", "View(broadcast_to) 0", "Copy() 0", "Kernel(*) 1"]
    );
}

#[test]
fn a_reversed_view_is_copied_only_for_a_kernel_that_misreads_it() {
    let (fused, alone) = (r#"(exp (sin (get x "::-1")))"#, r#"(exp (get x "::-1"))"#);
    assert_eq!(tasks(fused, "0.31.2", "cuda"), ["View(get) 0", "Copy() 1", "Kernel(sin exp) 1"]);
    assert_eq!(tasks(fused, "0.32.0", "cuda"), ["View(get) 0", "Kernel(sin exp) 1"]);
    assert_eq!(tasks(alone, "0.31.2", "cuda"), ["View(get) 0", "Kernel(exp) 1"]);
}

#[test]
fn an_update_copies_a_base_that_it_does_not_own() {
    assert_eq!(tasks(r#"(set x "1:" 0)"#, "0.32.5", "cpu"), ["Copy() 1", "LibraryCall(set) 1"]);
    assert_eq!(
        tasks(r#"(set (exp x) "1:" 0)"#, "0.32.5", "cpu"),
        ["Kernel(exp) 1", "LibraryCall(set) 1"]
    );
}

#[test]
fn a_reshape_is_a_view_or_a_copy() {
    assert_eq!(tasks("(reshape x :shape (-1))", "0.32.5", "cpu"), ["View(reshape) 0"]);
    assert_eq!(
        tasks("(reshape (transpose x) :shape (-1))", "0.32.5", "cpu"),
        ["View(transpose) 0", "Copy(reshape) 1"]
    );
}
